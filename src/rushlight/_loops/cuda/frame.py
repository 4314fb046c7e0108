"""What a skeleton sees of the launch it serves: the other end of `Call.launch`."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from rushlight._compiler.casts import bitcast, cast
from rushlight._compiler.control import when
from rushlight._compiler.gpu import threads
from rushlight._compiler.gpu.threads import BITS, BLOCK, global_pointer, word
from rushlight._compiler.ir import Value, constant, current
from rushlight._compiler.lanes import pack
from rushlight._compiler.memory import Pointer
from rushlight._core import bool_, dtype, int64, uint32, uint64
from rushlight._loops.cuda.call import Signature

# A launch's first words: the address of its stream's report, the ticket that a failure is reported
# under, the number of the operator's call, and whether an earlier kernel of that call may have failed.
HEADER = 4
PARAMETERS = 16
# A report's int64s: the ticket plus the number of the first requirement to fail, its two details, and
# the latest call in which any has.
REPORT_WORDS = 4


class Operand:
    """Elements in the device's memory, or a number that came with the launch."""

    def __init__(self, kind: dtype, words: list[Value], column: int, is_number: bool) -> None:
        self.dtype, self.words, self.column, self.is_number = kind, words, column, is_number

    def at(self, offset: Value | int = 0) -> Pointer:
        return global_pointer(self.words[0], self.dtype).offset(offset)

    def load(self, offset: Value | int = 0) -> Value:
        if not self.is_number:
            return self.at(offset).load()
        if self.dtype.itemsize > 8:
            return Value("bitcast", (pack(self.words),), self.dtype)
        bits = cast(self.words[0], BITS[self.dtype.itemsize])
        return bits != 0 if self.dtype is bool_ else bitcast(bits, self.dtype)

    def store(self, offset: Value | int, value: Value) -> None:
        self.at(offset).store(cast(value, self.dtype))


class Space:
    """Turns a position in some dimensions into offsets."""

    def __init__(self, read: Callable[[], Value], rank: int, columns: int, index: dtype) -> None:
        self.index, self.count = index, cast(read(), index)
        self.dims = [[cast(read(), index) for _ in range(3 + columns)] for _ in range(rank)]

    def _quotient(self, position: Value, extent: Value, multiplier: Value, shift: Value) -> Value:
        if self.index is int64:
            return position / extent
        return cast(cast(position, uint64) * cast(multiplier, uint64) >> 32, uint32) + position >> shift

    def offsets(self, position: Value) -> list[Value]:
        totals = [constant(0, self.index)] * (len(self.dims[0]) - 3)
        for d, (extent, multiplier, shift, *strides) in enumerate(self.dims, 1):
            coordinate = position
            if d < len(self.dims):
                position = self._quotient(position, extent, multiplier, shift)
                coordinate -= position * extent
            totals = [total + coordinate * stride for total, stride in zip(totals, strides, strict=True)]
        return [cast(total, int64) for total in totals]


class Frame:
    def __init__(self, signature: Signature, twin: Callable[..., Any] | None) -> None:
        self.variant: Any = signature.variant
        self.mode, self.twin = signature.mode, twin
        self.index = uint32 if signature.is_narrow else int64
        numbers = count(HEADER + PARAMETERS)

        def read() -> Value:
            return word(next(numbers))

        self.operands = [
            Operand(kind, [read() for _ in range(1 + is_number)], column, is_number)
            for column, (kind, is_number) in enumerate(signature.operands)
        ]
        self.extras = [global_pointer(read(), kind) for kind in signature.extras]
        self.spaces = [Space(read, *shape, self.index) for shape in signature.spaces]
        self.scalars = [read() for _ in range(signature.scalars)]
        self.words = next(numbers)

    def parameter(self, position: int) -> Value:
        return word(HEADER + position)

    def positions(self) -> Iterator[list[Value]]:
        """`for offsets in frame.positions():` is this thread's position in the first space, if it has one."""
        position = cast(threads.block_number(), self.index) * BLOCK + cast(threads.thread_number(), self.index)
        with when(position < self.spaces[0].count):
            yield self.spaces[0].offsets(position)


def leave_after_failure() -> None:
    """What is left of a call does nothing once it has met a bad index, so a scatter in place changes nothing."""
    with when(word(3) != 0), when(global_pointer(word(0), int64)[3] == word(2), rare=True):
        threads.leave()


def report_failure() -> None:
    if not current().errors:
        return
    with threads.after_failure() as failure:
        report = global_pointer(word(0), int64)
        report[3] = word(2)
        with when(threads.compare_and_swap(report, constant(0, int64), word(1) + failure[2]) == 0):
            report[1], report[2] = failure[0], failure[1]
