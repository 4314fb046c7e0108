"""DLPack, through which any two array libraries share memory."""

import math
from collections.abc import Sequence
from typing import Any

from rushlight import _core
from rushlight._autograd.flips import resolved
from rushlight._autograd.graph import FLIPPED
from rushlight._core import Storage, dtype, hooks
from rushlight._core.dlpack import CPU_DEVICE, CUDA_DEVICE, Loan, describe_capsule, to_capsule
from rushlight._core.errors import bad_argument
from rushlight._devices import CPU, DeviceLike, device
from rushlight._dispatch.registry import function, method
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.creation.arrays import flipped_problem
from rushlight._tensor import Tensor

_VERSION = (1, 0)
_HOST_DEVICES = (CPU_DEVICE, 3, 11)  # the CPU's memory, also where CUDA or ROCm has pinned it
_CUDA_DEVICES = (CUDA_DEVICE, 13)  # a GPU's memory, and managed memory
_TYPE_CODES = {
    **dict.fromkeys((_core.int8, _core.int16, _core.int32, _core.int64), 0),
    **dict.fromkeys((_core.uint8, _core.uint16, _core.uint32, _core.uint64), 1),
    **dict.fromkeys((_core.float16, _core.float32, _core.float64), 2),
    _core.bfloat16: 4,
    **dict.fromkeys((_core.complex32, _core.complex64, _core.complex128), 5),
    _core.bool_: 6,
    _core.float8_e4m3fn: 10,
    _core.float8_e4m3fnuz: 11,
    _core.float8_e5m2: 12,
    _core.float8_e5m2fnuz: 13,
}
_DTYPES = {(code, 8 * kind.itemsize, 1): kind for kind, code in _TYPE_CODES.items()}


def _borrowed(
    address: int, kind: dtype, shape: Sequence[int], strides: Sequence[int], owner: object, read_only: bool
) -> Tensor:
    """A tensor over memory that `owner` keeps alive. A stride may be negative only where it is never taken."""
    strides = [abs(stride) for stride in strides]
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) if all(shape) else 0
    return _core.place(None, Storage.borrow(address, span * kind.itemsize, owner, read_only), kind, shape, strides, 0)


def _described(place: device) -> tuple[int, int]:
    if place.type != "cuda":
        return CPU_DEVICE, 0
    return CUDA_DEVICE, hooks.gpu_index(place)


def _exported(input: Tensor, versioned: bool, copy: bool | None, stream: Any = -1) -> Any:
    if input._flags & FLIPPED:
        if not copy:
            raise bad_argument(BufferError, "input", flipped_problem(input))
        input = resolved(input.detach())
    if input._storage.read_only and not versioned:
        if copy is False:
            raise bad_argument(BufferError, "input", "is read-only, which DLPack before 1.0 cannot say; allow a copy")
        copy = True
    source = _core.converted(input, input.dtype) if copy else input
    if source._storage.on_device:
        hooks.hand_over(source, stream)
    return to_capsule(source, _TYPE_CODES[input.dtype], versioned, bool(copy))


@traits(Trait.SEES_FLIPS)
@method()
def __dlpack__(
    input: Tensor,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule that shares this tensor's memory. While that is in use, the storage cannot grow.

    For a tensor on a GPU, `stream` is the consumer's, which is made to wait for the current one.
    """
    if input.requires_grad:
        raise bad_argument(BufferError, "input", "requires grad; detach() it first")
    versioned, own = max_version is not None and max_version[0] >= _VERSION[0], _described(input.device)
    if input.is_cuda and dl_device is not None and tuple(dl_device) == (CPU_DEVICE, 0) and copy is not False:
        return to_capsule(input._storage.backend.to_cpu(resolved(input)), _TYPE_CODES[input.dtype], versioned, True)
    if stream is not None and stream != -1 and not input.is_cuda:
        raise bad_argument(ValueError, "stream", f"must be None on the CPU, but is {stream!r}")
    if dl_device is not None and tuple(dl_device) != own:
        raise bad_argument(BufferError, "dl_device", f"must be the tensor's own, {own}, but is {dl_device}")
    return _exported(input, versioned, copy, stream)


@method()
def __dlpack_device__(input: Tensor) -> tuple[int, int]:
    return _described(input.device)


@traits(Trait.SEES_FLIPS)
@function()
def to_dlpack(data: Tensor) -> Any:
    """A DLPack capsule, for one use, that shares the tensor's memory. A read-only tensor is copied."""
    return _exported(data, False, None)


def _capsule_of(producer: Any, to_cpu: bool, copy: bool | None) -> tuple[Any, bool]:
    """A capsule, and whether the producer has seen to `copy`."""
    if not hasattr(producer, "__dlpack__"):
        return producer, False
    kind, index = producer.__dlpack_device__() if hasattr(producer, "__dlpack_device__") else (CPU_DEVICE, 0)
    waiting = {}
    if kind in _CUDA_DEVICES:
        waiting["stream"] = hooks.own_stream(index)
    wishes = {"dl_device": (CPU_DEVICE, 0) if to_cpu and not waiting else None, "copy": copy}
    given = {name: wish for name, wish in wishes.items() if wish is not None}
    try:
        return producer.__dlpack__(max_version=_VERSION, **waiting, **given), True
    except TypeError:  # it is older than these arguments
        return producer.__dlpack__(**waiting), False


@traits(Trait.BORROWS)
@function()
def from_dlpack(ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of another library's array, or of a DLPack capsule, unless `copy` is set."""
    wanted = None if device is None else type(CPU)(device)
    capsule, is_settled = _capsule_of(ext_tensor, wanted == CPU, copy)
    address, (device_type, index), element, shape, strides, read_only = describe_capsule(capsule)
    if device_type not in _HOST_DEVICES + _CUDA_DEVICES:
        problem = f"is on DLPack device {device_type}, but must be on the CPU or on CUDA"
        raise bad_argument(BufferError, "ext_tensor", problem)
    if (kind := _DTYPES.get(element)) is None:
        problem = "has DLPack type code {} with {} bits and {} lanes, for which there is no dtype".format(*element)
        raise bad_argument(BufferError, "ext_tensor", problem)
    if strides is None:
        strides = tuple(math.prod(shape[d + 1 :]) for d in range(len(shape)))
    if all(shape) and any(stride < 0 < size - 1 for size, stride in zip(shape, strides, strict=True)):
        raise bad_argument(BufferError, "ext_tensor", "is reversed, so its memory cannot be shared; pass copy=True")
    if device_type in _CUDA_DEVICES:
        result = hooks.borrowed_on(index, address, kind, shape, strides, Loan(capsule), read_only)
    else:
        result = _borrowed(address, kind, shape, strides, Loan(capsule), read_only)
    moved = result.to(wanted or result.device, copy=bool(copy) and not is_settled)
    if copy is False and moved is not result:
        raise bad_argument(BufferError, "copy", f"is False, but 'ext_tensor' is on '{result.device}', not '{wanted}'")
    return moved


# It asks the producer for the memory where that is, and moves it itself.
from_dlpack.ignored_flags |= _core.Flag.NOT_ON_CPU  # type: ignore[attr-defined]
