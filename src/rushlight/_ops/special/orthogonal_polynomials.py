"""The classical orthogonal polynomials. A degree is cut to a whole number, and a negative one gives 0.

As in PyTorch they have no gradients.
"""

import math
from collections.abc import Callable
from typing import Any

from rushlight._compiler import maths
from rushlight._compiler.arithmetic import isnan, multiply_add, sqrt, trunc
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, patched, repeat_while
from rushlight._compiler.ir import Value, constant, select, unified
from rushlight._compiler.lanes import any_lane
from rushlight._core import float64
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.recording import without_gradient
from rushlight._ops.pointwise.trigonometry import acos

_LONGEST_RECURRENCE = 8  # between -1 and 1, a Chebyshev polynomial of a higher degree comes from its angle
Polynomial = Callable[[Value, Value], Value]


def _define(name: str, doc: str, evaluate: Polynomial) -> Any:
    def element(x: Value, n: Value) -> Value:
        x, degree = unified(x, trunc(n))
        return select((degree >= 0) & (degree < 2.0**63), evaluate(x, select(degree < 2.0**63, degree, 0)), 0)

    element.__name__, element.__doc__ = name, f"{doc} of degree `n`."
    return without_gradient(private_elementwise(promote=to_float, tensors=())(element))


def _recurrence(linear: Value, degree: Value, following: Callable[[Value, Value, Value], Value]) -> Value:
    """From 1 and the `linear` polynomial. `following(k, before, last)` is that of degree k + 1."""
    before, last = Variable(constant(1, linear.dtype, linear.lanes)), Variable(linear)
    k = Variable(1)

    def goes_on() -> Value:
        return (degree > cast(k.get(), degree.dtype)) & ~isnan(last.get())

    for _ in repeat_while(lambda: any_lane(goes_on())):
        new = select(goes_on(), following(cast(k.get(), linear.dtype), before.get(), last.get()), last.get())
        before.set(last.get())
        last.set(new)
        k.set(k.get() + 1)
    return select(degree == 0, 1, last.get())


def _parity(degree: Value) -> Value:
    """(-1) ** degree."""
    return 1 - 2 * (degree - 2 * trunc(degree / 2))


def _chebyshev(kind: str) -> Polynomial:
    def by_angle(x: Value, n: Value) -> Value:
        angle = acos(x)
        if kind == "t":
            return select(x == -1, _parity(n), maths.cos(n * angle))
        if kind == "u":
            inside, at_one, at_minus_one = maths.sin((n + 1) * angle) / sqrt((1 - x) * (1 + x)), n + 1, n + 1
        elif kind == "v":
            inside, at_one, at_minus_one = maths.cos((n + 0.5) * angle) / sqrt((1 + x) / 2), 0 * n + 1, 2 * n + 1
        else:
            inside, at_one, at_minus_one = maths.sin((n + 0.5) * angle) / sqrt((1 - x) / 2), 2 * n + 1, 0 * n + 1
        return select(x == 1, at_one, select(x == -1, at_minus_one * _parity(n), inside))

    def evaluate(x: Value, degree: Value) -> Value:
        linear = {"t": x, "u": 2 * x, "v": 2 * x - 1, "w": 2 * x + 1}[kind]
        has_angle = (degree > _LONGEST_RECURRENCE) & (abs(x) <= 1)
        result = _recurrence(
            linear, select(has_angle, 0, degree), lambda _, before, last: multiply_add(2 * x, last, -before)
        )
        return patched(
            result, has_angle, lambda: cast(by_angle(cast(x, float64), cast(degree, float64)), x.dtype), rare=False
        )

    return evaluate


def _both_chebyshev(kind: str, ordinal: str) -> tuple[Any, Any]:
    name, doc, plain = f"chebyshev_polynomial_{kind}", f"Chebyshev's polynomial of the {ordinal} kind", _chebyshev(kind)
    shifted = _define(f"shifted_{name}", f"At 2 * x - 1, {doc}", lambda x, degree: plain(2 * x - 1, degree))
    return _define(name, doc, plain), shifted


def _hermite(scale: int) -> Polynomial:
    def evaluate(x: Value, degree: Value) -> Value:
        overflows = degree > (512 if x.dtype is float64 else 128)
        steps = select(overflows, 0, degree)
        result = _recurrence(
            scale * x, steps, lambda k, before, last: multiply_add(scale * x, last, -scale * k * before)
        )
        return select(overflows, math.nan, result)

    return evaluate


def _laguerre(x: Value, degree: Value) -> Value:
    steps = select(x == 0, 0, degree)
    return _recurrence(1 - x, steps, lambda k, before, last: multiply_add(2 * k + (1 - x), last, -k * before) / (k + 1))


def _legendre(x: Value, degree: Value) -> Value:
    steps = select(abs(x) == 1, 0, degree)
    result = _recurrence(x, steps, lambda k, before, last: multiply_add((2 * k + 1) * x, last, -k * before) / (k + 1))
    return select(x == -1, _parity(degree), result)


chebyshev_polynomial_t, shifted_chebyshev_polynomial_t = _both_chebyshev("t", "first")
chebyshev_polynomial_u, shifted_chebyshev_polynomial_u = _both_chebyshev("u", "second")
chebyshev_polynomial_v, shifted_chebyshev_polynomial_v = _both_chebyshev("v", "third")
chebyshev_polynomial_w, shifted_chebyshev_polynomial_w = _both_chebyshev("w", "fourth")
hermite_polynomial_h = _define("hermite_polynomial_h", "The physicists' Hermite polynomial", _hermite(2))
hermite_polynomial_he = _define("hermite_polynomial_he", "The probabilists' Hermite polynomial", _hermite(1))
laguerre_polynomial_l = _define("laguerre_polynomial_l", "Laguerre's polynomial", _laguerre)
legendre_polynomial_p = _define("legendre_polynomial_p", "Legendre's polynomial", _legendre)
