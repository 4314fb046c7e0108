"""The sequential steps of solving with a factorised matrix: substitution, and exchanges of rows."""

from rushlight._compiler.arithmetic import minimum, multiply_add
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, in_steps, loop, when
from rushlight._compiler.ir import splat
from rushlight._compiler.memory import scratch
from rushlight._core import int64
from rushlight._loops.cpu.frame import Frame, lanes_for

MOST_ROWS = 64
TASK_COLUMNS = 64


def substitute(frame: Frame) -> int:
    """Overwrites right-hand sides with the solutions of a triangular system of at most `MOST_ROWS`.

    Vectors run across the right-hand sides, which for that are moved to scratch memory. Steps are in
    bytes. With `last` as the index of the last row, an upper triangle is walked backward from there.
    """
    sides, triangle = (each.start for each in frame.operands[:2])
    rows, columns, last, divides, down, across, triangle_down, triangle_across = map(frame.parameter, range(8))
    sides, triangle = sides.offset(-last * down), triangle.offset(-last * (triangle_down + triangle_across))
    widest = 2 * lanes_for(sides.dtype)
    solved = scratch(sides.dtype, MOST_ROWS * widest)
    for task in frame.tasks():
        first = task * TASK_COLUMNS
        for column, lanes in in_steps(first, minimum(first + TASK_COLUMNS, columns), widest, min(4, widest), 1):
            for i in loop(0, rows):
                place, row = sides.offset(i * down + column * across), triangle.offset(i * triangle_down)
                rest = Variable(place.load(lanes, across))
                for j in loop(0, i):
                    factor = splat(-row.offset(j * triangle_across).load(), lanes)
                    rest.set(multiply_add(factor, (solved + j * lanes).load(lanes), rest.get()))
                with when(divides != 0):
                    rest.set(rest.get() / row.offset(i * triangle_across).load())
                (solved + i * lanes).store(rest.get())
                place.store(rest.get(), across)
    return 1


def exchange_rows(frame: Frame) -> int:
    """Applies LAPACK's pivots, which count from 1 and have been checked, to a list of row numbers."""
    order, pivots = (each.start for each in frame.operands[:2])
    for _ in frame.tasks():
        for i in loop(0, frame.parameter(0)):
            other = cast(pivots[i], int64) - 1
            order[i], order[other] = order[other], order[i]
    return 1
