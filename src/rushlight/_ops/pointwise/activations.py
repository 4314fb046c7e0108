"""The activation functions that are also methods of Tensor. The rest are in `_ops/nn/`."""

from rushlight._compiler import functions
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Value, select
from rushlight._core import bool_, dtype
from rushlight._core.errors import bad_argument
from rushlight._dispatch.element_functions import Arguments, to_float, to_number
from rushlight._dispatch.elementwise import elementwise
from rushlight._dispatch.registry import METHODS, public
from rushlight._dispatch.traits import Trait, traits


def _rectifiable(arguments: Arguments) -> dtype:
    if arguments["input"].dtype is bool_:
        raise bad_argument(RuntimeError, "input", "must not be a bool tensor")
    return to_number(arguments)


@elementwise(promote=_rectifiable, in_place_function=True)
def relu(input: Value) -> Value:
    """The input where it is positive, else 0."""
    # The rule reads the result, so that the input need not be kept.
    return with_derivative(select(input < 0, 0, input), (input, lambda change, y: select(y <= 0, 0, change)))


relu_ = public("nn.functional")(traits(Trait.BUILT_IN)(METHODS["relu_"]))


@elementwise(promote=to_float, takes_complex=True, in_place_function=True)
def sigmoid(input: Value) -> Value:
    """The logistic function, 1 / (1 + exp(-input))."""
    return functions.sigmoid(input)
