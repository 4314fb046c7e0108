"""Linear algebra on batches of matrices, which are the last two dimensions.

Factorisations run on NumPy's LAPACK, on the CPU only. LU and LDL need SciPy: `pip install scipy`.
"""

from rushlight._ops.linalg.cholesky import cholesky, cholesky_ex
from rushlight._ops.linalg.determinants import det, slogdet
from rushlight._ops.linalg.eigen import eig, eigh, eigvals, eigvalsh
from rushlight._ops.linalg.failures import LinAlgError
from rushlight._ops.linalg.inverses import inv, inv_ex, solve, solve_ex, tensorinv, tensorsolve
from rushlight._ops.linalg.ldl import ldl_factor, ldl_factor_ex, ldl_solve
from rushlight._ops.linalg.least_squares import lstsq, matrix_rank, pinv
from rushlight._ops.linalg.lu import lu, lu_factor, lu_factor_ex, lu_solve
from rushlight._ops.linalg.norms import cond, matrix_norm, norm, vector_norm
from rushlight._ops.linalg.powers import matrix_exp, matrix_power
from rushlight._ops.linalg.products import cross, diagonal, matmul, multi_dot, vander, vecdot
from rushlight._ops.linalg.qr import householder_product, qr
from rushlight._ops.linalg.svd import svd, svdvals
from rushlight._ops.linalg.triangular import solve_triangular

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "inv_ex",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]
