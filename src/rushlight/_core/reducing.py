"""Reductions and scans: which dimension the vectors run along, and in how many passes.

A pass folds one dimension, a chunk at a time. What is left goes to a buffer of partial results
and is folded by the next pass. So rounding error grows with the logarithm of the length, and
the order of the additions depends on the geometry alone, never on the threads.
"""

import cython
from cython import NULL, address, cast
from cython.cimports.rushlight._core.dtypes import dtype
from cython.cimports.rushlight._core.geometry import checked_product, read_integers, wrap_dim
from cython.cimports.rushlight._core.iterator import Iterator, new_iterator
from cython.cimports.rushlight._core.kernel import Kernel, Mode
from cython.cimports.rushlight._core.native import Dims, Integers, i64
from cython.cimports.rushlight._core.schedule import GRAIN
from cython.cimports.rushlight._core.storage import Storage, is_device_run, new_storage, runs_elsewhere
from cython.cimports.rushlight._core.taping import note_allocation
from cython.cimports.rushlight._core.tensor import TensorBase, new_empty

from rushlight._core import tuning
from rushlight._core.errors import bad_argument

ALONG_CHUNK = cython.declare(i64, tuning.ALONG_CHUNK)
ACROSS_CHUNK = cython.declare(i64, tuning.ACROSS_CHUNK)
ACROSS_COLUMNS = cython.declare(i64, tuning.ACROSS_COLUMNS)
INTERLEAVED_FROM = cython.declare(i64, 1024)  # rows; fewer are not worth a loop of their own
INTERLEAVED_UP_TO = cython.declare(i64, 4)  # elements in a row; longer ones take too many shuffles


@cython.cfunc
@cython.exceptval(-1, check=False)
def mark_dims(dim: object, rank: cython.int, marked: Integers) -> cython.int:
    """Sets `marked[d]` to 1 for the dimensions that `dim` names. None and () name them all."""
    dims = cython.declare(Dims)
    count = 0 if dim is None else read_integers(dim, dims, "dim")
    for d in range(max(rank, 1)):
        marked[d] = count == 0
    for n in range(count):
        d = wrap_dim(dims[n], rank)
        if marked[d]:
            raise bad_argument(RuntimeError, "dim", f"names dimension {d} twice")
        marked[d] = 1
    return 0


def reduce(kernel: Kernel, input: TensorBase, dim: object, keepdim: cython.bint) -> object:
    """Returns a tensor for each of `kernel.results`: the tensor itself if there is one, else a list.

    The loop's operands are its sources and the partials it may write (one of each for every
    dtype in `kernel.partials`), the position along the folded dimension, and the results. Its
    parameter is the number of elements behind each result. Positions count in row-major order
    only if the reduced dimensions merge into one.
    """
    reduced = cython.declare(Dims)
    sizes = cython.declare(Dims)
    mark_dims(dim, input.ndim, reduced)
    rank: cython.int = 0
    length: i64 = 1
    for d in range(input.ndim):
        length *= input.sizes[d] if reduced[d] else 1
        if keepdim or not reduced[d]:
            sizes[rank] = 1 if reduced[d] else input.sizes[d]
            rank += 1

    iterator = new_iterator()
    iterator.add_input(input, "input")
    iterator.sort_dims()
    states = len(kernel.partials)
    for _ in range(2 * states):
        iterator.add_position()
    results: list | None = [] if len(kernel.results) > 1 else None
    result: TensorBase = None
    kind: dtype
    for kind in kernel.results:
        result = new_empty(kind, rank, sizes, NULL)
        if results is not None:
            results.append(result)
        k = iterator.add_operand(result._storage, 0, kind)
        kept: cython.int = 0
        for d in range(input.ndim):
            if not reduced[d]:
                iterator.strides[input.ndim - 1 - d][k] = result.strides[kept] * result.dtype.itemsize
            kept += keepdim or not reduced[d]
    if result.count:
        for d in range(input.ndim):
            iterator.shape[d] = max(iterator.shape[d], 1) if length or not reduced[input.ndim - 1 - d] else 1
        iterator.merge_dims()
        if not length:
            iterator.append_dim(0)
        iterator.nest.parameters[0] = length
        mode: cython.int = 0
        if runs_elsewhere and is_device_run():  # which has its own passes
            iterator.run_on_device(kernel, mode)
        else:
            while not fold_once(iterator, kernel, states, mode):
                mode = Mode.FROM_PARTIALS
    iterator.finish()
    return result if results is None else results


@cython.cfunc
@cython.exceptval(check=False)
def face_dims(iterator: Iterator, folded: cython.int) -> cython.bint:
    """Makes `folded` and the innermost other dimension the loop's two. True if `folded` is the outer."""
    nest = address(iterator.nest)
    other: cython.int = 0
    while other < nest.rank and (other == folded or nest.extents[other] == 1):
        other += 1
    if other == nest.rank:
        iterator.move_dim(folded, 0)
        return False
    length, breadth = nest.extents[folded], nest.extents[other]
    # Vectors follow memory, unless that dimension is too short to fill them.
    across = length < 16 and breadth > length if folded < other else breadth >= 8 or breadth >= length
    iterator.move_dim(min(folded, other), 0)
    iterator.move_dim(max(folded, other), 1)
    if across == (folded < other):
        iterator.move_dim(1, 0)
    return across


@cython.cfunc
@cython.exceptval(check=False)
def is_interleaved(iterator: Iterator) -> cython.bint:
    """Whether the input is many short rows with no gaps, and the vectors run from row to row."""
    nest = address(iterator.nest)
    if nest.extents[0] < INTERLEAVED_FROM or not 2 <= nest.extents[1] <= INTERLEAVED_UP_TO:
        return False
    itemsize = iterator.operands[0].itemsize
    return nest.strides[1][0] == itemsize and nest.strides[0][0] == itemsize * nest.extents[1]


@cython.cfunc
@cython.exceptval(-1, check=False)
def fold_once(iterator: Iterator, kernel: Kernel, states: cython.int, mode: cython.int) -> cython.bint:
    """Runs one pass. True if it was the last."""
    nest = address(iterator.nest)
    position, result = 2 * states, 2 * states + 1
    folded: cython.int = -1
    unfolded: cython.int = 0
    for d in range(nest.rank):
        if nest.strides[d][result] == 0 and nest.extents[d] != 1:
            unfolded += 1
            if folded < 0 or nest.extents[folded] < min(nest.extents[d], 16):
                folded = d
    if folded < 0:
        folded = nest.rank
        iterator.append_dim(1)
    folded = face_dims(iterator, folded)
    nest.strides[folded][position] = 1
    if folded:
        mode |= Mode.ACROSS
        nest.tile[0], nest.tile[1] = ACROSS_COLUMNS, ACROSS_CHUNK
        if nest.extents[0] >= 256 and nest.extents[1] <= ACROSS_CHUNK:  # leave other threads some columns
            nest.tile[0] = min(max(GRAIN // max(nest.extents[1], 1) & -64, 256), ACROSS_COLUMNS)
    else:
        nest.tile[0], nest.tile[1] = ALONG_CHUNK, 1
        if nest.extents[1] > 1:
            nest.tile[1] = max(GRAIN // min(max(nest.extents[0], 1), ALONG_CHUNK), 4)
    if not mode & Mode.FROM_PARTIALS and is_interleaved(iterator):
        mode |= nest.extents[1]
        nest.tile[1] = max(nest.tile[1], nest.extents[1])
    if unfolded <= 1 and nest.extents[folded] <= nest.tile[folded]:
        iterator.run(iterator.loop_for(kernel, mode))
        return True

    chunks = (nest.extents[folded] - 1) // nest.tile[folded] + 1
    for state in range(states):
        kind: dtype = kernel.partials[state]
        step: i64 = kind.itemsize
        for d in range(nest.rank):
            nest.strides[d][states + state] = step
            step = checked_product(step, chunks if d == folded else nest.extents[d])
        partial: Storage = new_storage(step)
        note_allocation(partial, step)
        iterator.set_storage(states + state, partial, 0, kind)
    nest.chunked_dim, nest.chunked = folded, ((1 << states) - 1) << states
    iterator.run(iterator.loop_for(kernel, mode | Mode.TO_PARTIALS))

    nest.extents[folded], nest.chunked = chunks, 0
    for state in range(states):
        partial = cast(Storage, iterator.operands[states + state].storage)
        iterator.set_storage(state, partial, 0, kernel.partials[state])
        for d in range(nest.rank):
            nest.strides[d][state] = nest.strides[d][states + state]
    nest.strides[folded][position] = 0
    return False


def scan(kernel: Kernel, input: TensorBase, dim: object) -> TensorBase:
    """The loop's operands are the input and the result. It is given whole lines along `dim`."""
    along = input.ndim - 1 - wrap_dim(dim, input.ndim)
    result = new_empty(kernel.results[0], input.ndim, input.sizes, NULL)
    if not result.count:
        return result
    iterator = new_iterator()
    iterator.add_input(input, "input")
    iterator.add_output(result)
    iterator.keep_order()
    for d in range(along, 0, -1):
        iterator.order[d], iterator.order[d - 1] = iterator.order[d - 1], iterator.order[d]
    iterator.merge_dims(1)
    nest = address(iterator.nest)
    across = nest.extents[1] >= 8 and nest.strides[1][1] < nest.strides[0][1]
    nest.tile[0], nest.tile[1] = nest.extents[0], max(GRAIN // nest.extents[0], 1)
    if across:
        iterator.move_dim(1, 0)
        nest.tile[0], nest.tile[1] = ACROSS_COLUMNS // 4, nest.extents[1]
    iterator.run(iterator.loop_for(kernel, Mode.ACROSS if across else 0))
    iterator.finish()
    return result
