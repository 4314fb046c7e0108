"""Dropout of elements, and of whole channels."""

from rushlight._core import check_rank
from rushlight._ops.dropout import check_chance, dropped
from rushlight._ops.recording import composite
from rushlight._ops.registry import private
from rushlight._tensor import Tensor


@composite
@private()
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In `training`, zeroes each element with probability `p` and scales the rest by 1 / (1 - p)."""
    check_chance(p, ValueError)
    return dropped(input, p, training, inplace)


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, leading: int) -> Tensor:
    check_chance(p, ValueError)
    return dropped(input, p, training, inplace, (*input.shape[:leading], *(1,) * (input.ndim - leading)))


@composite
@private()
def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, in an input of shape (N, C, L) or (C, L)."""
    check_rank(input, "input", 2, 3)
    return _drop_channels(input, p, training, inplace, input.ndim - 1)


@composite
@private()
def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, in an input of shape (N, C, H, W). Other ranks too start with N and C."""
    if input.ndim < 2:
        check_rank(input, "input", 3, 4)
    return _drop_channels(input, p, training, inplace, 2)
