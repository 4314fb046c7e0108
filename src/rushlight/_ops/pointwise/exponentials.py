"""Roots, powers, logarithms, and the sums and products of them that need care at the extremes."""

import math

from rushlight._compiler import arithmetic as native
from rushlight._compiler import coefficients, functions, maths, special
from rushlight._compiler.arithmetic import copysign, isnan, multiply_add, polynomial, round_even, trunc
from rushlight._compiler.control import patched
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, constant, select, unified
from rushlight._core import check_dtype, complex128, dtype, float64
from rushlight._dispatch.element_functions import Arguments, to_common, to_float
from rushlight._dispatch.elementwise import elementwise, private_elementwise
from rushlight._dispatch.pointwise_forms import BOTH, already_floating, overwrite
from rushlight._dispatch.promotion import Number, result_type
from rushlight._dispatch.recording import composite, outlives_writes
from rushlight._dispatch.registry import method
from rushlight._dispatch.traits import Policy, Trait, traits, under_autocast
from rushlight._ops.pointwise.numerics import scaled, scaled_near_one
from rushlight._tensor import Tensor

_LOG_2 = math.log(2)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def sqrt(input: Value) -> Value:
    """The square root."""
    return native.sqrt(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def rsqrt(input: Value) -> Value:
    """1 / sqrt(input)."""
    return with_derivative(1 / native.sqrt(input), (input, lambda change, y: -0.5 * change * (y * y * y)))


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def exp(input: Value) -> Value:
    """e ** input."""
    return functions.exp(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log(input: Value) -> Value:
    """The natural logarithm."""
    return functions.log(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log2(input: Value) -> Value:
    """The logarithm to base 2."""
    return functions.log2(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log10(input: Value) -> Value:
    """The logarithm to base 10."""
    return functions.log10(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log1p(input: Value) -> Value:
    """log(1 + input), accurate near zero."""
    return special.log1p(input)


@under_autocast(cuda=Policy.FLOAT32)
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def expm1(input: Value) -> Value:
    """exp(input) - 1, accurate near zero."""
    return with_derivative(special.expm1(input), (input, lambda change, y: change * (y + 1)))


@elementwise(promote=to_float, has_complex_form=True, in_place_function=True)
def exp2(input: Value) -> Value:
    """2 ** input."""
    whole = round_even(input)
    rest = select(whole == input, 0, input - whole) * _LOG_2
    near_one = 1 + multiply_add(rest * rest, polynomial(rest, coefficients.EXP[rest.dtype.itemsize]), rest)
    return with_derivative(scaled_near_one(near_one, whole), (input, lambda change, y: change * y * _LOG_2))


@outlives_writes
@elementwise(promote=to_float, tensors=BOTH, has_complex_form=True, in_place_function=True)
def ldexp(input: Value, other: Value) -> Value:
    """input * 2 ** other, which is finite whenever the true product is."""
    x, power = unified(input, other)
    rest = select(abs(power) < math.inf, power - trunc(power), power)
    result = scaled(patched(x, rest != 0, lambda: x * exp2(rest), rare=False), trunc(power))
    return with_derivative(
        result, (input, lambda change, _: ldexp(change, other)), (other, lambda change, y: change * y * _LOG_2)
    )


def _to_double(arguments: Arguments) -> dtype:
    return complex128 if to_common(arguments).is_complex else float64


@elementwise(promote=_to_double, tensors=(), in_place=False, takes_complex=True)
def float_power(input: Value, exponent: Value) -> Value:
    """input ** exponent, in float64 or complex128."""
    return functions.power(input, exponent)


@traits(Trait.IN_PLACE)
@composite
@method()
def float_power_(input: Tensor, exponent: Tensor | Number) -> Tensor:
    """`float_power` in place, for a tensor that has the result's dtype."""
    check_dtype(input, "input", complex128 if result_type(input, exponent).is_complex else float64)
    return overwrite(input, lambda base: float_power(base, exponent))


def _log_of_sum(a: Value, b: Value, log_of_base: float) -> Value:
    gap = select(a == b, 0, abs(a - b))  # equal infinities are no distance apart
    result = select(a < b, b, a) + special.log1p(special.decay(gap * -log_of_base)) * (1 / log_of_base)
    return with_derivative(
        result,
        (a, lambda change, _: change * functions.sigmoid((a - b) * log_of_base)),
        (b, lambda change, _: change * functions.sigmoid((b - a) * log_of_base)),
    )


@elementwise(promote=already_floating, tensors=BOTH, in_place=False, has_complex_form=True)
def logaddexp(input: Value, other: Value) -> Value:
    """log(exp(input) + exp(other)), without overflow."""
    return _log_of_sum(input, other, 1.0)


@elementwise(promote=already_floating, tensors=BOTH, in_place=False)
def logaddexp2(input: Value, other: Value) -> Value:
    """log2(2 ** input + 2 ** other), without overflow."""
    return _log_of_sum(input, other, _LOG_2)


@elementwise(promote=to_float, coefficients=("eps",), in_place_function=True)
def logit(input: Value, eps: Value | None = None) -> Value:
    """log(input / (1 - input)), the inverse of `sigmoid`. With `eps`, the input is held that far inside 0 and 1."""
    p, elsewhere = input, constant(math.nan, input.dtype)
    if eps is not None:
        low = select(eps < 0, -math.inf, eps)
        p, elsewhere = select(p < low, low, select(p > 1 - low, 1 - low, p)), select(eps < 0, elsewhere, 0)
    # The odds less 1 keep their precision near 1/2.
    result = copysign(special.log1p(abs(2 * p - 1) / select(p < 0.5, p, 1 - p)), p - 0.5)
    result = patched(result, abs(p) < 1e-30, lambda: maths.log(p))
    is_inside = (p == input) & (input >= 0) & (input <= 1)
    return with_derivative(
        result, (input, lambda change, _: select(is_inside | isnan(input), change / (input * (1 - input)), elsewhere))
    )


def _times_logarithm(x: Value, y: Value, logarithm: Value, argument: Value) -> Value:
    """x * logarithm, where that is the logarithm of `argument`, which is `y` plus a constant."""
    return with_derivative(
        select((x == 0) & ~isnan(y), 0, x * logarithm),
        (
            x,
            lambda change, _: select(
                ((x == 0) & (argument <= 0)) | ((change == 0) & (argument == 0)), 0, change * logarithm
            ),
        ),
        (y, lambda change, _: change * x / argument),
    )


@elementwise(promote=to_float, tensors=(), in_place_function=True)
def xlogy(input: Value, other: Value) -> Value:
    """input * log(other), and 0 where the input is 0 unless `other` is NaN."""
    return _times_logarithm(input, other, functions.log(other), other)


@private_elementwise(promote=to_float, tensors=())
def xlog1py(input: Value, other: Value) -> Value:
    """input * log1p(other), and 0 where the input is 0 unless `other` is NaN."""
    return _times_logarithm(input, other, special.log1p(other), 1 + other)


@private_elementwise(promote=to_float)
def entr(input: Value) -> Value:
    """-input * log(input), which is 0 at 0, and -inf below."""
    logarithm = functions.log(input)
    result = select(input == 0, 0, select(input < 0, -math.inf, -input * logarithm))
    return with_derivative(result, (input, lambda change, _: -change * (1 + logarithm)))


@elementwise(promote=already_floating, tensors=BOTH)
def hypot(input: Value, other: Value) -> Value:
    """sqrt(input ** 2 + other ** 2), without overflow or underflow on the way."""
    x, y = unified(abs(input), abs(other))
    bias = maths.FORMATS[x.dtype].bias
    edge, step = 2.0 ** (bias // 3), 2.0 ** (3 * bias // 4)
    larger = select(x > y, x, y)

    def extreme() -> Value:
        scale = select(larger > 1, 1 / step, constant(step, x.dtype))
        length = native.sqrt((x * scale) * (x * scale) + (y * scale) * (y * scale)) / scale
        return select((x == math.inf) | (y == math.inf), math.inf, length)

    is_usual = (larger < edge) & (x < edge) & ((larger > 1 / edge) | (larger == 0))
    return with_derivative(
        patched(native.sqrt(x * x + y * y), ~is_usual, extreme),
        (input, lambda change, length: change * (input / length)),
        (other, lambda change, length: change * (other / length)),
    )
