"""The class of each operator that returns a tuple with named fields, under the operator's name."""

from typing import TYPE_CHECKING, Any

from rushlight._dispatch.named_results import ValuesAndIndices, named
from rushlight._ops.linalg import results
from rushlight._ops.order.histograms import Histogram
from rushlight._ops.pointwise.float_parts import MantissaAndExponent
from rushlight._ops.reductions.extremes import MinAndMax

_OPERATORS: dict[Any, str] = {
    ValuesAndIndices: "cummax cummin kthvalue max median min mode nanmedian sort topk",
    MinAndMax: "aminmax",
    MantissaAndExponent: "frexp",
    Histogram: "histogram histogramdd",
    results.CholeskyAndInfo: "linalg_cholesky_ex",
    results.Eigenpairs: "linalg_eig linalg_eigh",
    results.InverseAndInfo: "linalg_inv_ex",
    results.LeastSquares: "linalg_lstsq",
    results.PLU: "linalg_lu lu_unpack",
    results.PackedLD: "linalg_ldl_factor",
    results.PackedLDAndInfo: "linalg_ldl_factor_ex",
    results.PackedLU: "linalg_lu_factor",
    results.PackedLUAndInfo: "linalg_lu_factor_ex",
    results.QR: "linalg_qr qr",
    results.Reflectors: "geqrf",
    results.SignAndLogarithm: "linalg_slogdet slogdet",
    results.SolutionAndCoefficient: "triangular_solve",
    results.SolutionAndInfo: "linalg_solve_ex",
    results.USV: "svd",
    results.USVh: "linalg_svd",
}
_CLASSES = {name: named(name, fields) for fields, names in _OPERATORS.items() for name in names.split()}
globals().update(_CLASSES)
__all__ = sorted(_CLASSES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
