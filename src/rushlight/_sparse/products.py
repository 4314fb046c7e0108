"""Products of a sparse matrix and another matrix or a vector, in either order."""

from rushlight._core import Size, check_rank, check_same_dtype
from rushlight._core.errors import bad_argument
from rushlight._nn.linear import linear
from rushlight._ops.arguments import as_number, check_broadcasts_to, chosen
from rushlight._ops.combiners import MAXIMUM, MINIMUM, SUM, Reduction
from rushlight._ops.joins import stack
from rushlight._ops.products import check_factors
from rushlight._ops.promotion import Number
from rushlight._ops.recording import composite_in
from rushlight._segment.checks import widened
from rushlight._segment.groups import reduced
from rushlight._sparse.entries import Coo, Csr, Entries, members_of
from rushlight._sparse.handles import is_sparse, needs_no_kernel, pack_like, sparse_kernel, stored, unpack
from rushlight._sparse.shapes import permuted
from rushlight._tensor import Tensor

_REDUCTIONS = {"sum": SUM, "mean": SUM, "amax": MAXIMUM, "max": MAXIMUM, "amin": MINIMUM, "min": MINIMUM}


def _times(matrix: Entries, dense: Tensor, reduction: Reduction = SUM, mean: bool = False) -> Tensor:
    is_sum = reduction is SUM and not mean
    rows = widened(dense if dense.ndim == 2 else dense.unsqueeze(1), "other", takes_complex=is_sum)
    result = reduced(matrix.groups(), rows, widened(matrix.values, "input", takes_complex=is_sum), reduction, mean)
    return (result if dense.ndim == 2 else result.squeeze(1)).to(dense.dtype)


def _times_sparse(left: Coo, right: Csr) -> Coo:
    """Lists the product of each entry with those of the row that it meets, and adds up what shares a position."""
    own, theirs = members_of(right.crow_indices, left.indices[1])
    indices = stack([left.indices[0].index_select(0, own), right.col_indices.index_select(0, theirs).long()])
    values = left.values.index_select(0, own) * right.values.index_select(0, theirs)
    return Coo(indices, values, Size([left.shape[0], right.shape[1]]), False).coalesced()


def _check(left: Tensor, left_name: str, right: Tensor, right_name: str) -> None:
    for factor, name in ((left, left_name), (right, right_name)):
        check_rank(factor, name, 2 if is_sparse(factor) else 1, 2)
        if is_sparse(factor) and stored(factor).sparse_dim != 2:
            raise bad_argument(RuntimeError, name, "must have no dense dimension")
    check_factors(left, left_name, right, right_name, (left.ndim, right.ndim))


def _product(left: Tensor, left_name: str, right: Tensor, right_name: str) -> Tensor:
    _check(left, left_name, right, right_name)
    if is_sparse(left) and is_sparse(right):
        return pack_like(_times_sparse(unpack(left).coo(), unpack(right).csr()), left)
    if is_sparse(left):
        return _times(unpack(left), right)
    if is_sparse(right):
        return _times(permuted(unpack(right).coo(), (1, 0)), left.t()).t().contiguous()
    return left @ right


@sparse_kernel("matmul")
def _matmul(input: Tensor, other: Tensor) -> Tensor:
    return _product(input, "input", other, "other")


@sparse_kernel("__matmul__")
def _matmul_symbol(input: Tensor, other: Tensor) -> Tensor:
    return _matmul(input, other) if isinstance(other, Tensor) else NotImplemented


@sparse_kernel("addmm")
def _addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    check_factors(mat1, "mat1", mat2, "mat2", (2, 2))
    check_same_dtype(input, "input", mat1, "mat1")
    check_broadcasts_to(input, "input", (mat1.shape[0], mat2.shape[1]))
    if is_sparse(input):
        raise bad_argument(NotImplementedError, "input", "must be dense")
    beta, alpha = as_number(beta, "beta"), as_number(alpha, "alpha")
    product = _product(mat1, "mat1", mat2, "mat2").to_dense()
    product = product if alpha == 1 else product * alpha
    return (product.add(input, alpha=beta) if beta else product).to(input.dtype)


@sparse_kernel(linear)
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = _product(input, "input", weight.t(), "weight")
    if bias is None:
        return product
    check_same_dtype(bias, "bias", input, "input")
    check_broadcasts_to(bias, "bias", product.shape)
    return product + bias


@composite_in("rushlight.sparse")
def mm(mat1: Tensor, mat2: Tensor, reduce: str = "sum") -> Tensor:
    """The product of a sparse matrix and another, which is sparse only if both are.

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


@composite_in("rushlight.sparse")
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`, for a sparse `mat1`. The result is dense."""
    return _addmm(input, mat1, mat2, beta=beta, alpha=alpha)


needs_no_kernel("mm", "mv", "__rmatmul__", addmm, mm)
