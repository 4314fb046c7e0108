"""Elementwise operators on sparse tensors. An element with no entry stays 0, whatever it is multiplied by."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rushlight._autograd.graph import with_recording
from rushlight._core import check_same_shape, may_overlap_itself
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.arguments import as_number, check_broadcasts_to
from rushlight._dispatch.recording import is_recorded
from rushlight._dispatch.registry import METHODS
from rushlight._ops.arranging.joins import cat
from rushlight._ops.sparse.entries import Coo, Entries, share_positions, values_at
from rushlight._ops.sparse.gradients import Adjoint, dense_if_it_takes_one, in_layout_of, linearly, takes_dense_gradient
from rushlight._ops.sparse.handles import is_sparse, overwrite, pack, pack_like, sparse_kernel, stored, unpack
from rushlight._tensor import Tensor


def register_both_forms(name: str, kernel: Callable[..., Tensor]) -> None:
    """Registers a kernel, and from it that of the in-place form."""
    sparse_kernel(name)(kernel)

    @sparse_kernel(f"{name}_")
    def in_place(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if is_sparse(input):
            return overwrite(input, kernel(input, *args, **kwargs), f"{name}_")
        if name not in ("add", "sub"):
            raise bad_call(NotImplementedError, "cannot put a sparse result in a dense tensor; use to_dense() first")
        return _add_to_dense(METHODS[f"{name}_"], input, *args, **kwargs)


def _dense_with_sparse(op: Any, input: Tensor, other: Tensor, **options: Any) -> Tensor:
    return op(dense_if_it_takes_one(input).to_dense(), dense_if_it_takes_one(other).to_dense(), **options)


def _add_to_dense(op: Any, input: Tensor, other: Tensor, **options: Any) -> Tensor:
    """`add_` or `sub_`, which visits only the positions that are stored."""
    is_plain = input.shape == other.shape and stored(other).sparse_dim and not may_overlap_itself(input)
    if not is_plain or takes_dense_gradient(other):
        return _dense_with_sparse(op, input, other, **options)
    entries = unpack(other).coo()
    terms = op(input.new_zeros(entries.values.shape), entries.values, **options)
    return input.index_put_(entries.indices.unbind(), terms, accumulate=True)


def _mapped(entries: Entries, function: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    return pack(entries._replace(values=function(entries.values, *args, **kwargs)))


def _check_alike(input: Tensor, other: Tensor) -> None:
    check_same_shape(other, "other", input, "input")
    if (theirs := stored(other).sparse_dim) != (ours := stored(input).sparse_dim):
        raise bad_argument(RuntimeError, "other", f"must have {ours} sparse dimensions, like 'input', but has {theirs}")


def _scaling(factor: Any, input: Tensor) -> Adjoint:
    """The adjoint of multiplying this tensor by a number."""
    restore = in_layout_of(input)
    return lambda grad: restore(grad if factor == 1 else grad * factor.conjugate())


def _scaled(input: Tensor, scale: Callable[[Tensor], Tensor], factor: Any) -> Tensor:
    """Applies to the values a function that multiplies them by a number or a 0-d tensor."""
    if isinstance(factor, Tensor):
        if is_recorded(factor):
            a, b, restore = input.clone(), factor.clone(), in_layout_of(input)
            terms = (input, lambda grad: restore(grad * b.conj())), (factor, lambda grad: (a.conj() * grad).sum())
            return linearly(
                "mul", lambda input, _: with_recording(_mapped, unpack(input), scale, enabled=False), *terms
            )
        factor = factor.item()
    return linearly("mul", lambda input: _mapped(unpack(input), scale), (input, _scaling(factor, input)))


def _adding(op: Any, sign: int) -> Callable[..., Tensor]:
    def combined(input: Tensor, other: Tensor, **options: Any) -> Tensor:
        a, b = unpack(input), unpack(other)
        if share_positions(a, b):
            return _mapped(a, op, b.values, **options)
        values = cat([a.values, op(a.values.new_zeros(1), b.values, **options)])
        both = Coo(cat([a.coo().indices, b.coo().indices], 1), values, input.shape, False)
        return pack_like(both.coalesced(), input)

    def kernel(input: Tensor, other: Tensor, **options: Any) -> Tensor:
        if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
            raise bad_call(RuntimeError, "a number would fill in a sparse tensor; use to_dense() first")
        if not (is_sparse(input) and is_sparse(other)):
            return _dense_with_sparse(op, input, other, **options)
        _check_alike(input, other)
        if isinstance(alpha := options.get("alpha", 1), Tensor):
            return combined(input, other, **options)
        terms = (input, _scaling(1, input)), (other, _scaling(sign * alpha, other))
        return linearly(op.__name__, partial(combined, **options), *terms)

    return kernel


def _scalar(value: Any, name: str) -> Any:
    """A number, or a tensor of no dimensions, which keeps its gradient."""
    return value.to_dense() if isinstance(value, Tensor) and not value.ndim else as_number(value, name)


def _mul(input: Any, other: Any) -> Tensor:
    input, other = (input, other) if is_sparse(input) else (other, input)
    if not isinstance(other, Tensor) or not other.ndim:
        number = _scalar(other, "other")
        return _scaled(input, lambda values: values * number, number)
    if not takes_dense_gradient(input) and not (is_sparse(other) and takes_dense_gradient(other)):
        return _elementwise_product(input, other)
    a, b, as_input, as_other = input.clone(), other.clone(), in_layout_of(input), in_layout_of(other)
    factors = (input, lambda grad: as_input(grad * b.conj())), (other, lambda grad: as_other(grad * a.conj()))
    return linearly("mul", _elementwise_product, *factors)


def _elementwise_product(input: Tensor, other: Tensor) -> Tensor:
    entries = unpack(input)
    if not is_sparse(other):
        check_broadcasts_to(other, "other", input.shape)
        return _mapped(entries, Tensor.mul, entries.coo().picked_from(other))
    _check_alike(input, other)
    own = entries.coo().coalesced()
    factors, in_both = values_at(unpack(other).coo(), own)
    return pack_like(Coo(own.indices[:, in_both], own.values[in_both] * factors[in_both], own.shape, True), input)


def _div(input: Tensor, other: Any, *, rounding_mode: str | None = None) -> Tensor:
    if not is_sparse(input):
        raise bad_argument(RuntimeError, "other", "must not be sparse")
    number = _scalar(other, "other")
    if rounding_mode is not None or not number:
        return _mapped(unpack(input).coalesced(), Tensor.div, number, rounding_mode=rounding_mode)
    return _scaled(input, lambda values: values / number, 1 / number)


def _pow(input: Tensor, exponent: Any) -> Tensor:
    if not is_sparse(input) or isinstance(exponent, Tensor) or not as_number(exponent, "exponent") > 0:
        raise bad_argument(RuntimeError, "exponent", "must be a positive number, which keeps the zeros")
    return _mapped(unpack(input).coalesced(), Tensor.pow, exponent)


def keeping_zeros(op: Any) -> Callable[..., Tensor]:
    return lambda input, *args, **kwargs: _mapped(unpack(input).coalesced(), op, *args, **kwargs)


register_both_forms("add", _adding(METHODS["add"], 1))
register_both_forms("sub", _adding(METHODS["sub"], -1))
register_both_forms("mul", _mul)
register_both_forms("div", _div)
register_both_forms("pow", _pow)
register_both_forms("neg", lambda input: _scaled(input, Tensor.neg, -1))
for _name in ("abs", "sqrt", "square"):
    register_both_forms(_name, keeping_zeros(METHODS[_name]))
