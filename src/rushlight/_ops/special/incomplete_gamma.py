"""The regularised incomplete gamma functions, and how gamma and beta quantiles move with their parameters.

All compute in float64. The continued fractions and Temme's expansion are those of the DLMF, 8.9, 8.12 and 8.17.
"""

import math
from collections.abc import Callable

from rushlight._compiler import coefficients, functions, maths, special
from rushlight._compiler.arithmetic import copysign, floor, polynomial, sqrt
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, patched, repeat_while
from rushlight._compiler.derivatives import push_forward, with_derivative
from rushlight._compiler.ir import Value, constant, select, unified
from rushlight._compiler.lanes import any_lane
from rushlight._core import dtype, float64
from rushlight._dispatch.elementwise import elementwise, private_elementwise
from rushlight._dispatch.pointwise_forms import BOTH, already_floating
from rushlight._ops.pointwise import fits
from rushlight._ops.pointwise.numerics import no_derivative
from rushlight._ops.special.error_functions import erfc
from rushlight._ops.special.gamma import ASYMPTOTIC_FROM, digamma, lgamma, lgamma_of_one_plus, stirling_rest

_MOST_STEPS = 100_000  # gamma takes a few hundred at most, and beta about the square root of its parameters
_TEMME_FROM = 200


def _slope(value: Value, source: Value | None) -> Value:
    found = None if source is None else push_forward(value, source, constant(1, float64), {})
    return constant(0, float64) if found is None else found


def _continued_fraction(
    terms: Callable[[Value], tuple[Value, Value]], wanted: Value, precision: dtype, source: Value | None = None
) -> tuple[Value, Value]:
    """1 / (b0 + a1 / (b1 + a2 / ...)) where `terms(m)` is a_m and b_m, and its derivative by `source` if there is one.

    A lane stops changing once it has converged, so that its result does not depend on its neighbours.
    """
    tolerance = 2e-16 if precision is float64 else 1e-9
    first = terms(constant(0, float64))[1]
    # Steed's method: a sum, in which each term is the last one times a growth.
    start = 1 / first
    start_slope = -start * start * _slope(first, source)
    total, term, ratio = (Variable(unified(start, lanes=wanted.lanes)[0]) for _ in range(3))
    total_slope, term_slope, ratio_slope = (Variable(unified(start_slope, lanes=wanted.lanes)[0]) for _ in range(3))
    is_active, step = Variable(wanted), Variable(1)
    for _ in repeat_while(lambda: any_lane(is_active.get()) & (step.get() < _MOST_STEPS)):
        a, b = terms(cast(step.get(), float64))
        carried = a * ratio.get()
        new_ratio = 1 / (b + carried)
        growth = -carried * new_ratio
        remains = abs(term.get() * growth) > tolerance * abs(total.get())
        if source is not None:
            carried_slope = _slope(a, source) * ratio.get() + a * ratio_slope.get()
            ratio_slope.set(-new_ratio * new_ratio * (_slope(b, source) + carried_slope))
            growth_slope = -carried_slope * new_ratio - carried * ratio_slope.get()
            term_slope.set(select(is_active.get(), term_slope.get() * growth + term.get() * growth_slope, 0))
            total_slope.set(total_slope.get() + term_slope.get())
            remains |= abs(term_slope.get()) > tolerance * abs(total_slope.get())
        ratio.set(new_ratio)
        term.set(select(is_active.get(), term.get() * growth, 0))
        total.set(total.get() + term.get())
        is_active.set(is_active.get() & remains)
        step.set(step.get() + 1)
    return total.get(), total_slope.get()


class _Gamma:
    """One shape `a` and one point `x`, and what the formulas for them share."""

    def __init__(self, shape: Value, point: Value) -> None:
        self.precision = shape.dtype
        a, x = unified(cast(shape, float64), cast(point, float64))
        self.a, self.x = with_derivative(a), x  # an identity of its own, to differentiate by
        excess = (x - a) / a
        is_close = (excess > -0.29) & (excess < 0.41)
        s = excess / (2 + excess)
        # excess - log1p(excess), which the series of the logarithm gives without cancelling
        self.distance = select(
            is_close, s * (excess - s * s * polynomial(s * s, coefficients.LOG[8])), excess - maths.log(x / a)
        )
        self.eta = copysign(sqrt(2 * self.distance), excess)
        self.is_peak, self.is_upper = is_close & (a > _TEMME_FROM), x > a + 0.75
        self.is_inside = (a > 0) & (a < math.inf) & (x > 0) & (x < math.inf)

    def weight(self) -> Value:
        """x**a * exp(-x) / Gamma(a)."""
        a, x = self.a, self.x
        large = 0.5 * maths.log(a / (2 * math.pi)) - a * self.distance - stirling_rest(a)
        return maths.exp(select(a < ASYMPTOTIC_FROM, a * maths.log(x) - x - lgamma(a), large))

    def fraction(self, source: Value | None = None) -> tuple[Value, Value]:
        """F and its slope. The upper part is weight * F, or else the lower is weight * (1 + x * F) / a."""
        a, x, is_upper = self.a, self.x, self.is_upper

        def terms(m: Value) -> tuple[Value, Value]:
            return m * select(is_upper, a - m, x), select(is_upper, x - a + (2 * m + 1), a - x + (m + 1))

        # The lower fraction is that of a + 1, whose terms are all positive.
        return _continued_fraction(terms, self.is_inside & ~self.is_peak, self.precision, source)

    def temme_series(self) -> Value:
        total = constant(0, float64)
        for row in reversed(fits.TEMME):
            total = total / self.a + polynomial(with_derivative(self.eta), row)
        return total

    def part(self, upper: bool) -> Value:
        a, x = self.a, self.x
        fraction = self.fraction()[0]
        direct = self.weight() * select(self.is_upper, fraction, (1 + x * fraction) / a)
        result = select(self.is_upper == upper, direct, 1 - direct)

        def at_peak() -> Value:
            sign = 1 if upper else -1
            rest = special.decay(-a * self.distance) / sqrt(2 * math.pi * a) * self.temme_series()
            return 0.5 * erfc(sign * self.eta * sqrt(a / 2)) + sign * rest

        def upper_of_small_shape() -> Value:
            """The lower part is nearly 1, so this one comes from their series with that 1 taken out."""
            series = constant(0, float64)
            for n in range(21 if self.precision is float64 else 11, 0, -1):
                series = (series + 1 / (a + n)) * x * (-1 / n)
            exponent = a * maths.log(x) - lgamma_of_one_plus(a)
            return -special.expm1(exponent) - maths.exp(exponent) * a * series

        result = patched(result, self.is_peak, at_peak, rare=False)
        if upper:
            result = patched(result, (a < 0.25) & ~self.is_upper, upper_of_small_shape, rare=False)
        is_whole = (a == 0) | (x == math.inf)  # all of the mass lies below x
        is_defined = (a >= 0) & (x >= 0) & (is_whole != ((x == 0) | (a == math.inf)))
        edge = select(is_defined, cast(is_whole != upper, float64), math.nan)
        return cast(select(self.is_inside, select(result > 1, 1, result), edge), self.precision)

    def drift(self) -> Value:
        """How fast `x` must move with `a` for the two parts to stay as they are."""
        a, x = self.a, self.x
        fraction, slope = self.fraction(a)
        log_slope = maths.log(x) - digamma(select(self.is_upper, a, a + 1))
        upper, lower = fraction * log_slope + slope, -((1 + x * fraction) * log_slope + x * slope) / a

        def at_peak() -> Value:
            series = self.temme_series()
            along_ray = _slope(series, a) - series * (self.distance + 0.5 / a) - self.eta / 2
            return x / a * (1 + maths.exp(stirling_rest(a)) * along_ray)

        return select(x == 0, 0, patched(x * select(self.is_upper, upper, lower), self.is_peak, at_peak, rare=False))


def _first_order(slope: Value, *operands: Value) -> Value:
    rule = no_derivative("igamma, and gamma and beta samples, have no second derivative by their shapes")
    return with_derivative(slope, *((each, rule) for each in operands))


def _incomplete_gamma(a: Value, x: Value, upper: bool) -> Value:
    gamma = _Gamma(a, x)

    def by_point(change: Value, _: Value) -> Value:
        at_zero = select(a < 1, math.inf, cast(a == 1, a.dtype))
        density = with_derivative(
            select(x == 0, at_zero, select(x == math.inf, 0, cast(gamma.weight() / gamma.x, a.dtype))),
            (a, lambda change, y: change * y * (functions.log(x) - digamma(a))),
            (x, lambda change, y: change * y * ((a - 1) / x - 1)),
        )
        return (-change if upper else change) * density

    def by_shape(change: Value, _: Value) -> Value:
        slope = cast(select(gamma.is_inside, gamma.weight() / gamma.x * gamma.drift(), 0), a.dtype)
        return (change if upper else -change) * _first_order(slope, a, x)

    return with_derivative(gamma.part(upper), (a, by_shape), (x, by_point))


@elementwise(promote=already_floating, tensors=BOTH)
def igamma(input: Value, other: Value) -> Value:
    """The probability that a gamma number of shape `input` is below `other`."""
    return _incomplete_gamma(input, other, upper=False)


@elementwise(promote=already_floating, tensors=BOTH)
def igammac(input: Value, other: Value) -> Value:
    """1 - igamma(input, other), accurate where that is small."""
    return _incomplete_gamma(input, other, upper=True)


@private_elementwise()
def gamma_drift(input: Value, sample: Value) -> Value:
    """The derivative of a gamma sample by its shape, `input`, at a fixed quantile."""
    return _first_order(cast(_Gamma(input, sample).drift(), input.dtype), input, sample)


@private_elementwise()
def beta_drift(input: Value, other: Value, sample: Value) -> Value:
    """The derivative of a sample of Beta(input, other) by `input`, at a fixed quantile."""
    a, b, x = unified(*(cast(each, float64) for each in (input, other, sample)))
    a = with_derivative(a)
    is_upper = x * (a + b + 2) > a + 1  # then the fraction converges faster from the other end
    p, q, y = select(is_upper, b, a), select(is_upper, a, b), select(is_upper, 1 - x, x)

    def terms(m: Value) -> tuple[Value, Value]:
        k = floor(m / 2)
        numerator = select(m == 2 * k, k * (q - k), -(p + k) * (p + q + k))
        return numerator * y / ((p + (m - 1)) * (p + m)), constant(1, float64)

    is_inside = (x > 0) & (x < 1) & (b > 0)
    fraction, slope = _continued_fraction(terms, is_inside, input.dtype, a)
    log_slope = maths.log(x) + digamma(a + b) - digamma(select(is_upper, a, a + 1))
    drift = x * (1 - x) / p * (fraction * log_slope + slope)
    drift = select(is_inside, select(is_upper, drift, -drift), 0)
    return _first_order(cast(drift, input.dtype), input, other, sample)
