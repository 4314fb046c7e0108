"""Turns what a sampler yields into a batch."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from rushlight import Tensor, int64, strided, tensor
from rushlight.utils.data._utils.collate import collate_tensor_fn, default_collate, default_collate_fn_map
from rushlight.utils.data.dataset import Subset, TensorDataset, _samples


class Recipe(NamedTuple):
    dataset: Any
    collate_fn: Callable[[Any], Any]
    is_batched: bool
    drop_last: bool
    is_stream: bool

    def fetcher(self) -> Callable[[Any], Any]:
        """The function from a sampler's item to a batch, for one epoch. At a stream's end it raises StopIteration."""
        if self.is_stream:
            return _Stream(self)
        return self._batch if self.is_batched else lambda index: self.collate_fn(self.dataset[index])

    def _batch(self, indices: Any) -> Any:
        if self.collate_fn is default_collate and (batch := _gathered_rows(self.dataset, indices)) is not None:
            return batch
        return self.collate_fn(_samples(self.dataset, indices))


def _gathered_rows(dataset: Any, indices: Any) -> list[Tensor] | None:
    """The default batch of a plain TensorDataset, in one gather for each tensor. None for any other dataset."""
    if type(dataset) is Subset:
        return _gathered_rows(dataset.dataset, [dataset.indices[index] for index in indices])
    if (
        type(dataset) is not TensorDataset
        or default_collate_fn_map.get(Tensor) is not collate_tensor_fn
        or set(map(type, indices)) != {int}
        or not all(type(each) is Tensor and each.layout is strided for each in dataset.tensors)
    ):
        return None
    rows = tensor(list(indices), dtype=int64, device="cpu")
    return [each[rows].contiguous() for each in dataset.tensors]


class _Stream:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._samples: Iterator[Any] = iter(recipe.dataset)

    def __call__(self, places: Any) -> Any:
        if not self._recipe.is_batched:
            return self._recipe.collate_fn(next(self._samples))
        samples = list(islice(self._samples, len(places)))
        if len(samples) < len(places):
            self._samples = iter(())  # an iterator that starts again would never end the epoch
            if not samples or self._recipe.drop_last:
                raise StopIteration
        return self._recipe.collate_fn(samples)
