"""Sums, products, means, norms, truth tests and their scans."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

from rushlight import _core
from rushlight._compiler.arithmetic import isnan, sqrt
from rushlight._compiler.casts import cast, computed_in, real_of
from rushlight._compiler.functions import power
from rushlight._compiler.ir import Value, is_inexact, select
from rushlight._core import Category, Kernel, bool_, dtype, float64, hooks, int16, int32, int64, integers, uint8
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import as_number, either
from rushlight._dispatch.combiners import MAXIMUM, MINIMUM, PRODUCT, SUM, Reduction
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.outputs import write_out
from rushlight._dispatch.promotion import promote_types
from rushlight._dispatch.recording import composite, derivative, holomorphic, outlives_writes
from rushlight._dispatch.registry import FUNCTIONS, method, operator
from rushlight._loops.cpu.frame import kernel
from rushlight._loops.cpu.reduce import reduce_elements, scan_elements
from rushlight._loops.fold import Fold
from rushlight._ops.views.reshaping import Sizes
from rushlight._tensor import Tensor

Dims: TypeAlias = int | Sequence[int] | None


def fold_of(
    reduction: Reduction,
    working: dtype,
    prepare: Callable[[Value], Value] = lambda element: element,
    finish: Callable[[Value, Value], Value] = lambda total, count: total,
    chunk: dtype | None = None,
) -> Fold:
    """Reduces `prepare(element)` in the dtype `working`, or within one chunk in `chunk`."""
    return Fold(
        dtypes=(working,),
        identity=(reduction.identity(working),),
        start=lambda element, position: [cast(prepare(element), chunk or working)],
        combine=lambda a, b: [reduction.combine(a[0], b[0])],
        finish=lambda state, count: [finish(state[0], count)],
        chunk_dtypes=(chunk or working,),
        widen=lambda state, start: [cast(state[0], working)],
    )


def reduction_kernel(fold: Fold, *results: dtype) -> Kernel:
    return kernel(lambda frame: reduce_elements(frame, fold), results=results, partials=fold.dtypes)


def _accumulated_dtype(source: dtype, wanted: dtype | None) -> dtype:
    return wanted or (source if is_inexact(source) else int64)


@cache
def total_kernel(reduction: Reduction, source: dtype, wanted: dtype | None) -> Kernel:
    result = _accumulated_dtype(source, wanted)
    chunk = None
    if reduction is SUM and result is int64 and source._category <= Category.INTEGER and source.itemsize <= 2:
        chunk = int16 if source is bool_ else int32  # one chunk cannot overflow these, and they fill a vector better
    return reduction_kernel(
        fold_of(reduction, computed_in(result), lambda element: cast(element, result), chunk=chunk), result
    )


@operator()
def sum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None, out: Tensor | None = None
) -> Tensor:
    """The sum over `dim`, by default over everything. Integers are summed as int64 unless `dtype` is given."""
    if out is not None:
        return write_out(sum(input, dim, keepdim, dtype=dtype or out.dtype), out)
    return _core.reduce(total_kernel(SUM, input.dtype, dtype), input, dim, keepdim)


def with_reduced_dims(reduced: Tensor, input_shape: Sequence[int], dim: Dims) -> Tensor:
    """A reduction's result, or its gradient, with size 1 in place of each dimension that was reduced."""
    if reduced.ndim in (0, len(input_shape)):
        return reduced
    shape = list(input_shape)
    for each in dim if isinstance(dim, Sequence) else (dim,):
        shape[each] = 1  # type: ignore[index]
    return reduced.reshape(shape)


@derivative(sum, "input")
def _sum_gradient(grad: Tensor, input_shape: _core.Size, dim: Dims) -> Tensor:
    return with_reduced_dims(grad, input_shape, dim).expand(input_shape)


@composite
@method()
def sum_to_size(input: Tensor, *sizes: Sizes, size: Sizes | None = None) -> Tensor:
    """Sums away what broadcasting a tensor of this size to the input's shape would add."""
    wanted = either(sizes, size, "size")
    shape = integers(wanted, "size")
    added = input.ndim - len(shape)
    dims = [dim for dim, have in enumerate(input.shape) if dim < added or have != shape[dim - added]]
    if added < 0 or [dim for dim in dims if dim >= added and shape[dim - added] != 1]:
        raise bad_argument(RuntimeError, "size", f"is {list(shape)}, which does not broadcast to {list(input.shape)}")
    return sum(input, dims, True).view(shape) if dims or not shape else input


@operator()
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The product over `dim`, by default over everything."""
    if out is not None:
        return write_out(prod(input, dim, keepdim, dtype=dtype or out.dtype), out)
    return _core.reduce(total_kernel(PRODUCT, input.dtype, dtype), input, dim, keepdim)


@private_elementwise(takes_complex=True)
def has_no_zero_factor(product: Value) -> Value:
    """A NaN may be a zero times an overflow."""
    return abs(product) > 0


@derivative(prod, "input")
@holomorphic
def _product_gradient(grad: Tensor, input: Tensor, result: Tensor, dim: int | None) -> Tensor:
    if input.dtype is not result.dtype:
        input = input.to(result.dtype)
    if has_no_zero_factor(result).all():
        return with_reduced_dims(grad * result, input.shape, dim) / input
    others: Tensor = hooks.product_gradient(input, dim)
    return with_reduced_dims(grad, input.shape, dim) * others


def _check_floating(source: dtype, wanted: dtype | None) -> dtype:
    result = wanted or source
    if not is_inexact(result):
        raise bad_argument(
            RuntimeError, "dtype" if wanted else "input", f"must be floating or complex, but is {result._name}"
        )
    return result


@cache
def _mean_kernel(source: dtype, wanted: dtype | None) -> Kernel:
    result = _check_floating(source, wanted)
    return reduction_kernel(
        fold_of(SUM, computed_in(result), finish=lambda total, count: total / cast(count, real_of(total.dtype))), result
    )


@operator()
def mean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None, out: Tensor | None = None
) -> Tensor:
    """The mean over `dim`, by default over everything."""
    if out is not None:
        _check_floating(input.dtype, dtype)
        return write_out(mean(input, dim, keepdim, dtype=dtype or out.dtype), out)
    return _core.reduce(_mean_kernel(input.dtype, dtype), input, dim, keepdim)


@derivative(mean, "input")
def _mean_gradient(grad: Tensor, input_shape: _core.Size, dim: Dims) -> Tensor:
    return _sum_gradient(grad / (input_shape.numel() // (grad.numel() or 1)), input_shape, dim)


@cache
def _norm_kernel(p: float, kind: dtype) -> Kernel:
    result = real_of(kind)
    working = computed_in(result)

    def magnitude(element: Value) -> Value:
        return abs(cast(element, computed_in(kind)))

    def square(element: Value) -> Value:
        x = cast(element, computed_in(kind))
        return x.real * x.real + x.imag * x.imag if kind.is_complex else x * x

    if p == 2:
        fold = fold_of(SUM, working, square, lambda total, count: sqrt(total))
    else:
        fold = fold_of({1: SUM, math.inf: MAXIMUM, -math.inf: MINIMUM}[p], working, magnitude)
    return reduction_kernel(fold, result)


def names_no_dim(dim: Dims) -> bool:
    return isinstance(dim, (list, tuple)) and not dim


def _reduces_nothing(input: Tensor, dim: Dims) -> bool:
    """Whether some result would stand for no element."""
    if input.numel():
        return False
    dims = () if dim is None else integers(dim, "dim")
    return not dims or 0 in [input.shape[_core.checked_dim(input, each)] for each in dims]


def check_has_elements(input: Tensor, dim: Dims) -> None:
    """For reductions that have no identity."""
    if _reduces_nothing(input, dim):
        if dim is None or names_no_dim(dim):
            raise bad_argument(
                RuntimeError, "input", "has no elements, so 'dim' must name a dimension that is not empty"
            )
        raise bad_argument(IndexError, "dim", "names a dimension of size 0, over which this has no value")


@cache
def _norm_dtype(source: dtype, wanted: dtype | None) -> dtype:
    _check_floating(source, None)
    result = _check_floating(source, wanted)
    if promote_types(source, result) is not result or result.is_complex != source.is_complex:
        problem = f"must be of the kind of, and no narrower than, {source._name}, but is {result._name}"
        raise bad_argument(RuntimeError, "dtype", problem)
    return result


def _order(p: Any) -> float:
    return 2 if p is None or isinstance(p, str) else as_number(p, "p")


@outlives_writes
@operator()
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: dtype | None = None,
) -> Tensor:
    """The `p`-norm over `dim`, by default over everything. "fro" is the 2-norm, and "nuc" sums singular values."""
    if out is not None:
        return write_out(norm(input, p, dim, keepdim, dtype=dtype), out)
    if isinstance(p, str) and p != "fro":
        if p != "nuc":
            raise bad_argument(RuntimeError, "p", f"must be a number, 'fro' or 'nuc', but is {p!r}")
        return FUNCTIONS["nuclear_norm"](input.to(dtype or input.dtype), dim, keepdim)
    order, result = _order(p), _norm_dtype(input.dtype, dtype)
    if (order < 0 or order == math.inf) and _reduces_nothing(input, dim):
        raise bad_argument(RuntimeError, "input", f"is empty along 'dim', where the {order}-norm has no value")
    if order in (1, 2, math.inf, -math.inf):
        return _core.reduce(_norm_kernel(order, result), input, dim, keepdim)
    if order == 0:
        return sum(input != 0, dim, keepdim, dtype=real_of(result))
    return (sum(input.to(computed_in(result)).abs() ** order, dim, keepdim) ** (1 / order)).to(real_of(result))


@private_elementwise()
def attains(input: Value, extreme: Value) -> Value:
    return (input == extreme) | (isnan(input) & isnan(extreme))


def shared_among_ties(grad: Tensor, input: Tensor, extreme: Tensor, dim: Dims) -> Tensor:
    """The gradient of a largest or smallest element."""
    hits = attains(input, with_reduced_dims(extreme, input.shape, dim))
    share = with_reduced_dims(grad, input.shape, dim).to(computed_in(grad.dtype)) / sum(hits, dim, True)
    return share.where(hits, 0)


@private_elementwise(coefficients=("p",))
def _norm_slope(input: Value, norm: Value, grad: Value, p: Value) -> Value:
    lower = p - 1
    lower.is_number = True
    slope = power(abs(input) / norm, lower) * grad
    return select((input == 0) | (norm == 0), 0, select(input < 0, -slope, slope))


@private_elementwise()
def _over_norm(input: Value, norm: Value) -> Value:
    return select(norm == 0, 0, input / norm)


@derivative(norm, "input")
def norm_gradient(grad: Tensor, input: Tensor, result: Tensor, p: Any, dim: Dims) -> Tensor:
    if isinstance(p, str) and p == "nuc":
        dims = (0, 1) if dim is None else dim
        U, _, V = input.movedim(dims, (-2, -1)).svd()
        return (U @ V.mH).movedim((-2, -1), dims) * with_reduced_dims(grad, input.shape, dim)
    order = _order(p)
    if input.dtype.is_complex and order != 2:
        magnitudes = input.to(result.dtype.to_complex()).abs()
        if abs(order) == math.inf:  # the reduction may have rounded its extreme otherwise, and none would equal it
            result = norm(magnitudes.detach(), order, dim).view(result.shape)
        return norm_gradient(grad, magnitudes, result, p, dim) * input.sgn()
    if abs(order) == math.inf:
        return shared_among_ties(grad, input.abs(), result, dim) * input.sign()
    if order == 2:
        return input * with_reduced_dims(_over_norm(grad, result), input.shape, dim)
    grad = with_reduced_dims(grad, input.shape, dim)
    if order in (0, 1):
        return grad * order * input.sign()
    return _norm_slope(input, with_reduced_dims(result, input.shape, dim), grad, order)


@cache
def _truth_kernel(reduction: Reduction, source: dtype) -> Kernel:
    fold = fold_of(reduction, uint8, lambda element: cast(element, bool_))
    return reduction_kernel(fold._replace(identity=(reduction.identity(bool_),)), uint8 if source is uint8 else bool_)


def _truth(reduction: Reduction, input: Tensor, dim: Dims, keepdim: bool, out: Tensor | None) -> Tensor:
    if names_no_dim(dim):  # here, unlike in a sum, no dimensions means none
        input, dim, keepdim = input.unsqueeze(0), 0, False
    result = _core.reduce(_truth_kernel(reduction, input.dtype), input, dim, keepdim)
    if out is not None and out.dtype not in (bool_, uint8):
        raise bad_argument(RuntimeError, "out", f"must have dtype bool or uint8, but has {out.dtype._name}")
    return result if out is None else _core.deliver(result, out)


@operator()
def any(input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Whether some element along `dim` is non-zero."""
    return _truth(MAXIMUM, input, dim, keepdim, out)


@operator()
def all(input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Whether every element along `dim` is non-zero."""
    return _truth(MINIMUM, input, dim, keepdim, out)


@cache
def _count_kernel(source: dtype) -> Kernel:
    return reduction_kernel(
        fold_of(SUM, int64, lambda element: cast(element, bool_), chunk=int16 if source.itemsize <= 2 else int32), int64
    )


@operator()
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements along `dim` are non-zero."""
    return _core.reduce(_count_kernel(input.dtype), input, dim, False)


@cache
def scan_kernel(reduction: Reduction, source: dtype, wanted: dtype | None) -> Kernel:
    result = _accumulated_dtype(source, wanted)
    # A scan cannot be blocked as a sum is, so it gets its accuracy from a wider accumulator.
    fold = fold_of(
        reduction,
        promote_types(result, float64) if is_inexact(result) else result,
        lambda element: cast(element, result),
    )
    return kernel(lambda frame: scan_elements(frame, fold), results=(result,))


@operator()
def cumsum(input: Tensor, dim: int, *, dtype: dtype | None = None, out: Tensor | None = None) -> Tensor:
    """The running sum along `dim`."""
    if out is not None:
        return write_out(cumsum(input, dim, dtype=dtype or out.dtype), out)
    return _core.scan(scan_kernel(SUM, input.dtype, dtype), input, dim)


@derivative(cumsum, "input")
def _running_sum_gradient(grad: Tensor, dim: int) -> Tensor:
    return cumsum(grad.flip(dim), dim).flip(dim)


@method()
def cumsum_(input: Tensor, dim: int, *, dtype: dtype | None = None) -> Tensor:
    """`cumsum` in place."""
    _core.check_dtype(input, "input", dtype or input.dtype)
    return input.copy_(cumsum(input, dim, dtype=input.dtype))
