"""Reaches a few elements of a large tensor, in the calls whose plain way goes through a copy of all of it."""

from typing import Any

from rushlight import _core
from rushlight._core import hooks, int64
from rushlight._dispatch.combiners import Reduction
from rushlight._ops.indexing.indexed_loops import Indexing, Places, all_memory_of, scatter_to
from rushlight._ops.order.searching import searchsorted
from rushlight._tensor import Tensor


def located_in_memory(input: Tensor, index: Tensor, indexing: Indexing) -> tuple[Tensor, Tensor]:
    """The input's memory as a vector, and where in it the elements with these row-major positions lie."""
    indexing.check(index, input.numel())
    rest, offsets = index.long(), index.new_zeros((), dtype=int64)
    for size, stride in zip(input.shape[::-1], input.stride()[::-1], strict=True):
        rest, offsets = rest // size, offsets.add(rest % size, alpha=stride)  # rounding down serves negative ones too
    return all_memory_of(input), offsets


def _first_equals(keys: Tensor) -> Tensor:
    """For each key, where it first stands along the last dimension."""
    if keys.size(-1) == 1:
        return keys.new_zeros(keys.shape)
    ordered, order = keys.sort(-1)
    return order.gather(-1, searchsorted(ordered, keys))


def _along(input: Tensor, places: Places) -> tuple[Tensor, Places]:
    dim, index = places.dims, places.indices
    old = _core.gather_along(places.indexing.gather, input, dim, index)
    lines = index if index.ndim else index.unsqueeze(0)
    for other, stride in enumerate(lines.stride()):  # an expanded index repeats its lines, so sort one of them
        lines = lines if stride or other == dim else lines.narrow(other, 0, 1)
    slots = _first_equals(lines.transpose(dim, -1)).transpose(dim, -1)
    return old, places._replace(indices=slots.expand(index.shape) if index.ndim else slots[0])


def _at(input: Tensor, places: Places) -> tuple[Tensor, Places]:
    dims, indices = places.dims, places.indices
    old = _core.gather_at(places.indexing.gather, input, dims, indices, True)
    keys = indices[0].long() % input.size(dims[0])
    for dim, index in zip(dims[1:], indices[1:], strict=True):
        keys = (index.long() % input.size(dim)).add(keys, alpha=input.size(dim))
    start = dims[0] if dims[-1] - dims[0] == len(dims) - 1 else 0
    old = old.view(*old.shape[:start], keys.numel(), *old.shape[start + keys.ndim :])
    return old, places._replace(dims=(start,), indices=(_first_equals(keys.reshape(-1)).view(keys.shape),))


def scatter_few(
    input: Tensor, places: Places, values: Any, reduction: Reduction | None, include_self: bool, mean: bool
) -> Tensor:
    """Scatters into a copy of the elements that are named. Each has the slot of the first update that names it."""
    if not all(index.numel() for index in ([places.indices] if type(places.dims) is int else places.indices)):
        places.write(input, values, reduction, True)  # only for its checks
        return input
    old, slots = (_along if type(places.dims) is int else _at)(input, places)
    new = scatter_to(old, slots, values, reduction, False, include_self, mean)
    places.write(input, slots.read(new), None, False)
    return input


hooks.provide(located_in_memory=located_in_memory, scatter_few=scatter_few)
