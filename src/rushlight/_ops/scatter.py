"""`gather` and the `scatter` family, whose index has an entry for each element moved."""

from typing import Any

from rushlight import _core
from rushlight._autograd.graph import Partial
from rushlight._core import check_index_dtype, check_same_dtype, checked_dim
from rushlight._core.errors import bad_argument, bad_call
from rushlight._ops.combiners import PRODUCT, SUM, Reduction
from rushlight._ops.copies import as_number, zero_gradient
from rushlight._ops.indexed_loops import REDUCTIONS, Indexing, Places, chosen, scatter_to
from rushlight._ops.outputs import write_out
from rushlight._ops.promotion import Number
from rushlight._ops.recording import derivative
from rushlight._ops.registry import method, operator
from rushlight._tensor import Tensor

ALONG = Indexing(RuntimeError, wraps=False)
_SCATTER_REDUCTIONS = {"add": SUM, "multiply": PRODUCT}
_REDUCTIONS = REDUCTIONS | {"max": REDUCTIONS["amax"], "min": REDUCTIONS["amin"]}


@operator()
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False, out: Tensor | None = None) -> Tensor:
    """For `dim=0`, `out[i][j] = input[index[i][j]][j]`."""
    if sparse_grad:
        raise bad_argument(NotImplementedError, "sparse_grad", "is not supported")
    if index.numel():
        check_index_dtype(index, "index")
    result = _core.gather_along(ALONG.gather, input, checked_dim(input, dim), index)
    return result if out is None else write_out(result, out, input=input, index=index)


@derivative(gather, "input")
def _gather_gradient(grad: Tensor, dim: int, index: Tensor) -> Partial:
    return Partial(lambda total: scatter_add_(total, dim, index, grad))


def _scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Any,
    reduction: Reduction | None,
    in_place: bool,
    out: Tensor | None = None,
    include_self: bool = True,
    mean: bool = False,
) -> Tensor:
    along = checked_dim(input, dim)
    if index.numel():
        check_index_dtype(index, "index")
    if isinstance(src, Tensor):
        check_same_dtype(src, "src", input, "input")
    if out is None and include_self and not mean and input.dtype.itemsize != 2:  # one step, with nothing to widen
        table = input if in_place else _core.contiguous_copy(input)
        _core.scatter_along(ALONG.scatter(reduction), table, along, index, src, ALONG.bounds if in_place else None)
        return table
    result = scatter_to(input, Places(ALONG, along, index), src, reduction, in_place, include_self, mean)
    return result if out is None else write_out(result, out, index=index, src=src)


def _source(src: Any, value: Any) -> Any:
    if (src is None) == (value is None):
        raise bad_call(TypeError, "needs one of 'src' and 'value'")
    return src if isinstance(src, Tensor) else as_number(value if src is None else src, "src")


def _check_tensor(src: Tensor) -> Tensor:
    if not isinstance(src, Tensor):
        raise bad_argument(TypeError, "src", f"must be Tensor, not {type(src).__name__}")
    return src


@operator()
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Number | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A copy of the input in which, for `dim=0`, `out[index[i][j]][j] = src[i][j]`.

    Where an index repeats the last update wins, unless `reduce` is "add" or "multiply".
    """
    reduction = None if reduce is None else chosen("reduce", reduce, _SCATTER_REDUCTIONS)
    return _scatter(input, dim, index, _source(src, value), reduction, False, out)


@method()
def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Number | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """`scatter` in place."""
    reduction = None if reduce is None else chosen("reduce", reduce, _SCATTER_REDUCTIONS)
    return _scatter(input, dim, index, _source(src, value), reduction, True)


@operator()
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Tensor | None = None) -> Tensor:
    """A copy of the input in which, for `dim=0`, `out[index[i][j]][j] += src[i][j]`."""
    return _scatter(input, dim, index, _check_tensor(src), SUM, False, out)


@method()
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """`scatter_add` in place."""
    return _scatter(input, dim, index, _check_tensor(src), SUM, True)


@operator()
def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """Like `scatter_add`, with `reduce` one of "sum", "prod", "mean", "amax" and "amin".

    Without `include_self`, an element that is updated does not count its own value.
    """
    reduction = chosen("reduce", reduce, _REDUCTIONS)
    return _scatter(input, dim, index, _check_tensor(src), reduction, False, out, include_self, reduce == "mean")


@method()
def scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """`scatter_reduce` in place."""
    reduction = chosen("reduce", reduce, _REDUCTIONS)
    return _scatter(input, dim, index, _check_tensor(src), reduction, True, None, include_self, reduce == "mean")


def _gathered(grad: Tensor, dim: int, index: Tensor, src_shape: _core.Size) -> Tensor | Partial:
    """The gradient of a source, of which only the corner that the index covers was used."""
    return in_corner(gather(grad, dim, index), src_shape)


@derivative(scatter_add, "input")
def _added_to_gradient(grad: Tensor) -> Tensor:
    return grad


derivative(scatter_add, "src")(_gathered)


def in_corner(grad: Tensor, shape: _core.Size) -> Tensor | Partial:
    if not grad.numel():
        return zero_gradient(shape, grad.dtype)
    if grad.numel() == shape.numel():
        return grad.reshape(shape)
    return Partial(lambda total: total[tuple(map(slice, grad.shape or (1,)))].add_(grad))
