"""Leading singular values and vectors by random projection, after Halko, Martinsson and Tropp (2011)."""

from collections.abc import Callable

from rushlight._compiler.ir import is_inexact
from rushlight._core import get_default_dtype
from rushlight._core.errors import bad_argument
from rushlight._devices import strided
from rushlight._dispatch.arguments import as_count
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function
from rushlight._dispatch.traits import Policy, Trait, traits, under_autocast
from rushlight._ops.creation.factories import ones
from rushlight._ops.linalg.arguments import check_matrices, check_matrix_shape
from rushlight._ops.linalg.qr import qr
from rushlight._ops.linalg.svd import svd
from rushlight._ops.random.tensors import randn
from rushlight._ops.sparse.handles import needs_no_kernel
from rushlight._tensor import Tensor


def _multiplier(A: Tensor, M: Tensor | None) -> Callable[[Tensor], Tensor]:
    """Multiplies by `A - M` without forming it, so that a sparse `A` stays sparse and `M` may be one row."""
    if M is None:
        return A.matmul
    if M.size(-1) == 1:
        return lambda columns: A @ columns - M * columns.sum(-2, True)
    return lambda columns: A @ columns - M @ columns


@traits(Trait.RANDOM)
@under_autocast(cpu=Policy.FLOAT32_STEPS)
@composite
@function()
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """U, S and V of rank `q` with `U @ diag(S) @ V.mH` near `A - M`, refined `niter` times. It draws random numbers."""
    check_matrices(A, "A")
    if M is not None and M.ndim < 2:
        M = M.reshape(1, -1)
    forward = _multiplier(A, M)
    transposed = _multiplier(A.transpose(-2, -1), None if M is None else M.mT)

    def backward(columns: Tensor) -> Tensor:
        return transposed(columns.conj()).conj()

    if wide := A.size(-2) < A.size(-1):  # the range is sought on the longer side
        forward, backward = backward, forward
    basis = qr(forward(randn(min(A.shape[-2:]), 6 if q is None else q, dtype=A.dtype, device=A.device))).Q
    for _ in range(2 if niter is None else niter):
        basis = qr(forward(qr(backward(basis)).Q)).Q
    U, S, Vh = svd(backward(basis).mH, False)
    long, short = basis @ U, Vh.mT.conj_physical()
    return (short, S, long) if wide else (long, S, short)


@traits(Trait.RANDOM)
@under_autocast(cpu=Policy.FLOAT32_STEPS)
@composite
@function()
def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, Tensor, Tensor]:
    """`svd_lowrank` of samples in rows, less their mean if `center`. The columns of V are the principal directions."""
    check_matrix_shape(A, "A")
    most = min(A.shape[-2:])
    if q is not None and not 0 <= q <= most:
        raise bad_argument(ValueError, "q", f"must be from 0 to {most}, but is {q}")
    niter = as_count(niter, "niter", ValueError)
    if not is_inexact(A.dtype):
        A = A.to(get_default_dtype())
    mean = None
    if center and A.layout is strided:
        A = A - A.mean(-2, True)
    elif center:
        mean = (A.t() @ ones(len(A), 1, dtype=A.dtype, device=A.device)).mT / len(A)
    return svd_lowrank(A, min(6, most) if q is None else q, niter, mean)


needs_no_kernel(svd_lowrank, pca_lowrank)
