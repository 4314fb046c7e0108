"""From indices to places in a table: wrapping, checking and byte offsets."""

from collections.abc import Sequence
from typing import NamedTuple

from rushlight._compiler.casts import bitcast, cast
from rushlight._compiler.control import Variable, require, when
from rushlight._compiler.ir import ErrorMaker, Value, constant, select
from rushlight._compiler.lanes import any_lane
from rushlight._core import Access, dtype, int32, int64, uint64
from rushlight._loops.cpu.frame import Frame, Operand, Row


class IndexRule(NamedTuple):
    wraps: bool  # a negative index counts from the end
    error: ErrorMaker  # given the index and the size

    def unchecked(self, index: Value, size: Value, kind: dtype = int64) -> Value:
        """The position, or its low bits in a narrower dtype, of which a vector holds more."""
        position = cast(index, kind)
        if not self.wraps:
            return position
        signed = cast(index >> 32, kind) if index.dtype.itemsize > kind.itemsize else position
        return select(signed < 0, position + cast(size, kind), position)

    def checked(self, index: Value, size: Value) -> Value:
        position = self.unchecked(index, size)
        require(bitcast(position, uint64) < bitcast(size, uint64), self.error, cast(index, int64), size)
        return position


class Places:
    """Turns the indices at one position into a byte offset in the table."""

    def __init__(self, frame: Frame, indices: Sequence[Operand], rule: IndexRule) -> None:
        self.indices, self.rule = indices, rule
        self.bounds = [(frame.parameter(2 * n), frame.parameter(2 * n + 1)) for n in range(len(indices))]
        self.pick_rows = all(index.access == Access.BROADCAST for index in indices)

    def span(self) -> Value:
        """How many bytes of the table the indices reach."""
        return sum((size * stride for size, stride in self.bounds), constant(0, int64))

    def offset(self, i: Value | int, j: Value) -> Value:
        total = constant(0, int64)
        for index, (size, stride) in zip(self.indices, self.bounds, strict=True):
            total += self.rule.checked(index.row(j).load(i), size) * stride
        return total

    def unchecked_offsets(self, lines: Sequence[Row], position: Value, lanes: int, kind: dtype = int32) -> Value:
        """For choosing an owner or what to prefetch. `lines` run along each index, in either dimension."""
        total = constant(0, kind)
        for line, (size, stride) in zip(lines, self.bounds, strict=True):
            total += self.rule.unchecked(line.load(position, lanes), size, kind) * cast(stride, kind)
        return total

    def are_plain(self, i: Value, j: Value, count: int, stop: Value) -> Value:
        """Whether `count` positions from `i` on lie before `stop`, with every index in range as it stands."""
        plain = Variable(i + count <= stop)
        with when(plain.get()):
            for index, (size, _) in zip(self.indices, self.bounds, strict=True):
                group = cast(index.row(j).load(i, count), int64)
                plain.set(plain.get() & ~any_lane((group | (size - 1 - group)) < 0))
        return plain.get()

    def plain_offset(self, i: Value, j: Value) -> Value:
        pairs = zip(self.indices, self.bounds, strict=True)
        return sum((cast(index.row(j).load(i), int64) * stride for index, (_, stride) in pairs), constant(0, int64))
