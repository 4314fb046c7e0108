"""Chooses the loops that a matrix product runs, and cuts it into their tasks."""

from rushlight._core import bool_
from rushlight._core.errors import bad_argument
from rushlight._loops.cpu.frame import Frame, kernel
from rushlight._loops.cpu.small_product import multiply_small
from rushlight._ops.promotion import check_real


def _multiply(frame: Frame) -> int:
    kind = frame.operands[0].dtype
    check_real(kind)
    if kind is bool_:
        raise bad_argument(NotImplementedError, "input", "must not be a bool tensor")
    return multiply_small(frame)


PRODUCTS = kernel(_multiply)
