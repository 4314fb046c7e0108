"""The `index_*` family, whose index names whole slices, and `take` and `put`, whose index is flat."""

from typing import Any

from rushlight import _core
from rushlight._autograd.graph import Partial
from rushlight._compiler.casts import computed_in
from rushlight._core import bool_, check_index_dtype, check_rank, check_same_dtype, check_slices, checked_dim
from rushlight._core.errors import bad_argument
from rushlight._ops.combiners import SUM, Reduction
from rushlight._ops.copies import as_number
from rushlight._ops.indexed_loops import REDUCTIONS, Indexing, Places, chosen, scatter_to
from rushlight._ops.outputs import write_out
from rushlight._ops.promotion import Number
from rushlight._ops.recording import derivative
from rushlight._ops.registry import method, operator
from rushlight._tensor import Tensor

SLICES = Indexing(IndexError, wraps=False)
WRAPPING = Indexing(IndexError, wraps=True)
_REDUCTIONS = {name: reduction for name, reduction in REDUCTIONS.items() if name != "sum"}


def _vector(index: Tensor, error: type[Exception] = IndexError) -> Tensor:
    check_rank(index, "index", 0, 1, error)
    check_index_dtype(index, "index")
    return index if index.ndim else _core.unsqueeze(index, 0)


def _with_a_dim(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim else tensor.unsqueeze(0)


@operator()
def index_select(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The slices along `dim` that `index` names."""
    along, positions = checked_dim(input, dim), _vector(index)
    if not input.ndim and index.numel() != 1:
        raise bad_argument(
            RuntimeError, "index", f"must have 1 element when 'input' has no dimensions, but has {index.numel()}"
        )
    if not input.numel():  # no loop will meet the indices
        SLICES.check(positions, input.size(along))
    result = _core.gather_at(SLICES.gather, _with_a_dim(input), (along,), (positions,), True)
    if not input.ndim:
        result = _core.select(result, 0, 0)
    return result if out is None else write_out(result, out, input=input, index=index)


@derivative(index_select, "input")
def _selected_slices_gradient(grad: Tensor, dim: int, index: Tensor) -> Partial:
    return Partial(lambda total: index_add_(total, dim, index, grad))


def _write_slices(
    input: Tensor,
    places: Places,
    values: Any,
    reduction: Reduction | None,
    in_place: bool,
    out: Tensor | None,
    include_self: bool = True,
    mean: bool = False,
) -> Tensor:
    if in_place and not input.is_contiguous():
        _core.begin_write(input, "input")
    result = scatter_to(_with_a_dim(input), places, values, reduction, in_place, include_self, mean)
    result = input if in_place else result if input.ndim else _core.select(result, 0, 0)
    return result if out is None else write_out(result, out, index=places.indices, source=values)


def _slices(input: Tensor, dim: int, index: Tensor, source: Tensor, error: type[Exception] = RuntimeError) -> Places:
    along, positions = checked_dim(input, dim), _vector(index)
    check_same_dtype(source, "source", input, "input")
    check_slices(source, "source", input, along, positions.numel(), error)
    return Places(SLICES, (along,), (positions,), "source")


def _scaled(source: Tensor, alpha: Number) -> Tensor:
    alpha = as_number(alpha, "alpha")
    if alpha == 1:
        return source
    _core.check_fits(alpha, source.dtype, "alpha")
    if source.dtype.is_floating_point:
        return source.to(computed_in(source.dtype)) * alpha
    return source * (bool(alpha) if source.dtype is bool_ else int(alpha))


@operator()
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1, out: Tensor | None = None
) -> Tensor:
    """A copy of the input with `alpha` times each slice of `source` added to the slice that `index` names."""
    return _write_slices(input, _slices(input, dim, index, source), _scaled(source, alpha), SUM, False, out)


@method()
def index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Tensor:
    """`index_add` in place."""
    return _write_slices(input, _slices(input, dim, index, source), _scaled(source, alpha), SUM, True, None)


@derivative(index_add, "input")
def _added_to_gradient(grad: Tensor) -> Tensor:
    return grad


@derivative(index_add, "source")
def _added_slices_gradient(grad: Tensor, dim: int, index: Tensor, alpha: Number, source_shape: _core.Size) -> Tensor:
    slices = index_select(_with_a_dim(grad), dim, index).reshape(source_shape)
    return slices if alpha == 1 else slices * alpha


@operator()
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None = None) -> Tensor:
    """A copy of the input with each slice of `source` in the place that `index` names."""
    return _write_slices(input, _slices(input, dim, index, source, IndexError), source, None, False, out)


@method()
def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """`index_copy` in place."""
    return _write_slices(input, _slices(input, dim, index, source, IndexError), source, None, True, None)


@operator()
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """Like `index_add`, with `reduce` one of "prod", "mean", "amax" and "amin"."""
    reduction = chosen("reduce", reduce, _REDUCTIONS)
    return _write_slices(
        input, _slices(input, dim, index, source), source, reduction, False, out, include_self, reduce == "mean"
    )


@method()
def index_reduce_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """`index_reduce` in place."""
    reduction = chosen("reduce", reduce, _REDUCTIONS)
    return _write_slices(
        input, _slices(input, dim, index, source), source, reduction, True, None, include_self, reduce == "mean"
    )


def _filled(input: Tensor, dim: int, index: Tensor) -> Places:
    return Places(WRAPPING, (checked_dim(input, dim),), (_vector(index, RuntimeError),), "value")


@operator()
def index_fill(input: Tensor, dim: int, index: Tensor, value: Tensor | Number) -> Tensor:
    """A copy of the input with the slices that `index` names set to `value`."""
    return index_fill_(input.clone(), dim, index, value)


@method()
def index_fill_(input: Tensor, dim: int, index: Tensor, value: Tensor | Number) -> Tensor:
    """`index_fill` in place."""
    return _write_slices(input, _filled(input, dim, index), as_number(value, "value"), None, True, None)


def _flat(input: Tensor, index: Tensor) -> Tensor:
    check_index_dtype(index, "index")
    return input.reshape(-1)


@operator()
def take(input: Tensor, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The elements at these positions of the flattened input, in the shape of `index`."""
    result = _core.gather_at(WRAPPING.gather, _flat(input, index), (0,), (index,), True)
    return result if out is None else write_out(result, out, input=input, index=index)


def _put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool, in_place: bool) -> Tensor:
    check_same_dtype(source, "source", input, "input")
    if source.numel() != index.numel():
        raise bad_argument(
            IndexError, "source", f"must have {index.numel()} elements, like 'index', but has {source.numel()}"
        )
    direct = in_place and input.is_contiguous()
    places = Places(WRAPPING, (0,), (index,), "source")
    result = scatter_to(_flat(input, index), places, source.reshape(index.shape), SUM if accumulate else None, direct)
    return input if direct else input.copy_(result.view(input.shape)) if in_place else result.view(input.shape)


@operator()
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """A copy of the input with `source` written, or added, at these positions of its flattened form."""
    return _put(input, index, source, accumulate, False)


@method()
def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """`put` in place."""
    return _put(input, index, source, accumulate, True)
