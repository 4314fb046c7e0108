"""Datasets, and the ways to join and divide them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

from rushlight import Generator, Tensor, default_generator, randperm

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "StackDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

_Sample = TypeVar("_Sample", covariant=True)


class Dataset(Generic[_Sample]):
    """Samples by index. A subclass defines `__getitem__`, and usually `__len__`.

    If it defines `__getitems__`, from a list of indices to a list of samples, a loader uses that for batches.
    """

    def __getitem__(self, index: Any) -> _Sample:
        raise NotImplementedError(f"{type(self).__name__}: a subclass of Dataset must define __getitem__")

    def __add__(self, other: Any) -> "Dataset[_Sample]":
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Sample], Iterable[_Sample]):
    """A stream of samples. A subclass defines `__iter__`, which each worker of a loader calls on its own copy."""

    def __add__(self, other: Any) -> "ChainDataset":
        return ChainDataset([self, other])


def _samples(dataset: Any, indices: Sequence[Any]) -> Any:
    if callable(get_many := getattr(dataset, "__getitems__", None)):
        return get_many(indices)
    return [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Each sample is a tuple of one row from every tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if len(set(lengths := [tensor.size(0) for tensor in tensors])) > 1:
            raise AssertionError(f"TensorDataset: the tensors must have as many rows each, but have {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Each sample holds one from every dataset: in a tuple, or in a dict if they are given by name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset: needs datasets either by position or by name")
        self.datasets = args or kwargs
        if len(set(lengths := list(map(len, self._parts())))) > 1:
            raise ValueError(f"StackDataset: the datasets must be of one length, but have {lengths}")

    def _parts(self) -> Sequence[Any]:
        return list(self.datasets.values()) if isinstance(self.datasets, dict) else self.datasets

    def _joined(self, samples: Iterable[Any]) -> Any:
        return dict(zip(self.datasets, samples, strict=True)) if isinstance(self.datasets, dict) else tuple(samples)

    def __getitem__(self, index: Any) -> Any:
        return self._joined([dataset[index] for dataset in self._parts()])

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        return list(map(self._joined, zip(*[_samples(dataset, indices) for dataset in self._parts()], strict=True)))

    def __len__(self) -> int:
        return len(self._parts()[0])


class ConcatDataset(Dataset[_Sample]):
    """Datasets with indices, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets or any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset: 'datasets' must not be empty, nor hold an IterableDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @property
    def cummulative_sizes(self) -> list[int]:
        """The older spelling of `cumulative_sizes`."""
        return self.cumulative_sizes

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Where each dataset ends."""
        return list(accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> _Sample:
        if idx < -len(self):
            raise ValueError(f"ConcatDataset: the index {idx} is out of range for {len(self)} samples")
        position = idx + len(self) if idx < 0 else idx
        part = bisect_right(self.cumulative_sizes, position)
        return self.datasets[part][position - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(f"ChainDataset: a {type(dataset).__name__} is not an IterableDataset")
            yield from dataset

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


class Subset(Dataset[_Sample]):
    """The samples of a dataset at some indices."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> _Sample:
        return self.dataset[[self.indices[each] for each in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: Sequence[int]) -> list[_Sample]:
        if type(self).__getitem__ is not Subset.__getitem__:  # which must not be passed over
            return [self[index] for index in indices]
        return _samples(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = default_generator
) -> list[Subset[Any]]:
    """Deals the samples at random into subsets. `lengths` add up to the dataset's, or are fractions of it."""
    total, counts = len(dataset), list[Any](lengths)
    if any(length < 0 for length in lengths):
        raise ValueError(f"random_split: 'lengths' must not be negative, but is {counts}")
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * fraction) for fraction in lengths]
        for extra in range(total - sum(counts)):
            counts[extra % len(counts)] += 1
    if sum(counts) != total:
        raise ValueError(f"random_split: 'lengths' must add up to 1 or to {total}, but is {list(lengths)}")
    order = randperm(total, generator=generator, device="cpu").tolist()
    return [Subset(dataset, order[start:end]) for start, end in pairwise(accumulate(counts, initial=0))]
