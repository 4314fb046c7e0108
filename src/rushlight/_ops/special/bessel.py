"""Bessel functions of orders 0 and 1, and Airy's. As in PyTorch, only `i0`, `i1` and their scaled forms have gradients.

Near a zero of an oscillating one, the error is small beside its amplitude and not beside its value.
"""

import math
from collections.abc import Callable
from typing import Any

from rushlight._compiler import maths, special
from rushlight._compiler.arithmetic import copysign, polynomial, sqrt
from rushlight._compiler.casts import cast
from rushlight._compiler.control import patched
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, select
from rushlight._core import float64
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import elementwise, private_elementwise
from rushlight._dispatch.recording import without_gradient
from rushlight._ops.pointwise import fits
from rushlight._ops.pointwise.numerics import piecewise

_FAR = 8


def _constant_to_autograd(element: Callable[..., Value]) -> Any:
    return without_gradient(private_elementwise(promote=to_float)(element))


def _times_power(value: Value, x: Value, order: int) -> Value:
    return value * x if order else value


def _i_series(x: Value, order: int) -> Value:
    """I(x) / x**order, up to 8."""
    count = 22 if x.dtype is float64 else 15
    return polynomial(
        x * x, [0.5 ** (2 * k + order) / math.factorial(k) / math.factorial(k + order) for k in range(count)]
    )


def _first_kind(x: Value, order: int, is_scaled: bool) -> Value:
    size = abs(x)
    near = _times_power(_i_series(x, order), size, order)

    def far() -> Value:
        scaled = piecewise(1 / size, (fits.I0_FAR, fits.I1_FAR)[order]) / sqrt(size)
        if is_scaled:
            return scaled
        root = maths.exp(0.5 * size)  # the result is finite for a little longer than exp(size)
        return select(size == math.inf, size, scaled * root * root)

    result = patched(near * special.decay(-size) if is_scaled else near, size > _FAR, far, rare=False)
    return copysign(result, x) if order else result


def _i1_over_x(x: Value, i1_of_x: Value) -> Value:
    return select(abs(x) < 1, _i_series(x, 1), i1_of_x / x)


def _sign(x: Value) -> Value:
    return cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


@elementwise(promote=to_float, in_place_function=True)
def i0(input: Value) -> Value:
    """The modified Bessel function of the first kind, of order 0."""
    return with_derivative(_first_kind(input, 0, False), (input, lambda change, _: change * i1(input)))


@private_elementwise(promote=to_float)
def i1(input: Value) -> Value:
    """The modified Bessel function of the first kind, of order 1."""
    return with_derivative(
        _first_kind(input, 1, False), (input, lambda change, y: change * (i0(input) - _i1_over_x(input, y)))
    )


@private_elementwise(promote=to_float)
def i0e(input: Value) -> Value:
    """exp(-|input|) * i0(input)."""
    return with_derivative(
        _first_kind(input, 0, True), (input, lambda change, y: change * (i1e(input) - _sign(input) * y))
    )


@private_elementwise(promote=to_float)
def i1e(input: Value) -> Value:
    """exp(-|input|) * i1(input)."""

    def slope(change: Value, y: Value) -> Value:
        over_x = select(abs(input) < 1, _i_series(input, 1) * special.decay(-abs(input)), y / input)
        return change * (i0e(input) - _sign(input) * y - over_x)

    return with_derivative(_first_kind(input, 1, True), (input, slope))


@_constant_to_autograd
def modified_bessel_i0(input: Value) -> Value:
    """`i0`, without a gradient."""
    return i0(input)


@_constant_to_autograd
def modified_bessel_i1(input: Value) -> Value:
    """`i1`, without a gradient."""
    return i1(input)


def _second_kind(x: Value, order: int, is_scaled: bool) -> Value:
    singular = maths.log(x) * _i_series(x, order)
    near = piecewise(x * x, fits.K1) / x + x * singular if order else piecewise(x * x, fits.K0) - singular
    far = piecewise(1 / x, (fits.K0_FAR, fits.K1_FAR)[order]) / sqrt(x)
    result = select(x > 1, far, near)
    factor = maths.exp(select(x > 1, 0, x)) if is_scaled else special.decay(select(x > 1, -x, 0))
    return select(x == 0, math.inf, result * factor)


@_constant_to_autograd
def modified_bessel_k0(input: Value) -> Value:
    """The modified Bessel function of the second kind, of order 0."""
    return _second_kind(input, 0, False)


@_constant_to_autograd
def modified_bessel_k1(input: Value) -> Value:
    """The modified Bessel function of the second kind, of order 1."""
    return _second_kind(input, 1, False)


@_constant_to_autograd
def scaled_modified_bessel_k0(input: Value) -> Value:
    """exp(input) * modified_bessel_k0(input)."""
    return _second_kind(input, 0, True)


@_constant_to_autograd
def scaled_modified_bessel_k1(input: Value) -> Value:
    """exp(input) * modified_bessel_k1(input)."""
    return _second_kind(input, 1, True)


def _waves(x: Value, order: int) -> tuple[Value, Value]:
    """J and Y from 8 on. The phase is shifted by adding sine and cosine, since x - pi / 4 would round."""
    inverse, sine, cosine = 1 / x, maths.sin(x), maths.cos(x)
    p = piecewise(inverse * inverse, (fits.P0, fits.P1)[order])
    q = piecewise(inverse * inverse, (fits.Q0, fits.Q1)[order]) * inverse
    across, up = (sine - cosine, -(sine + cosine)) if order else (sine + cosine, sine - cosine)
    amplitude = math.pi**-0.5 / sqrt(x)
    return amplitude * (p * across - q * up), amplitude * (p * up + q * across)


def _j_near(x: Value, order: int) -> Value:
    return _times_power(piecewise(x * x, (fits.J0, fits.J1)[order]), x, order)


def _j(x: Value, order: int) -> Value:
    def far() -> Value:
        return _times_power(_waves(abs(x), order)[0], copysign(1, x), order)

    return select(x == 0, _times_power(abs(x) + 1, x, order), patched(_j_near(x, order), abs(x) > _FAR, far, False))


def _y(x: Value, order: int) -> Value:
    singular = maths.log(x) * _j_near(x, order)
    rest = _times_power(piecewise(x * x, (fits.Y0, fits.Y1)[order]), x, order)
    near = rest + 2 / math.pi * singular
    near = select(x == 0, -math.inf, near - 2 / math.pi / x if order else near)
    return patched(near, x > _FAR, lambda: _waves(x, order)[1], rare=False)


@_constant_to_autograd
def bessel_j0(input: Value) -> Value:
    """The Bessel function of the first kind, of order 0."""
    return _j(input, 0)


@_constant_to_autograd
def bessel_j1(input: Value) -> Value:
    """The Bessel function of the first kind, of order 1."""
    return _j(input, 1)


@_constant_to_autograd
def bessel_y0(input: Value) -> Value:
    """The Bessel function of the second kind, of order 0."""
    return _y(input, 0)


@_constant_to_autograd
def bessel_y1(input: Value) -> Value:
    """The Bessel function of the second kind, of order 1."""
    return _y(input, 1)


@_constant_to_autograd
def spherical_bessel_j0(input: Value) -> Value:
    """sin(input) / input, with its limits at 0 and at the infinities."""
    return select(input == 0, 1, select(abs(input) == math.inf, 0, maths.sin(input) / input))


@_constant_to_autograd
def airy_ai(input: Value) -> Value:
    """Airy's function Ai."""
    x = cast(input, float64)  # the phase and the exponent need the bits
    root = sqrt(abs(x))
    zeta = abs(x) * root * 2 / 3

    def decaying() -> Value:
        return piecewise(1 / zeta, fits.AIRY_FAR) * special.decay(-zeta) / sqrt(root)

    def oscillating() -> Value:
        p, q = (piecewise(1 / zeta, fit) for fit in (fits.AIRY_P, fits.AIRY_Q))
        return (p * maths.cos(zeta) - q * maths.sin(zeta)) / sqrt(root)

    result = patched(piecewise(x, fits.AIRY), x > 2, decaying, rare=False)
    return cast(patched(result, x < -5, oscillating, rare=False), input.dtype)
