"""Cuts a gather or a scatter so that threads can share it. `indexed` lists the operands.

What is here follows from the geometry. Whether a special loop pays is for `_loops/cpu/indexed_plans.py` to say.
"""

import cython
from cython import address, cast
from cython.cimports.libc.string import memset
from cython.cimports.rushlight._core.geometry import count_elements
from cython.cimports.rushlight._core.iterator import Iterator
from cython.cimports.rushlight._core.mapping import row_mode
from cython.cimports.rushlight._core.native import Integers, i64, u64
from cython.cimports.rushlight._core.picking import Picking
from cython.cimports.rushlight._core.pool import thread_count
from cython.cimports.rushlight._core.schedule import GRAIN, choose_tile
from cython.cimports.rushlight._core.storage import running_backend

from rushlight._core import hooks, tuning

WIDE_FROM = cython.declare(i64, 32)  # bytes in a row that is worth prefetching, and giving an owner
STRIP_BYTES = cython.declare(i64, tuning.STRIP_BYTES)
OWNED_UPDATES = cython.declare(i64, 1 << 17)  # fewer single elements are not worth owners
SAMPLED = cython.declare(i64, 256)


def cut_into_strips(iterator: Iterator, indices: cython.int) -> cython.bint:
    """Tiles of a few columns, if each column has its own indices and the table is too large to stay in cache."""
    nest = address(iterator.nest)
    size, itemsize = nest.parameters[0], iterator.operands[0].itemsize
    if indices != 1 or nest.strides[0][0] != itemsize or nest.strides[1][0] or not nest.strides[0][1]:
        return False
    columns, rows = nest.extents[0], nest.extents[1]
    if columns * rows < GRAIN or size <= STRIP_BYTES // (columns * itemsize) or running_backend():
        return False
    tile = hooks.strip_tile(size, itemsize, columns, rows)
    if tile is not None:
        nest.tile[0], nest.tile[1] = tile
    return tile is not None


@cython.cfunc
@cython.exceptval(check=False)
def add_owners(iterator: Iterator, indices: cython.int, owners: i64) -> cython.int:
    iterator.append_dim(owners)
    iterator.nest.strides[iterator.nest.rank - 1][iterator.count - 1] = 1
    iterator.nest.parameters[2 * indices] = owners
    return Picking.BY_OWNER


@cython.cfunc
@cython.exceptval(check=False)
def repeats_in_sample(iterator: Iterator, indices: cython.int, along: cython.int) -> i64:
    """How many of a run of updates from the middle meet a cache line again, as sorted or crowded ones do."""
    nest = address(iterator.nest)
    seen = cython.declare(u64[128])  # a bit for each line of 64 bytes, modulo 8192
    memset(seen, 0, cython.sizeof(seen))
    repeats: i64 = 0
    for position in range(nest.extents[along] // 2, nest.extents[along] // 2 + SAMPLED):
        offset: i64 = 0
        for n in range(indices):
            place = iterator.address_of(n + 1) + position * nest.strides[along][n + 1]
            is_wide: cython.bint = iterator.operands[n + 1].itemsize == 8
            index: i64 = cast(Integers, place)[0] if is_wide else cast(cython.p_int, place)[0]
            offset += index * nest.parameters[2 * n + 1]
        word, bit = offset >> 12 & 127, offset >> 6 & 63
        repeats += seen[word] >> bit & 1
        seen[word] |= cast(u64, 1) << bit
    return repeats


@cython.cfunc
@cython.exceptval(-1, check=False)
def share_elements(iterator: Iterator, indices: cython.int, along: cython.int) -> cython.int:
    """Gives owners to single elements or short rows, whose indices run `along` this dimension, if that pays."""
    nest = address(iterator.nest)
    span: i64 = 0
    for n in range(indices):
        span += nest.parameters[2 * n] * nest.parameters[2 * n + 1]
        itemsize = iterator.operands[n + 1].itemsize
        if itemsize < 4 or (along and nest.strides[1][n + 1] != itemsize):
            return 0
    if nest.extents[along] < OWNED_UPDATES:
        return 0
    plan = hooks.element_owners(
        span, cast(cython.double, repeats_in_sample(iterator, indices, along)) / SAMPLED, thread_count
    )
    return 0 if plan is None else add_owners(iterator, indices, plan[0]) | plan[1]


@cython.cfunc
@cython.exceptval(-1, check=False)
def share_scatter(iterator: Iterator, indices: cython.int, wide: cython.bint, has_width: cython.bint) -> cython.int:
    """Cuts the nest so that no two threads write one element, or else gives them owners. Returns bits of the mode."""
    nest = address(iterator.nest)
    pieces: i64 = 1  # that need no owner, since they share no element
    for d in range(1, nest.rank):
        if nest.strides[d][0]:
            pieces *= nest.extents[d]
    rows: cython.bint = nest.strides[0][0] != 0
    for k in range(1, indices + 1):
        rows &= nest.strides[0][k] == 0
    if pieces >= 2 * thread_count or (pieces > 1 and not rows):
        if nest.strides[1][0]:
            nest.tile[1] = max(min(nest.tile[1], nest.extents[1] // (4 * thread_count)), 1)
    elif rows and wide:
        return add_owners(iterator, indices, thread_count)
    elif nest.strides[0][0] and nest.extents[0] >= 32:
        nest.tile[0] = (nest.extents[0] - 1) // thread_count + 16 & -16
    elif pieces == 1 and (rows if has_width else not nest.strides[0][0]):
        return share_elements(iterator, indices, rows)
    return 0


def plan_scatter(iterator: Iterator, indices: cython.int, is_apart: cython.bint) -> cython.int:
    """Returns the loop's mode. The table `is_apart` if no two of its elements share memory."""
    nest = address(iterator.nest)
    for d in range(nest.rank):
        if not is_apart or not nest.strides[d][0]:
            nest.ordered |= cast(u64, 1) << d
    if is_apart and cut_into_strips(iterator, indices):
        return Picking.IN_STRIPS
    choose_tile(nest, 16 * GRAIN)
    wide = nest.extents[0] * iterator.operands[0].itemsize >= WIDE_FROM
    width: cython.int = 0 if wide else row_mode(iterator, -1)
    if thread_count == 1 or not is_apart or count_elements(nest.rank, nest.extents) < GRAIN or running_backend():
        return width
    return width | share_scatter(iterator, indices, wide, width != 0)
