"""Elementary functions. Integer inputs are computed in the default floating dtype."""

from rushlight._compiler import arithmetic as native
from rushlight._compiler import maths
from rushlight._compiler.ir import Value
from rushlight._ops.elementwise import elementwise, to_float


@elementwise(promote=to_float)
def sqrt(input: Value) -> Value:
    """The square root."""
    return native.sqrt(input)


@elementwise(promote=to_float)
def rsqrt(input: Value) -> Value:
    """1 / sqrt(input)."""
    return 1 / native.sqrt(input)


@elementwise(promote=to_float)
def exp(input: Value) -> Value:
    """e ** input."""
    return maths.exp(input)


@elementwise(promote=to_float)
def log(input: Value) -> Value:
    """The natural logarithm."""
    return maths.log(input)


@elementwise(promote=to_float)
def tanh(input: Value) -> Value:
    """The hyperbolic tangent."""
    return maths.tanh(input)


@elementwise(promote=to_float)
def sigmoid(input: Value) -> Value:
    """The logistic function, 1 / (1 + exp(-input))."""
    return maths.sigmoid(input)


@elementwise(promote=to_float)
def sin(input: Value) -> Value:
    """The sine of an angle in radians."""
    return maths.sin(input)


@elementwise(promote=to_float)
def cos(input: Value) -> Value:
    """The cosine of an angle in radians."""
    return maths.cos(input)
