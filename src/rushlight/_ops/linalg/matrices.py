"""Small steps on batches of matrices that many operators and gradients share."""

from rushlight._core import Size, bool_
from rushlight._ops.creation.factories import eye
from rushlight._ops.linalg.bridge import holds_any
from rushlight._ops.products.matrices import product_for
from rushlight._tensor import Tensor


def diagonal_of(matrices: Tensor) -> Tensor:
    return matrices.diagonal(0, -2, -1)


def identity(rows: int, columns: int, like: Tensor) -> Tensor:
    return eye(rows, columns, dtype=like.dtype, device=like.device)


def on_diagonal(vectors: Tensor) -> Tensor:
    """The mask of the diagonal, for matrices with a row and a column for each element of these vectors."""
    return eye(vectors.size(-1), dtype=bool_, device=vectors.device)


def identity_like(matrices: Tensor) -> Tensor:
    """One matrix, whatever the batch."""
    return identity(matrices.size(-2), matrices.size(-1), matrices)


def diagonal_matrices(vectors: Tensor) -> Tensor:
    return vectors.unsqueeze(-2).where(on_diagonal(vectors), 0)


def inverse_gaps(values: Tensor) -> Tensor:
    """The matrices of 1 / (values[j] - values[i]), with zeros on the diagonal."""
    same = on_diagonal(values)
    return (1 / (values.unsqueeze(-2) - values.unsqueeze(-1)).masked_fill(same, 1)).masked_fill(same, 0)


def hermitian_from_lower(matrices: Tensor) -> Tensor:
    below = matrices.tril(-1)
    return below + below.mH + diagonal_matrices(diagonal_of(matrices).real)


def matrix_gradient(shape: Size, for_sides: Tensor, solution: Tensor, left: bool = True) -> Tensor:
    """The gradient of the matrices of a linear system, from that of its right-hand sides."""
    return -(product_for(shape, for_sides, solution.mH) if left else product_for(shape, solution.mH, for_sides))


def check_free_of_phase(turn: Tensor, opposite: Tensor | None = None) -> None:
    """Complex eigenvectors and singular vectors have arbitrary phases, so a loss must not change as they turn."""
    excess = turn.abs() if opposite is None else (turn - opposite).abs() / (1 + opposite.abs())
    if holds_any(excess > 1e-2):
        raise RuntimeError("backward: the loss depends on the arbitrary phase of an eigenvector or a singular vector")
