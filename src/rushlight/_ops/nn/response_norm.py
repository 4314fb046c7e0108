"""Local response normalisation (Krizhevsky et al., 2012)."""

from rushlight._compiler.casts import computed_in
from rushlight._compiler.functions import power
from rushlight._compiler.ir import Value
from rushlight._core import int64
from rushlight._dispatch.arguments import check_least_rank
from rushlight._dispatch.element_functions import to_float
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.promotion import floating
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, float32_if, under_autocast
from rushlight._ops.nn.arguments import floating_dtype, for_each_axis
from rushlight._ops.nn.windows import Axis, window_sums
from rushlight._tensor import Tensor


@private_elementwise(promote=to_float, coefficients=("alpha", "beta", "k"))
def _damped(input: Value, energy: Value, alpha: Value, beta: Value, k: Value) -> Value:
    return input / power(k + alpha * energy, beta)


@public("nn.functional")
@under_autocast(cpu=lambda get: float32_if(get(0, "input").ndim > 3), cuda=Policy.FLOAT32)
@composite
@private()
def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    """input / (k + alpha * m) ** beta, where m is the mean square over `size` neighbouring channels."""
    check_least_rank(input, "input", 3, ValueError)
    (size,), (batch, channels), positions = for_each_axis(size, "size", 1, 1), input.shape[:2], input.shape[2:].numel()
    if not input.numel():
        return input
    squares = input.to(int64 if input.dtype is int64 else computed_in(floating_dtype(input.dtype))).square()
    axes = Axis(channels, channels, size, 1, size // 2), Axis(positions, positions, 1)
    sums = window_sums(squares.reshape(batch, channels, positions), axes).view(input.shape)
    if input.dtype is int64:  # whose means are whole numbers
        sums = sums - sums % size
    return _damped(input, sums, alpha / size, beta, k).to(floating(input.dtype))
