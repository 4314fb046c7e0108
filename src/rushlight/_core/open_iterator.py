"""The steps of the iterator one at a time, for `ext.TensorIterator`.

The `views` that these take all have one shape. Except for `dimension_order`, they walk it in row-major order.
"""

import cython
from cython import address, cast
from cython.cimports.rushlight._core.elementwise import Elementwise
from cython.cimports.rushlight._core.geometry import Packing
from cython.cimports.rushlight._core.iterator import Iterator, new_iterator
from cython.cimports.rushlight._core.kernel import Kernel, Loop
from cython.cimports.rushlight._core.mapping import run_map
from cython.cimports.rushlight._core.native import (
    MAX_OPERANDS,
    Addresses,
    ArgumentSlots,
    Integers,
    i64,
)
from cython.cimports.rushlight._core.open_iterator import RowFunction
from cython.cimports.rushlight._core.overlap import Overlap, overlap
from cython.cimports.rushlight._core.schedule import GRAIN, choose_tile
from cython.cimports.rushlight._core.tensor import TensorBase

EVERY_DIM = cython.declare(cython.ulonglong, ~cast(cython.ulonglong, 0))


@cython.cfunc
def iterator_over(views: list) -> Iterator:
    iterator = new_iterator()
    view: TensorBase = views[0]
    iterator.declare_shape(view.ndim, view.sizes)
    for view in views:
        iterator.add_squashed(view, -1)
    iterator.keep_order()
    return iterator


def dimension_order(views: list) -> list:
    """The dimensions, innermost in memory first. Earlier views have the first say."""
    iterator = iterator_over(views)
    iterator.sort_dims()
    order = [iterator.rank - 1 - iterator.order[place] for place in range(iterator.rank)]
    iterator.finish()
    return order


def merged_dims(views: list) -> list:
    """The size and each view's stride in bytes, for the dimensions that are left after merging, innermost first."""
    iterator = iterator_over(views)
    iterator.merge_dims()
    nest = address(iterator.nest)
    dims = [
        (nest.extents[d], [nest.strides[d][k] for k in range(iterator.count)])
        for d in range(nest.rank)
        if nest.extents[d] != 1
    ]
    iterator.finish()
    return dims


def may_share_memory(a: TensorBase, b: TensorBase) -> bool:
    return overlap(a, b) != Overlap.DISJOINT


@cython.cfunc
@cython.exceptval(check=False)
def keep_writes_apart(iterator: Iterator, first: cython.int, outputs: cython.int, serial: cython.bint) -> cython.void:
    """Leaves to one thread each dimension along which an output stands still."""
    nest = address(iterator.nest)
    nest.ordered = EVERY_DIM if serial else 0
    for d in range(nest.rank):
        for k in range(first, first + outputs):
            if nest.strides[d][k] == 0:
                nest.ordered |= cast(cython.ulonglong, 1) << min(d, 63)


def kernel_of(op: Elementwise, inputs: tuple) -> Kernel:
    """The kernel that an elementwise operator has for these positional arguments."""
    slots = cython.declare(ArgumentSlots)
    return op.prepare(inputs, slots)


def run_kernel(kernel: Kernel, views: list, one_by_one: cython.bint, serial: cython.bint) -> None:
    """The views are the inputs and then the outputs. `one_by_one`, each element is written before the next is read."""
    iterator = iterator_over(views)
    iterator.nest.writes_in_sight = True
    if not one_by_one:
        run_map(iterator, kernel, Packing.MAY_OVERLAP if serial else Packing.DENSE_PACKING, False)
        return
    iterator.merge_dims()
    iterator.append_dim(1)  # rows of one element
    iterator.move_dim(iterator.nest.rank - 1, 0)
    keep_writes_apart(iterator, len(views) - len(kernel.results), len(kernel.results), serial)
    loop = iterator.loop_for(kernel, 1)
    choose_tile(address(iterator.nest), GRAIN // loop.cost)
    iterator.run(loop)
    iterator.finish()


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def call_for_rows(
    data: cython.pp_char, strides: Integers, inner: i64, outer: i64, parameters: Integers, report: Integers
) -> cython.int:
    """A `LoopFunction` whose parameters are the address of a `RowFunction` and the number of operands."""
    row = cython.declare(Addresses)
    steps = cython.declare(i64[MAX_OPERANDS])
    for j in range(outer):
        for k in range(parameters[1]):  # afresh for each row, since the function may change them
            row[k], steps[k] = data[k] + j * strides[MAX_OPERANDS + k], strides[k]
        cast(RowFunction, parameters[0])(row, steps, inner)
    return 0


# How much a native loop does is unknown, so guess that it is a few additions.
NATIVE = cython.declare(Loop, Loop(cast(cython.size_t, call_for_rows), (), 4))


def run_native(function: cython.size_t, views: list, outputs: cython.int, serial: cython.bint, weight: i64) -> None:
    """The views are the outputs and then the inputs. `weight` is how many elements one position stands for."""
    iterator = iterator_over(views)
    iterator.merge_dims()
    nest = address(iterator.nest)
    nest.writes_in_sight = True
    nest.parameters[0], nest.parameters[1], nest.weight = function, iterator.count, weight
    keep_writes_apart(iterator, 0, outputs, serial)
    choose_tile(nest, GRAIN // (NATIVE.cost * weight))
    iterator.pin(1)  # even for a short loop, since it may call back into Python
    try:
        iterator.run(NATIVE)
    finally:
        iterator.pin(-1)
    iterator.finish()
