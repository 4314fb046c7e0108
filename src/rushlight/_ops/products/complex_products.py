"""Products of complex matrices, each as one product of real ones."""

from rushlight._compiler.complex_numbers import times_i
from rushlight._compiler.ir import Value
from rushlight._core import hooks
from rushlight._core.memory_formats import contiguous_format
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._ops.pointwise.complex_parts import view_as_complex, view_as_real
from rushlight._tensor import Tensor


@private_elementwise(takes_complex=True)
def _times_i(input: Value) -> Value:
    return times_i(input)


@private_elementwise(takes_complex=True)
def _plus_i_times(input: Value, other: Value) -> Value:
    return input + times_i(other)


def _real_rows(matrix: Tensor) -> Tensor:
    """Each row with its parts interleaved, so twice as long."""
    return view_as_real(matrix).flatten(-2)


def _complex_rows(matrix: Tensor) -> Tensor:
    return view_as_complex(matrix.unflatten(-1, (matrix.shape[-1] // 2, 2)))


def _by_doubling_right(left: Tensor, right: Tensor) -> Tensor:
    """(x + iy) @ right = x @ right + y @ (i * right), and a row of `left` holds x and y in turn."""
    doubled = right.new_empty((*right.shape[:-1], 2, right.shape[-1]))
    doubled.select(-2, 0).copy_(right)
    _times_i(right, out=doubled.select(-2, 1))
    return _complex_rows(_real_rows(left) @ _real_rows(doubled.flatten(-3, -2)))


def _by_splitting_left(left: Tensor, right: Tensor) -> Tensor:
    """(x + iy) @ right = x @ right + i * (y @ right), with x and y as alternate rows of one matrix."""
    rows = view_as_real(left).transpose(-1, -2).flatten(-3, -2)
    both = _complex_rows(rows @ _real_rows(right)).unflatten(-2, (left.shape[-2], 2))
    result: Tensor = _plus_i_times(*both.unbind(-2))
    return result


def _matrix_product(left: Tensor, right: Tensor) -> Tensor:
    """Leaves the larger factor where it is, if its rows or its columns are dense."""
    larger = left if left.numel() >= right.numel() else right
    if larger.stride(-1) != 1 == larger.stride(-2):
        multiply = _by_splitting_left if larger is left else _by_doubling_right
        return multiply(right.mT, left.mT).mT
    return (_by_doubling_right if larger is left else _by_splitting_left)(left, right)


def multiply_complex(left: Tensor, right: Tensor, addend: Tensor | None) -> Tensor:
    """`left @ right + addend`, for factors whose shapes have been checked."""
    product = _matrix_product(left if left.ndim > 1 else left[None], right if right.ndim > 1 else right[:, None])
    product = product.squeeze(-2) if left.ndim == 1 else product
    product = product.squeeze(-1) if right.ndim == 1 else product
    product = product if product.is_contiguous() else product.clone(memory_format=contiguous_format)
    return (product if addend is None else product.add_(addend)).detach()


hooks.provide(multiply_complex=multiply_complex)
