"""Chooses how a map loop walks its nest: plain rows, short rows, every other element, or transposed tiles."""

import cython
from cython import address, cast
from cython.cimports.rushlight._core.geometry import Packing
from cython.cimports.rushlight._core.iterator import Iterator
from cython.cimports.rushlight._core.kernel import Access, Kernel, Loop, Mode
from cython.cimports.rushlight._core.native import i64
from cython.cimports.rushlight._core.schedule import GRAIN, choose_tile

from rushlight._core import tuning

SPECIALISE_FROM = cython.declare(i64, 2048)  # below this many elements a special loop saves nothing
STREAM_FROM = cython.declare(i64, tuning.STREAM_FROM_BYTES)
TRANSPOSE_INNER = cython.declare(i64, tuning.TRANSPOSE_TILE[0])
TRANSPOSE_OUTER = cython.declare(i64, tuning.TRANSPOSE_TILE[1])


def row_mode(iterator: Iterator, streamable: cython.int) -> cython.int:
    """Whether rows are short, or else operand `streamable` (if not -1) should bypass the cache."""
    nest = address(iterator.nest)
    count: i64 = 1
    for d in range(nest.rank):
        count *= nest.extents[d]
    if count < SPECIALISE_FROM:
        return 0
    if nest.extents[0] <= Mode.WIDTH:
        return nest.extents[0]
    itemsize = iterator.operands[streamable].itemsize if streamable >= 0 else 0
    if not itemsize or count < STREAM_FROM // itemsize or nest.strides[0][streamable] != itemsize:
        return 0
    # A cache line that is only partly streamed is slower than one that is not streamed at all.
    start, row = cast(i64, iterator.address_of(streamable)), nest.extents[0] * itemsize
    whole_lines = (start | row | nest.strides[1][streamable]) % 64 == 0
    return Mode.STREAM if whole_lines or (row >= 2048 and start % itemsize == 0) else 0


@cython.cfunc
@cython.exceptval(check=False)
def mark_transposed(iterator: Iterator, inputs: cython.int) -> cython.bint:
    """Finds inputs that are dense along a dimension other than the inner one, and makes it the outer one."""
    nest = address(iterator.nest)
    found: cython.bint = False
    for k in range(inputs if nest.extents[0] >= 16 else 0):
        itemsize = iterator.operands[k].itemsize
        for d in range(1, 2 if found else nest.rank):
            long_enough = nest.extents[d] >= 8 and nest.extents[d] * nest.extents[0] >= SPECIALISE_FROM
            if long_enough and nest.strides[d][k] == itemsize and nest.strides[0][k] > itemsize:
                iterator.move_dim(d, 1)
                found, iterator.operands[k].strided = True, Access.TRANSPOSED
                break
    return found


@cython.cfunc
def plan_map(iterator: Iterator, kernel: Kernel, fresh: cython.bint) -> Loop:
    """`fresh` says that the last operand is an output which the loop does not also read."""
    iterator.merge_dims()
    nest = address(iterator.nest)
    inputs = iterator.count - max(len(kernel.results), 1)
    for k in range(inputs if nest.extents[0] * nest.extents[1] >= SPECIALISE_FROM and nest.extents[0] >= 16 else 0):
        if nest.strides[0][k] == 2 * iterator.operands[k].itemsize:
            iterator.operands[k].strided = Access.EVERY_OTHER
    tiled = nest.extents[1] > 1 and mark_transposed(iterator, inputs)
    loop = iterator.loop_for(kernel, row_mode(iterator, iterator.count - 1 if fresh else -1))
    if tiled:
        nest.tile[0], nest.tile[1] = TRANSPOSE_INNER, TRANSPOSE_OUTER
    else:
        choose_tile(nest, GRAIN // loop.cost)
    return loop


def run_map(iterator: Iterator, kernel: Kernel, packing: cython.int, fresh: cython.bint) -> cython.int:
    """Runs a map over sorted dimensions and finishes the iterator. `packing` is the output's."""
    if not iterator.is_empty():
        loop = plan_map(iterator, kernel, fresh)
        if packing > Packing.GAPPED:  # threads would race for the elements that overlap
            iterator.nest.ordered = ~cast(cython.ulonglong, 0)
        iterator.run(loop)
    iterator.finish()
    return 0
