"""The host's memory, locked in place so that a device can copy it directly.

Locking and unlocking take milliseconds, and unlocking waits for the device, so freed blocks are kept. Our copies
end before they return, so a block that nothing refers to is not in use.
"""

import threading

from rushlight._core.errors import bad_call
from rushlight._cuda.memory import Resource
from rushlight._cuda.runtime import Runtime

_MOST_KEPT_BYTES = 512 << 20
_MOST_KEPT = 256  # blocks
_LEAST_BYTES = 4096

# Their capacities, addresses and runtimes, oldest first. The collector may free a block at any point, even while
# the lock is held, so `release` only appends unless it gets the lock.
_kept: list[tuple[int, int, Runtime]] = []
_lock = threading.Lock()


def _capacity_for(nbytes: int) -> int:
    """Four to each doubling."""
    step = max(1 << (nbytes - 1).bit_length() >> 3, _LEAST_BYTES)
    return max(-(-nbytes // step), 1) * step


def _free_oldest(most_bytes: int) -> None:
    while _kept and (len(_kept) > _MOST_KEPT or sum(each[0] for each in _kept) > most_bytes):
        _, address, runtime = _kept.pop(0)
        runtime.free_pinned(address)


def free_kept() -> None:
    with _lock:
        _free_oldest(0)


def _take(capacity: int, runtime: Runtime) -> tuple[int, int, Runtime]:
    with _lock:
        for place in reversed(range(len(_kept))):
            if _kept[place][0] == capacity:
                return _kept.pop(place)
    if not (address := runtime.allocate_pinned(capacity)):
        free_kept()
        address = runtime.allocate_pinned(capacity)
    if not address:
        raise bad_call(RuntimeError, f"not enough memory to pin {capacity} bytes")
    return capacity, address, runtime


class PinnedBlock(Resource):
    __slots__ = ("address", "capacity", "runtime")

    def __init__(self, runtime: Runtime, nbytes: int) -> None:
        self.capacity, self.address, self.runtime = _take(_capacity_for(nbytes), runtime)
        super().__init__()

    def release(self) -> None:
        if self.capacity > _MOST_KEPT_BYTES:
            self.runtime.free_pinned(self.address)
            return
        _kept.append((self.capacity, self.address, self.runtime))
        if _lock.acquire(blocking=False):
            try:
                _free_oldest(_MOST_KEPT_BYTES)
            finally:
                _lock.release()
