"""The rarer reductions: both extremes at once, those that pass over NaN, the trace, distances and hashes."""

from collections.abc import Sequence
from functools import cache
from operator import xor
from typing import NamedTuple

from rushlight import _core
from rushlight._compiler.casts import bitcast, cast, computed_in
from rushlight._compiler.ir import Value, select
from rushlight._core import Category, Kernel, bool_, check_rank, dtype, float64, int32, int64, uint8, uint64
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import as_number, check_least_rank
from rushlight._dispatch.combiners import MAXIMUM, MINIMUM, SUM, Reduction
from rushlight._dispatch.named_results import named
from rushlight._dispatch.outputs import delivered, delivered_pair
from rushlight._dispatch.pointwise_forms import overwrite
from rushlight._dispatch.promotion import check_inexact, check_real
from rushlight._dispatch.recording import composite, derivative, without_gradient
from rushlight._dispatch.registry import method, operator, private
from rushlight._loops.fold import Fold
from rushlight._ops.reductions.sums import (
    Dims,
    check_has_elements,
    fold_of,
    reduction_kernel,
    shared_among_ties,
    with_reduced_dims,
)
from rushlight._tensor import Tensor

_MOST_DIMS = 64  # as for `amax`
_XOR = Reduction(lambda kind: 0, xor)


class MinAndMax(NamedTuple):
    min: Tensor
    max: Tensor


@cache
def _bounds_kernel(source: dtype) -> Kernel:
    check_real(source)
    working = uint8 if source is bool_ else computed_in(source)
    fold = Fold(
        dtypes=(working, working),
        identity=(MINIMUM.identity(working), MAXIMUM.identity(working)),
        start=lambda element, position: [cast(element, working)] * 2,
        combine=lambda a, b: [MINIMUM.combine(a[0], b[0]), MAXIMUM.combine(a[1], b[1])],
        finish=lambda state, count: state,
    )
    return reduction_kernel(fold, source, source)


@operator()
def aminmax(
    input: Tensor, *, dim: int | None = None, keepdim: bool = False, out: Sequence[Tensor] | None = None
) -> MinAndMax:
    """`amin` and `amax` in one pass, as the fields `min` and `max`."""
    if dim is not None:
        check_rank(input, "input", 0, _MOST_DIMS)
        dim = _core.checked_dim(input, dim)
    check_has_elements(input, dim)
    low, high = _core.reduce(_bounds_kernel(input.dtype), input, dim, keepdim)
    return named("aminmax", MinAndMax)(*delivered_pair(low, high, out))


@derivative(aminmax, "input")
def _bounds_gradient(grads: Sequence[Tensor | None], input: Tensor, dim: int | None) -> Tensor:
    pairs = zip(grads, aminmax(input.detach(), dim=dim, keepdim=True), strict=True)
    first, *rest = (shared_among_ties(grad, input, bound, dim) for grad, bound in pairs if grad is not None)
    return sum(rest, first)


def _unless_nan(element: Value, kind: dtype) -> Value:
    number = cast(element, computed_in(element.dtype))
    return cast(select(number != number, 0, number), kind)


@cache
def _nansum_kernel(result: dtype) -> Kernel:
    return reduction_kernel(fold_of(SUM, computed_in(result), lambda element: _unless_nan(element, result)), result)


@operator()
def nansum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None, out: Tensor | None = None
) -> Tensor:
    """`sum`, with NaN counted as zero."""
    if input.dtype._category < Category.FLOATING:
        return input.sum(dim, keepdim, dtype=dtype, out=out)
    kind = dtype or (input if out is None else out).dtype
    return delivered(_core.reduce(_nansum_kernel(kind), input, dim, keepdim), out)


@derivative(nansum, "input")
def _nansum_gradient(grad: Tensor, input: Tensor, dim: Dims) -> Tensor:
    return with_reduced_dims(grad, input.shape, dim).where(input == input, 0)


@cache
def _number_count_kernel() -> Kernel:
    def is_number(element: Value) -> Value:
        number = cast(element, computed_in(element.dtype))
        return number == number

    return reduction_kernel(fold_of(SUM, int64, is_number, chunk=int32), int64)


@without_gradient
@private()
def count_numbers(input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    """How many elements are not NaN."""
    return _core.reduce(_number_count_kernel(), input, dim, keepdim)


@composite
@operator()
def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None, out: Tensor | None = None
) -> Tensor:
    """The mean of the elements that are not NaN."""
    kind = dtype or (input if out is None else out).dtype
    check_inexact(input.dtype)
    check_inexact(kind, "dtype")
    total = nansum(input, dim, keepdim, dtype=computed_in(kind))
    return delivered((total / count_numbers(input, dim, keepdim)).to(kind), out)


@composite
@operator()
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's diagonal."""
    check_rank(input, "input", 2, 2)
    if input.dtype is bool_:
        raise bad_argument(NotImplementedError, "input", "must not be a bool tensor")
    return input.diagonal().sum()


@composite
@operator()
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The `p`-norm of the difference."""
    return (input - other).norm(as_number(p, "p"))


@composite
@operator()
def renorm(input: Tensor, p: float, dim: int, maxnorm: float, *, out: Tensor | None = None) -> Tensor:
    """Scales down each slice along `dim` whose `p`-norm is above `maxnorm`, to just below it."""
    if isinstance(p, complex) or as_number(p, "p") <= 0:
        raise bad_argument(RuntimeError, "p", f"must be real and positive, but is {p}")
    if isinstance(maxnorm, complex) or as_number(maxnorm, "maxnorm") < 0:
        raise bad_argument(RuntimeError, "maxnorm", f"must be real and not negative, but is {maxnorm}")
    check_least_rank(input, "input", 2)
    along = _core.checked_dim(input, dim)
    others = [each for each in range(input.ndim) if each != along]
    norms = input.norm(p, others, True, dtype=computed_in(input.dtype))
    scale = (maxnorm / (norms + 1e-7)).where(norms > maxnorm, 1)
    return delivered((input * scale).to(input.dtype).contiguous(), out)


@composite
@method()
def renorm_(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """`renorm` in place."""
    return overwrite(input, lambda start: renorm(start, p, dim, maxnorm))


@cache
def _hash_kernel(source: dtype) -> Kernel:
    check_real(source)
    wide = float64 if source.is_floating_point else int64
    return reduction_kernel(fold_of(_XOR, uint64, lambda element: bitcast(cast(element, wide), uint64)), uint64)


@without_gradient
@operator()
def hash_tensor(
    input: Tensor, dim: Dims = (), *, keepdim: bool = False, mode: int = 0, out: Tensor | None = None
) -> Tensor:
    """The exclusive or, over `dim`, of the elements' bits as float64 or int64. The result is uint64."""
    if mode != 0:
        raise bad_argument(RuntimeError, "mode", f"must be 0, but is {mode}")
    check_has_elements(input, dim)
    return delivered(_core.reduce(_hash_kernel(input.dtype), input, dim, keepdim), out)
