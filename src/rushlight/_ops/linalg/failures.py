"""Matrices that a factorisation cannot take: finding where it stops, and saying so."""

import cmath
import math
from collections.abc import Callable

from rushlight._core import int32
from rushlight._core.errors import bad_argument
from rushlight._ops.creation.sequences import arange
from rushlight._ops.linalg.bridge import holds_any, lapack_succeeds
from rushlight._tensor import Tensor


class LinAlgError(RuntimeError):
    """A matrix is singular, not positive definite or not finite, or an iteration on it did not converge."""

    __module__ = "rushlight.linalg"


def check_info(info: Tensor, name: str, problem: str, error: type[Exception] = LinAlgError) -> None:
    """Raises for the first matrix whose `info` is not zero. That number fills a `{}` in `problem`."""
    if holds_any(info):
        first = int(info.flatten().nonzero()[0])
        place = f" (batch element {first})" if info.ndim else ""
        raise bad_argument(error, name, problem.format(int(info.flatten()[first])) + place)


def has_finite_sum(matrices: Tensor) -> bool:
    """A quick proof that every element is finite."""
    return cmath.isfinite(matrices.sum().item())


def check_finite(matrices: Tensor, name: str) -> None:
    if not has_finite_sum(matrices):
        check_info(~matrices.isfinite().all((-2, -1)), name, "holds non-finite values")


def iterate(routine: str, name: str, matrices: Tensor, *others: Tensor, refuses_nan: bool = True) -> None:
    """Runs one of LAPACK's iterations, which on non-finite input might print or never end.

    As in PyTorch, an infinity gives NaN in every result for its matrix, so that a loss scaler can skip the step.
    """
    spoilt = None
    if not has_finite_sum(matrices):
        if refuses_nan:
            check_info(matrices.isnan().any((-2, -1)), name, "holds non-finite values")
        spoilt = ~matrices.isfinite().all((-2, -1))
        matrices = matrices.masked_fill(spoilt[..., None, None], 0)
    if not lapack_succeeds(routine, matrices, *others):
        raise bad_argument(LinAlgError, name, "holds a matrix on which the algorithm failed to converge")
    if spoilt is not None:
        for result in others:
            result.masked_fill_(spoilt.view(*spoilt.shape, *[1] * (result.ndim - spoilt.ndim)), math.nan)


def info_of(matrices: Tensor, failed: Tensor, fail_within: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """LAPACK's `info`, which NumPy drops: 0, or the column at which a factorisation stopped, counted from 1.

    It is found by bisection. `fail_within(some, leading)` says which of some matrices fail already
    in the columns that a mask of shape (matrices, 1, columns) picks.
    """
    size, some = matrices.size(-1), matrices[failed]
    passing = some.new_zeros(len(some), dtype=int32)
    for bit in reversed(range((size - 1).bit_length())):
        tried = (passing + (1 << bit)).clamp(max=size - 1)
        leading = arange(size, device=some.device) < tried.view(-1, 1, 1)
        passing = passing.where(fail_within(some, leading), tried)
    return failed.new_zeros(failed.shape, dtype=int32).masked_scatter_(failed, passing + 1)
