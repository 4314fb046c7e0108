"""The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function."""

import math
from collections.abc import Callable
from operator import index

from rushlight._compiler import maths
from rushlight._compiler.arithmetic import ceil, floor, multiply_add
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, loop, patched, repeat_while
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, constant, select, unified
from rushlight._compiler.lanes import any_lane
from rushlight._core import bool_, dtype, float64, int64
from rushlight._core.errors import bad_argument
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import elementwise, private_elementwise
from rushlight._dispatch.outputs import delivered
from rushlight._dispatch.pointwise_forms import overwrite
from rushlight._dispatch.promotion import floating
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function, method, operator
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.creation.sequences import arange
from rushlight._ops.pointwise import fits
from rushlight._ops.pointwise.numerics import cos_pi, no_derivative, piecewise, sin_pi
from rushlight._tensor import Tensor

ASYMPTOTIC_FROM = 8


def _stepped_down(x: Value) -> tuple[Value, Value, Value]:
    """For an `x` between 0 and 8: its fraction `t`, the product of the steps between `x` and 1 + t, and its slope.

    Gamma(x) is Gamma(1 + t) times that product, or over it if `x` is below 1.
    """
    product, slope = select(x < 1, x, 1), cast(x < 1, x.dtype)
    for step in range(1, ASYMPTOTIC_FROM - 1):
        factor, is_taken = x - step, x >= step + 1
        product, slope = select(is_taken, product * factor, product), select(is_taken, slope * factor + product, slope)
    return x - floor(x), product, slope


def lgamma_of_one_plus(t: Value) -> Value:
    """For a `t` between 0 and 1."""
    return t * (t - 1) * piecewise(t, fits.LGAMMA)


def stirling_rest(x: Value) -> Value:
    """What Stirling's formula for lgamma(x) leaves out, from 8 on."""
    inverse = 1 / x
    return inverse * piecewise(inverse * inverse, fits.STIRLING)


@elementwise(promote=to_float)
def lgamma(input: Value) -> Value:
    """The logarithm of the absolute value of the gamma function."""
    x = select(input < 0, 1 - input, input)
    t, product, _ = _stepped_down(x)
    logarithm = maths.log(select(x < ASYMPTOTIC_FROM, product, x))
    near = lgamma_of_one_plus(t) + select(x < 1, -logarithm, logarithm)
    far = multiply_add(x - 0.5, logarithm - 1, stirling_rest(x) + (math.log(2 * math.pi) - 1) / 2)
    usual = select(x < ASYMPTOTIC_FROM, near, far)

    def reflected() -> Value:
        return select(input == floor(input), math.inf, math.log(math.pi) - maths.log(abs(sin_pi(input))) - usual)

    result = patched(usual, input < 0, reflected, rare=False)
    return with_derivative(result, (input, lambda change, _: change * digamma(input)))


@elementwise(promote=to_float)
def digamma(input: Value) -> Value:
    """The derivative of `lgamma`."""
    x = select(input < 0, 1 - input, input)
    t, product, slope = _stepped_down(x)
    from_root = t - fits.DIGAMMA_ROOT[0] - fits.DIGAMMA_ROOT[1]
    near = multiply_add(from_root, piecewise(t, fits.DIGAMMA), select(x < 1, -slope, slope) / product)
    inverse = 1 / x
    far = maths.log(x) - inverse * multiply_add(inverse, piecewise(inverse * inverse, fits.DIGAMMA_FAR), 0.5)
    usual = select(x < ASYMPTOTIC_FROM, near, far)

    def reflected() -> Value:
        return select(input == floor(input), math.nan, usual - math.pi * cos_pi(input) / sin_pi(input))

    result = patched(usual, input < 0, reflected, rare=False)
    return with_derivative(result, (input, lambda change, _: change * _polygamma(input, constant(1, input.dtype))))


def _hurwitz(s: Value, q: Value, inverse_power: Callable[[Value], Value], precision: dtype) -> Value:
    """The sum of inverse_power(q + k), which is (q + k)**-s, over every k from 0. It is inf at the poles of `q`."""
    terms, corrections = (10, 12) if precision is float64 else (5, 6)

    def from_positive(start: Value) -> Value:
        """A few terms, and the rest by the formula of Euler and Maclaurin."""
        end = start + terms
        last, inverse = inverse_power(end), 1 / end
        series = constant(fits.BERNOULLI[corrections - 1], end.dtype)
        for k in range(corrections - 1, 0, -1):
            series = multiply_add(series, (s + (2 * k - 1)) * inverse * ((s + 2 * k) * inverse), fits.BERNOULLI[k - 1])
        rest = last * multiply_add(s * inverse, series, 0.5) + last * end / (s - 1)
        total = Variable(select(last == 0, 0, rest))
        for taken in loop(0, terms):  # the smallest first
            total.set(total.get() + inverse_power(start + cast(terms - 1 - taken, start.dtype)))
        return total.get()

    usual = from_positive(select(q < 0, q - floor(q), q))

    def with_negative_terms() -> Value:
        """Those are, but for their sign, the difference of two such sums."""
        below = from_positive(ceil(q) - q) - from_positive(1 - q)
        return select(q == floor(q), math.inf, usual + select(floor(s * 0.5) * 2 == s, below, -below))

    return patched(usual, q <= 0, with_negative_terms, rare=False)


def _whole_power(base: Value, exponent: Value) -> Value:
    """By squaring. The exponent is an int64 of at least 1."""
    result, factor, bits = Variable(select(exponent & 1 != 0, base, 1)), Variable(base), Variable(exponent >> 1)
    for _ in repeat_while(lambda: any_lane(bits.get() > 0)):
        factor.set(factor.get() * factor.get())
        result.set(select(bits.get() & 1 != 0, result.get() * factor.get(), result.get()))
        bits.set(bits.get() >> 1)
    return result.get()


def _polygamma(input: Value, n: Value) -> Value:
    """For an `n` of at least 1. Its factorial needs the range of float64."""
    q, order = cast(unified(input, n)[0], float64), cast(n, int64)
    factorial, step = Variable(constant(1, float64, n.lanes)), Variable(1)
    for _ in repeat_while(lambda: any_lane((order >= step.get()) & (factorial.get() < math.inf))):
        factorial.set(factorial.get() * cast(select(order >= step.get(), step.get(), 1), float64))
        step.set(step.get() + 1)
    signed = select(order & 1 != 0, factorial.get(), -factorial.get())
    series = _hurwitz(cast(order + 1, float64), q, lambda x: _whole_power(1 / x, order + 1), input.dtype)
    result = cast(signed * series, input.dtype)
    return with_derivative(result, (input, lambda change, _: change * _polygamma(input, n + 1)))


_polygamma_kernel = private_elementwise(promote=to_float, coefficients=("n",))(_polygamma)


@traits(Trait.POINTWISE)
@composite
@function()
def polygamma(n: int, input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The `n`-th derivative of `digamma`."""
    if not 0 <= index(n) < 2**63 - 1:
        raise bad_argument(RuntimeError, "n", f"must not be negative, and must be below 2**63 - 1, but is {n}")
    return _polygamma_kernel(input, index(n), out=out) if n else digamma(input, out=out)


@traits(Trait.POINTWISE)
@composite
@method("polygamma")
def _polygamma_method(input: Tensor, n: int) -> Tensor:
    """The `n`-th derivative of `digamma`."""
    return polygamma(n, input)


@traits(Trait.IN_PLACE)
@composite
@method()
def polygamma_(input: Tensor, n: int) -> Tensor:
    """`polygamma` in place."""
    return overwrite(input, lambda x: polygamma(n, x))


@private_elementwise(promote=to_float, tensors=())
def zeta(input: Value, other: Value) -> Value:
    """Hurwitz's zeta function: the sum of (other + k) ** -input over every whole k from 0."""
    s, q = unified(input, other)
    result = _hurwitz(s, q, lambda x: maths.power(x, -s), s.dtype)
    result = select((q < 0) & (q != floor(q)) & (s != floor(s)), math.nan, result)
    return with_derivative(
        select(s == 1, math.inf, select(s < 1, math.nan, result)),
        (input, no_derivative("zeta has no derivative by its first argument")),
        (other, lambda change, _: -change * input * zeta(input + 1, other)),
    )


@private_elementwise(promote=to_float)
def _lgamma_below(input: Value, step: Value) -> Value:
    return lgamma(input - step)


@composite
@operator()
def mvlgamma(input: Tensor, p: int, *, out: Tensor | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`, for inputs above (p - 1) / 2."""
    if input.dtype is bool_:
        raise bad_argument(RuntimeError, "input", "must not be a bool tensor")
    if index(p) < 1:
        raise bad_argument(RuntimeError, "p", f"must be at least 1, but is {p}")
    steps = arange(0, p / 2, 0.5, dtype=floating(input.dtype), device=input.device).view(p, *[1] * input.ndim)
    result = _lgamma_below(input, steps).sum(0) + p * (p - 1) / 4 * math.log(math.pi)
    return delivered(result, out, casts=True)


@traits(Trait.IN_PLACE)
@composite
@method()
def mvlgamma_(input: Tensor, p: int) -> Tensor:
    """`mvlgamma` in place."""
    return overwrite(input, lambda x: mvlgamma(x, p))
