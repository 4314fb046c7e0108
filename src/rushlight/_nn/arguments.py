"""Checks and conventions that several families of `nn.functional` share."""

from rushlight._core import dtype, is_grad_enabled
from rushlight._core.errors import bad_argument
from rushlight._core.memory_formats import channels_last, channels_last_3d
from rushlight._ops.outputs import write_out
from rushlight._tensor import Tensor


def floating_dtype(kind: dtype, name: str = "input") -> dtype:
    if not kind.is_floating_point:
        raise bad_argument(NotImplementedError, name, f"must have a floating dtype, but has {kind._name}")
    return kind


def per_channel(vector: Tensor, rank: int) -> Tensor:
    """A vector, shaped to broadcast along dimension 1 of a tensor of this rank."""
    return vector.view((-1, *(1,) * (rank - 2))) if rank > 2 else vector


def delivered(result: Tensor, out: Tensor | None) -> Tensor:
    """`out=` for a composite operator."""
    if out is None:
        return result
    if result.requires_grad or (out.requires_grad and is_grad_enabled()):
        raise bad_argument(RuntimeError, "out", "cannot be used when an argument requires grad")
    return write_out(result, out)


def in_standard_format(input: Tensor) -> Tensor:
    """The input if its channels are last, and otherwise contiguous."""
    if input.is_contiguous() or input.is_contiguous(
        memory_format=channels_last_3d if input.ndim == 5 else channels_last
    ):
        return input
    return input.contiguous()


def in_format_of(input: Tensor, result: Tensor) -> Tensor:
    """Images that came with their channels last go on that way."""
    if input.is_contiguous() or not input.is_contiguous(memory_format=channels_last):
        return result
    return result.contiguous(memory_format=channels_last)
