"""The ways to combine two elements, which reductions, scans and scatters share."""

import math
import operator
from collections.abc import Callable

from rushlight._compiler import arithmetic as native
from rushlight._compiler.ir import Number, Value, is_inexact
from rushlight._core import bool_, dtype


class Reduction:
    def __init__(self, identity: Callable[[dtype], Number], combine: Callable[[Value, Value], Value]) -> None:
        self.identity, self.combine = identity, combine


def lowest(kind: dtype) -> Number:
    if is_inexact(kind):
        return -math.inf
    return -(1 << 8 * kind.itemsize - 1) if kind.is_signed else 0


def highest(kind: dtype) -> Number:
    if kind.is_floating_point:
        return math.inf
    return 1 if kind is bool_ else (1 << 8 * kind.itemsize - kind.is_signed) - 1


def _add(a: Value, b: Value) -> Value:
    return a | b if a.dtype is bool_ else a + b


SUM: Reduction = Reduction(lambda kind: 0, _add)
PRODUCT = Reduction(lambda kind: 1, operator.mul)
MAXIMUM: Reduction = Reduction(lowest, native.maximum)
MINIMUM: Reduction = Reduction(highest, native.minimum)
