"""This process as a part of an MPI job: joining it, and leaving it without making the others wait for ever."""

import atexit
import faulthandler
import math
import os
import sys
import time
from collections import Counter
from functools import cache
from typing import Any

from rushlight.distributed._launch import abort

_STANDARD_ERROR = 2  # `sys.stderr` may have been replaced by something with no descriptor


@cache
def mpi() -> Any:
    """mpi4py's module, the import of which starts MPI."""
    from mpi4py import MPI

    return MPI


def start_mpi(seconds: float) -> None:
    """Waits for every rank to do the same. After `seconds` it ends the process, and the launcher ends the others.

    MPI cannot be interrupted there, and holds the GIL, so only the watchdog of `faulthandler` can keep the time.
    """
    if "mpi4py.MPI" in sys.modules or not 0 < seconds < math.inf:
        return
    faulthandler.dump_traceback_later(seconds, file=_STANDARD_ERROR, exit=True)
    try:
        mpi()
    finally:
        faulthandler.cancel_dump_traceback_later()


class Job:
    """MPI has no notion of a rank that has ended, so each one tells the others how far it got."""

    def __init__(self) -> None:
        self._process, self._next_hook = os.getpid(), sys.excepthook
        sys.excepthook = self._abort
        self._farewells = mpi().COMM_WORLD.Dup()
        self.collectives: Counter[int] = Counter()  # by a group's number, how many this rank has started
        self._ended: dict[int, Counter[int]] = {}
        self.groups_made = 0
        atexit.register(self._leave)

    def _abort(self, *exception: Any) -> None:
        try:
            self._next_hook(*exception)
        finally:
            if self._is_running() and self._farewells.size > 1:
                abort(mpi())

    def _is_running(self) -> bool:
        return os.getpid() == self._process and not mpi().Is_finalized()

    def ended_ranks(self) -> dict[int, Counter[int]]:
        """For each rank whose program has ended, its `collectives`."""
        while (message := self._farewells.improbe()) is not None:
            rank, collectives = message.recv()
            self._ended[rank] = collectives
        return self._ended

    def _leave(self) -> None:
        if not self._is_running():
            return
        rank, size = self._farewells.rank, self._farewells.size
        if size > 1 and hasattr(sys, "last_value"):  # the program has replaced our hook
            abort(mpi())
        sent = [self._farewells.isend((rank, self.collectives), other) for other in range(size)]
        while len(self.ended_ranks()) < size:
            time.sleep(0.002)
        mpi().Request.waitall(sent)


@cache
def job() -> Job:
    return Job()
