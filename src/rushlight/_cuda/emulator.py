"""A GPU in the host's memory, for `RUSHLIGHT_CUDA_EMULATE`. Its work is done as it is given, whatever the stream."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy

from rushlight._compiler.building import Trace
from rushlight._compiler.gpu.emulation import ALLOCATIONS, OFFSET_BITS, TAG, EmulatedKernel
from rushlight._compiler.ir import ErrorMaker
from rushlight._cuda.emulated_blas import EmulatedBlas
from rushlight._cuda.runtime import Properties

_MEMORY = 4 << 30
_NUMBERS = 1 << 17  # of allocations for each device. The first so many would be the host's own addresses.
_GARBAGE = 0xFF  # in new memory: a NaN, or an index of -1


class Emulator:
    """A `Runtime`."""

    reverses = False  # whether blocks, warps and threads run from the last to the first

    def __init__(self, index: int) -> None:
        self.properties = Properties("rushlight's CUDA emulator", 9, 0, _MEMORY, 1)
        self._table = numpy.zeros((ALLOCATIONS, 2), "int64")
        self._arrays: dict[int, Any] = {}
        self._pinned: dict[int, Any] = {}
        self._first, self._turn, self._used = (index + 1) * _NUMBERS, 0, 0
        self._streams, self._events = 2, dict[int, float]()  # 1 and 2 are CUDA's own streams
        self._lock = threading.RLock()

    def allocate(self, nbytes: int, stream: int) -> int:
        with self._lock:
            if nbytes > self.free_bytes() or len(self._arrays) == _NUMBERS:
                return 0
            # Numbers are used in turn, so that a stale address stays invalid for long.
            while (number := self._first + self._turn % _NUMBERS) in self._arrays:
                self._turn += 1
            array = self._arrays[number] = numpy.full(nbytes, _GARBAGE, "uint8")
            self._table[number] = array.__array_interface__["data"][0], nbytes
            self._turn, self._used = self._turn + 1, self._used + nbytes
        return TAG | number << OFFSET_BITS

    def free(self, address: int, stream: int) -> None:
        number = (address ^ TAG) >> OFFSET_BITS
        with self._lock:
            self._table[number] = 0
            self._used -= len(self._arrays.pop(number))

    def _bytes_at(self, address: int, nbytes: int) -> Any:
        number, offset = divmod(address ^ TAG, 1 << OFFSET_BITS)
        if offset + nbytes > len(self._arrays.get(number, ())):
            raise SystemError(f"the emulated device has no {nbytes} bytes at {address:#x}")
        return self._arrays[number][offset : offset + nbytes]

    def trim(self) -> None:
        pass

    def reserved_bytes(self) -> int:
        return self._used

    def free_bytes(self) -> int:
        return _MEMORY - self._used

    def allocate_pinned(self, nbytes: int) -> int:
        array = numpy.empty(nbytes, "uint8")
        self._pinned[array.ctypes.data] = array
        return array.ctypes.data

    def free_pinned(self, address: int) -> None:
        del self._pinned[address]

    def device_of(self, address: int) -> int:
        if not address & TAG:
            raise RuntimeError(f"CUDA: {address:#x} is not an address on an emulated device")
        return ((address ^ TAG) >> OFFSET_BITS) // _NUMBERS - 1

    def upload(self, address: int, host_address: int, nbytes: int, stream: int) -> None:
        ctypes.memmove(self._bytes_at(address, nbytes).ctypes.data, host_address, nbytes)

    def download(self, host_address: int, address: int, nbytes: int, stream: int) -> None:
        ctypes.memmove(host_address, self._bytes_at(address, nbytes).ctypes.data, nbytes)

    def copy(self, target: int, source: int, nbytes: int, stream: int) -> None:
        self._bytes_at(target, nbytes)[:] = self._bytes_at(source, nbytes)

    def clear(self, address: int, nbytes: int, stream: int) -> None:
        self._bytes_at(address, nbytes)[:] = 0

    def load(self, key: str | None, trace: Trace) -> tuple[Any, tuple[ErrorMaker, ...]]:
        program, _ = trace()
        return EmulatedKernel(program), tuple(program.errors)

    def launch(self, kernel: Any, blocks: int, words: bytes, stream: int) -> None:
        kernel.run(blocks, words, self._table.__array_interface__["data"][0], self.reverses)

    def blas(self) -> Any:
        return EmulatedBlas(self._bytes_at)

    def in_context(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(*args)

    def synchronize(self) -> None:
        pass

    def new_stream(self, priority: int) -> int:
        with self._lock:
            self._streams += 1
            return self._streams

    def wait_for_stream(self, stream: int) -> None:
        pass

    def is_idle(self, stream: int) -> bool:
        return True

    def is_capturing(self, stream: int) -> bool:
        return False

    def hold_stream(self, stream: int, event: int) -> None:
        pass

    def new_event(self, is_timed: bool, blocks: bool) -> int:
        with self._lock:
            event = max(self._events, default=0) + 1
            self._events[event] = 0
        return event

    def destroy_event(self, event: int) -> None:
        with self._lock:
            del self._events[event]

    def record(self, event: int, stream: int) -> None:
        self._events[event] = time.perf_counter()

    def wait_for_event(self, event: int) -> None:
        pass

    def has_happened(self, event: int) -> bool:
        return True

    def milliseconds(self, start: int, end: int) -> float:
        return 1000 * (self._events[end] - self._events[start])
