"""Gathers and scatters. The core's `indexed` module lists the operands and the parameters."""

from collections.abc import Callable, Iterator
from functools import partial

from rushlight._compiler.arithmetic import maximum, minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, in_steps, loop, repeat_while, when
from rushlight._compiler.ir import Value
from rushlight._compiler.memory import Pointer, scratch
from rushlight._core import Access, Mode, int64
from rushlight._core.picking import Picking
from rushlight._core.tuning import STRIP_BYTES
from rushlight._loops.cpu.frame import CACHE_LINE, Frame, Operand, Row, lanes_for, portable
from rushlight._loops.cpu.owners import Owner, positions_with_later
from rushlight._loops.cpu.places import IndexRule, Places

ROWS_AHEAD = 12  # between a prefetch and its use
_BYTES_AHEAD = 3072  # or fewer rows, if they are long
_PREFETCH_BYTES = 512  # of a row; by then the processor has noticed where it is going
_ELEMENTS_AHEAD = 32
_INDICES_AHEAD = 256
_GROUP = 8  # elements in one turn of a loop
_LONGEST_FETCHED = 64 << 10  # bytes in a row of the table that is prefetched whole

# An inner and an outer position, and how many lanes to take from a row that starts at what their indices pick.
Pick = tuple[Value | int, Value, int, Row]


def _shifted(row: Row, offset: Value) -> Row:
    return row._replace(start=row.start.offset(offset))


def _column(operand: Operand, access: int = Access.STRIDED) -> Row:
    return Row(operand.start, access, operand.outer_stride)


def prefetch_row(start: Pointer, length: Value, for_writing: bool = False) -> None:
    for line in loop(0, minimum(length * start.dtype.itemsize, _PREFETCH_BYTES), CACHE_LINE):
        start.offset(line).prefetch(for_writing)


def _prefetch_piece(row: Row, i: Value | int, lanes: int, for_writing: bool = False, once: bool = False) -> None:
    """The cache lines in which these lanes end, since a row need not begin on one."""
    nbytes = lanes * row.start.dtype.itemsize
    for end in range(nbytes, 0, -CACHE_LINE)[::-1] if row.access == Access.DENSE and lanes > 1 else ():
        row.at(i).offset(end - 1).prefetch(for_writing, once)


def _picked_rows(
    frame: Frame, places: Places, table: Operand, owner: Owner | None = None
) -> Iterator[tuple[Value, Row, Value, Row]]:
    """Each outer position with the row of the table that it picks, and then a later such pair to prefetch."""
    columns = [_column(index) for index in places.indices]
    ahead = maximum(minimum(_BYTES_AHEAD / (frame.inner * table.dtype.itemsize), ROWS_AHEAD), 1)
    for j, later in positions_with_later(frame.outer, ahead, owner, partial(places.unchecked_offsets, columns)):
        coming = _shifted(table.row(later), places.unchecked_offsets(columns, later, 1, int64))
        yield j, _shifted(table.row(j), places.offset(0, j)), later, coming


def _picked_along(frame: Frame, places: Places, row: Row, j: Value, prefetches: bool) -> Iterator[Pick]:
    are_dense = all(index.access == Access.DENSE for index in places.indices)

    def picked(i: Value, offset: Value) -> Pick:
        return i, j, 1, _shifted(row if row.access == Access.BROADCAST else row._replace(start=row.at(i)), offset)

    def group_at(start: Value, count: int) -> list[Value]:
        for index in places.indices if prefetches and are_dense and count > 1 else ():
            index.row(j).at(start + _INDICES_AHEAD).prefetch(once=True)
        return [start + n for n in range(count)]

    # Indices seldom need wrapping, so they are checked a group at a time, up to the first that does.
    done = Variable(0)
    if are_dense and places.rule.wraps:
        for _ in repeat_while(lambda: places.are_plain(done.get(), j, _GROUP, frame.inner)):
            group = group_at(done.get(), _GROUP)
            yield from map(picked, group, [places.plain_offset(i, j) for i in group])
            done.set(done.get() + _GROUP)
    for start, count in in_steps(done.get(), frame.inner, _GROUP // 2 if places.rule.wraps else _GROUP, 1):
        for i in group_at(start, count):
            yield picked(i, places.offset(i, j))


def _picked_elements(frame: Frame, places: Places, table: Operand) -> Iterator[Pick]:
    for j in loop(0, frame.outer):
        if places.pick_rows:
            yield 0, j, frame.mode & Mode.WIDTH, _shifted(table.row(j), places.offset(0, j))
            continue
        if table.access == Access.BROADCAST:  # picks at random from a new row would wait for one line after another
            with when((table.outer_stride != 0) & (places.span() <= minimum(16 * frame.inner, _LONGEST_FETCHED))):
                for line in loop(0, places.span(), CACHE_LINE):
                    table.row(j).start.offset(line).prefetch()
        yield from _picked_along(frame, places, table.row(j), j, True)


def _picked_in_strip(frame: Frame, places: Places, table: Operand, values: Operand, writes: bool) -> Iterator[Pick]:
    """The rows of these few columns lie far apart and meet in a few sets of the cache, so a dense copy stands in."""
    size, stride = places.bounds[0]
    pitch = frame.inner * table.dtype.itemsize
    original = table._replace(outer_stride=stride)
    strip = table._replace(start=scratch(table.dtype, STRIP_BYTES // table.dtype.itemsize), outer_stride=pitch)

    def prefetch(operand: Operand, j: Value, for_writing: bool = False) -> None:
        if operand.access == Access.DENSE:
            prefetch_row(operand.row(j).start, frame.inner + (CACHE_LINE // operand.dtype.itemsize - 1), for_writing)

    def copy(source: Operand, target: Operand) -> None:
        for j in loop(0, size):
            prefetch(original, j + ROWS_AHEAD, target is original)
            for i, lanes, _ in frame.along_row(min(lanes_for(table.dtype), 8)):
                target.row(j).store(i, source.row(j).load(i, lanes))

    copy(original, strip)
    places.bounds = [(size, pitch)]
    for j in loop(0, frame.outer):
        for each in (*places.indices, values):
            prefetch(each, j + ROWS_AHEAD // 2)
        yield from _picked_along(frame, places, strip.row(0), j, False)
    if writes:
        copy(strip, original)


def _picked_by_owner(frame: Frame, places: Places, table: Operand, source: Operand, owner: Owner) -> Iterator[Pick]:
    """Single elements, or short rows whose indices the core has found dense."""

    def owned(count: Value, lines: list[Row], values: Row, first: Row) -> Iterator[Value]:
        def offsets_at(position: Value, lanes: int) -> Value:
            for each in (*lines, values):
                each.at(position + _INDICES_AHEAD).prefetch()
            return places.unchecked_offsets(lines, position, lanes)

        for position, later in owner.positions(count, offsets_at, _ELEMENTS_AHEAD, unrolled=True):
            if frame.mode & Picking.FAR:
                first.start.offset(places.unchecked_offsets(lines, later, 1, int64)).prefetch(for_writing=True)
            yield position

    if places.pick_rows:
        first, columns = table.row(0), [_column(index, Access.DENSE) for index in places.indices]
        for j in owned(frame.outer, columns, _column(source), first):
            yield 0, j, frame.mode & Mode.WIDTH, _shifted(first, places.offset(0, j))
        return
    for j in loop(0, frame.outer):
        first = table.row(j)
        for i in owned(frame.inner, [index.row(j) for index in places.indices], source.row(j), first):
            yield i, j, 1, _shifted(first, places.offset(i, j))


@portable
def gather_elements(frame: Frame, rule: IndexRule) -> int:
    table, *indices, result = frame.operands
    places = Places(frame, indices, rule)
    if places.pick_rows and not frame.mode & Mode.WIDTH:
        widths = 2 * lanes_for(table.dtype), lanes_for(table.dtype)
        for j, row, _, coming in _picked_rows(frame, places, table):
            coming.start.prefetch()
            for i, lanes, streaming in frame.along_row(widths, result.row(j)):
                _prefetch_piece(coming, i, lanes)
                result.row(j).store(i, row.load(i, lanes), streaming)
        return 2
    if frame.mode & Picking.IN_STRIPS:
        picks = _picked_in_strip(frame, places, table, result, False)
    else:
        picks = _picked_elements(frame, places, table)
    for i, j, lanes, picked in picks:
        result.row(j).store(i, picked.load(0, lanes))
    return 5


@portable
def scatter_elements(frame: Frame, rule: IndexRule, update: Callable[[Value, Value], Value]) -> int:
    """Replaces each picked element by `update(element, value)`, in the order of the indices."""
    table, *indices, source, thread = frame.operands
    places, owner = Places(frame, indices, rule), None
    if table.access == Access.BROADCAST:  # a row of one element, over and over: no vector may span it
        places.pick_rows = False
    if frame.mode & Picking.BY_OWNER:
        owner = Owner(thread.start.as_integer(), frame.parameter(2 * len(indices)), places.span())

    def apply(row: Row, at: Value | int, value: Value) -> None:
        row.store(at, update(row.load(at, value.lanes), cast(value, table.dtype)))

    if places.pick_rows and not frame.mode & Mode.WIDTH:
        widths = 4 * lanes_for(table.dtype), lanes_for(table.dtype)
        for j, row, later, coming in _picked_rows(frame, places, table, owner):
            coming.start.prefetch(for_writing=True)
            source.row(later).start.prefetch(once=True)
            for i, lanes, _ in frame.along_row(widths):
                _prefetch_piece(coming, i, lanes, for_writing=True)
                _prefetch_piece(source.row(later), i, lanes, once=True)
                apply(row, i, source.row(j).load(i, lanes))
        return 2
    if frame.mode & Picking.IN_STRIPS:
        picks = _picked_in_strip(frame, places, table, source, True)
    elif owner is not None:
        picks = _picked_by_owner(frame, places, table, source, owner)
    else:
        picks = _picked_elements(frame, places, table)
    for i, j, lanes, picked in picks:
        apply(picked, 0, source.row(j).load(i, lanes))
    return 6
