"""Finds the positions that put dense lines in order. Of equal elements the earlier is first.

Lines that fit in scratch memory go through the core's `map_lines`. Longer ones are launched in stages,
each of which threads can share: chunks are sorted, then merged, then unpacked.
"""

from collections.abc import Callable

from rushlight._compiler.arithmetic import count_ones, maximum, minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, in_steps, loop, repeat_while, when
from rushlight._compiler.ir import Value, constant
from rushlight._compiler.lanes import lane, lane_bits, spread
from rushlight._compiler.memory import Pointer, scratch
from rushlight._core import bool_, dtype, float64, int32, int64
from rushlight._loops.cpu.compact import LANES, set_lanes
from rushlight._loops.cpu.frame import Frame, lanes_for, portable
from rushlight._loops.cpu.networks import block_length, merge, sort_words
from rushlight._loops.cpu.packed_keys import MARGIN, Entries, Key, Packing, break_ties
from rushlight._loops.cpu.reduce import merge_lanes
from rushlight._loops.fold import State

SHORT_LINE = 16
STACK_LINE = 8192
MOST_FILTERED = STACK_LINE // 8
CHUNK = 16384  # two areas of so many words fit in the second-level cache
_FILTER_STEP = 4 * LANES


def key_dtype(source: dtype) -> dtype:
    return int64 if source.itemsize == 8 else int32


def _from_line(line: Pointer, key: Key, first: Value | int = 0) -> Entries:
    return lambda i, lanes: (key((line + (first + i)).load(lanes)), spread(first + i, lanes))


def _fitted_packing(entries: Entries, count: Value, lanes: int, length: Value) -> Packing:
    def widened(a: State, b: State) -> State:
        return [minimum(a[0], b[0]), maximum(a[1], b[1])]

    low, high = Variable(constant((1 << 63) - 1, int64, lanes)), Variable(constant(-(1 << 63), int64, lanes))
    for i, width in in_steps(0, count, lanes, 1):
        keys = entries(i, width)[0]
        low.set(minimum(low.get(), keys))
        high.set(maximum(high.get(), keys))
    lowest, highest = merge_lanes(widened, (low.get(), high.get()))
    return Packing.between(lowest, highest, length)


def _sort_in_scratch(
    line: Pointer, length: Value, key: Key, entries: Entries, count: Value, lanes: int, positions: Pointer
) -> None:
    start, spare = MARGIN, 2 * MARGIN + STACK_LINE
    words, is_wide = scratch(float64, 3 * MARGIN + 2 * STACK_LINE), key_dtype(line.dtype) is int64
    packing = _fitted_packing(entries, count, lanes, length) if is_wide else Packing.narrow()
    found = sort_words(words, start, spare, packing.fill(words + start, count, entries, lanes))
    packing.unpack(words + found, count, positions, lanes_for(int64))
    if is_wide:
        break_ties(packing, words, found, start + spare - found, count, positions, lambda i: key(line[i]))


def rank_lines(frame: Frame, key: Key) -> int:
    """For lines of at most `SHORT_LINE` elements: each counts those before it, with a line in each lane."""
    source, result = frame.operands[:2]
    kind = key_dtype(source.dtype)
    keys = scratch(kind, SHORT_LINE * lanes_for(kind))
    for j, lanes in in_steps(0, frame.outer, lanes_for(kind), 1):
        for i in loop(0, frame.inner):
            (keys + i * lanes).store(key(source.row(j).at(i).load(lanes, source.outer_stride)))
        for i in loop(0, frame.inner):
            mine, before = (keys + i * lanes).load(lanes), Variable(constant(0, kind, lanes))
            for other in loop(0, i):
                before.set(before.get() + cast((keys + other * lanes).load(lanes) <= mine, kind))
            for other in loop(i + 1, frame.inner):
                before.set(before.get() + cast((keys + other * lanes).load(lanes) < mine, kind))
            for n in range(lanes):
                result.row(j + n).store(cast(lane(before.get(), n), int64), i)
    return 4


@portable
def sort_lines(frame: Frame, key: Key) -> int:
    """For lines of at most `STACK_LINE` elements. The results after the positions are room that only a GPU needs."""
    source, result = frame.operands[:2]
    for j in loop(0, frame.outer):
        line, lanes = source.row(j).start, lanes_for(key_dtype(source.dtype))
        _sort_in_scratch(line, frame.inner, key, _from_line(line, key), frame.inner, lanes, result.row(j).start)
    return 16


def _filter(
    line: Pointer,
    length: Value,
    passes: Callable[[Value], Value],
    read: Variable,
    places: Pointer,
    held: Variable,
    enough: Value,
) -> None:
    """Appends the positions of the elements that pass, until there are about `enough` or the line ends."""
    for _ in repeat_while(lambda: (read.get() + _FILTER_STEP <= length) & (held.get() < enough)):
        i = read.get()
        masks = [passes((line + (i + n)).load(LANES)) for n in range(0, _FILTER_STEP, LANES)]
        with when(masks[0] | masks[1] | masks[2] | masks[3]):
            for n, bits in enumerate(map(lane_bits, masks)):
                (places + held.get()).store(cast(set_lanes(bits), int32) + cast(i + n * LANES, int32))
                held.set(held.get() + count_ones(bits))
        read.set(i + _FILTER_STEP)
    with when(read.get() + _FILTER_STEP > length):
        for i in loop(read.get(), length):
            places[held.get()] = cast(i, int32)
            held.set(held.get() + cast(passes(line[i]), int64))
        read.set(length)


@portable
def select_first(frame: Frame, key: Key) -> int:
    """The positions of the first few, at most `MOST_FILTERED`. The second result is room that only a GPU needs.

    Elements that beat the last of the best so far are collected. Whenever there are enough of them
    they are sorted with those, which tightens the filter.
    """
    source, result = frame.operands[:2]
    length, count = frame.inner, frame.parameter(0)
    capacity = (4 * count + block_length()) & -block_length()
    places = scratch(int32, STACK_LINE)
    for j in loop(0, frame.outer):
        line = source.row(j).start

        def entries(i: Value, lanes: int, line: Pointer = line) -> tuple[Value, Value]:
            position = cast(places[i], int64)
            return key(line[position]), position

        read = Variable(minimum(capacity, length))
        held, is_unsorted = Variable(read.get()), Variable(constant(True, bool_))
        for i in loop(0, read.get(), LANES):
            (places + i).store(spread(cast(i, int32), LANES))
        for _ in repeat_while(is_unsorted.get):
            _sort_in_scratch(line, length, key, entries, held.get(), 1, places)
            limit = entries(count - 1, 1)[0]
            held.set(count)
            _filter(line, length, lambda x, limit=limit: key(x) < limit, read, places, held, capacity - LANES)  # type: ignore[misc]
            is_unsorted.set(held.get() > count)
        for i in loop(0, count):
            result.row(j).store(i, cast(places[i], int64))
    return 2


class _LongLine:
    """The operands of a stage: the line, its positions, its words, and for int64 keys its two extreme elements.

    The parameters are the length, where the words are, and where they go next.
    """

    def __init__(self, frame: Frame, key: Key) -> None:
        self.line, self.positions, self.words, *bounds = (operand.start for operand in frame.operands[:-1])
        self.length, self.source, self.target = (frame.parameter(n) for n in range(3))
        self.packing = Packing.narrow()
        if key_dtype(self.line.dtype) is int64:
            a, b = (key(each.load()) for each in bounds)
            self.packing = Packing.between(minimum(a, b), maximum(a, b), self.length)

    def chunk(self, number: Value) -> tuple[Value, Value]:
        return number * CHUNK, minimum(CHUNK, self.length - number * CHUNK)


def sort_chunks(frame: Frame, key: Key) -> int:
    """Leaves each chunk's words sorted at the target."""
    long = _LongLine(frame, key)
    room = scratch(float64, 2 * (CHUNK + MARGIN))
    for number in frame.tasks():
        first, count = long.chunk(number)
        padded = long.packing.fill(
            room, count, _from_line(long.line, key, first), lanes_for(key_dtype(long.line.dtype))
        )
        found = room + sort_words(room, 0, CHUNK + MARGIN, padded)
        for i in loop(0, padded, lanes_for(float64)):
            (long.words + (long.target + first + i)).store((found + i).load(lanes_for(float64)))
    return 16


def merge_chunks(frame: Frame) -> int:
    """Merges pairs of runs. The only operand is the words, and the fourth parameter is the length of a run."""
    words = frame.operands[0].start
    length, source, target, run = (frame.parameter(n) for n in range(4))
    padded = (length + (block_length() - 1)) & -block_length()
    for number in frame.tasks():
        pair = number * CHUNK & -2 * run
        first, end = number * CHUNK - pair, minimum(2 * run, padded - pair)
        part = first, minimum(first + CHUNK, end)
        merge(words + (source + pair), words + (target + pair), minimum(run, end), end, part)
    return 2


def unpack_chunks(frame: Frame, key: Key) -> int:
    long = _LongLine(frame, key)
    for number in frame.tasks():
        first, count = long.chunk(number)
        long.packing.unpack(long.words + (long.source + first), count, long.positions + first, lanes_for(int64))
    return 1


def finish_line(frame: Frame, key: Key) -> int:
    """For int64 keys, in one task."""
    long = _LongLine(frame, key)
    break_ties(
        long.packing, long.words, long.source, long.target, long.length, long.positions, lambda i: key(long.line[i])
    )
    return 1
