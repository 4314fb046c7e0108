"""Has the LAPACK behind NumPy or SciPy use `get_num_threads()` threads for our calls, and its own number for others."""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from rushlight._core import get_num_threads
from rushlight._core.stacks import on_large_stack

# What each library calls the functions that read and set its count. Apple's Accelerate has none.
_CONTROLS = [
    *(
        (f"{prefix}openblas_get_num_threads{suffix}", f"{prefix}openblas_set_num_threads{suffix}")
        for prefix in ("scipy_", "")
        for suffix in ("64_", "")
    ),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
    ("flexiblas_get_num_threads", "flexiblas_set_num_threads"),
]


class _Count:
    """One library's count, which is the whole process's. The last of our calls to end puts it back."""

    def __init__(self, read: Callable[[], int], write: Callable[[int], object]) -> None:
        self.read, self._write = read, write
        self._calls = self._own = 0
        self._lock = threading.RLock()
        os.register_at_fork(after_in_child=self._lock._at_fork_reinit)  # type: ignore[attr-defined]

    def _set(self, count: int) -> None:
        if count != self.read():
            self._write(count)

    def __enter__(self) -> None:
        with self._lock:
            self._own = self._own if self._calls else self.read()
            self._calls += 1
            self._set(get_num_threads())

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._set(self._own)


_counts: dict[int | None, _Count] = {}  # by address, since NumPy and SciPy may share one library


@cache
def count_behind(module: str) -> _Count | None:
    """For an extension module. A symbol is looked for in the libraries that it is linked to as well."""
    library = ctypes.CDLL(import_module(module).__file__)
    for read, write in _CONTROLS:
        if hasattr(library, read) and hasattr(library, write):
            address = ctypes.cast(library[read], ctypes.c_void_p).value
            return _counts.setdefault(address, _Count(library[read], library[write]))
    return None


def run_governed(module: str, routine: Callable[..., Any], *args: Any) -> Any:
    """Calls a routine of that module with our count of threads, and with the deep stack that it may need."""
    if (count := count_behind(module)) is None:
        return on_large_stack(routine, *args)
    with count:
        return on_large_stack(routine, *args)
