"""What the element functions of several families share."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from rushlight._compiler.arithmetic import polynomial, round_even
from rushlight._compiler.casts import bitcast, cast
from rushlight._compiler.control import patched, require
from rushlight._compiler.derivatives import Rule, with_derivative
from rushlight._compiler.ir import Value, constant, select
from rushlight._compiler.maths import FORMATS, power_of_two
from rushlight._core import bool_, int32
from rushlight._core.errors import bad_call
from rushlight._ops.pointwise import fits

# By itemsize, the pieces in rising order: where each starts, its centre, and its coefficients about that.
Fit = Mapping[int, Sequence[tuple[float, float, Sequence[float]]]]


def piecewise(x: Value, fit: Fit) -> Value:
    """A function of `fits`. A piece after the first is computed only if some lane is in it or beyond."""

    def about(centre: float, coefficients: Sequence[float]) -> Value:
        return polynomial(x - centre if centre else x, coefficients)

    first, *rest = fit[x.dtype.itemsize]
    result = about(first[1], first[2])
    for start, centre, coefficients in rest:
        result = patched(result, x > start, partial(about, centre, coefficients), rare=False)
    return result


def no_derivative(problem: str) -> Rule:
    """A rule that fails when the gradient is computed, so that the call itself can still be recorded."""

    def rule(change: Value, _: Value) -> Value:
        require(constant(False, bool_), lambda *_: bad_call(NotImplementedError, problem))
        return change * math.nan

    return rule


def has_sign_bit(x: Value) -> Value:
    return bitcast(x, FORMATS[x.dtype].integer) < 0


def _half_turns(x: Value) -> tuple[Value, Value]:
    """The exact distance from the nearest whole number, and whether that number is odd."""
    whole = round_even(x)
    return x - whole, round_even(whole * 0.5) * 2 != whole


def _sin_pi_near_zero(x: Value) -> Value:
    return x * piecewise(x * x, fits.SIN_PI)


def sin_pi(x: Value) -> Value:
    """sin(pi * x), which is 0 at every whole number."""
    rest, is_odd = _half_turns(x)
    result = _sin_pi_near_zero(select(is_odd, -rest, rest))
    return with_derivative(result, (x, lambda change, _: change * math.pi * cos_pi(x)))


def cos_pi(x: Value) -> Value:
    rest, is_odd = _half_turns(x)
    result = _sin_pi_near_zero(select(is_odd, abs(rest) - 0.5, 0.5 - abs(rest)))
    return with_derivative(result, (x, lambda change, _: change * -math.pi * sin_pi(x)))


def mantissa_and_exponent(x: Value) -> tuple[Value, Value]:
    """C's `frexp`. The exponent is an integer as wide as `x`."""
    form = FORMATS[x.dtype]
    is_tiny = abs(x) < 2.0 ** (1 - form.bias)
    bits = bitcast(select(is_tiny, x * 2.0**form.fraction_bits, x), form.integer)
    exponent = (bits >> form.fraction_bits & 2 * form.bias + 1) - (form.bias - 1)
    mantissa = bitcast(bits - (exponent << form.fraction_bits), x.dtype)
    is_ordinary = (x != 0) & (abs(x) < math.inf)
    exponent = select(is_tiny, exponent - form.fraction_bits, exponent)
    return select(is_ordinary, mantissa, x), select(is_ordinary, exponent, 0)


def scaled_near_one(x: Value, whole: Value) -> Value:
    """x * 2**whole, for an `x` near 1 and any whole float. It takes two steps, of which only the second can round."""
    form = FORMATS[x.dtype]
    limit = form.bias + form.fraction_bits + 3
    n = cast(cast(select(whole > limit, limit, select(whole > -limit, whole, -limit)), int32), form.integer)
    return x * power_of_two(n >> 1, x.dtype) * power_of_two(n - (n >> 1), x.dtype)


def scaled(x: Value, whole: Value) -> Value:
    """The same for any `x`: C's `ldexp`."""
    mantissa, exponent = mantissa_and_exponent(x)
    return scaled_near_one(mantissa, whole + cast(cast(exponent, int32), x.dtype))
