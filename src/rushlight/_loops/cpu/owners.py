"""Shares the updates of one table among threads, so that those of each element stay in order.

Every thread reads all the indices, and applies the updates of the blocks of the table that it owns.
"""

from collections.abc import Callable, Iterator

from rushlight._compiler.arithmetic import count_ones, minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, loop, repeat_while, when
from rushlight._compiler.ir import Value, splat
from rushlight._compiler.lanes import lane_bits
from rushlight._compiler.memory import scratch
from rushlight._core import int32, int64, uint32
from rushlight._loops.cpu.compact import LANES, set_lanes

_GOLDEN = 0x9E3779B9
_BATCH = 4096  # positions in one list
_LAG = 56  # owned positions between the one that is sifted and the one that is applied


class Owner:
    """One thread of several. Hashing the blocks spreads indices that are sorted, or crowded at one end."""

    def __init__(self, thread: Value, threads: Value, table_bytes: Value) -> None:
        self.threads = threads
        self._first = cast((thread << 32) / threads, uint32)
        self._others = cast(((thread + 1) << 32) / threads - 1, uint32) - self._first
        # Blocks of 2 to 16 kB: small ones share out evenly, but a processor fetches beyond their ends.
        self._shift = 11 + sum(cast(table_bytes >= 64 << bits, uint32) for bits in (11, 12, 13))

    def owns(self, offset: Value) -> Value:
        """Only the low 32 bits of the byte offset count."""
        return (cast(offset, uint32) >> self._shift) * _GOLDEN - self._first <= self._others

    def positions(
        self, count: Value, offsets_at: Callable[[Value, int], Value], ahead: Value | int, unrolled: bool = False
    ) -> Iterator[tuple[Value, Value]]:
        """The positions below `count` that this thread owns, in order, each with the one so many `ahead` of it.

        A branch on the owner could not be predicted, so vectors of positions are sifted into a list. Sifting
        and applying take short turns, which keeps memory busy during both. `count` must fit in 32 bits,
        `ahead` be at most 48, and the threads be several if the body is `unrolled`.
        """
        kept = scratch(int32, _BATCH + LANES)
        turn = LANES // 2 if unrolled else (LANES - 1) / self.threads + 1
        for batch in loop(0, count, _BATCH):
            end = minimum(batch + _BATCH, count)
            sifted, listed, applied = Variable(batch), Variable(0), Variable(0)

            def sift(lanes: int, sifted: Variable = sifted, listed: Variable = listed) -> None:
                position = sifted.get()
                bits = lane_bits(self.owns(offsets_at(position, lanes)))
                (kept + listed.get()).store(cast(set_lanes(bits), int32) + splat(cast(position, int32), LANES))
                listed.set(listed.get() + count_ones(bits))
                sifted.set(position + lanes)

            for _ in repeat_while(lambda: sifted.get() <= end - LANES):  # noqa: B023
                sift(LANES)
                first = applied.get()
                with when(first + _LAG <= listed.get()):
                    for n in (first + k for k in range(LANES // 2)) if unrolled else loop(first, first + turn):
                        yield cast(kept[n], int64), cast(kept[n + ahead], int64)
                    applied.set(first + turn)
            for _ in repeat_while(lambda: sifted.get() < end):  # noqa: B023
                sift(1)
            for n in loop(applied.get(), listed.get()):
                yield cast(kept[n], int64), cast(kept[minimum(n + ahead, listed.get() - 1)], int64)


def positions_with_later(
    count: Value, ahead: Value | int, owner: Owner | None, offsets_at: Callable[[Value, int], Value]
) -> Iterator[tuple[Value, Value]]:
    """`Owner.positions`, or with no owner all the positions."""
    if owner is not None:
        return owner.positions(count, offsets_at, ahead)
    return ((position, minimum(position + ahead, count - 1)) for position in loop(0, count))
