"""Matrix products."""

from rushlight import _core
from rushlight._core import bool_, check_same_dtype
from rushlight._core.errors import bad_argument
from rushlight._loops.cpu.frame import Frame, kernel
from rushlight._loops.cpu.small_product import multiply_small
from rushlight._ops.outputs import write_out
from rushlight._ops.promotion import check_real
from rushlight._ops.recording import composite, derivative
from rushlight._ops.registry import method, operator
from rushlight._tensor import Tensor


def _multiply(frame: Frame) -> int:
    kind = frame.operands[0].dtype
    check_real(kind)
    if kind is bool_:
        raise bad_argument(NotImplementedError, "input", "must not be a bool tensor")
    return multiply_small(frame)


_SMALL_PRODUCT = kernel(_multiply)


@operator()
def matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The matrix product. Leading dimensions are a batch and broadcast; a vector acts as one row or column."""
    check_same_dtype(other, "other", input, "input")
    result = _core.multiply_matrices(_SMALL_PRODUCT, input, other)
    return result if out is None else write_out(result, out)


@method()
def __matmul__(input: Tensor, other: Tensor) -> Tensor:
    """input @ other."""
    if not isinstance(other, Tensor):
        return NotImplemented
    check_same_dtype(other, "other", input, "input")
    return _core.multiply_matrices(_SMALL_PRODUCT, input, other)


@derivative((matmul, __matmul__), "input")
def _left_gradient(grad: Tensor, other: Tensor, input_shape: _core.Size) -> Tensor:
    if other.ndim == 1:
        return grad.unsqueeze(-1) * other
    return (grad.unsqueeze(-2) @ other.mT).squeeze(-2) if len(input_shape) == 1 else grad @ other.mT


@derivative((matmul, __matmul__), "other")
def _right_gradient(grad: Tensor, input: Tensor, other_shape: _core.Size) -> Tensor:
    if input.ndim == 1:
        return grad * input if len(other_shape) == 1 else input.unsqueeze(-1) * grad.unsqueeze(-2)
    return (grad.unsqueeze(-2) @ input).squeeze(-2) if len(other_shape) == 1 else input.mT @ grad


@composite
@method()
def __rmatmul__(input: Tensor, other: Tensor) -> Tensor:
    """other @ input."""
    return matmul(other, input) if isinstance(other, Tensor) else NotImplemented
