"""The error function, and relatives of `exp` and `log` that are accurate where those would round away the answer.

Like the functions of `functions.py`, these know their derivatives.
"""

import math

from rushlight._compiler import erf_coefficients, functions, maths
from rushlight._compiler.arithmetic import copysign, multiply_add, polynomial
from rushlight._compiler.control import patched
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, select
from rushlight._compiler.maths import _exp_parts, _power_of_two

_UNDERFLOW = {4: -104, 8: -746}  # by itemsize, where `exp` has rounded to 0


def decay(x: Value) -> Value:
    """exp(x), for where x is often -inf or hugely negative, which `exp` takes to be rare."""
    is_gone = x < _UNDERFLOW[x.dtype.itemsize]
    return with_derivative(select(is_gone, 0, maths.exp(select(is_gone, 0, x))), (x, lambda change, y: change * y))


def expm1(x: Value) -> Value:
    m, n = _exp_parts(select(x < -40, -40, x))  # by -40 it has rounded to -1
    scale = _power_of_two(n, x.dtype)
    result = patched(select(x == 0, x, multiply_add(m, scale, scale - 1)), x > 40, lambda: maths.exp(x))
    return with_derivative(result, (x, lambda change, _: change * functions.exp(x)))


def log1p(x: Value) -> Value:
    rounded = 1 + x
    lost = select((rounded > 0) & (rounded < math.inf), (x - (rounded - 1)) / rounded, 0)
    return with_derivative(select(rounded == 1, x, maths.log(rounded) + lost), (x, lambda change, _: change / (1 + x)))


def log1p_exp(x: Value) -> Value:
    """log(1 + exp(x))."""
    result = select(x < 0, 0, x) + log1p(decay(-abs(x)))
    return with_derivative(result, (x, lambda change, _: change * functions.sigmoid(x)))


def _scaled_tail(a: Value) -> Value:
    """erfc(a) * exp(a**2), for an `a` that is not negative."""
    inverse = 1 / (a + erf_coefficients.PIVOT)
    squeezed = multiply_add(inverse, -2 * erf_coefficients.PIVOT, 1)
    return inverse * polynomial(squeezed, erf_coefficients.TAIL[a.dtype.itemsize])


def erf(x: Value) -> Value:
    centre = multiply_add(x, polynomial(x * x, erf_coefficients.CENTRE[x.dtype.itemsize]), x)
    a = select(abs(x) > 6, 6, abs(x))  # by 6 it has rounded to 1
    result = select(a < 1, centre, copysign(multiply_add(-maths.exp(-a * a), _scaled_tail(a), 1), x))
    return with_derivative(result, (x, lambda change, _: change * (2 / math.sqrt(math.pi)) * decay(-x * x)))


def normal_cdf(x: Value) -> Value:
    """(1 + erf(x / sqrt(2))) / 2, without the cancellation for a negative x."""
    bell = decay(-0.5 * x * x)
    tail = 0.5 * bell * _scaled_tail(abs(x) * math.sqrt(0.5))
    return with_derivative(
        select(x < 0, tail, 1 - tail), (x, lambda change, _: change * bell * (1 / math.sqrt(2 * math.pi)))
    )
