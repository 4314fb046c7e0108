"""Applies a function to each element."""

from collections.abc import Callable, Iterator, Sequence

from rushlight._compiler.arithmetic import minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, in_steps, loop, when
from rushlight._compiler.ir import Value, constant, current, splat, tracing
from rushlight._compiler.lanes import transposed
from rushlight._compiler.memory import Pointer, scratch, select_pointer
from rushlight._core import Access, Mode, bool_, dtype, float32, int64, uint8
from rushlight._core.tuning import TRANSPOSE_TILE
from rushlight._loops.cpu.frame import CACHE_LINE, Frame, Operand, Row, lanes_for, portable

Conversion = Callable[[Value], Value]
_INSTRUCTIONS_PER_COST = 32
_STAGED_BYTES = 128 << 10  # of scratch memory
_ROWS_AHEAD = 2
_LONG, _TOO_LONG = 40, 400  # instructions; beyond the second, registers run out and compiling takes long


def _staged(frame: Frame, operand: Operand, top: Value, bottom: Value, height: int) -> Operand:
    """Copies these rows, at most `height`, of a transposed operand to scratch, where they are dense."""
    kind = uint8 if operand.dtype is bool_ else operand.dtype
    length = TRANSPOSE_TILE[0] + CACHE_LINE // kind.itemsize  # or the rows would all meet in a few sets of the cache
    tile, source = scratch(kind, length * height) + -top * length, Pointer(operand.start.address, kind)
    row_bytes = constant(length * kind.itemsize, int64)
    side = min(lanes_for(kind), 8)
    for i, columns in in_steps(0, frame.inner, side, 1):
        for j, rows in in_steps(top, bottom, side, 1):
            starts = [source.offset((i + n) * operand.inner_stride) + j for n in range(columns)]
            lines, corner = [start.load(rows) for start in starts], tile + (j * length + i)
            if rows == columns:
                for start in starts:
                    start.offset(side * operand.inner_stride).prefetch()
                for n, line in enumerate(transposed(lines)):
                    (corner + n * length).store(line)
            else:
                for n, line in enumerate(lines):
                    (corner + n).store(line, row_bytes)
    return Operand(Pointer(tile.address, operand.dtype), Access.DENSE, operand.inner_stride, row_bytes)


def _rows(frame: Frame, inputs: Sequence[Operand], first: Value | int) -> Iterator[tuple[Value, Sequence[Operand]]]:
    """Each outer position from `first` on, with the inputs as they are to be read there."""
    staged_bytes = sum(each.dtype.itemsize for each in inputs if each.access == Access.TRANSPOSED)
    if not staged_bytes:
        for j in loop(first, frame.outer):
            yield j, inputs
        return
    height = min(max(_STAGED_BYTES // (staged_bytes * TRANSPOSE_TILE[0]) & -8, 2), TRANSPOSE_TILE[1])
    for top in loop(first, frame.outer, height):
        bottom = minimum(top + height, frame.outer)
        ready = [
            _staged(frame, each, top, bottom, height) if each.access == Access.TRANSPOSED else each for each in inputs
        ]
        for j in loop(top, bottom):
            # The rows of a tile are too short for the processor to see where they lead.
            for each in inputs if frame.mode & Mode.STREAM else frame.operands:
                if each.access == Access.DENSE:
                    for line in loop(0, frame.inner * each.dtype.itemsize, CACHE_LINE):
                        each.row(j + _ROWS_AHEAD).start.offset(line).prefetch()
            yield j, ready


def _joined(frame: Frame, inputs: int, lanes: int, done: Variable) -> Iterator[tuple[list[Row], Value]]:
    """Joins short rows, `lanes` at a time, if each operand's either follow one another or are all the same row.

    Gives a row of each operand and where a vector starts in them. `done` becomes the number of rows covered.
    """
    width, can_join = frame.mode & Mode.WIDTH, constant(True, bool_)
    for place, each in enumerate(frame.operands):
        follows = (each.outer_stride == width * each.dtype.itemsize) & (each.access == Access.DENSE)
        can_join &= follows | (each.outer_stride == 0) if place < inputs else follows
    with when(can_join):
        operands = list(frame.operands)
        for place, each in enumerate(operands[:inputs]):
            if each.access == Access.DENSE:
                repeated = scratch(each.dtype, width * lanes)
                for n in loop(0, lanes):
                    (repeated + n * width).store(each.start.load(width))
                operands[place] = each._replace(start=select_pointer(each.outer_stride == 0, repeated, each.start))
        done.set(frame.outer & -lanes)
        for j in loop(0, done.get(), lanes):
            for i in loop(0, width * lanes, lanes):
                yield [each.row(j) for each in operands], i


def _length(frame: Frame, conversions: Sequence[Conversion], function: Callable[..., Sequence[Value]]) -> int:
    """How many instructions one element takes."""
    with tracing(current().target) as rehearsal:
        function(
            *(convert(constant(0, each.dtype)) for convert, each in zip(conversions, frame.operands, strict=False))
        )
    return len(rehearsal.instructions)


@portable
def map_elements(
    frame: Frame, conversions: Sequence[Conversion], function: Callable[..., Sequence[Value]], widest: dtype = uint8
) -> int:
    """The first operands are inputs, one for each conversion, and the rest take the function's results.

    An input that is constant along the row is converted once, and reaches the function as a scalar.
    `widest` is the widest dtype that the function computes in.
    """
    count = len(conversions)
    moving = [each for each in frame.operands if each.access != Access.BROADCAST]
    in_vector = lanes_for(widest, *(each.dtype for each in moving))
    lanes = max(in_vector, lanes_for(float32))
    length = _length(frame, conversions, function)
    # A long function is one chain of dependent instructions, so several vectors at once hide its latency.
    together = max(2 * lanes, 4 * in_vector if length <= _TOO_LONG // 2 else 0)
    widths = (together, lanes) if _LONG <= length <= _TOO_LONG else (lanes,)

    def held_by(sources: Sequence[Row]) -> list[Value | None]:
        pairs = zip(sources, conversions, strict=True)
        return [convert(row.load(0)) if row.access == Access.BROADCAST else None for row, convert in pairs]

    def apply(rows: Sequence[Row], held: list[Value | None], i: Value | int, width: int, streaming: bool) -> None:
        values = [
            convert(row.load(i, width)) if value is None else value
            for row, convert, value in zip(rows, conversions, held, strict=False)
        ]
        for target, result in zip(rows[count:], function(*values), strict=True):
            target.store(i, splat(cast(result, target.start.dtype), width), streaming)

    done = Variable(0)
    if frame.mode & Mode.WIDTH and all(each.access == Access.DENSE for each in moving):
        for rows, i in _joined(frame, count, lanes, done):
            apply(rows, held_by(rows[:count]), i, lanes, False)
    for j, inputs in _rows(frame, frame.operands[:count], done.get()):
        rows = [each.row(j) for each in (*inputs, *frame.operands[count:])]
        held = held_by(rows[:count])
        for position, width, streaming in frame.along_row(widths, rows[-1] if len(rows) > count else None):
            apply(rows, held, position, width, streaming)
    return 1 + length // _INSTRUCTIONS_PER_COST + sum(each.access != Access.DENSE for each in moving)
