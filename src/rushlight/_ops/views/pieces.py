"""Cutting a tensor into several views."""

from collections.abc import Sequence

from rushlight import _core
from rushlight._core import checked_dim, integers, wrap_dim
from rushlight._core.errors import bad_argument
from rushlight._dispatch.capacity import checked_count
from rushlight._dispatch.recording import composite, derivative
from rushlight._dispatch.registry import function, method, operator
from rushlight._ops.arranging.joins import cat, stack
from rushlight._ops.creation.copies import zero_gradient
from rushlight._ops.views.reshaping import Sizes
from rushlight._tensor import Tensor


def _split_dim(input: Tensor, dim: int) -> tuple[int, int]:
    if not input.ndim:
        raise bad_argument(RuntimeError, "input", "must have at least 1 dimension")
    along = checked_dim(input, dim)
    return along, input.size(along)


@operator()
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces of these sizes along `dim`."""
    return _core.split(input, dim, split_sizes, "split_sizes")


def _with_zeros(grads: Sequence[Tensor | None], shapes: list[_core.Size]) -> list[Tensor]:
    like = next(grad for grad in grads if grad is not None)
    return [zero_gradient(like, shape) if grad is None else grad for grad, shape in zip(grads, shapes, strict=True)]


@derivative(split_with_sizes, "input")
def _split_gradient(grads: Sequence[Tensor | None], result_shape: list[_core.Size], dim: int) -> Tensor:
    return cat(_with_zeros(grads, result_shape), dim)


def _in_pieces_of(input: Tensor, size: int, length: int, dim: int) -> tuple[Tensor, ...]:
    whole = (length - 1) // size if length else 0
    return split_with_sizes(input, [size] * checked_count(whole) + [length - whole * size], dim)


@composite
@method("split")
def _split_method(input: Tensor, split_size: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `dim`, of one size (the last may be smaller) or of the sizes listed."""
    if isinstance(split_size, (list, tuple)):
        return split_with_sizes(input, split_size, dim)
    along, length = _split_dim(input, dim)
    (size,) = integers(split_size, "split_size")
    if size < 0 or (length and not size):
        raise bad_argument(RuntimeError, "split_size", f"must be positive, but is {size}")
    return _in_pieces_of(input, size, length, along)


@composite
@function()
def split(tensor: Tensor, split_size_or_sections: Sizes, dim: int = 0) -> tuple[Tensor, ...]:
    """Pieces along `dim`, of one size (the last may be smaller) or of the sizes listed."""
    return _split_method(tensor, split_size_or_sections, dim)


@composite
@operator()
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` pieces of equal size along `dim`. The last may be smaller."""
    along, length = _split_dim(input, dim)
    if chunks <= 0:
        raise bad_argument(RuntimeError, "chunks", f"must be positive, but is {chunks}")
    if not length:
        return split_with_sizes(input, [0] * checked_count(chunks), along)
    return _in_pieces_of(input, -(-length // integers(chunks, "chunks")[0]), length, along)


@operator()
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Every slice along `dim`."""
    if not input.ndim:
        raise bad_argument(IndexError, "input", "must have at least 1 dimension")
    along = wrap_dim(dim, input.ndim)
    return tuple([_core.select(input, along, position) for position in range(checked_count(input.size(along)))])


@derivative(unbind, "input")
def _unbound_gradient(grads: Sequence[Tensor | None], result_shape: list[_core.Size], dim: int) -> Tensor:
    return stack(_with_zeros(grads, result_shape), dim)
