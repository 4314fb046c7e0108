"""The record of what one call does with memory, from which `plans.py` makes a plan.

It fails closed: every route to a storage's bytes, and every side effect, either notes an event or spoils the tape.
"""

import warnings

import cython
from cython import NULL, address, cast
from cython.cimports.rushlight._core.native import Borrowed, i64
from cython.cimports.rushlight._core.taping import Event, Tape, tape_here

# Past these a call's loops cost so much more than its front that a plan would gain nothing.
MOST_EVENTS = cython.declare(cython.Py_ssize_t, 400)
MOST_BYTES = cython.declare(i64, 1 << 20)


class Tape:
    pass


def start_tape() -> Tape:
    global tapes
    tape: Tape = Tape.__new__(Tape)
    tape.events = []
    address(tape_here)[0] = cast(Borrowed, tape)
    tapes += 1
    return tape


def stop_tape(tape: Tape) -> cython.void:
    global tapes
    if tape_here == cast(Borrowed, tape):
        address(tape_here)[0] = NULL
        tapes -= 1


def is_taping() -> cython.bint:
    return tapes and tape_here != NULL


def spoil_tape() -> cython.void:
    """Says that the call which this thread is in does something that a plan cannot repeat."""
    if is_taping():
        tape = cast(Tape, tape_here)
        stop_tape(tape)
        tape.events = None


def warn(message: str, category: object = UserWarning, stacklevel: cython.int = 1) -> None:
    """`warnings.warn` for an operator, which must then warn on every call."""
    spoil_tape()
    warnings.warn(message, category, stacklevel)


def note(event: tuple) -> cython.int:
    if is_taping():
        cast(Tape, tape_here).events.append(event)
        if len(cast(Tape, tape_here).events) > MOST_EVENTS:
            spoil_tape()
    return 0


def note_allocation(storage: object, nbytes: i64) -> cython.int:
    if is_taping():
        cast(Tape, tape_here).allocated += nbytes
        if cast(Tape, tape_here).allocated > MOST_BYTES:
            spoil_tape()
    return note((Event.ALLOCATES, storage))
