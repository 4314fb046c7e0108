"""Gathers and scatters. The core's `indexed` module lists the operands and the parameters."""

from collections.abc import Sequence

from rushlight._compiler.gpu.threads import load_whole, store_whole
from rushlight._compiler.ir import Value, constant
from rushlight._core import int64
from rushlight._loops.cpu.places import IndexRule
from rushlight._loops.cuda.call import Call, count_of, in_lanes, whole_lanes
from rushlight._loops.cuda.frame import Frame, Operand
from rushlight._loops.cuda.map import WIDE_FROM
from rushlight._loops.cuda.updates import Offsets, Update, apply_updates, plan_updates


def _picked(frame: Frame, indices: Sequence[Operand], rule: IndexRule, offsets: Offsets) -> Value:
    """The byte offset in the table that the indices at one position choose."""
    total = constant(0, int64)
    for n, index in enumerate(indices):
        total += rule.checked(index.load(offsets[index.column]), frame.parameter(2 * n)) * frame.parameter(2 * n + 1)
    return total


def plan_gather(call: Call) -> None:
    (extent, strides), last = call.dims[0], len(call.operands) - 1
    lanes = 1
    if count_of(call.dims) >= WIDE_FROM and not any(strides[1:last]):  # whole rows are picked
        lanes = whole_lanes(call, call.dims, (0, last), call.parameters[1 : 2 * last - 2 : 2])
    lanes = 1 if extent % lanes else lanes
    call.launch(lanes, [in_lanes(call.dims, lanes)])


def gather_elements(frame: Frame, rule: IndexRule) -> None:
    table, *indices, result = frame.operands
    for offsets in frame.positions():
        picked = table.at(offsets[0] + _picked(frame, indices, rule, offsets))
        store_whole(result.at(offsets[-1]), load_whole(picked, frame.variant))


def plan_scatter(call: Call) -> None:
    are_apart = [strides[0] != 0 and not any(strides[1:-2]) for _, strides in call.dims]
    plan_updates(call, call.operands[0].dtype, call.dims, are_apart)


def scatter_elements(frame: Frame, rule: IndexRule, update: Update) -> None:
    table, *indices, source, _ = frame.operands
    apply_updates(
        frame,
        table,
        lambda offsets: _picked(frame, indices, rule, offsets),
        lambda offsets: source.load(offsets[source.column]),
        update,
    )
