"""Savers: functions that see each tensor that this thread saves for a gradient, and may put it away."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rushlight._autograd.graph import Saved, with_recording
from rushlight._core import hooks
from rushlight._core.graph import count_savers

Saver = Callable[[Saved], object]


class _Thread(threading.local):
    savers: tuple[Saver, ...] = ()  # only the last is called


_thread = _Thread()


def current_saver() -> Saver | None:
    return _thread.savers[-1] if _thread.savers else None


def push_saver(saver: Saver) -> None:
    _thread.savers += (saver,)
    count_savers(1)


def pop_saver() -> None:
    _thread.savers = _thread.savers[:-1]
    count_savers(-1)


@contextmanager
def saving_with(saver: Saver) -> Iterator[None]:
    push_saver(saver)
    try:
        yield
    finally:
        pop_saver()


def _show(record: Saved) -> None:
    if _thread.savers:
        with_recording(_thread.savers[-1], record, enabled=False)


hooks.show_saved = _show
