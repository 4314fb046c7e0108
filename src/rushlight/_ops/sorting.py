"""Sorting, and the largest few. NaN is larger than every number, and equal elements keep their order."""

from collections.abc import Sequence
from functools import cache
from operator import index
from typing import Any

from rushlight import _core
from rushlight._compiler.casts import bitcast, cast, computed_in
from rushlight._compiler.ir import Value, select
from rushlight._core import Kernel, bool_, check_dtype, checked_dim, dtype, int32, int64
from rushlight._core.errors import bad_argument
from rushlight._core.rowwise import map_lines
from rushlight._loops.cpu.frame import kernel
from rushlight._loops.cpu.ordering import select_first, sort_lines
from rushlight._ops.combiners import highest
from rushlight._ops.extremes import ValuesAndIndices
from rushlight._ops.outputs import write_out
from rushlight._ops.promotion import check_real
from rushlight._ops.recording import composite, refuse_out, without_gradient
from rushlight._ops.registry import operator
from rushlight._tensor import Tensor


@cache
def _kernel(source: dtype, descending: bool, sorts: bool) -> Kernel:
    check_real(source)
    kind = int64 if source.itemsize == 8 else int32

    def key(element: Value) -> Value:
        if source.is_floating_point:
            number = cast(element, computed_in(source))
            magnitude = bitcast(abs(number), kind)  # the bits of floats that are not negative are in their order
            rank = select(number != number, highest(kind), select(number < 0, -magnitude, magnitude))
        else:
            rank = cast(element, kind)
        return ~rank if descending else rank

    if sorts:
        return kernel(lambda frame: sort_lines(frame, key), results=(int64, int64, kind))
    return kernel(lambda frame: select_first(frame, key), results=(int64, kind))


def _first_positions(input: Tensor, dim: int, count: int | None, descending: bool) -> Tensor:
    """Where the first `count` elements in order are, or all of them."""
    along = checked_dim(input, dim)
    if not input.ndim:
        return _core.full((), 0, int64)
    lines = _core.transpose(input.detach(), along, -1)
    length = lines.size(-1)
    count = length if count is None else count
    if not count:
        found = _core.empty((*lines.shape[:-1], 0), int64)
    elif 4 * count <= length:
        found = map_lines(_kernel(input.dtype, bool(descending), False), (lines,), -1, 0, count, True)[0]
    else:
        found = map_lines(_kernel(input.dtype, bool(descending), True), (lines,), -1, 1, 2 * length + 1, True)[0]
    if along == input.ndim - 1 and found.size(-1) == count:
        return found
    return _core.contiguous_copy(found.narrow(-1, 0, count).transpose(along, -1))


def _with_values(op: Any, input: Tensor, dim: int, indices: Tensor, out: Sequence[Tensor] | None) -> ValuesAndIndices:
    values = input.gather(dim, indices)
    if out is None:
        return ValuesAndIndices(values, indices)
    if not isinstance(out, Sequence) or len(out) != 2:
        raise bad_argument(TypeError, "out", "must be a pair of tensors, for the values and the indices")
    if values.requires_grad or (out[0].requires_grad and _core.is_grad_enabled()):
        raise refuse_out(op)
    check_dtype(out[1], "out", int64)
    return ValuesAndIndices(write_out(values, out[0]), write_out(indices, out[1]))


@composite
@operator()
def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: Sequence[Tensor] | None = None,
) -> ValuesAndIndices:
    """The `k` largest or smallest elements along `dim`, and where they are. They are in order even if not `sorted`."""
    if input.dtype is bool_:
        raise bad_argument(RuntimeError, "input", "must not be a bool tensor")
    size = input.size(dim) if input.ndim else 1
    if not 0 <= index(k) <= size:
        raise bad_argument(RuntimeError, "k", f"must be between 0 and {size}, the size of 'dim', but is {k}")
    return _with_values(topk, input, dim, _first_positions(input, dim, index(k), largest), out)


@composite
@operator()
def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = False,
    out: Sequence[Tensor] | None = None,
) -> ValuesAndIndices:
    """The elements along `dim` in order, and where each came from. The order is always `stable`."""
    return _with_values(sort, input, dim, _first_positions(input, dim, None, descending), out)


@without_gradient
@operator()
def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False, out: Tensor | None = None
) -> Tensor:
    """The indices of `sort`."""
    indices = _first_positions(input, dim, None, descending)
    return indices if out is None else write_out(indices, out)
