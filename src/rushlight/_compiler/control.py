"""Loops, branches, variables and requirements. A body runs once in Python, to be traced."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rushlight._compiler.ir import ErrorMaker, Operand, Value, constant, current, select, unified
from rushlight._compiler.lanes import any_lane, lane
from rushlight._core import int64


def _start_block(label: str) -> None:
    Value("label", (), None, detail=label)


def _jump(label: str) -> None:
    Value("jump", (), None, detail=label)


def _branch(condition: Value, otherwise: str, rare: bool = False) -> None:
    then = current().new_label()
    Value("branch", (condition,), None, detail=(then, otherwise, rare))
    _start_block(then)


class Variable:
    """A value that changes from one iteration or branch to the next. A plain int starts an int64."""

    def __init__(self, initial: Value | int) -> None:
        initial = initial if isinstance(initial, Value) else constant(initial, int64)
        self._slot = Value("variable", (), initial.dtype, initial.lanes, [])  # its detail lists what is written
        self.set(initial)

    def get(self) -> Value:
        return Value("read", (self._slot,), self._slot.dtype, self._slot.lanes)

    def set(self, value: Operand) -> None:
        self._slot.detail.append(unified(self._slot, value)[1])
        Value("write", (self._slot, self._slot.detail[-1]), None)


def repeat_while(condition: Callable[[], Value]) -> Iterator[None]:
    """`for _ in repeat_while(lambda: ...):` is a while loop."""
    test, end = current().new_label(), current().new_label()
    _jump(test)
    _start_block(test)
    _branch(condition(), end)
    yield
    _jump(test)
    _start_block(end)


def loop(start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
    """`for i in loop(...):` counts upward in int64, like `range`."""
    counter = Variable(start)
    for _ in repeat_while(lambda: counter.get() < stop):
        position = counter.get()
        yield position
        counter.set(position + step)


def in_steps(start: Value | int, stop: Value, *widths: int) -> Iterator[tuple[Value, int]]:
    """Covers a range in as many steps of the first width as fit, then of the next, and so on.

    The body is traced once for each width, and is given a position and that width.
    """
    counter = Variable(start)
    for width in dict.fromkeys(widths):
        limit = stop - (width - 1)
        for _ in repeat_while(lambda limit=limit: counter.get() < limit):  # type: ignore[misc]
            position = counter.get()
            yield position, width
            counter.set(position + width)


@contextmanager
def when(condition: Value, rare: bool = False) -> Iterator[None]:
    """Runs the body if the condition holds in any lane."""
    end = current().new_label()
    _branch(any_lane(condition), end, rare)
    yield
    _jump(end)
    _start_block(end)


def patched(usual: Value, condition: Value, special: Callable[[], Value], rare: bool = True) -> Value:
    """`select(condition, special(), usual)`, where `special` is computed only if some lane needs it."""
    result = Variable(usual)
    with when(condition, rare):
        result.set(select(condition, special(), usual))
    return result.get()


def require(condition: Value, error: ErrorMaker, *details: Value) -> None:
    """Ends the loop unless the condition holds in every lane.

    The caller then raises `error(a, b)`, given up to two int64 details of a failing lane.
    """
    program = current()
    program.errors.append(error)
    with when(~condition, rare=True):
        reported = []
        for detail in details:
            found = lane(detail, 0)
            for n in range(1, detail.lanes):
                found = select(lane(condition, n), found, lane(detail, n))
            reported.append(found)
        Value("fail", tuple(reported), None, detail=len(program.errors))
        _start_block(program.new_label())


def warn_when_built(message: str) -> None:
    """Warns as a process first needs this loop, even if the cache then spares it the trace."""
    current().warnings.append(message)
    warnings.warn(message, stacklevel=1)
