"""From a list of samples to a batch."""

import copy
import sys
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

from rushlight import Tensor, as_tensor, float64, stack, tensor

__all__ = ["collate", "default_collate", "default_collate_fn_map", "default_convert"]

_Collators = dict[Any, Callable[..., Any]]
_NOT_NUMBERS = "SUO"  # kinds of NumPy dtype


def _is_numpy(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, (numpy.ndarray, numpy.number, numpy.bool_))


def _like(model: Any, items: Any) -> Any:
    """A dict or a list of items in the type of `model`, if that type can be made. A plain tuple becomes a list."""
    if type(model) is type(items):
        return items
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    try:
        if not isinstance(model, (MutableMapping, MutableSequence)):
            return type(model)(items)
        result = copy.copy(model)  # which keeps whatever else it holds, such as a default factory
        for key, item in items.items() if isinstance(items, dict) else enumerate(items):
            result[key] = item
        return result
    except TypeError:
        return items


def _to_items(function: Callable[[Any], Any], data: Any) -> Any:
    """A container with `function` applied to its items, and anything else as it is."""
    if isinstance(data, Mapping):
        return _like(data, {key: function(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _like(data, list(map(function, data)))
    return data


def default_convert(data: Any) -> Any:
    """One sample, with tensors in place of the NumPy arrays and scalars that it holds."""
    if _is_numpy(data):
        return data if data.dtype.kind in _NOT_NUMBERS else as_tensor(data)
    return _to_items(default_convert, data)


def pinned(data: Any) -> Any:
    """A batch in page-locked memory. Anything in it may say how, with a method `pin_memory`."""
    if hasattr(data, "pin_memory"):
        return data.pin_memory()
    return _to_items(pinned, data)


def collate(batch: Sequence[Any], *, collate_fn_map: _Collators | None = None) -> Any:
    """Goes down through the samples' containers, and joins what it finds with the function for its type.

    Such a function is called as this one is. A key of the map is a type or a tuple of them.
    """
    first, known = batch[0], collate_fn_map or {}
    join = known.get(type(first)) or next((known[types] for types in known if isinstance(first, types)), None)
    if join is not None:
        return join(batch, collate_fn_map=collate_fn_map)
    if isinstance(first, Mapping):
        fields = {key: collate([sample[key] for sample in batch], collate_fn_map=collate_fn_map) for key in first}
        return _like(first, fields)
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"collate: the samples must be of one length, but have {sorted(lengths)}")
        return _like(first, [collate(column, collate_fn_map=collate_fn_map) for column in zip(*batch, strict=True)])
    # NumPy's types are not in the map, because naming them would import it.
    if Tensor in known and _is_numpy(first) and first.dtype.kind not in _NOT_NUMBERS:
        return collate(list(map(as_tensor, batch)), collate_fn_map=collate_fn_map)
    raise TypeError(f"collate: cannot make a batch of {type(first).__name__}; give the loader a 'collate_fn'")


def collate_tensor_fn(batch: Sequence[Any], *, collate_fn_map: _Collators | None = None) -> Tensor:
    return stack(list(batch))


default_collate_fn_map: _Collators = {
    Tensor: collate_tensor_fn,
    float: lambda batch, collate_fn_map: tensor(batch, dtype=float64),
    int: lambda batch, collate_fn_map: tensor(batch),
    str: lambda batch, collate_fn_map: batch,
    bytes: lambda batch, collate_fn_map: batch,
}


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks tensors, arrays and numbers along a new first dimension, inside containers like the samples'."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
