"""Logarithms to other bases."""

import math

from rushlight._compiler import maths
from rushlight._compiler.arithmetic import multiply_add
from rushlight._compiler.casts import bitcast, cast
from rushlight._compiler.ir import Value, select
from rushlight._compiler.maths import FORMATS
from rushlight._core import int32

# Each constant as a few leading bits, which every float holds exactly, and the rest.
_LOG2_OF_E = (1.442626953125, 6.808776396340736e-05)
_LOG10_OF_E = (0.43408203125, 0.00021245065325182765)
_LOG10_OF_2 = (0.301025390625, 4.605038981195214e-06)


def _to_base(x: Value, of_e: tuple[float, float], of_two: tuple[float, float] | None) -> Value:
    """Takes the power of two out first, so that whole results are exact."""
    form = FORMATS[x.dtype]
    is_tiny = x < 2.0 ** (1 - form.bias)
    bits = bitcast(select(is_tiny, x * 2.0**form.fraction_bits, x), form.integer)
    n = (bits - bitcast(cast(math.sqrt(0.5), x.dtype), form.integer)) >> form.fraction_bits
    rest = maths.log(select((x > 0) & (x < math.inf), bitcast(bits - (n << form.fraction_bits), x.dtype), x))
    twos = cast(cast(select(is_tiny, n - form.fraction_bits, n), int32), x.dtype)
    small = rest * of_e[1] if of_two is None else multiply_add(twos, of_two[1], rest * of_e[1])
    small = multiply_add(rest, of_e[0], small)
    return twos + small if of_two is None else multiply_add(twos, of_two[0], small)


def log2(x: Value) -> Value:
    return _to_base(x, _LOG2_OF_E, None)


def log10(x: Value) -> Value:
    return _to_base(x, _LOG10_OF_E, _LOG10_OF_2)
