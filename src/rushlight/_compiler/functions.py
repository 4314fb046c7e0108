"""The elementary functions as kernels should call them: primitives that know their derivatives."""

import math
from collections.abc import Callable
from functools import partial, wraps

from rushlight._compiler import logarithms, maths
from rushlight._compiler.arithmetic import sqrt
from rushlight._compiler.control import patched
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, constant, select, unified
from rushlight._core import bool_


def complex_form(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function of the same name in `complex_maths`."""
    from rushlight._compiler import complex_maths

    return getattr(complex_maths, function.__name__)


def with_complex_form(function: Callable[..., Value]) -> Callable[..., Value]:
    @wraps(function)
    def either(x: Value, *others: Value) -> Value:
        return (complex_form(function) if x.dtype.is_complex else function)(x, *others)

    return either


@with_complex_form
def exp(x: Value) -> Value:
    return with_derivative(maths.exp(x), (x, lambda change, y: change * y))


@with_complex_form
def log(x: Value) -> Value:
    return with_derivative(maths.log(x), (x, lambda change, y: change / x))


@with_complex_form
def log2(x: Value) -> Value:
    return with_derivative(logarithms.log2(x), (x, lambda change, y: change / (x * math.log(2))))


@with_complex_form
def log10(x: Value) -> Value:
    return with_derivative(logarithms.log10(x), (x, lambda change, y: change / (x * math.log(10))))


@with_complex_form
def tanh(x: Value) -> Value:
    return with_derivative(maths.tanh(x), (x, lambda change, y: change * (1 - y * y)))


@with_complex_form
def sigmoid(x: Value) -> Value:
    return with_derivative(maths.sigmoid(x), (x, lambda change, y: change * (1 - y) * y))


@with_complex_form
def sin(x: Value) -> Value:
    return with_derivative(maths.sin(x), (x, lambda change, y: change * cos(x)))


@with_complex_form
def cos(x: Value) -> Value:
    return with_derivative(maths.cos(x), (x, lambda change, y: -change * sin(x)))


_any_power = with_complex_form(maths.power)
# Exponents that have an exact or much cheaper formula.
_COMMON_POWERS: dict[float, Callable[[Value], Value]] = {
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    1: lambda x: x,
    0.5: sqrt,
    -0.5: lambda x: 1 / sqrt(x),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / x / x,
}


def _unsigned_at_the_ends(base: Value) -> Value:
    """C's `pow` drops the sign of a zero or an infinity, where a root does not. PyTorch uses it for float16 alone."""
    return select((base == 0) | (base == -math.inf), abs(base), base)


def _power_by_number(base: Value, exponent: Value) -> Value:
    """The exponent is the same throughout the loop, so the branches on it cost next to nothing."""
    result, is_common = base, constant(False, bool_)
    for number, formula in _COMMON_POWERS.items():
        operand = _unsigned_at_the_ends(base) if base.is_half and abs(number) == 0.5 else base
        result = patched(result, exponent == number, partial(formula, operand), rare=False)
        is_common |= exponent == number
    return patched(result, ~is_common, lambda: _any_power(*unified(base, exponent)), rare=False)


def power(base: Value, exponent: Value) -> Value:
    def by_base(change: Value, _: Value) -> Value:
        lower = exponent - 1
        lower.is_number = exponent.is_number
        return select(exponent == 0, 0, change * (exponent * power(base, lower)))

    def by_exponent(change: Value, y: Value) -> Value:
        return change * select((base == 0) & (exponent.real >= 0) & (exponent.imag == 0), 0, y * log(base))

    result = _power_by_number(base, exponent) if exponent.is_number else _any_power(*unified(base, exponent))
    return with_derivative(result, (base, by_base), (exponent, by_exponent))
