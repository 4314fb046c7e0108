"""The 8-bit floats, which can be stored and converted but not computed with."""

import math
from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from rushlight._core import dtype, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz

SIGN = 0x80


class Format(NamedTuple):
    fraction_bits: int
    bias: int
    largest: int  # the bits of the largest finite number
    overflow: int  # what anything beyond that becomes
    nan: int  # SIGN in the formats that give up the negative zero for it


FORMATS = {
    float8_e4m3fn: Format(3, 7, 0x7E, 0x7E, 0x7F),
    float8_e4m3fnuz: Format(3, 8, 0x7F, SIGN, SIGN),
    float8_e5m2: Format(2, 15, 0x7B, 0x7C, 0x7F),
    float8_e5m2fnuz: Format(2, 16, 0x7F, SIGN, SIGN),
}


def _magnitude(bits: int, form: Format) -> float:
    exponent, fraction = divmod(bits, 1 << form.fraction_bits)
    return math.ldexp(fraction / 2**form.fraction_bits + (exponent > 0), max(exponent, 1) - form.bias)


@cache
def decoded(kind: dtype) -> tuple[float, ...]:
    """The number that each byte stands for."""
    form = FORMATS[kind]
    positive = [
        _magnitude(bits, form) if bits <= form.largest else math.inf if bits == form.overflow else math.nan
        for bits in range(SIGN)
    ]
    return *positive, math.nan if form.nan == SIGN else -0.0, *(-each for each in positive[1:])


def encoded(number: float, kind: dtype) -> int:
    """The byte of the nearest number, or of the even one among two."""
    form, size = FORMATS[kind], abs(number)
    bits = bisect_left(range(SIGN), 2 * size, key=lambda n: _magnitude(n, form) + _magnitude(n + 1, form))
    bits += bits & 1 and 2 * size == _magnitude(bits, form) + _magnitude(bits + 1, form)
    bits = form.nan if math.isnan(number) else form.overflow if bits > form.largest else bits
    return bits | SIGN if math.copysign(1, number) < 0 and (bits or form.nan != SIGN) else bits
