"""Matrix products straight from the operands' memory, which is quickest while they are small."""

from rushlight._compiler.arithmetic import multiply_add
from rushlight._compiler.casts import cast, computed_in
from rushlight._compiler.control import Variable, in_steps, loop
from rushlight._compiler.ir import constant
from rushlight._core import Mode
from rushlight._loops.cpu.frame import Frame, lanes_for
from rushlight._loops.cpu.reduce import merge_lanes


def _outer_products(frame: Frame) -> None:
    """Keeps a block of the result in registers while the sums run."""
    left, right, result = frame.operands
    depth, left_step, right_step = map(frame.parameter, range(3))
    kind = computed_in(result.dtype)
    for i, lanes in in_steps(0, frame.inner, 2 * lanes_for(kind), 4, 1):
        for j, rows in in_steps(0, frame.outer, 4, 1):
            sums = [Variable(constant(0, kind, lanes)) for _ in range(rows)]
            for k in loop(0, depth):
                factors = cast(right._replace(start=right.start.offset(k * right_step)).row(0).load(i, lanes), kind)
                for n, total in enumerate(sums):
                    scale = cast(left.row(j + n).start.offset(k * left_step).load(), kind)
                    total.set(multiply_add(scale, factors, total.get()))
            for n, total in enumerate(sums):
                result.row(j + n).store(i, cast(total.get(), result.dtype))


def _dot_products(frame: Frame) -> None:
    """For factors that are both dense along the sums."""
    left, right, result = frame.operands
    depth, kind = frame.parameter(0), computed_in(result.dtype)
    lanes = 2 * lanes_for(kind)
    for j in loop(0, frame.outer):
        for i in loop(0, frame.inner):
            a, b = left.row(j).start, right.row(0).at(i)
            vector = Variable(constant(0, kind, lanes))
            for k in loop(0, depth & -lanes, lanes):
                vector.set(multiply_add(cast((a + k).load(lanes), kind), cast((b + k).load(lanes), kind), vector.get()))
            total = Variable(merge_lanes(lambda x, y: [x[0] + y[0]], [vector.get()])[0])
            for k in loop(depth & -lanes, depth):
                total.set(multiply_add(cast(a[k], kind), cast(b[k], kind), total.get()))
            result.row(j).store(i, cast(total.get(), result.dtype))


def multiply_small(frame: Frame) -> int:
    """The core's `multiply_matrices` lists the operands and the parameters."""
    (_outer_products if frame.mode & Mode.ACROSS else _dot_products)(frame)
    return 1
