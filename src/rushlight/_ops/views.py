"""Views: tensors that show the same memory in another shape or order."""

import math
from collections.abc import Sequence
from typing import Any

from rushlight import _core
from rushlight._core import check_rank, checked_dim, dtype, wrap_dim
from rushlight._core.errors import bad_argument, bad_call
from rushlight._ops.recording import composite, derivative
from rushlight._ops.registry import attribute, function, method, operator, private
from rushlight._tensor import Tensor

Sizes = int | Sequence[int]


def either(positional: tuple[Any, ...], keyword: Any, name: str) -> Any:
    """Sizes or dimensions that came one by one, as one sequence, or by keyword."""
    if bool(positional) == (keyword is not None):
        raise bad_call(TypeError, f"needs '{name}' exactly once")
    return positional or keyword


def _reinterpreted(input: Tensor, kind: dtype) -> Tensor:
    shape, strides, offset = list(input.shape), list(input.stride()), input.storage_offset()
    old, new = input.dtype.itemsize, kind.itemsize
    if old != new:
        if not shape or strides[-1] != 1:
            raise bad_argument(
                RuntimeError, "input", "must have a last dimension of stride 1 to be viewed in a dtype of another size"
            )
        if any(each * old % new for each in (shape[-1], offset, *strides[:-1])):
            raise bad_argument(
                RuntimeError,
                "input",
                f"needs a last size, offset and strides that are multiples of {new // old} to be {kind._name}",
            )
        shape[-1], offset = shape[-1] * old // new, offset * old // new
        strides[:-1] = [each * old // new for each in strides[:-1]]
    return _core.place(None, input._storage, kind, shape, strides, offset)


@method()
def view(input: Tensor, *shape: Sizes | dtype, size: Sizes | None = None, dtype: dtype | None = None) -> Tensor:
    """The same memory in a new shape, in which one size may be -1; or the same bytes as another dtype."""
    wanted = (
        shape
        if shape and size is None and dtype is None
        else either(shape, size if dtype is None else (dtype,), "size")
    )
    if size is None and type(wanted[0]) is _core.dtype and len(wanted) == 1:
        return _reinterpreted(input, wanted[0])
    result = _core.view_or_none(input, wanted)
    if result is None:
        raise bad_argument(
            RuntimeError, "input", f"has strides {list(input.stride())}, which cannot show that shape; use reshape()"
        )
    return result


@derivative(view, "input")
def _view_gradient(grad: Tensor, input_shape: _core.Size, input_dtype: dtype, result_dtype: dtype) -> Tensor:
    if input_dtype is not result_dtype:
        raise RuntimeError("view: a view as another dtype has no gradient")
    return grad.reshape(input_shape)


@composite
@method()
def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view` in the shape of `other`."""
    return view(input, other.shape)


@function()
def reshape(input: Tensor, shape: Sizes) -> Tensor:
    """The same elements in a new shape: a view if strides allow, else a copy."""
    result = _core.view_or_none(input, shape)
    return _core.view_or_none(_core.contiguous_copy(input), shape) if result is None else result


@derivative(reshape, "input")
def _reshaped_gradient(grad: Tensor, input_shape: _core.Size) -> Tensor:
    return grad.reshape(input_shape)


@composite
@method("reshape")
def _reshape_method(input: Tensor, *sizes: Sizes, shape: Sizes | None = None) -> Tensor:
    """The same elements in a new shape: a view if strides allow, else a copy."""
    return reshape(input, sizes if sizes and shape is None else either(sizes, shape, "shape"))


@method()
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
    return reshape(input, other.shape)


@operator()
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merges the dimensions from `start_dim` to `end_dim` into one."""
    first, last = checked_dim(input, start_dim, "start_dim"), checked_dim(input, end_dim, "end_dim")
    if first > last:
        raise bad_argument(RuntimeError, "start_dim", "must not come after 'end_dim'")
    if first == last and input.ndim:
        return input
    shape = tuple(input.shape)
    return reshape(input, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


@operator()
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Splits one dimension into several of these sizes, of which one may be -1."""
    along, shape, sizes = checked_dim(input, dim), tuple(input.shape), list(sizes)
    if sizes.count(-1) == 1 and math.prod(sizes) and shape:
        sizes[sizes.index(-1)] = shape[along] // -math.prod(sizes)
    if not sizes or not shape or math.prod(sizes) != shape[along]:
        raise bad_argument(RuntimeError, "sizes", f"must multiply to the size of dimension {along} of {list(shape)}")
    return view(input, (*shape[:along], *sizes, *shape[along + 1 :]))


@operator()
def broadcast_to(input: Tensor, size: Sizes) -> Tensor:
    """Repeats dimensions of size 1, and adds leading ones, without a copy. -1 keeps a size."""
    return _core.expand(input, size)


@method()
def expand(input: Tensor, *sizes: Sizes, size: Sizes | None = None) -> Tensor:
    """Repeats dimensions of size 1, and adds leading ones, without a copy. -1 keeps a size."""
    return _core.expand(input, sizes if sizes and size is None else either(sizes, size, "size"))


@derivative((broadcast_to, expand), "input")
def _expanded_gradient(grad: Tensor) -> Tensor:
    return grad  # the engine sums it down to the input's shape


@composite
@method()
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
    return expand(input, other.shape)


@function()
def broadcast_shapes(*shapes: Sizes) -> _core.Size:
    """The shape that tensors of these shapes broadcast to."""
    result: list[int] = []  # from the last dimension to the first
    for shape in shapes:
        for place, size in enumerate(reversed((shape,) if isinstance(shape, int) else shape)):
            if size < 0 or (place < len(result) and 1 != size != result[place] != 1):
                raise bad_call(RuntimeError, f"the shapes {', '.join(map(str, shapes))} do not broadcast together")
            if place == len(result) or result[place] == 1:
                result[place : place + 1] = [size]
    return _core.Size(reversed(result))


@function()
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """The tensors, each expanded to the shape that they broadcast to."""
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(tensor if tensor.shape == shape else broadcast_to(tensor, shape) for tensor in tensors)


@function()
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    """The dimensions in a new order."""
    return _core.permute(input, dims)


@method("permute")
def _permute_method(input: Tensor, *order: Sizes, dims: Sequence[int] | None = None) -> Tensor:
    """The dimensions in a new order."""
    return permute(input, either(order, dims, "dims"))


@operator("transpose", "swapdims")
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Exchanges two dimensions."""
    return _core.transpose(input, dim0, dim1)


@attribute("T")
@private("T")
def _reversed_dims(input: Tensor) -> Tensor:
    """The dimensions in reverse order."""
    return _core.reverse_dims(input)


@attribute("mT")
@private("mT")
def _matrix_transpose(input: Tensor) -> Tensor:
    """The last two dimensions exchanged."""
    if input.ndim == 1:
        raise bad_argument(RuntimeError, "input", "must be a matrix or a batch of them, but has 1 dimension")
    return transpose(input, -2, -1) if input.ndim else input


@operator()
def t(input: Tensor) -> Tensor:
    """The transpose of a tensor of at most two dimensions."""
    check_rank(input, "input", 0, 2)
    return _core.reverse_dims(input)


@operator()
def narrow(input: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """`length` slices along `dim`, from `start`."""
    if isinstance(start, Tensor) and (start.ndim or start.dtype._category != _core.Category.INTEGER):
        raise bad_argument(RuntimeError, "start", "must be an int, or an integer tensor of no dimensions")
    return _core.narrow(input, dim, start, length)


@operator()
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """The slice at `index` along `dim`, without that dimension."""
    return _core.select(input, dim, index)


@operator()
def squeeze(input: Tensor, dim: Sizes | None = None, *more: int) -> Tensor:
    """Drops the dimensions of size 1, or those among `dim`."""
    if dim is None:
        return _core.squeeze(input, range(input.ndim))
    if not more and not isinstance(dim, list | tuple):
        return _core.squeeze(input, (checked_dim(input, dim),))
    dims = [checked_dim(input, each) for each in (dim if isinstance(dim, list | tuple) and not more else (dim, *more))]
    if len(set(dims)) < len(dims):
        raise bad_argument(RuntimeError, "dim", "names a dimension twice")
    return _core.squeeze(input, dims)


@operator()
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Adds a dimension of size 1 at `dim`."""
    return _core.unsqueeze(input, dim)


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


def _split_dim(input: Tensor, dim: int) -> tuple[int, int]:
    if not input.ndim:
        raise bad_argument(RuntimeError, "input", "must have at least 1 dimension")
    along = checked_dim(input, dim)
    return along, input.size(along)


@operator()
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces of these sizes along `dim`."""
    along, length = _split_dim(input, dim)
    if sum(split_sizes) != length or min(split_sizes, default=0) < 0:
        raise bad_argument(
            RuntimeError, "split_sizes", f"must not be negative and must add up to {length}, but is {list(split_sizes)}"
        )
    pieces, start = [], 0
    for size in split_sizes:
        pieces.append(_core.narrow(input, along, start, size))
        start += size
    return tuple(pieces)


@method("split")
def _split_method(input: Tensor, split_size: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `dim`, of one size (the last may be smaller) or of the sizes listed."""
    if isinstance(split_size, list | tuple):
        return split_with_sizes(input, split_size, dim)
    along, length = _split_dim(input, dim)
    size = split_size.__index__()  # type: ignore[union-attr]
    if size < 0 or (length and not size):
        raise bad_argument(RuntimeError, "split_size", f"must be positive, but is {size}")
    return split_with_sizes(input, [min(size, length - start) for start in range(0, length, size or 1)] or [0], along)


@function()
def split(tensor: Tensor, split_size_or_sections: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `dim`, of one size (the last may be smaller) or of the sizes listed."""
    return _split_method(tensor, split_size_or_sections, dim)


@operator()
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` pieces of equal size along `dim`. The last may be smaller."""
    along, length = _split_dim(input, dim)
    if chunks <= 0:
        raise bad_argument(RuntimeError, "chunks", f"must be positive, but is {chunks}")
    return _split_method(input, -(-length // chunks) if length else [0] * chunks, along)


@operator()
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Every slice along `dim`."""
    if not input.ndim:
        raise bad_argument(IndexError, "input", "must have at least 1 dimension")
    along = wrap_dim(dim, input.ndim)
    return tuple([_core.select(input, along, position) for position in range(input.size(along))])


_core.add_shortcut(view, "view")
_core.add_shortcut(reshape, "view")
_core.add_shortcut(_reversed_dims, "reverse_dims")
