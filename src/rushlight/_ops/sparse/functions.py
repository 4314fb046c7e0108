"""The functions that take 0 to 0, and so need only the stored entries."""

from rushlight._dispatch.registry import METHODS
from rushlight._ops.sparse.arithmetic import keeping_zeros, register_both_forms
from rushlight._ops.sparse.gradients import linearly
from rushlight._ops.sparse.handles import needs_no_kernel, sparse_kernel
from rushlight._tensor import Tensor

_NAMES = """
asin asinh atan atanh ceil deg2rad erf erfinv expm1 floor frac log1p nan_to_num rad2deg relu round sgn sign sin sinh
tan tanh trunc
"""
for _name in _NAMES.split():
    register_both_forms(_name, keeping_zeros(METHODS[_name]))
for _name in ("isinf", "isnan", "isneginf", "isposinf", "signbit"):
    sparse_kernel(_name)(keeping_zeros(METHODS[_name]))


@sparse_kernel("conj", "conj_physical")
def _conjugate(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return input
    return linearly("conj", keeping_zeros(METHODS["conj_physical"]), (input, lambda grad: grad.conj_physical()))


needs_no_kernel("is_conj", "is_neg")
sparse_kernel("adjoint", "mH")(lambda input: input.mT.conj())
