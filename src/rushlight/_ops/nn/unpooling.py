"""Puts the results of max pooling back where they came from, among zeros."""

from collections.abc import Sequence
from math import prod

from rushlight._core import check_dtype, check_rank, check_same_shape, int64
from rushlight._core.errors import bad_argument
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.indexing.indexed_loops import Indexing
from rushlight._ops.nn.arguments import Sizes, for_each_axis, pooled_like
from rushlight._tensor import Tensor

_PLACES = Indexing(RuntimeError, wraps=False, argument="indices")


def _unpool(
    input: Tensor,
    indices: Tensor,
    rank: int,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    output_size: Sequence[int] | None,
) -> Tensor:
    check_rank(input, "input", rank + 1, rank + 2)
    check_same_shape(indices, "indices", input, "input")
    check_dtype(indices, "indices", int64)
    lengths, margins = for_each_axis(kernel_size, "kernel_size", rank, 1), for_each_axis(padding, "padding", rank, 0)
    steps = lengths if stride is None else for_each_axis(stride, "stride", rank, 1)
    size = [(input.shape[d] - 1) * steps[d] + lengths[d] - 2 * margins[d] for d in range(-rank, 0)]
    if output_size is not None:
        fits = len(output_size) in (rank, rank + 2)
        if not fits or any(abs(output_size[d] - size[d]) >= steps[d] for d in range(-rank, 0)):
            problem = f"must differ from {size} by less than the stride, but is {list(output_size)}"
            raise bad_argument(ValueError, "output_size", problem)
        size = list(output_size[-rank:])
    if min(size) < 0:
        raise bad_argument(ValueError, "padding", f"would leave a result of size {size}")
    _PLACES.check(indices, prod(size))
    leading = input.shape[:-rank]
    planes = input.new_zeros((*leading, prod(size))).scatter_(-1, indices.flatten(-rank), input.flatten(-rank))
    result = planes.view((*leading, *size))
    return pooled_like(input, result, 2) if rank == 2 else result


@public("nn.functional")
@under_autocast(cpu=Policy.FLOAT32)
@composite
@private()
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros in the shape that `max_pool1d` was given, with its maxima at its `indices`."""
    return _unpool(input, indices, 1, kernel_size, stride, padding, output_size)


@public("nn.functional")
@under_autocast(cpu=Policy.FLOAT32)
@composite
@private()
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros in the shape that `max_pool2d` was given, with its maxima at its `indices`."""
    return _unpool(input, indices, 2, kernel_size, stride, padding, output_size)


@public("nn.functional")
@under_autocast(cpu=Policy.FLOAT32)
@composite
@private()
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros in the shape that `max_pool3d` was given, with its maxima at its `indices`."""
    return _unpool(input, indices, 3, kernel_size, stride, padding, output_size)
