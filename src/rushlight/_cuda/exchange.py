"""Sharing a GPU's memory with other libraries: DLPack's streams, and the CUDA array interface."""

import math
from collections.abc import Sequence
from typing import Any

from rushlight import _core
from rushlight._core import Flag, Storage, dtype, hooks
from rushlight._core.errors import bad_argument
from rushlight._cuda.devices import gpu_for
from rushlight._cuda.memory import make_wait
from rushlight._dispatch.registry import attribute
from rushlight._ops.creation.arrays import ARRAY_DTYPES, flipped_problem
from rushlight._tensor import Tensor

# Both protocols call the legacy default stream 1, as the driver may, and forbid 0.
_LEGACY = 1
_TYPE_STRINGS = {kind: f"{'|' if size == 1 else '<'}{letter}{size}" for (letter, size), kind in ARRAY_DTYPES.items()}


def own_stream(index: int) -> int:
    return gpu_for(index).thread.stream or _LEGACY


def hand_over(tensor: Tensor, stream: Any) -> None:
    """Makes the stream of DLPack's consumer wait for the work that has been given to ours."""
    if stream is not None and (type(stream) is not int or stream == 0 or stream < -1):
        raise bad_argument(ValueError, "stream", f"must be None, -1 or a stream other than 0, but is {stream!r}")
    gpu = tensor._storage.backend
    if stream != -1:
        make_wait(gpu.runtime, stream or _LEGACY, own_stream(gpu.index))


def borrowed_on(
    index: int, address: int, kind: dtype, shape: Sequence[int], strides: Sequence[int], owner: object, read_only: bool
) -> Tensor:
    """A tensor over a device's memory that `owner` keeps alive."""
    if address % kind.itemsize:
        raise BufferError(f"cannot share memory on a GPU that is not aligned to its elements of {kind.itemsize} bytes")
    strides = [abs(stride) for stride in strides]
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) if all(shape) else 0
    storage = Storage.borrow_on(gpu_for(index), address, span * kind.itemsize, owner, read_only)
    return _core.place(None, storage, kind, shape, strides, 0)


@attribute("__cuda_array_interface__")
def _array_interface(input: Tensor) -> dict[str, Any]:
    """Describes a CUDA tensor's memory to CuPy, Numba and others, in version 3 of their protocol."""
    if not input.is_cuda:
        raise AttributeError(f"a tensor on '{input.device}' has no __cuda_array_interface__")
    if input.requires_grad:
        raise RuntimeError("__cuda_array_interface__: the tensor requires grad; detach() it first")
    if input._flags & Flag.FLIPPED:
        raise RuntimeError(f"__cuda_array_interface__: the tensor {flipped_problem(input)}")
    input._storage.check_allocated()
    if input.dtype not in _TYPE_STRINGS:
        raise TypeError(f"__cuda_array_interface__: the protocol has no {input.dtype._name}; use DLPack")
    return {
        "version": 3,
        "shape": tuple(input.shape),
        "typestr": _TYPE_STRINGS[input.dtype],
        "strides": None if input.is_contiguous() else tuple(input.itemsize * stride for stride in input.stride()),
        "data": (input.data_ptr(), input._storage.read_only),
        "stream": own_stream(input._storage.backend.index),
    }


def from_array_interface(data: Any) -> Tensor:
    described = data.__cuda_array_interface__
    text, shape, (address, read_only) = described["typestr"], tuple(described["shape"]), described["data"]
    kind = ARRAY_DTYPES.get((text[1], int(text[2:]))) if text[0] != ">" else None
    if kind is None or described.get("mask") is not None:
        raise bad_argument(TypeError, "data", f"is a masked array, or one of {text}, for which there is no dtype")
    steps = described.get("strides") or [kind.itemsize * math.prod(shape[d + 1 :]) for d in range(len(shape))]
    if any(size > 1 and (step < 0 or step % kind.itemsize) for size, step in zip(shape, steps, strict=True)):
        raise bad_argument(ValueError, "data", "is reversed or unaligned, so its memory cannot be shared")
    gpu = gpu_for(gpu_for().runtime.device_of(address) if all(shape) else None)
    if described.get("stream") is not None:
        make_wait(gpu.runtime, own_stream(gpu.index), described["stream"])
    return borrowed_on(gpu.index, address, kind, shape, [step // kind.itemsize for step in steps], data, read_only)


hooks.provide(
    hand_over=hand_over, own_stream=own_stream, borrowed_on=borrowed_on, from_array_interface=from_array_interface
)
