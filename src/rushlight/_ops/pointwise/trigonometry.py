"""The circular and hyperbolic functions and their inverses. Integers are computed in the default floating dtype."""

import math

from rushlight._compiler import functions, maths, special
from rushlight._compiler.arithmetic import copysign, multiply_add, polynomial, sqrt
from rushlight._compiler.control import patched
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, select
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import elementwise
from rushlight._dispatch.pointwise_forms import BOTH
from rushlight._dispatch.recording import outlives_writes
from rushlight._dispatch.registry import alias
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.pointwise import fits
from rushlight._ops.pointwise.numerics import cos_pi, has_sign_bit, piecewise, sin_pi

_HUGE = 2.0**28  # beside the square of this, 1 is lost
_SINC_SLOPE = [(-(math.pi**2)) ** k * 2 * k / math.factorial(2 * k + 1) for k in range(1, 12)]  # over x, in x**2


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def sin(input: Value) -> Value:
    """The sine of an angle in radians."""
    return functions.sin(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def cos(input: Value) -> Value:
    """The cosine of an angle in radians."""
    return functions.cos(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def tan(input: Value) -> Value:
    """The tangent of an angle in radians."""
    return with_derivative(maths.sin(input) / maths.cos(input), (input, lambda change, y: change * (1 + y * y)))


def _folded_arcsine(x: Value) -> tuple[Value, Value]:
    """Whether |x| is above 1/2; and then half of acos(|x|), or else asin(|x|)."""
    is_steep = abs(x) > 0.5
    squared = select(is_steep, 0.5 - 0.5 * abs(x), x * x)
    sine = select(is_steep, sqrt(squared), abs(x))
    return is_steep, multiply_add(sine * squared, piecewise(squared, fits.ASIN), sine)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def asin(input: Value) -> Value:
    """The angle between -pi / 2 and pi / 2 that has this sine."""
    is_steep, angle = _folded_arcsine(input)
    result = copysign(select(is_steep, math.pi / 2 - 2 * angle, angle), input)
    return with_derivative(result, (input, lambda change, _: change / sqrt((1 - input) * (1 + input))))


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def acos(input: Value) -> Value:
    """The angle between 0 and pi that has this cosine."""
    is_steep, angle = _folded_arcsine(input)
    result = select(is_steep, select(input < 0, math.pi - 2 * angle, 2 * angle), math.pi / 2 - copysign(angle, input))
    return with_derivative(result, (input, lambda change, _: -change / sqrt((1 - input) * (1 + input))))


def _arctangent(ratio: Value, is_inverted: Value) -> Value:
    """Of a ratio between 0 and 1, or of its inverse."""
    squared = ratio * ratio
    angle = multiply_add(ratio * squared, piecewise(squared, fits.ATAN), ratio)
    return select(is_inverted, math.pi / 2 - angle, angle)


@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def atan(input: Value) -> Value:
    """The angle between -pi / 2 and pi / 2 that has this tangent."""
    size = abs(input)
    result = copysign(_arctangent(select(size > 1, 1 / size, size), size > 1), input)
    return with_derivative(result, (input, lambda change, _: change / (1 + input * input)))


@under_autocast(cuda=Policy.WIDEST)
@elementwise(promote=to_float, tensors=BOTH)
def atan2(input: Value, other: Value) -> Value:
    """The angle, between -pi and pi, of the point whose y is `input` and whose x is `other`."""
    y, x = abs(input), abs(other)
    ratio = select(y > x, x, y) / select(y > x, y, x)
    angle = _arctangent(select(y == x, select(y == 0, y, 1), ratio), y > x)  # 0 / 0 and inf / inf have angles
    result = copysign(select(has_sign_bit(other), math.pi - angle, angle), input)
    squared = input * input + other * other
    return with_derivative(
        result,
        (input, lambda change, _: select(squared == 0, 0, change * other / squared)),
        (other, lambda change, _: select(squared == 0, 0, -change * input / squared)),
    )


def _or_half_exp(usual: Value, size: Value) -> Value:
    """Far out, sinh and cosh are exp(size) / 2, which is finite for a little longer than exp(size)."""

    def far() -> Value:
        root = maths.exp(0.5 * size)
        return 0.5 * root * root

    return patched(usual, size > (maths.FORMATS[size.dtype].bias - 2) * math.log(2), far)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def sinh(input: Value) -> Value:
    """The hyperbolic sine."""
    grown = special.expm1(abs(input))
    result = copysign(_or_half_exp(0.5 * (grown + grown / (grown + 1)), abs(input)), input)
    return with_derivative(result, (input, lambda change, _: change * cosh(input)))


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def cosh(input: Value) -> Value:
    """The hyperbolic cosine."""
    grown = maths.exp(abs(input))
    result = _or_half_exp(multiply_add(0.5, grown, 0.5 / grown), abs(input))
    return with_derivative(result, (input, lambda change, _: change * sinh(input)))


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def tanh(input: Value) -> Value:
    """The hyperbolic tangent."""
    return functions.tanh(input)


def _log1p_or_log_of_twice(excess: Value, x: Value) -> Value:
    logarithm = special.log1p(select(x > _HUGE, x - 1, excess))
    return select(x > _HUGE, logarithm + math.log(2), logarithm)


@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def asinh(input: Value) -> Value:
    """The inverse of `sinh`."""
    size, squared = abs(input), input * input
    result = copysign(_log1p_or_log_of_twice(size + squared / (1 + sqrt(1 + squared)), size), input)
    return with_derivative(result, (input, lambda change, _: change / sqrt(1 + squared)))


@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def acosh(input: Value) -> Value:
    """The inverse of `cosh` that is not negative."""
    root = sqrt((input - 1) * (input + 1))
    result = select(input < 1, math.nan, _log1p_or_log_of_twice(input - 1 + root, input))
    return with_derivative(result, (input, lambda change, _: change / root))


@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def atanh(input: Value) -> Value:
    """The inverse of `tanh`."""
    size = abs(input)
    result = copysign(0.5 * special.log1p(2 * size / (1 - size)), input)
    return with_derivative(result, (input, lambda change, _: change / ((1 - input) * (1 + input))))


@outlives_writes
@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def sinc(input: Value) -> Value:
    """sin(pi * input) / (pi * input), and 1 at 0."""

    def slope(change: Value, y: Value) -> Value:
        near_zero = input * polynomial(input * input, _SINC_SLOPE)  # where the other form cancels
        return change * select(abs(input) < 0.5, near_zero, (cos_pi(input) - y) / input)

    return with_derivative(select(abs(input) < 1e-9, 1, sin_pi(input) / (math.pi * input)), (input, slope))


@elementwise(promote=to_float, in_place_function=True)
def deg2rad(input: Value) -> Value:
    """An angle in degrees, as radians."""
    return input * (math.pi / 180)


@elementwise(promote=to_float, in_place_function=True)
def rad2deg(input: Value) -> Value:
    """An angle in radians, as degrees."""
    return input * (180 / math.pi)


for _op in (asin, acos, atan, atan2, asinh, acosh, atanh):
    alias(_op, f"arc{_op.__name__[1:]}")
