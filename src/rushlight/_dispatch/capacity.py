"""Refuses a number of Python objects that could never fit, since making them one by one would fill the memory first."""

import os

from rushlight._core.errors import bad_call

_LEAST_BYTES = 200  # about what a view takes
_MOST_OBJECTS = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _LEAST_BYTES


def checked_count(count: int, things: str = "pieces") -> int:
    if count > _MOST_OBJECTS:
        raise bad_call(RuntimeError, f"not enough memory for {count} {things}")
    return count
