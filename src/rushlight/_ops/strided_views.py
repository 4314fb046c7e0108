"""Views that set their own strides, and so may show an element twice or not at all."""

from collections.abc import Sequence
from typing import Any

from rushlight import _core
from rushlight._autograd.graph import Partial
from rushlight._core import checked_dim
from rushlight._core.errors import bad_argument
from rushlight._ops.recording import derivative
from rushlight._ops.registry import method, operator
from rushlight._tensor import Tensor


@operator()
def as_strided(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    """A view of any geometry that fits the input's storage."""
    return _core.strided_view(input, size, stride, input.storage_offset() if storage_offset is None else storage_offset)


@derivative(as_strided, "input")
def _as_strided_gradient(
    grad: Tensor,
    input_shape: _core.Size,
    input_strides: Sequence[int],
    input_offset: int,
    result_strides: Sequence[int],
    result_offset: int,
) -> Tensor:
    """Adds the gradient into a stand-in for the storage, and reads that as the input does."""
    if not grad.numel() or not input_shape.numel():
        return grad.new_zeros(input_shape)
    start = min(input_offset, result_offset)
    read, written = (
        (input_shape, input_strides, input_offset - start),
        (grad.shape, result_strides, result_offset - start),
    )
    length = max(
        offset + 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
        for shape, strides, offset in (read, written)
    )

    def spread(values: Tensor, geometry: tuple[Any, ...]) -> Tensor:
        storage = values.new_zeros(length)
        if not _core.may_overlap_itself(window := storage.as_strided(*geometry)):
            window.copy_(values)
            return storage
        places = _core.full(length, 1, _core.int64).cumsum(0).sub_(1).as_strided(*geometry)
        return storage.index_add(0, places.reshape(-1), values.reshape(-1))

    result = spread(grad, written).as_strided(*read)
    if _core.may_overlap_itself(result):  # elements that share a place share its gradient
        result = result / spread(grad.new_ones(input_shape), read).as_strided(*read)
    return result


@method()
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Windows of `size` elements, `step` apart along `dimension`, as a new last dimension."""
    along = checked_dim(input, dimension, "dimension")
    shape, strides = list(input.shape), list(input.stride())
    length = shape[along] if shape else 1
    if not 0 <= size <= length:
        raise bad_argument(RuntimeError, "size", f"must be between 0 and {length}, but is {size}")
    if step <= 0:
        raise bad_argument(RuntimeError, "step", f"must be positive, but is {step}")
    within = strides[along] if shape else 1
    if shape:
        shape[along], strides[along] = (length - size) // step + 1, within * step
    return _core.strided_view(input, [*shape, size], [*strides, within], input.storage_offset())


@operator()
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """The diagonal of two dimensions, `offset` above the main one, as a new last dimension."""
    rows, columns = checked_dim(input, dim1, "dim1"), checked_dim(input, dim2, "dim2")
    if rows == columns:
        raise bad_argument(RuntimeError, "dim2", "must not be the same dimension as 'dim1'")
    shape, strides = input.shape, input.stride()
    length = max(min(shape[rows] + min(offset, 0), shape[columns] - max(offset, 0)), 0)
    start = (offset * strides[columns] if offset >= 0 else -offset * strides[rows]) if length else 0
    others = [dim for dim in range(input.ndim) if dim not in (rows, columns)]
    size, stride = (
        [*(shape[dim] for dim in others), length],
        [*(strides[dim] for dim in others), strides[rows] + strides[columns]],
    )
    return _core.strided_view(input, size, stride, input.storage_offset() + start)


@derivative(diagonal, "input")
def _diagonal_gradient(grad: Tensor, offset: int, dim1: int, dim2: int) -> Partial:
    return Partial(lambda total: diagonal(total, offset, dim1, dim2).add_(grad))
