"""The methods of Tensor that are about GPUs."""

from typing import Any

from rushlight import _core
from rushlight._core import Flag, Storage
from rushlight._core.errors import bad_argument
from rushlight._core.memory_formats import memory_format
from rushlight._cuda.devices import gpu_for
from rushlight._cuda.memory import Block
from rushlight._cuda.pinned import PinnedBlock
from rushlight._devices import DeviceLike
from rushlight._dispatch.recording import composite, derivative, without_gradient
from rushlight._dispatch.registry import method
from rushlight._ops.creation.copies import unchanged_gradient
from rushlight._tensor import Tensor


@composite
@method()
def cuda(
    input: Tensor,
    device: DeviceLike | None = None,
    non_blocking: bool = False,
    *,
    memory_format: memory_format | None = None,
) -> Tensor:
    """The input on a GPU, by default the current one; itself if it is there."""
    return input.to(gpu_for(device).device, non_blocking=non_blocking, memory_format=memory_format)


@method()
def is_pinned(input: Tensor) -> bool:
    """Whether `pin_memory` made this tensor's memory."""
    owner: Any = input._storage.owner
    return owner is not None and isinstance(owner[0], PinnedBlock)


@method()
def pin_memory(input: Tensor) -> Tensor:
    """The input in the host's page-locked memory, which a GPU copies faster."""
    if input._storage.backend is not None:
        raise bad_argument(RuntimeError, "input", "must be a strided tensor on the CPU")
    if is_pinned(input):
        return input
    like = _core.empty_like(input, input.dtype)
    block = PinnedBlock(gpu_for().runtime, like.nbytes)
    storage = Storage.borrow(block.address, like.nbytes, block, False)
    return _core.copy_into(_core.place(None, storage, input.dtype, like.shape, like.stride(), 0), input)


derivative(pin_memory, "input")(unchanged_gradient)


@without_gradient
@method()
def record_stream(input: Tensor, stream: Any) -> None:
    """Says that a stream uses this tensor, so that its memory is not reused until that stream is done with it."""
    if not input.is_cuda or getattr(stream, "device", None) != input.device:
        raise bad_argument(RuntimeError, "stream", f"must be a stream of the tensor's device, '{input.device}'")
    if isinstance(block := input._storage.payload, Block):
        block.other_streams |= {stream.cuda_stream}


# They take tensors wherever those are, and a factory's default device is nothing to them.
_op: Any
for _op in (cuda, is_pinned, pin_memory):
    _op.ignored_flags, _op.takes_device = _op.ignored_flags | Flag.NOT_ON_CPU, False
