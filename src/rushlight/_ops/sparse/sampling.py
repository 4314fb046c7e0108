"""A dense product, computed only where a sparse matrix has entries."""

from rushlight._core import check_same_dtype
from rushlight._core.errors import bad_argument
from rushlight._devices import sparse_csr
from rushlight._dispatch.arguments import as_number, check_shape
from rushlight._dispatch.promotion import Number
from rushlight._dispatch.recording import composite_in, steps_outlive_writes
from rushlight._ops.products.matrices import check_factors
from rushlight._ops.segments.checks import rows_for
from rushlight._ops.segments.edges import edge_dots
from rushlight._ops.segments.ranges import range_numbers
from rushlight._ops.sparse.handles import is_sparse, needs_no_kernel, pack, unpack, written_to
from rushlight._tensor import Tensor


@composite_in("rushlight.sparse")
@steps_outlive_writes
def sampled_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)` at the positions that a CSR matrix stores, as another such matrix."""
    if input.layout is not sparse_csr:
        raise bad_argument(RuntimeError, "input", "must have the layout sparse_csr")
    for name, factor in (("mat1", mat1), ("mat2", mat2)):
        if is_sparse(factor):
            raise bad_argument(RuntimeError, name, "must be dense")
    check_factors(mat1, "mat1", mat2, "mat2", (2, 2))
    check_same_dtype(input, "input", mat1, "mat1")
    check_shape(input, "input", (mat1.size(0), mat2.size(1)))
    beta, alpha, entries = as_number(beta, "beta"), as_number(alpha, "alpha"), unpack(input).csr()
    starts, ends, _ = entries.groups()
    rows, columns = range_numbers(starts, ends, len(entries.values)), entries.col_indices.long()
    (left, rows), (right, columns) = rows_for(rows, mat1, "mat1", True), rows_for(columns, mat2.t(), "mat2", True)
    values = edge_dots(left, right, rows, columns) * alpha
    result = pack(entries._replace(values=values.add(entries.values, alpha=beta).to(input.dtype)))
    return result if out is None else written_to(out, result)


needs_no_kernel(sampled_addmm)
