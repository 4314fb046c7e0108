"""Convolutions with few outputs in a group, such as depthwise ones, whose vectors run along the image.

A segment is `width` neighbours in a row of the output, and a tap is one weight. Tables give their
offsets in bytes: each tap's and each segment's in the input, and each segment's in the output. The
parameters are the number of taps, the number of segments, and the input's stride along a segment.
`step` is that stride in elements if it is 1 or 2, and otherwise 0.
"""

from collections.abc import Iterator

from rushlight._compiler.arithmetic import minimum, multiply_add
from rushlight._compiler.control import Variable, loop
from rushlight._compiler.ir import Value, constant, splat
from rushlight._compiler.memory import Pointer
from rushlight._loops.cpu.frame import Frame, lanes_for
from rushlight._loops.cpu.layer_tuning import TAP_BLOCK, TASK_SEGMENTS
from rushlight._loops.cpu.small_product import lane_sum

_SEGMENTS_AT_ONCE = 8
_TAPS_AT_ONCE = 9


def _segment(frame: Frame, start: Pointer, width: int, step: int) -> Value:
    if step == 2:
        return start.load_every_other(width)
    return start.load(width, None if step == 1 else frame.parameter(2))


def _in_groups(start: Value | int, stop: Value, size: int) -> Iterator[list[Value]]:
    """In the last group, the last position stands in for those that are missing."""
    for first in loop(start, stop, size):
        yield [minimum(first + n, stop - 1) for n in range(size)]


def _task_range(frame: Frame, task: Value) -> tuple[Value, Value]:
    return task * TASK_SEGMENTS, minimum((task + 1) * TASK_SEGMENTS, frame.parameter(1))


def slide_weights(frame: Frame, width: int, step: int) -> int:
    """Writes one plane of the output."""
    output, source, weights, bias, taps, reads, writes = (each.start for each in frame.operands[:-1])
    count, vectors = frame.parameter(0), max(width // lanes_for(source.dtype), 1)
    for task in frame.tasks():
        for segments in _in_groups(*_task_range(frame, task), max(_SEGMENTS_AT_ONCE // vectors, 1)):
            starts = [source.offset(reads[each]) for each in segments]
            totals = [Variable(splat(bias.load(), width)) for _ in segments]
            for first in loop(0, count, TAP_BLOCK):
                sums = [Variable(constant(0, source.dtype, width)) for _ in segments]
                for tap in loop(first, minimum(first + TAP_BLOCK, count)):
                    weight, offset = weights[tap], taps[tap]
                    for part, start in zip(sums, starts, strict=True):
                        part.set(multiply_add(weight, _segment(frame, start.offset(offset), width, step), part.get()))
                for total, part in zip(totals, sums, strict=True):
                    total.set(total.get() + part.get())
            for total, each in zip(totals, segments, strict=True):
                output.offset(writes[each]).store(total.get())
    return 1


def correlate_planes(frame: Frame, width: int, step: int) -> int:
    """For each task and tap, sums the products of a plane of the output and the input that the tap meets."""
    partials, source, output, taps, reads, writes = (each.start for each in frame.operands[:-1])
    count, vectors = frame.parameter(0), max(width // lanes_for(source.dtype), 1)
    for task in frame.tasks():
        for group in _in_groups(0, count, max(_TAPS_AT_ONCE // vectors, 1)):
            starts = [source.offset(taps[tap]) for tap in group]
            sums = [Variable(constant(0, source.dtype, width)) for _ in group]
            for each in loop(*_task_range(frame, task)):
                factors, offset = output.offset(writes[each]).load(width), reads[each]
                for total, start in zip(sums, starts, strict=True):
                    total.set(multiply_add(factors, _segment(frame, start.offset(offset), width, step), total.get()))
            for total, tap in zip(sums, group, strict=True):
                partials[task * count + tap] = lane_sum(total.get())
    return 1
