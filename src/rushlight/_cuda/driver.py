"""A real GPU, through cuda-bindings. It uses the primary context, which PyTorch and CuPy share."""

import ctypes
from collections.abc import Callable
from typing import Any

from rushlight._compiler.building import Trace
from rushlight._compiler.gpu.threads import BLOCK
from rushlight._compiler.ir import ErrorMaker
from rushlight._cuda.runtime import Properties

OLDEST = (7, 5)
OLDEST_DRIVER = 13000  # as the driver counts: every cuBLAS 13 runs on one for CUDA 13.0


def _binding() -> Any:
    from cuda.bindings import driver

    return driver


def _checked(function: Any, status: Any, *results: Any) -> Any:
    """Every call of the binding returns its status and then its results."""
    if status:
        raise RuntimeError(f"CUDA: {function.__name__} failed with {status.name}")
    return results[0] if len(results) == 1 else results


def _plainly(function: Any, *args: Any) -> Any:
    return _checked(function, *function(*args))


def _attribute(device: Any, name: str) -> int:
    cu = _binding()
    return _plainly(cu.cuDeviceGetAttribute, getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), device)


def _described(device: Any) -> tuple[str, int, int]:
    """Its name and its compute capability."""
    cu = _binding()
    name = _plainly(cu.cuDeviceGetName, 256, device).partition(b"\0")[0].decode()
    return name, _attribute(device, "COMPUTE_CAPABILITY_MAJOR"), _attribute(device, "COMPUTE_CAPABILITY_MINOR")


def _refusal(index: int) -> str:
    cu = _binding()
    device = _plainly(cu.cuDeviceGet, index)
    name, major, minor = _described(device)
    if (major, minor) < OLDEST:
        return f"{name} has compute capability {major}.{minor}, but 7.5 is the least supported"
    if (version := _plainly(cu.cuDriverGetVersion)) < OLDEST_DRIVER:
        return f"the NVIDIA driver supports CUDA {version // 1000}.{version % 1000 // 10}, but cuBLAS needs 13.0"
    if not _attribute(device, "MEMORY_POOLS_SUPPORTED"):
        return f"the driver of {name} has no stream-ordered allocator"
    return ""


def refusals() -> list[str]:
    """For each of the driver's devices, why it cannot be used, or "". Raises an error that says why there are none."""
    try:
        cu = _binding()
    except ImportError:
        raise RuntimeError("NVIDIA's packages are not installed; run pip install '.[cuda]' in the source") from None
    try:
        started = cu.cuInit(0)
    except RuntimeError as error:
        raise RuntimeError(f"no NVIDIA driver was found ({error})") from None
    _checked(cu.cuInit, *started)
    return [_refusal(index) for index in range(_plainly(cu.cuDeviceGetCount))]


class Driver:
    """A `Runtime`."""

    def __init__(self, index: int) -> None:
        cu = self._cu = _binding()
        device = _plainly(cu.cuDeviceGet, index)
        total = _plainly(cu.cuDeviceTotalMem, device)
        self.properties = Properties(*_described(device), total, _attribute(device, "MULTIPROCESSOR_COUNT"))
        self._context = _plainly(cu.cuDevicePrimaryCtxRetain, device)
        self._context_handle = int(self._context)
        # A pool of our own, since the default one's settings would be other libraries' too.
        wanted = cu.CUmemPoolProps()
        wanted.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        wanted.location.type, wanted.location.id = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, index
        self._pool = self._call(cu.cuMemPoolCreate, wanted)
        keeps = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self._call(cu.cuMemPoolSetAttribute, self._pool, keeps, cu.cuuint64_t(2**64 - 1))

    def in_context(self, function: Callable[..., Any], *args: Any) -> Any:
        """The current context is also the current device of other libraries, so theirs is put back."""
        cu = self._cu
        current = int(_plainly(cu.cuCtxGetCurrent))
        if current == self._context_handle:
            return function(*args)
        if not current:
            _plainly(cu.cuCtxSetCurrent, self._context)
            return function(*args)
        _plainly(cu.cuCtxPushCurrent, self._context)
        try:
            return function(*args)
        finally:
            _plainly(cu.cuCtxPopCurrent)

    def _call(self, function: Any, *args: Any) -> Any:
        return _checked(function, *self.in_context(function, *args))

    def _is_done(self, query: Any, handle: int) -> bool:
        (status,) = self.in_context(query, handle)
        if status != self._cu.CUresult.CUDA_ERROR_NOT_READY:
            _checked(query, status)
        return not status

    def allocate(self, nbytes: int, stream: int) -> int:
        function = self._cu.cuMemAllocFromPoolAsync
        status, address = self.in_context(function, nbytes, self._pool, stream)
        return 0 if status == self._cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY else int(_checked(function, status, address))

    def free(self, address: int, stream: int) -> None:
        self._call(self._cu.cuMemFreeAsync, address, stream)

    def trim(self) -> None:
        self._call(self._cu.cuMemPoolTrimTo, self._pool, 0)

    def reserved_bytes(self) -> int:
        reserved = self._cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
        return int(self._call(self._cu.cuMemPoolGetAttribute, self._pool, reserved))

    def free_bytes(self) -> int:
        return int(self._call(self._cu.cuMemGetInfo)[0])

    def allocate_pinned(self, nbytes: int) -> int:
        function = self._cu.cuMemHostAlloc
        status, address = self.in_context(function, nbytes, self._cu.CU_MEMHOSTALLOC_PORTABLE)
        return 0 if status == self._cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY else int(_checked(function, status, address))

    def free_pinned(self, address: int) -> None:
        self._call(self._cu.cuMemFreeHost, address)

    def device_of(self, address: int) -> int:
        ordinal = self._cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        return int(self._call(self._cu.cuPointerGetAttribute, ordinal, address))

    def upload(self, address: int, host_address: int, nbytes: int, stream: int) -> None:
        self._call(self._cu.cuMemcpyHtoDAsync, address, host_address, nbytes, stream)

    def download(self, host_address: int, address: int, nbytes: int, stream: int) -> None:
        self._call(self._cu.cuMemcpyDtoHAsync, host_address, address, nbytes, stream)

    def copy(self, target: int, source: int, nbytes: int, stream: int) -> None:
        self._call(self._cu.cuMemcpyDtoDAsync, target, source, nbytes, stream)

    def clear(self, address: int, nbytes: int, stream: int) -> None:
        self._call(self._cu.cuMemsetD8Async, address, 0, nbytes, stream)

    def load(self, key: str | None, trace: Trace) -> tuple[Any, tuple[ErrorMaker, ...]]:
        from rushlight._compiler.gpu.ptx import KERNEL_NAME, build_ptx

        built = build_ptx(key, trace)
        text = ctypes.create_string_buffer(built.code)  # which ends it with a NUL
        module = self._call(self._cu.cuModuleLoadData, ctypes.addressof(text))
        return self._call(self._cu.cuModuleGetFunction, module, KERNEL_NAME), built.errors

    def launch(self, kernel: Any, blocks: int, words: bytes, stream: int) -> None:
        parameters = ctypes.c_char_p(words)  # an array of one pointer, to the only parameter
        self._call(
            self._cu.cuLaunchKernel, kernel, blocks, 1, 1, BLOCK, 1, 1, 0, stream, ctypes.addressof(parameters), 0
        )

    def blas(self) -> Any:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        from rushlight._cuda.blas import declared

        return declared(ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path))

    def synchronize(self) -> None:
        self._call(self._cu.cuCtxSynchronize)

    def new_stream(self, priority: int) -> int:
        flags = self._cu.CUstream_flags.CU_STREAM_NON_BLOCKING
        return int(self._call(self._cu.cuStreamCreateWithPriority, int(flags), priority))

    def wait_for_stream(self, stream: int) -> None:
        self._call(self._cu.cuStreamSynchronize, stream)

    def is_idle(self, stream: int) -> bool:
        return self._is_done(self._cu.cuStreamQuery, stream)

    def is_capturing(self, stream: int) -> bool:
        return bool(self._call(self._cu.cuStreamIsCapturing, stream))

    def hold_stream(self, stream: int, event: int) -> None:
        self._call(self._cu.cuStreamWaitEvent, stream, event, 0)

    def new_event(self, is_timed: bool, blocks: bool) -> int:
        flags = self._cu.CUevent_flags
        chosen = int(flags.CU_EVENT_DISABLE_TIMING) * (not is_timed) | int(flags.CU_EVENT_BLOCKING_SYNC) * blocks
        return int(self._call(self._cu.cuEventCreate, chosen))

    def destroy_event(self, event: int) -> None:
        self._call(self._cu.cuEventDestroy, event)

    def record(self, event: int, stream: int) -> None:
        self._call(self._cu.cuEventRecord, event, stream)

    def wait_for_event(self, event: int) -> None:
        self._call(self._cu.cuEventSynchronize, event)

    def has_happened(self, event: int) -> bool:
        return self._is_done(self._cu.cuEventQuery, event)

    def milliseconds(self, start: int, end: int) -> float:
        return float(self._call(self._cu.cuEventElapsedTime, start, end))
