"""Products of a sparse matrix and another matrix or a vector, in either order."""

from collections.abc import Callable
from typing import Any

from rushlight._core import check_rank, check_same_dtype
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import as_number, check_broadcasts_to, chosen
from rushlight._dispatch.combiners import MAXIMUM, MINIMUM, SUM, Reduction
from rushlight._dispatch.promotion import Number
from rushlight._dispatch.recording import composite_in
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.nn.linear import linear
from rushlight._ops.products.matrices import as_rows, check_factors
from rushlight._ops.segments.checks import rows_for, widened
from rushlight._ops.segments.groups import reduced
from rushlight._ops.sparse.entries import Entries
from rushlight._ops.sparse.gradients import dense_if_it_takes_one, in_layout_of, linearly, takes_dense_gradient
from rushlight._ops.sparse.handles import is_sparse, needs_no_kernel, pack, sparse_kernel, stored, unpack
from rushlight._ops.sparse.pairing import sparse_product
from rushlight._ops.sparse.shapes import permuted
from rushlight._tensor import Tensor

_REDUCTIONS = {"sum": SUM, "mean": SUM, "amax": MAXIMUM, "max": MAXIMUM, "amin": MINIMUM, "min": MINIMUM}


def _times(matrix: Entries, dense: Tensor, reduction: Reduction = SUM, mean: bool = False) -> Tensor:
    is_sum = reduction is SUM and not mean
    groups = matrix.groups()
    rows, source = rows_for(groups.source, dense if dense.ndim == 2 else dense.unsqueeze(1), "other", is_sum)
    weights = widened(matrix.values, "input", takes_complex=is_sum)
    result = reduced(groups._replace(source=source), rows, weights, reduction, mean)
    return (result if dense.ndim == 2 else result.squeeze(1)).to(dense.dtype)


def _check(left: Tensor, left_name: str, right: Tensor, right_name: str) -> None:
    for factor, name in ((left, left_name), (right, right_name)):
        check_rank(factor, name, 2 if is_sparse(factor) else 1, 2)
        if is_sparse(factor) and stored(factor).sparse_dim != 2:
            raise bad_argument(RuntimeError, name, "must have no dense dimension")
    check_factors(left, left_name, right, right_name, (left.ndim, right.ndim))


def _product(left: Tensor, left_name: str, right: Tensor, right_name: str) -> Tensor:
    """The gradient of a sparse factor is at its stored positions."""
    _check(left, left_name, right, right_name)
    if is_sparse(left) and is_sparse(right):
        product = sparse_product(unpack(left).coo(), unpack(right).csr())
        return pack(product if left.is_sparse else product.csr())
    if is_sparse(left):
        return _times(unpack(left), right)
    if is_sparse(right):
        return _times(permuted(unpack(right).coo(), (1, 0)), left.t()).t().contiguous()
    return left @ right


def _general_product(left: Tensor, left_name: str, right: Tensor, right_name: str) -> Tensor:
    """Takes a dense batch too, and gives a sparse factor its gradient at every position."""
    if is_sparse(left) != is_sparse(right):
        if is_sparse(left) and left.ndim == 1:
            return _general_product(left.unsqueeze(0), left_name, right, right_name).squeeze(max(-right.ndim, -2))
        if not is_sparse(left) and left.ndim > 2:
            rows = _general_product(as_rows(left), left_name, right, right_name)
            return rows.view(*left.shape[:-1], rows.size(-1))
        if not is_sparse(right) and right.ndim > 2:
            columns = _general_product(left, left_name, right.movedim(-2, 0).flatten(1), right_name)
            return columns.view(len(columns), *right.shape[:-2], right.size(-1)).movedim(0, -2).contiguous()
        _check(left, left_name, right, right_name)
        left, right = dense_if_it_takes_one(left), dense_if_it_takes_one(right)
    elif is_sparse(left) and (takes_dense_gradient(left) or takes_dense_gradient(right)):
        a, b, as_left, as_right = left.clone(), right.clone(), in_layout_of(left), in_layout_of(right)
        factors = (left, lambda grad: as_left(grad @ b.mH)), (right, lambda grad: as_right(a.mH @ grad))
        return linearly("mm", lambda left, right: _product(left, left_name, right, right_name), *factors)
    return _product(left, left_name, right, right_name)


@sparse_kernel("matmul")
def _matmul(input: Tensor, other: Tensor) -> Tensor:
    return _general_product(input, "input", other, "other")


@sparse_kernel("__matmul__")
def _matmul_symbol(input: Tensor, other: Tensor) -> Tensor:
    return _matmul(input, other) if isinstance(other, Tensor) else NotImplemented


def _added(multiply: Callable[..., Tensor], input: Tensor, mat1: Tensor, mat2: Tensor, beta: Any, alpha: Any) -> Tensor:
    check_factors(mat1, "mat1", mat2, "mat2", (2, 2))
    check_same_dtype(input, "input", mat1, "mat1")
    check_broadcasts_to(input, "input", (mat1.shape[0], mat2.shape[1]))
    if is_sparse(input) and not (is_sparse(mat1) and is_sparse(mat2)):
        raise bad_argument(NotImplementedError, "input", "must be dense, unless both factors are sparse")
    beta, alpha = as_number(beta, "beta"), as_number(alpha, "alpha")
    product = multiply(mat1, "mat1", mat2, "mat2")
    product = product.to_sparse(layout=input.layout) if is_sparse(input) else product.to_dense()
    product = product if alpha == 1 else product * alpha
    return (product.add(input, alpha=beta) if beta else product).to(input.dtype)


@sparse_kernel("addmm")
def _addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    return _added(_general_product, input, mat1, mat2, beta, alpha)


@sparse_kernel(linear)
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = _general_product(input, "input", weight.t(), "weight")
    if bias is None:
        return product
    check_same_dtype(bias, "bias", input, "input")
    check_broadcasts_to(bias, "bias", product.shape)
    return product + bias


@under_autocast(cpu=lambda get: None if get(2, "reduce") else Policy.LOWER)
@composite_in("rushlight.sparse")
def mm(mat1: Tensor, mat2: Tensor, reduce: str = "sum") -> Tensor:
    """The product of a sparse matrix and another, which is sparse only if both are. Its gradient is sparse too.

    With `mat1` sparse, `reduce` may be "mean", "amax" or "amin" in place of the sum over each row's
    entries. A row with no entry gives 0.
    """
    reduction = chosen("reduce", reduce, _REDUCTIONS)
    check_factors(mat1, "mat1", mat2, "mat2", (2, 2))
    if reduce == "sum":
        return _product(mat1, "mat1", mat2, "mat2")
    if not is_sparse(mat1) or is_sparse(mat2):
        raise bad_argument(RuntimeError, "mat1", f"must be sparse, and 'mat2' dense, when 'reduce' is {reduce!r}")
    _check(mat1, "mat1", mat2, "mat2")
    return _times(unpack(mat1).coalesced(), mat2, reduction, reduce == "mean")


@under_autocast(cpu=Policy.LOWER)
@composite_in("rushlight.sparse")
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`, for a sparse `mat1`, whose gradient is sparse too."""
    return _added(_product, input, mat1, mat2, beta, alpha)


needs_no_kernel("mm", "mv", "__rmatmul__", addmm, mm)
