"""Norms of vectors and of matrices, and condition numbers."""

import math
from collections.abc import Sequence

from rushlight._compiler.casts import real_of
from rushlight._core import distinct_dims, dtype, integers
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import check_choice
from rushlight._dispatch.outputs import delivered
from rushlight._dispatch.promotion import check_inexact, promote_types
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.linalg.arguments import check_matrices, check_matrix_shape, linalg_operator
from rushlight._ops.linalg.inverses import inv_ex
from rushlight._ops.linalg.svd import svdvals
from rushlight._ops.reductions.sums import Dims
from rushlight._tensor import Tensor

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _check_dtypes(input: Tensor, name: str, wanted: dtype | None) -> None:
    check_inexact(input.dtype, name)
    given = input.dtype
    if wanted is not None and (wanted._category != given._category or promote_types(given, wanted) is not wanted):
        problem = f"must be {given._name} or a wider dtype of its kind, but is {wanted._name}"
        raise bad_argument(RuntimeError, "dtype", problem)


@under_autocast(cuda=Policy.FLOAT32)
@composite
@linalg_operator
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """sum(abs(x) ** ord) ** (1 / ord) over `dim`, by default over everything. An `ord` of 0 counts non-zeros."""
    _check_dtypes(x, "x", dtype)
    if isinstance(ord, (str, complex)):
        raise bad_argument(TypeError, "ord", f"must be a real number, but is {ord!r}")
    return delivered(x.norm(ord, dim, keepdim, dtype=dtype), out)


@under_autocast(cuda=Policy.FLOAT32)
@composite
@linalg_operator
def matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A norm of the matrices along two dimensions: "fro", the sum of the singular values for "nuc", or else a largest.

    That is of the singular values for 2, and of the sums of magnitudes in each column for 1 and in
    each row for inf. The negative of one of these takes the smallest.
    """
    check_matrix_shape(input, "input")
    _check_dtypes(input, "input", dtype)
    check_choice("ord", ord, _MATRIX_ORDERS)
    dims = distinct_dims(input, dim, "dim")
    if len(dims) != 2:
        raise bad_argument(RuntimeError, "dim", f"must name two dimensions, but is {dim}")
    if ord == "fro":
        return delivered(input.norm(2, dims, keepdim, dtype=dtype), out)
    matrices = input.movedim(dims, (-2, -1)).to(dtype or input.dtype)
    if ord in ("nuc", 2, -2):
        check_matrices(matrices, "input")
        candidates = svdvals(matrices)
    else:
        candidates = matrices.norm(1, -2 if ord in (1, -1) else -1)
    if isinstance(ord, str) or (ord > 0 and not candidates.size(-1)):
        result = candidates.sum(-1)
    else:
        result = candidates.amax(-1) if ord > 0 else candidates.amin(-1)
    if keepdim:
        result = result.view([1 if each in dims else size for each, size in enumerate(input.shape)])
    return delivered(result, out)


@under_autocast(cuda=Policy.FLOAT32)
@composite
@linalg_operator
def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`vector_norm` over one dimension, or `matrix_norm` over two. With no `ord` it is the 2-norm of the elements."""
    count = input.ndim if dim is None else len(integers(dim, "dim"))
    if count not in (1, 2) and dim is not None:
        raise bad_argument(RuntimeError, "dim", f"must name one or two dimensions, but is {dim}")
    if count not in (1, 2) and ord is not None:
        raise bad_argument(RuntimeError, "input", f"has {count} dimensions, so with an 'ord' it needs a 'dim'")
    if ord is not None and (count == 2 or isinstance(ord, str)):
        dims = (0, 1) if dim is None else integers(dim, "dim")
        return matrix_norm(input, ord, dims, keepdim, dtype=dtype, out=out)
    _check_dtypes(input, "input", dtype)
    return delivered(input.norm(ord, dim, keepdim, dtype=dtype), out)


@composite
@function()
def nuclear_norm(input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The sum of the singular values of a matrix, or of the matrices along two dimensions."""
    dims = range(input.ndim) if dim is None else dim
    return matrix_norm(input, "nuc", integers(dims, "dim"), keepdim, out=out)


@under_autocast(cpu=Policy.FLOAT32)
@composite
@linalg_operator
def cond(input: Tensor, p: float | str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The `p`-norm of each matrix times that of its inverse. For 2, the default, and -2 it need not be square."""
    p = 2 if p is None else p
    check_choice("p", p, _MATRIX_ORDERS)
    check_matrices(input, "input", p not in (2, -2))
    if 0 in input.shape[-2:]:
        result = input.new_zeros(input.shape[:-2], dtype=real_of(input.dtype))
    elif p in (2, -2):
        values = svdvals(input)
        result = values[..., 0] / values[..., -1] if p == 2 else values[..., -1] / values[..., 0]
    else:
        inverse, info = inv_ex(input)
        result = matrix_norm(input, p) * matrix_norm(inverse.masked_fill(info[..., None, None] != 0, 0), p)
        result = result.masked_fill((info != 0) | result.isnan(), math.inf)
    return delivered(result, out, casts=True)
