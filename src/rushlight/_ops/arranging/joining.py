"""NumPy's ways to join tensors, and the ranks that they raise them to first."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from rushlight._core import Size, check_rank
from rushlight._dispatch.arguments import tensor_list
from rushlight._dispatch.promotion import promote_types
from rushlight._dispatch.recording import composite, derivative
from rushlight._dispatch.registry import function, private
from rushlight._ops.arranging.joins import cat
from rushlight._ops.creation.factories import empty
from rushlight._tensor import Tensor


def _as_1d(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim else tensor.view(1)


def _as_2d(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim > 1 else _as_1d(tensor).unsqueeze(0)


def _as_3d(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim > 2 else _as_2d(tensor).unsqueeze(2)


def _each(raise_rank: Callable[[Tensor], Tensor], tensors: tuple[Any, ...]) -> Any:
    if len(tensors) == 1 and isinstance(tensors[0], Tensor):
        return raise_rank(tensors[0])
    return tuple(map(raise_rank, tensor_list(tensors[0] if len(tensors) == 1 else tensors, may_be_empty=True)))


@composite
@function()
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Views with at least one dimension: one for one tensor, and otherwise a tuple."""
    return _each(_as_1d, tensors)


@composite
@function()
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Like `atleast_1d`, for two dimensions. A vector becomes a row."""
    return _each(_as_2d, tensors)


@composite
@function()
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Like `atleast_2d`, for three dimensions. The third is added last."""
    return _each(_as_3d, tensors)


@composite
@function()
def hstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins vectors end to end, and anything else along its second dimension."""
    pieces = list(map(_as_1d, tensor_list(tensors)))
    return cat(pieces, 0 if pieces[0].ndim == 1 else 1, out=out)


@composite
@function("vstack", "row_stack")
def vstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along their first dimension, with each vector as a row."""
    return cat(list(map(_as_2d, tensor_list(tensors))), 0, out=out)


@composite
@function()
def dstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along their third dimension, after `atleast_3d`."""
    return cat(list(map(_as_3d, tensor_list(tensors))), 2, out=out)


@composite
@function()
def column_stack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along their second dimension, with each vector as a column."""
    return cat([each if each.ndim > 1 else _as_1d(each).unsqueeze(1) for each in tensor_list(tensors)], 1, out=out)


def _blocks_in(matrix: Tensor, shapes: Sequence[Sequence[int]]) -> Iterator[Tensor]:
    top = left = 0
    for rows, columns in shapes:
        yield matrix[top : top + rows, left : left + columns]
        top, left = top + rows, left + columns


# Not composite: the gradient of each write into the result would copy all of it.
@private("block_diag")
def _block_diagonal(blocks: Sequence[Tensor]) -> Tensor:
    shapes = [block.shape for block in blocks]
    kind = reduce(promote_types, [block.dtype for block in blocks])
    result = blocks[0].new_zeros(list(map(sum, zip(*shapes, strict=True))), dtype=kind)
    for window, block in zip(_blocks_in(result, shapes), blocks, strict=True):
        window.copy_(block)
    return result


@derivative(_block_diagonal, "blocks")
def _blocks_gradient(grad: Tensor, blocks_shape: list[Size]) -> list[Tensor]:
    return list(_blocks_in(grad, blocks_shape))


@composite
@function()
def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with these matrices along its diagonal, and zeros elsewhere. A vector counts as a row."""
    for tensor in tensor_list(tensors, may_be_empty=True):
        check_rank(tensor, "tensors", 0, 2)
    return _block_diagonal(list(map(_as_2d, tensors))) if tensors else empty(1, 0)
