"""Lets ranks that have run out of batches keep the others company."""

from enum import IntEnum
from typing import NamedTuple

from rushlight import distributed, int64, zeros
from rushlight.distributed._groups import ProcessGroup


class Step(IntEnum):
    """What a rank is about to do with the others."""

    NOTHING = 0  # it has no more batches
    CALL = 1
    CALL_WITH_BUFFERS = 2
    AVERAGE = 3


class Attendance(NamedTuple):
    step: Step
    leader: int  # the place of a rank that has not run out, or at the end of one that was the last to
    divisor: int


class Roll:
    """Inside `join`, every rank says what it will do before each exchange."""

    def __init__(self, group: ProcessGroup, divides_by_all: bool, raises: bool) -> None:
        self._group, self._divides_by_all, self._raises = group, divides_by_all, raises
        self._leader = group.size() - 1

    def call(self, own: Step) -> Attendance:
        steps = zeros(self._group.size(), dtype=int64, device="cpu")
        steps[self._group.rank()] = int(own)
        distributed.all_reduce(steps, group=self._group)
        working = [place for place, step in enumerate(steps.tolist()) if step]
        if self._raises and 0 < len(working) < len(steps):
            raise RuntimeError("DistributedDataParallel: at least one rank has exhausted its inputs")
        self._leader = working[-1] if working else self._leader
        divisor = len(steps) if self._divides_by_all else len(working)
        return Attendance(Step(int(steps.max())), self._leader, divisor)
