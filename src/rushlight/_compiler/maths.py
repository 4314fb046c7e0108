"""Elementary functions of float32 and float64, written so that they inline and vectorise."""

import math
from typing import NamedTuple

from rushlight._compiler import coefficients
from rushlight._compiler.arithmetic import copysign, floor, libm, multiply_add, polynomial
from rushlight._compiler.casts import bitcast, cast
from rushlight._compiler.control import patched
from rushlight._compiler.ir import Value, select
from rushlight._core import dtype, float32, float64, int32, int64


class _Format(NamedTuple):
    integer: dtype
    fraction_bits: int
    bias: int

    @property
    def rounder(self) -> float:
        """Adding this rounds to a whole number, and leaves that number in the low bits."""
        return 1.5 * 2.0**self.fraction_bits


FORMATS = {float32: _Format(int32, 23, 127), float64: _Format(int64, 52, 1023)}


def exp_parts(x: Value) -> tuple[Value, Value]:
    """`m` and `n` with exp(x) = (1 + m) * 2**n, where n is in the low bits of an integer."""
    form, size = FORMATS[x.dtype], x.dtype.itemsize
    shifted = multiply_add(x, 1 / math.log(2), form.rounder)
    n = shifted - form.rounder
    for piece in coefficients.LOG_2[size]:
        x = multiply_add(n, -piece, x)
    return multiply_add(x * x, polynomial(x, coefficients.EXP[size]), x), bitcast(shifted, form.integer)


def power_of_two(n: Value, kind: dtype) -> Value:
    form = FORMATS[kind]
    return bitcast((n + form.bias) << form.fraction_bits, kind)


def _leaves_normal_range(x: Value) -> Value:
    """Whether exp(x) or exp(-x) comes close to overflow or to the subnormals."""
    return abs(x) > (FORMATS[x.dtype].bias - 2) * math.log(2)


def exp(x: Value) -> Value:
    form = FORMATS[x.dtype]
    m, n = exp_parts(x)

    def extreme() -> Value:
        # Here 2**n is not a normal float, so scale in two steps, which rounds once.
        limit = (form.bias + form.fraction_bits + 3) * math.log(2)
        m, n = exp_parts(select(x > limit, limit, select(x < -limit, -limit, x)))
        n -= bitcast(cast(form.rounder, x.dtype), form.integer)
        return (1 + m) * power_of_two(n >> 1, x.dtype) * power_of_two(n - (n >> 1), x.dtype)

    scale = power_of_two(n, x.dtype)
    return patched(multiply_add(m, scale, scale), _leaves_normal_range(x), extreme)


def _log_of_normal(x: Value, exponent_offset: Value | int = 0) -> Value:
    form, size = FORMATS[x.dtype], x.dtype.itemsize
    # x = (1 + f) * 2**n, with 1 + f between sqrt(1/2) and sqrt(2).
    bits = bitcast(x, form.integer)
    n = (bits - bitcast(cast(math.sqrt(0.5), x.dtype), form.integer)) >> form.fraction_bits
    f = bitcast(bits - (n << form.fraction_bits), x.dtype) - 1
    scale = cast(cast(n + exponent_offset, int32), x.dtype)
    # log(1 + f) = 2 * atanh(s) = f - s * (f - rest), where the rounding of s touches only a small term.
    s = f / (2 + f)
    rest = s * s * polynomial(s * s, coefficients.LOG[size])
    high, low = coefficients.LOG_2[size]
    return multiply_add(scale, high, f + multiply_add(s, rest - f, scale * low))


def log(x: Value) -> Value:
    form = FORMATS[x.dtype]

    def unusual() -> Value:
        subnormal = _log_of_normal(x * 2.0**form.fraction_bits, -form.fraction_bits)
        return select(x == 0, -math.inf, select(x > 0, select(x < 1, subnormal, x), math.nan))

    # One more in the exponent makes infinities and NaNs negative, and leaves only the subnormals below two.
    unit = 1 << form.fraction_bits
    raised = bitcast(x, form.integer) + unit
    return patched(_log_of_normal(x), raised < 2 * unit, unusual)


def tanh(x: Value) -> Value:
    magnitude = abs(x)
    near_zero = multiply_add(magnitude * (x * x), polynomial(x * x, coefficients.TANH[x.dtype.itemsize]), magnitude)
    m, n = exp_parts(2 * select(magnitude > 20, 20, magnitude))  # by 20 it has rounded to 1
    scale = power_of_two(n, x.dtype)
    return copysign(select(magnitude < 0.625, near_zero, 1 - 2 / multiply_add(m, scale, scale + 1)), x)


def sigmoid(x: Value) -> Value:
    m, n = exp_parts(-x)
    scale = power_of_two(n, x.dtype)
    # 1 + exp(-x) = m * scale + (scale + 1). Whatever the bracket rounds away goes to the smaller term.
    leading = scale + 1
    total = multiply_add(m, scale, 1 - (leading - scale)) + leading
    return patched(1 / total, _leaves_normal_range(x), lambda: select(x < 0, exp(x), 1))


def _sine(x: Value, quarter_turns: int, name: str) -> Value:
    """sin(x + quarter_turns * pi / 2), which libm calls `name`."""
    size = x.dtype.itemsize
    rounder = FORMATS[float64].rounder
    wide = cast(x, float64)
    shifted = multiply_add(wide, 2 / math.pi, rounder)
    for piece in coefficients.HALF_PI[size]:
        wide = multiply_add(shifted - rounder, -piece, wide)
    r = cast(wide, x.dtype)
    quadrant = cast(bitcast(shifted, int64), FORMATS[x.dtype].integer) + quarter_turns
    z = r * r
    sine = multiply_add(r * z, polynomial(z, coefficients.SIN[size]), r)
    cosine = multiply_add(z, multiply_add(z, polynomial(z, coefficients.COS[size]), -0.5), 1)
    result = select(quadrant & 1 == 0, sine, cosine)
    result = select(quadrant & 2 == 0, result, -result)
    # Beyond 2**20 the multiples of the pieces of pi / 2 are no longer exact.
    return patched(result, abs(x) > 2.0**20, lambda: libm(name, x))


def sin(x: Value) -> Value:
    return select(x == 0, x, _sine(x, 0, "sin"))  # keeps the sign of zero


def cos(x: Value) -> Value:
    return _sine(x, 1, "cos")


def power(base: Value, exponent: Value) -> Value:
    """C's `pow`. Float32 is computed in float64, which has the spare bits that this needs."""
    if base.dtype is float64:
        return libm("pow", base, exponent)
    magnitude = cast(exp(cast(exponent, float64) * log(cast(abs(base), float64))), float32)

    def signed() -> Value:
        whole = floor(exponent) == exponent
        odd = whole & (floor(exponent * 0.5) != exponent * 0.5)
        result = select(odd, copysign(magnitude, base), magnitude)
        result = select((base < 0) & (base > -math.inf) & ~whole, math.nan, result)
        return select((exponent == 0) | (base == 1) | ((base == -1) & (abs(exponent) == math.inf)), 1, result)

    return patched(magnitude, (base <= 0) | (magnitude != magnitude), signed)
