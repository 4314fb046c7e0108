"""Stops a call whose tensor another thread gives a new geometry, before a loop trusts what the call had measured.

A front that is written in Python may lose the GIL between reading a size and launching a loop that relies on it.
The thread that rebinds looks for such calls, since that is rare, and so an ordinary call pays nothing.
"""

import sys
from _thread import get_ident

import cython
from cython.cimports.rushlight._core.rebinds import has_other_threads

from rushlight._core.errors import bad_call

spoiled = {}


@cython.cfunc
def frames_from(frame: object) -> list:
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames


@cython.cfunc
@cython.exceptval(-1, check=False)
def is_working_on(frame: object, tensor: object) -> cython.bint:
    if not str(frame.f_globals.get("__name__")).startswith("rushlight._"):
        return False
    for value in list(frame.f_locals.values()):
        for each in value if isinstance(value, (tuple, list)) else (value,):
            if each is tensor:
                return True
    return False


@cython.cfunc
@cython.exceptval(-1, check=False)
def forget_ended(innermost: dict) -> cython.int:
    for thread in list(spoiled):
        running = frames_from(innermost.get(thread))
        if frames := [frame for frame in spoiled.pop(thread, ()) if frame in running]:
            spoiled[thread] = frames
    return 0


def spoil_calls_with(tensor: object) -> None:
    """Comes right before the tensor's geometry or dtype changes, with no Python code in between."""
    if not has_other_threads():
        return
    innermost = sys._current_frames()
    forget_ended(innermost)
    innermost.pop(get_ident(), None)
    for thread, last in innermost.items():
        for frame in frames_from(last):
            if is_working_on(frame, tensor) and frame not in spoiled.setdefault(thread, []):
                spoiled[thread].append(frame)


def check_unspoiled() -> cython.int:
    """For a caller that has seen something in `spoiled`."""
    forget_ended(sys._current_frames())
    if get_ident() in spoiled:
        raise bad_call(RuntimeError, "another thread changed the shape of one of its tensors during the call")
    return 0
