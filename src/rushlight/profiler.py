"""Where the time goes, operator by operator."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from time import perf_counter_ns
from typing import Any, NamedTuple

from rushlight._core import Flag, call_handling
from rushlight._dispatch.modes import add_observer, remove_observer
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight._dispatch.traits import Trait
from rushlight.amp._casting import settings

__all__ = ["ProfilerActivity", "profile", "record_function"]


class ProfilerActivity(Enum):
    CPU = 0


class _Event(NamedTuple):
    """One call. Times are in microseconds, and `self_time` leaves out the calls inside it."""

    name: str
    start: float
    time: float
    self_time: float
    thread: int
    input_shapes: tuple[tuple[int, ...], ...]


class _Average(NamedTuple):
    """The calls of one operator. Times are in microseconds."""

    key: str
    count: int  # type: ignore[assignment]
    cpu_time_total: float
    self_cpu_time_total: float
    input_shapes: tuple[tuple[int, ...], ...]

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / self.count


class _Averages(list[_Average]):
    def table(self, sort_by: str = "self_cpu_time_total", row_limit: int = 100) -> str:
        """The rows as text, largest first. A `row_limit` of -1 shows them all."""
        if sort_by not in ("count", "cpu_time", "cpu_time_total", "self_cpu_time_total"):
            raise ValueError(f"table: argument 'sort_by' must be 'count' or one of the times, but is {sort_by!r}")
        rows = sorted(self, key=lambda row: getattr(row, sort_by), reverse=True)[: None if row_limit < 0 else row_limit]
        total = sum(row.self_cpu_time_total for row in self)
        width = max([len("Name"), *(len(row.key) for row in rows)])
        lines = [f"{'Name':<{width}}  {'Self %':>7}  {'Self us':>11}  {'Total us':>11}  {'Mean us':>10}  {'Calls':>7}"]
        for row in rows:
            times = f"{row.self_cpu_time_total / (total or 1):>7.1%}  "
            times += f"{row.self_cpu_time_total:>11.1f}  {row.cpu_time_total:>11.1f}  {row.cpu_time:>10.1f}"
            shapes = "  " + " ".join(str(list(shape)) for shape in row.input_shapes)
            lines.append(f"{row.key:<{width}}  {times}  {row.count:>7}{shapes}".rstrip())
        return "\n".join([*lines, f"Self time in all: {total:.1f} us"])


class _Nesting(threading.local):
    time_inside = 0  # nanoseconds that finished calls have spent inside the current one


_nesting = _Nesting()
_running: list["profile"] = []


@contextmanager
def _timed(name: str, shapes: tuple[tuple[int, ...], ...] = ()) -> Iterator[None]:
    outer, _nesting.time_inside = _nesting.time_inside, 0
    start = perf_counter_ns()
    try:
        yield
    finally:
        time = perf_counter_ns() - start
        event = _Event(
            name, start / 1e3, time / 1e3, (time - _nesting.time_inside) / 1e3, threading.get_ident(), shapes
        )
        _nesting.time_inside = outer + time
        for profiler in _running:
            profiler._events.append(event)


def _profiled(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    tensors = list(tensors_in((args, kwargs)))
    # An operator made of others, such as `backward`, lets them show, unless autocast would then cast them.
    is_open = Trait.COMPOSITE in op.traits and not op.takes_device and not settings.enabled
    is_open = is_open and not any(each._flags & ~op.ignored_flags for each in tensors)
    if is_open and Trait.FORWARDS in op.traits:
        return op.implementation(*args, **kwargs)
    wants_shapes = any(profiler._record_shapes for profiler in _running)
    with _timed(op.__name__, tuple(tuple(each.shape) for each in tensors) if wants_shapes else ()):
        return op.implementation(*args, **kwargs) if is_open else call_handling(Flag.MODE, op, args, kwargs)


def record_function(name: str) -> Any:
    """A context manager, or a decorator, whose stretch of code a running profiler shows under `name`."""
    return _timed(name)


class profile:
    """Times the operators that any thread calls inside a `with` block, or between `start` and `stop`."""

    def __init__(self, *, activities: Sequence[ProfilerActivity] | None = None, record_shapes: bool = False) -> None:
        if activities is not None and set(activities) != {ProfilerActivity.CPU}:
            raise ValueError("profile: argument 'activities' must hold just ProfilerActivity.CPU")
        self._record_shapes = record_shapes
        self._events: list[_Event] = []

    def start(self) -> None:
        if self in _running:
            raise RuntimeError("profile: this profiler is already running")
        _running.append(self)
        add_observer(_profiled)

    def stop(self) -> None:
        if self not in _running:
            raise RuntimeError("profile: this profiler is not running")
        remove_observer(_profiled)
        _running.remove(self)

    def __enter__(self) -> "profile":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def key_averages(self, group_by_input_shape: bool = False) -> _Averages:
        """A row for each operator, with `key`, `count` and its times. `.table()` lays them out."""
        groups: dict[Any, list[_Event]] = {}
        for event in self._events:
            groups.setdefault((event.name, event.input_shapes if group_by_input_shape else ()), []).append(event)
        return _Averages(
            _Average(
                name, len(events), sum(each.time for each in events), sum(each.self_time for each in events), shapes
            )
            for (name, shapes), events in groups.items()
        )

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the calls as JSON that Perfetto and chrome://tracing open."""
        events = [
            {
                "name": event.name,
                "ph": "X",
                "ts": event.start,
                "dur": event.time,
                "pid": os.getpid(),
                "tid": event.thread,
                "args": {"input_shapes": event.input_shapes} if self._record_shapes else {},
            }
            for event in sorted(self._events, key=lambda event: event.start)
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events}, file)
