"""Loops over segments: ranges of entries, one after another, as the rows of a CSR matrix are.

The operands, all dense, are a table of rows, the result, and where each segment starts and ends. The
parameters are the length of a row, and the numbers of segments, of entries and of tasks.
"""

from collections.abc import Callable, Iterator

from rushlight._compiler.arithmetic import minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, in_steps, loop, repeat_while, require
from rushlight._compiler.ir import ErrorMaker, Number, Value, constant, select
from rushlight._core import dtype, int64
from rushlight._loops.cpu.frame import CACHE_LINE, Frame, lanes_for, portable
from rushlight._loops.cpu.indexed import ROWS_AHEAD
from rushlight._loops.cpu.places import IndexRule

_SUMS = 4  # vectors of running results, which stay in registers


def _segments(frame: Frame, error: ErrorMaker) -> Iterator[tuple[Value, Value, Value]]:
    """The number, the start and the end of each segment of this tile's tasks."""
    starts, ends = (operand.start for operand in frame.operands[2:4])
    count, entries, tasks = map(frame.parameter, range(1, 4))
    share = (count + entries) / tasks + 1

    def first_of(task: Value) -> Value:
        """Gives each task as many entries and segments as the next. Bad starts still give each segment one task."""
        low, high = Variable(0), Variable(select(task == 0, 0, count))
        for _ in repeat_while(lambda: low.get() < high.get()):
            middle = low.get() + high.get() >> 1
            is_earlier = (cast(starts[middle], int64) + middle < task * share) | (task == tasks)
            low.set(select(is_earlier, middle + 1, low.get()))
            high.set(select(is_earlier, high.get(), middle))
        return low.get()

    first_task = frame.operands[-1].start.as_integer()
    for segment in loop(first_of(first_task), first_of(first_task + frame.outer)):
        start, end = cast(starts[segment], int64), cast(ends[segment], int64)
        require((start >= 0) & (start <= end) & (end <= entries), error, start, end)
        yield segment, start, end


def _widths(kind: dtype) -> list[int]:
    lanes = lanes_for(kind)
    return sorted({_SUMS * lanes, lanes, 4, 1}, reverse=True)


@portable
def reduce_segments(
    frame: Frame,
    error: ErrorMaker,
    column_rule: IndexRule | None,
    identity: Callable[[dtype], Number],
    combine: Callable[[Value, Value], Value],
) -> int:
    """Combines each segment's rows, in order, into one.

    With a `column_rule`, one more operand gives each entry a row of the table, a last one may give it a
    weight, and one more parameter counts the table's rows. Otherwise entry `n` is row `n`.
    """
    table, result, _, _, *extra = (operand.start for operand in frame.operands[:-1])
    length, last_entry, row_count, kind = frame.parameter(0), frame.parameter(2) - 1, frame.parameter(4), result.dtype

    def piece(entry: Value, i: Value, lanes: int) -> Value:
        if column_rule is None:
            return cast((table + (entry * length + i)).load(lanes), kind)
        columns, *weights = extra
        if lanes > 1:
            coming = table + (cast(columns[minimum(entry + ROWS_AHEAD, last_entry)], int64) * length + i)
            nbytes = lanes * table.dtype.itemsize
            for line in (*range(0, nbytes, CACHE_LINE), nbytes - 1):  # the piece need not start on a line
                coming.offset(line).prefetch()
        loaded = cast((table + (column_rule.checked(columns[entry], row_count) * length + i)).load(lanes), kind)
        return loaded * weights[0][entry] if weights else loaded

    for segment, start, end in _segments(frame, error):
        for i, lanes in in_steps(0, length, *_widths(kind)):
            total = Variable(constant(identity(kind), kind, lanes))
            for entry in loop(start, end):
                total.set(combine(total.get(), piece(entry, i, lanes)))
            (result + (segment * length + i)).store(total.get())
    return 1


@portable
def spread_segments(frame: Frame, error: ErrorMaker) -> int:
    """Copies each segment's row of the table to every one of its entries."""
    table, result = (operand.start for operand in frame.operands[:2])
    length = frame.parameter(0)
    for segment, start, end in _segments(frame, error):
        for i, lanes in in_steps(0, length, *_widths(table.dtype)):
            piece = (table + (segment * length + i)).load(lanes)
            for entry in loop(start, end):
                (result + (entry * length + i)).store(piece)
    return 1
