"""Relatives of `erf` that keep their precision in the tails, and their inverses."""

import math

from rushlight._compiler import functions, maths, special
from rushlight._compiler.arithmetic import multiply_add, polynomial, sqrt
from rushlight._compiler.casts import bitcast
from rushlight._compiler.control import patched
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, select
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import elementwise, private_elementwise
from rushlight._dispatch.recording import outlives_writes
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.pointwise import fits
from rushlight._ops.pointwise.numerics import piecewise

_ROOT_PI, _ROOT_HALF = math.sqrt(math.pi), math.sqrt(0.5)
_FITTED_TO = {4: 10, 8: 27}  # by itemsize, how far `scaled_tail` holds
_FAR_TAIL = [(-0.5) ** k * math.prod(range(1, 2 * k, 2)) / _ROOT_PI for k in range(8)]  # x * erfcx(x), in x**-2


def _square(x: Value) -> tuple[Value, Value]:
    """x * x, and what its rounding lost, which `exp` would magnify. Beyond 40 every use has overflowed."""
    form = maths.FORMATS[x.dtype]
    x = select(abs(x) > 40, 40, x)
    high = bitcast(bitcast(x, form.integer) & -(1 << form.fraction_bits // 2 + 1), x.dtype)
    rounded = x * x
    return rounded, multiply_add(x - high, x + high, high * high - rounded)


def _upper_tail(x: Value, squared_scale: float) -> Value:
    """erfc(|x| * sqrt(squared_scale))."""
    rounded, lost = _square(x)
    tail = special.scaled_tail(select(abs(x) > 40, 40, abs(x)) * math.sqrt(squared_scale))
    return multiply_add(tail, lost * -squared_scale, tail) * special.decay(rounded * -squared_scale)


@elementwise(promote=to_float, in_place_function=True)
def erf(input: Value) -> Value:
    """The error function."""
    return special.erf(input)


@elementwise(promote=to_float, in_place_function=True)
def erfc(input: Value) -> Value:
    """1 - erf(input), accurate where that is small."""
    tail = _upper_tail(input, 1.0)
    result = select(abs(input) < 0.4, 1 - special.erf_near_zero(input), select(input < 0, 2 - tail, tail))
    return with_derivative(result, (input, lambda change, _: change * (-2 / _ROOT_PI) * special.decay(-input * input)))


@private_elementwise(promote=to_float)
def erfcx(input: Value) -> Value:
    """exp(input ** 2) * erfc(input), which does not underflow."""
    size = abs(input)
    is_far = size > _FITTED_TO[size.dtype.itemsize]
    tail = patched(special.scaled_tail(size), is_far, lambda: polynomial(1 / size / size, _FAR_TAIL) / size)

    def reflected() -> Value:
        rounded, lost = _square(input)
        return maths.exp(rounded) * (2 + 2 * lost) - tail

    def slope(change: Value, y: Value) -> Value:
        inverse = 1 / input / input  # far out the plain form cancels, so its leading term is taken out first
        far = 2 * inverse * polynomial(inverse, _FAR_TAIL[1:])
        return change * select(is_far & (input > 0), far, 2 * input * y - 2 / _ROOT_PI)

    result = select(size < 1e-17, 1, patched(tail, input < 0, reflected, rare=False))
    return with_derivative(result, (input, slope))


@outlives_writes
@private_elementwise(promote=to_float)
def ndtr(input: Value) -> Value:
    """The probability that a standard normal number is below the input."""
    tail = 0.5 * _upper_tail(input, 0.5)
    result = select(
        abs(input) < 0.5, 0.5 + 0.5 * special.erf_near_zero(input * _ROOT_HALF), select(input < 0, tail, 1 - tail)
    )
    return with_derivative(
        result, (input, lambda change, _: change * (_ROOT_HALF / _ROOT_PI) * special.decay(-0.5 * input * input))
    )


@private_elementwise(promote=to_float)
def log_ndtr(input: Value) -> Value:
    """log(ndtr(input)), accurate in both tails."""

    def lower() -> Value:
        return maths.log(0.5 * erfcx(abs(input) * _ROOT_HALF)) - 0.5 * input * input

    result = patched(special.log1p(-0.5 * _upper_tail(input, 0.5)), input < 0, lower, rare=False)
    return with_derivative(
        result, (input, lambda change, _: change * (2 * _ROOT_HALF / _ROOT_PI) / erfcx(-input * _ROOT_HALF))
    )


def _inverse_erf(x: Value, gap: Value) -> Value:
    """erfinv(x), where `gap` is 1 - x**2, which the caller knows more exactly."""
    w = -maths.log(gap)
    ratio = patched(
        piecewise(w, fits.ERFINV), w > 6.25, lambda: select(gap == 0, w, piecewise(sqrt(w), fits.ERFINV_FAR))
    )
    return x * ratio


@under_autocast(cuda=Policy.FLOAT32)
@outlives_writes
@elementwise(promote=to_float)
def erfinv(input: Value) -> Value:
    """The inverse of `erf`."""
    result = _inverse_erf(input, (1 - input) * (1 + input))
    return with_derivative(result, (input, lambda change, y: change * (_ROOT_PI / 2) * functions.exp(y * y)))


@private_elementwise(promote=to_float)
def ndtri(input: Value) -> Value:
    """The inverse of `ndtr`: the quantile of the standard normal distribution."""
    result = math.sqrt(2) * _inverse_erf(2 * input - 1, 4 * input * (1 - input))
    return with_derivative(
        result, (input, lambda change, y: change * math.sqrt(2 * math.pi) * functions.exp(0.5 * y * y))
    )
