"""Elementary functions. Integer inputs are computed in the default floating dtype."""

from rushlight._compiler import arithmetic as native
from rushlight._compiler import functions, special
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import elementwise
from rushlight._dispatch.recording import outlives_writes


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def sqrt(input: Value) -> Value:
    """The square root."""
    return native.sqrt(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def rsqrt(input: Value) -> Value:
    """1 / sqrt(input)."""
    return with_derivative(1 / native.sqrt(input), (input, lambda change, y: -0.5 * change * (y * y * y)))


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def exp(input: Value) -> Value:
    """e ** input."""
    return functions.exp(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log(input: Value) -> Value:
    """The natural logarithm."""
    return functions.log(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log2(input: Value) -> Value:
    """The logarithm to base 2."""
    return functions.log2(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log10(input: Value) -> Value:
    """The logarithm to base 10."""
    return functions.log10(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def log1p(input: Value) -> Value:
    """log(1 + input), accurate near zero."""
    return special.log1p(input)


@outlives_writes
@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def expm1(input: Value) -> Value:
    """exp(input) - 1, accurate near zero."""
    return special.expm1(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def tanh(input: Value) -> Value:
    """The hyperbolic tangent."""
    return functions.tanh(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def sigmoid(input: Value) -> Value:
    """The logistic function, 1 / (1 + exp(-input))."""
    return functions.sigmoid(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def sin(input: Value) -> Value:
    """The sine of an angle in radians."""
    return functions.sin(input)


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def cos(input: Value) -> Value:
    """The cosine of an angle in radians."""
    return functions.cos(input)
