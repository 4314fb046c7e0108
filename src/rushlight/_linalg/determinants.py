"""Determinants and their logarithms."""

import math
from collections.abc import Sequence

from rushlight import _core
from rushlight._compiler.casts import real_of
from rushlight._core import float64
from rushlight._linalg.arguments import DOUBLE, check_matrices, linalg_operator
from rushlight._linalg.bridge import has_elements, holds_any, lapack
from rushlight._linalg.failures import has_finite_sum
from rushlight._linalg.inverses import inv_ex
from rushlight._linalg.matrices import identity_like, on_diagonal
from rushlight._linalg.results import SignAndLogarithm
from rushlight._linalg.svd import svd
from rushlight._math.complex_parts import complex_from
from rushlight._ops.named_results import named
from rushlight._ops.outputs import Outs, all_delivered, delivered
from rushlight._ops.recording import composite, derivative
from rushlight._ops.registry import operator
from rushlight._tensor import Tensor


def _restore_nans(A: Tensor, result: Tensor, if_singular: float) -> None:
    """NumPy calls a matrix singular at the first zero pivot, even where an infinity or a NaN is beside it."""
    if not has_finite_sum(A):
        result.masked_fill_((result == if_singular) & ~A.isfinite().all((-2, -1)), math.nan)


@linalg_operator
def det(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The determinant of each matrix."""
    check_matrices(A, "A", True)
    wide = DOUBLE[A.dtype]  # NumPy goes by way of the logarithm, which costs a few digits
    result = _core.full(A.shape[:-2] if A.ndim > 2 else (), 1, wide)
    if has_elements(A):
        lapack("det", A if A.dtype is wide else _core.converted(A, wide), result)
        _restore_nans(A, result, 0)
        if A.dtype is float64:  # whole numbers have a whole determinant, which programs compare or truncate
            result = result.round().where((A == A.round()).all((-2, -1)), result)
    return delivered(result if A.dtype is wide else _core.converted(result, A.dtype), out)


def _cofactors(A: Tensor) -> Tensor:
    """The conjugates of the cofactors, found without a division."""
    U, S, Vh = svd(A)
    others = S.unsqueeze(-2).masked_fill(on_diagonal(S), 1).prod(-1)
    return (det(U) * det(Vh)).conj()[..., None, None] * (U * others.unsqueeze(-2)) @ Vh


@derivative(det, "A")
def _det_gradient(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    """Near a singular matrix the errors of the two factors cancel, if both are computed in the same precision."""
    A, grad, result = A.to(DOUBLE[A.dtype]), grad[..., None, None], result[..., None, None]
    if not holds_any(singular := result == 0):
        return grad * result.conj() * inv_ex(A).inverse.mH
    # Each way is given harmless matrices in place of the other's, so that no NaN enters a second derivative.
    unit = identity_like(A)
    distinct = unit * unit.real.cumsum(-1).sum(-1)
    usual = result.conj() * inv_ex(unit.where(singular, A)).inverse.mH
    return grad * _cofactors(A.where(singular, distinct)).where(singular, usual)


@linalg_operator
def slogdet(A: Tensor, *, out: Outs = None) -> SignAndLogarithm:
    """The sign of each determinant, and the logarithm of its magnitude, which cannot overflow."""
    check_matrices(A, "A", True)
    wide = DOUBLE[A.dtype]  # so that this agrees with `det` on what is singular
    sign, logarithm = _core.full(A.shape[:-2], 1, wide), _core.full(A.shape[:-2], 0, real_of(wide))
    if has_elements(A):
        lapack("slogdet", A.to(wide), sign, logarithm)
        _restore_nans(A, logarithm, -math.inf)
    return all_delivered(
        named("linalg_slogdet", SignAndLogarithm)(sign.to(A.dtype), logarithm.to(real_of(A.dtype))), out
    )


@derivative(slogdet, "A")
def _slogdet_gradient(grads: Sequence[Tensor | None], A: Tensor, result: SignAndLogarithm) -> Tensor:
    for_sign, for_logarithm = grads
    scale = result[1].new_zeros(()) if for_logarithm is None else for_logarithm
    if for_sign is not None and A.dtype.is_complex:
        scale = complex_from(scale, (for_sign * result[0].conj()).imag)
    return scale[..., None, None] * inv_ex(A.to(DOUBLE[A.dtype])).inverse.mH


@composite
@operator("det")
def _det(input: Tensor) -> Tensor:
    """`linalg.det`."""
    check_matrices(input, "input", True)
    return det(input)


@composite
@operator("slogdet")
def _slogdet(input: Tensor, *, out: Outs = None) -> SignAndLogarithm:
    """`linalg.slogdet`."""
    check_matrices(input, "input", True)
    return all_delivered(named("slogdet", SignAndLogarithm)(*slogdet(input)), out)


@composite
@operator()
def logdet(input: Tensor) -> Tensor:
    """The logarithm of each determinant. It is NaN for a negative one, unless the input is complex."""
    sign, logarithm = _slogdet(input)
    return sign.log() + logarithm if input.dtype.is_complex else logarithm.masked_fill(sign < 0, math.nan)
