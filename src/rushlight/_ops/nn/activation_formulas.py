"""What each activation function does to one element. `activations.py` has their signatures."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.functions import exp, sigmoid, tanh
from rushlight._compiler.ir import Value, select
from rushlight._compiler.special import expm1, log1p_exp, normal_cdf
from rushlight._core import dtype
from rushlight._dispatch.element_functions import Arguments, to_float, to_number
from rushlight._dispatch.elementwise import build_form, private_elementwise
from rushlight._dispatch.recording import outlives_writes
from rushlight._dispatch.registry import public
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.nn.arguments import floating_dtype


def _as_floating_input(arguments: Arguments, **options: str) -> dtype:
    floating_dtype(arguments["input"].dtype.to_real())
    return arguments["input"].dtype


def _as_input(arguments: Arguments) -> dtype:
    return to_number({"input": arguments["input"]})


def _activation(*coefficients: str, **rules: Any) -> Callable[[Callable[..., Any]], Any]:
    return private_elementwise(promote=_as_floating_input, coefficients=coefficients, **rules)


@cache
def in_place(formula: Any) -> Any:
    """The operator that writes a formula's result over its input."""
    return build_form(formula.definition, f"{formula.__name__}_", "in place")


def _between(x: Value, low: Value | int, high: Value | int) -> Value:
    """Unlike `clamp`, passes no gradient at the bounds themselves."""
    return select(x <= low, low, select(x >= high, high, x))


@private_elementwise(promote=_as_input, checked=("min_val", "max_val"))
def hardtanh(input: Value, min_val: Value, max_val: Value) -> Value:
    return _between(input, min_val, max_val)


@private_elementwise(promote=_as_input)
def relu6(input: Value) -> Value:
    return _between(input, 0, 6)


@private_elementwise(promote=_as_input, checked=("threshold", "value"), wrapping=("value",), wide_numbers=True)
def threshold(input: Value, threshold: Value, value: Value) -> Value:
    return select(input <= threshold, value, input)


@_activation("negative_slope")
def leaky_relu(input: Value, negative_slope: Value) -> Value:
    return select(input > 0, input, input * negative_slope)


@_activation()
def prelu(input: Value, weight: Value) -> Value:
    return select(input > 0, input, input * weight)


@_activation("alpha")
def elu(input: Value, alpha: Value) -> Value:
    return select(input > 0, input, alpha * expm1(input))


@_activation("alpha", "scale", "input_scale")
def scaled_elu(input: Value, alpha: Value, scale: Value, input_scale: Value) -> Value:
    return scale * select(input > 0, input, alpha * expm1(input * input_scale))


@_activation("alpha")
def celu(input: Value, alpha: Value) -> Value:
    return select(input > 0, input, alpha * expm1(input / alpha))


@_activation()
def selu(input: Value) -> Value:
    # The constants of Klambauer et al. (2017), with which a mean of 0 and a variance of 1 are kept.
    return 1.0507009873554805 * select(input > 0, input, 1.6732632423543772 * expm1(input))


@public("nn.functional")
@traits(Trait.BUILT_IN)
@_activation(choices=("none", "tanh"))
def gelu(input: Value, approximate: str = "none") -> Value:
    """The input times the chance that a standard normal number is below it, or the "tanh" approximation of that."""
    if approximate == "none":
        return input * normal_cdf(input)
    # (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel.
    return input * sigmoid(math.sqrt(8 / math.pi) * input * (1 + 0.044715 * input * input))


@_activation(takes_complex=True)
def silu(input: Value) -> Value:
    return input * sigmoid(input)


@_activation()
def mish(input: Value) -> Value:
    grown = exp(select(input > 20, 20, input))  # by 20 the gate has rounded to 1
    part = grown * (grown + 2)
    gate = part / (part + 2)  # tanh(log(1 + grown))
    return input * with_derivative(gate, (input, lambda change, y: change * (1 - y * y) * sigmoid(input)))


@_activation("beta", "threshold")
def softplus(input: Value, beta: Value, threshold: Value) -> Value:
    return select(input * beta > threshold, input, log1p_exp(input * beta) / beta)


@public("nn.functional")
@private_elementwise(promote=to_float, takes_complex=True)
def softsign(input: Value) -> Value:
    """input / (1 + |input|)."""
    size = 1 + abs(input)
    if input.dtype.is_complex:
        return input / size
    return with_derivative(input / size, (input, lambda change, _: change / size / size))


@_activation()
def hardsigmoid(input: Value) -> Value:
    return _between(input + 3, 0, 6) / 6


@_activation()
def hardswish(input: Value) -> Value:
    return select(input <= -3, -0.0, select(input >= 3, input, input * (input + 3) / 6))


@_activation()
def logsigmoid(input: Value) -> Value:
    return -log1p_exp(-input)


@_activation()
def glu(input: Value, gate: Value) -> Value:
    return input * sigmoid(gate)


@_activation()  # `lambd` is rounded to the input's dtype, so that it equals an element of its value
def hardshrink(input: Value, lambd: Value) -> Value:
    return select(abs(input) <= lambd, 0, input)


@_activation("lambd")
def softshrink(input: Value, lambd: Value) -> Value:
    return select(input > lambd, input - lambd, select(input < -lambd, input + lambd, input * 0))


@public("nn.functional")
@outlives_writes
@private_elementwise(promote=to_float, takes_complex=True)
def tanhshrink(input: Value) -> Value:
    """input - tanh(input)."""
    return input - tanh(input)
