"""Zeroing elements at random."""

from collections.abc import Sequence

from rushlight import _core
from rushlight._core.errors import bad_argument
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function
from rushlight._tensor import Tensor


def dropped(input: Tensor, p: float, train: bool, in_place: bool, shape: Sequence[int] | None = None) -> Tensor:
    """One coin is thrown for each element of `shape`, by default the input's."""
    if not train or p == 0 or not input.numel():
        return input
    if p == 1:
        factors = _core.full((), 0, input.dtype)
    elif not input.dtype.is_floating_point:
        raise bad_argument(RuntimeError, "input", f"must have a floating dtype, but has {input.dtype._name}")
    else:
        blank = _core.empty_like(input, input.dtype) if shape is None else _core.empty(shape, input.dtype)
        factors = blank.bernoulli_(kept := 1 - float(p)).div_(kept)
    return input.mul_(factors) if in_place else input * factors


def check_chance(p: float, error: type[Exception]) -> None:
    if not 0 <= p <= 1:
        raise bad_argument(error, "p", f"must be between 0 and 1, but is {p}")


@composite
@function()
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """If `train`, zeroes each element with probability `p` and scales the rest by 1 / (1 - p)."""
    check_chance(p, RuntimeError)
    return dropped(input, p, train, False)
