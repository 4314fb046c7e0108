"""What the back end needs of a GPU. The driver and the emulator both provide it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from rushlight._compiler.building import Trace
from rushlight._compiler.ir import ErrorMaker
from rushlight._dispatch.registry import export


@export
class OutOfMemoryError(RuntimeError):
    """A device has too little memory left for a new tensor."""


class Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


class Runtime(Protocol):
    """One device. Addresses, streams and events are ints, and stream 0 is the legacy default stream."""

    properties: Properties

    def allocate(self, nbytes: int, stream: int) -> int:
        """Memory from the pool, in the order of a stream, or 0 if there is too little."""

    def free(self, address: int, stream: int) -> None: ...
    def trim(self) -> None:
        """Gives the pool's unused memory back to the device."""

    def reserved_bytes(self) -> int: ...
    def free_bytes(self) -> int: ...
    def allocate_pinned(self, nbytes: int) -> int:
        """Page-locked memory of the host's that any device can copy, or 0 if there is too little."""

    def free_pinned(self, address: int) -> None: ...
    def device_of(self, address: int) -> int: ...

    # The host's memory must stay as it is until the stream has been waited for.
    def upload(self, address: int, host_address: int, nbytes: int, stream: int) -> None: ...
    def download(self, host_address: int, address: int, nbytes: int, stream: int) -> None: ...
    def copy(self, target: int, source: int, nbytes: int, stream: int) -> None: ...
    def clear(self, address: int, nbytes: int, stream: int) -> None: ...
    def load(self, key: str | None, trace: Trace) -> tuple[Any, tuple[ErrorMaker, ...]]:
        """The kernel that `trace` gives, and its errors. The key, if there is one, may spare the trace."""

    def launch(self, kernel: Any, blocks: int, words: bytes, stream: int) -> None: ...
    def blas(self) -> Any:
        """cuBLAS, as ctypes shows a library."""

    def in_context(self, function: Callable[..., Any], *args: Any) -> Any:
        """Calls a function for which this device must be the current one."""

    def synchronize(self) -> None: ...
    def new_stream(self, priority: int) -> int: ...
    def wait_for_stream(self, stream: int) -> None: ...
    def is_idle(self, stream: int) -> bool: ...
    def is_capturing(self, stream: int) -> bool: ...
    def hold_stream(self, stream: int, event: int) -> None:
        """Makes a stream's later work wait for what the event has last recorded."""

    def new_event(self, is_timed: bool, blocks: bool) -> int: ...
    def destroy_event(self, event: int) -> None: ...
    def record(self, event: int, stream: int) -> None: ...
    def wait_for_event(self, event: int) -> None: ...
    def has_happened(self, event: int) -> bool: ...
    def milliseconds(self, start: int, end: int) -> float: ...
