"""Gathers and scatters: the geometry of each family.

A loop's operands are the table (read or written at the indexed places), the indices, and the
values (gathered into, or scattered from). Its parameters are a size and a byte stride for each
index. The table stands still along the dimensions that the indices run over.
"""

import cython
from cython import NULL, address, cast
from cython.cimports.rushlight._core.copying import apart_from
from cython.cimports.rushlight._core.dtypes import INT64
from cython.cimports.rushlight._core.geometry import Packing, as_list, check_dims
from cython.cimports.rushlight._core.iterator import Iterator, new_iterator
from cython.cimports.rushlight._core.kernel import Kernel
from cython.cimports.rushlight._core.mapping import row_mode, run_map
from cython.cimports.rushlight._core.native import MAX_PARAMETERS, Dims, Integers, i64
from cython.cimports.rushlight._core.numbers import check_fits, integer
from cython.cimports.rushlight._core.overlap import check_target, count_write
from cython.cimports.rushlight._core.picking import Picking, cut_into_strips, plan_scatter
from cython.cimports.rushlight._core.schedule import GRAIN, choose_tile
from cython.cimports.rushlight._core.taping import Event, note, tapes
from cython.cimports.rushlight._core.tensor import TensorBase, data_of, new_empty

from rushlight._core.errors import bad_argument, bad_call

MAX_INDICES = (MAX_PARAMETERS - 1) // 2
CHECKED_HERE_UP_TO = cython.declare(i64, 128)  # elements; checking them costs less than starting a loop


@cython.cfunc
@cython.exceptval(check=False)
def set_bound(iterator: Iterator, number: cython.int, table: TensorBase, dim: cython.int) -> cython.void:
    iterator.nest.parameters[2 * number] = table.sizes[dim] if table.ndim else 1
    iterator.nest.parameters[2 * number + 1] = table.strides[dim] * table.dtype.itemsize if table.ndim else 0


@cython.cfunc
@cython.exceptval(-1, check=False)
def check_covers(tensor: TensorBase, index: TensorBase, skipped: cython.int, name: str) -> cython.int:
    if max(index.ndim, 1) != max(tensor.ndim, 1):
        count = f"{tensor.ndim} dimension{'' if tensor.ndim == 1 else 's'}"
        raise bad_argument(RuntimeError, "index", f"must have {count}, like '{name}', but has {index.ndim}")
    for d in range(index.ndim):
        if d != skipped and index.sizes[d] > (tensor.sizes[d] if tensor.ndim else 1):
            apart = f" outside dimension {skipped}" if skipped >= 0 else ""
            raise bad_argument(
                RuntimeError,
                "index",
                f"must be no larger than '{name}' {list(tensor.shape)}{apart}, but is {list(index.shape)}",
            )
    if not index.ndim and tensor.ndim and skipped and not tensor.count:
        raise bad_argument(RuntimeError, "index", f"has an element, but '{name}' has none")
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def are_within(positions: Integers, count: i64, size: i64) -> cython.bint:
    for n in range(count):
        if not 0 <= positions[n] < size:
            return False
    return True


@cython.ccall
def check_indices(kernel: Kernel, index: TensorBase, size: object) -> object:
    """Runs a kernel that has no output, only a requirement, over each distinct element of an index."""
    if index.count <= CHECKED_HERE_UP_TO and index.dtype is INT64 and index.row_major and not index._storage.flags:
        if are_within(cast(Integers, data_of(index)), index.count, integer(size, "size")):
            if tapes:
                note((Event.CHECKS, index._storage, 8 * index.offset, index.count, size))
            return None
    iterator = new_iterator()
    iterator.add_input(index, "index")
    iterator.add_number(size, INT64)
    for d in range(iterator.rank):
        if not iterator.strides[d][0]:
            iterator.shape[d] = min(iterator.shape[d], 1)
    iterator.sort_dims()
    run_map(iterator, kernel, Packing.DENSE_PACKING, False)


@cython.cfunc
@cython.exceptval(-1, check=False)
def check_still_has(table: TensorBase, dim: cython.int) -> cython.int:
    if dim >= max(table.ndim, 1):
        raise bad_argument(RuntimeError, "input", "was given another shape during the call")
    return 0


@cython.cfunc
def along(table: TensorBase, dim: cython.int, index: TensorBase) -> Iterator:
    """The geometry of `gather` and `scatter`: the shape is the index's."""
    check_still_has(table, dim)
    check_covers(table, index, dim, "input")
    iterator = new_iterator()
    iterator.declare_shape(index.ndim, index.sizes)
    iterator.add_squashed(table, dim)
    iterator.add_squashed(index, -1)
    set_bound(iterator, 0, table, dim)
    return iterator


@cython.cfunc
def at(table: TensorBase, dims: object, indices: object) -> Iterator:
    """The geometry of advanced indexing, for ascending `dims`.

    The indices broadcast together. Their shape takes the place of `dims` if those are adjacent,
    and otherwise comes first.
    """
    joint = cython.declare(Dims)  # from the last dimension to the first
    sizes = cython.declare(Dims)
    sources = cython.declare(Dims)
    index: TensorBase
    count: cython.int = len(indices)
    joint_rank: cython.int = 0
    check_still_has(table, dims[count - 1])
    for index in indices:
        for d in range(index.ndim):
            size = index.sizes[index.ndim - 1 - d]
            if d >= joint_rank or joint[d] == 1:
                joint[d], joint_rank = size, max(joint_rank, d + 1)
            elif size != 1 and size != joint[d]:
                shapes = ", ".join([str(list(each.shape)) for each in indices])
                raise bad_call(IndexError, f"indices of shapes {shapes} do not broadcast together")
    rank = table.ndim - count + joint_rank
    check_dims(rank)
    first: cython.int = dims[0]
    start: cython.int = first if dims[count - 1] - first == count - 1 else 0
    place: cython.int = 0
    passed: cython.int = 0
    for d in range(table.ndim):
        if passed < count and d == dims[passed]:
            passed += 1
            continue
        place += joint_rank if place == start else 0
        sizes[place], sources[place] = table.sizes[d], d
        place += 1
    for d in range(joint_rank):
        sizes[start + d], sources[start + d] = joint[joint_rank - 1 - d], -1

    iterator = new_iterator()
    iterator.declare_shape(rank, sizes)
    iterator.add_operand(table._storage, table.offset, table.dtype)
    for d in range(rank):
        if sources[d] >= 0:
            iterator.strides[rank - 1 - d][0] = table.strides[sources[d]] * table.dtype.itemsize
    for number in range(count):
        index = indices[number]
        k = iterator.add_operand(index._storage, index.offset, index.dtype)
        for d in range(index.ndim):
            if index.sizes[index.ndim - 1 - d] != 1:
                iterator.strides[rank - start - joint_rank + d][k] = (
                    index.strides[index.ndim - 1 - d] * index.dtype.itemsize
                )
        set_bound(iterator, number, table, dims[number])
    return iterator


@cython.cfunc
def run_gather(iterator: Iterator, kernel: Kernel, table: TensorBase) -> TensorBase:
    result = iterator.add_new_output(table.dtype)
    if result.count:
        iterator.merge_dims()
        if cut_into_strips(iterator, iterator.count - 2):
            loop = iterator.loop_for(kernel, Picking.IN_STRIPS)
        else:
            loop = iterator.loop_for(kernel, row_mode(iterator, iterator.count - 1))
            choose_tile(address(iterator.nest), 2 * GRAIN // loop.cost)
        iterator.run(loop)
    iterator.finish()
    return result


def gather_along(kernel: Kernel, table: TensorBase, dim: cython.int, index: TensorBase) -> TensorBase:
    if not index.count:
        return new_empty(table.dtype, index.ndim, index.sizes, NULL)
    iterator = along(table, dim, index)
    iterator.keep_order()
    return run_gather(iterator, kernel, table)


def gather_at(kernel: Kernel, table: TensorBase, dims: object, indices: object, row_major: cython.bint) -> TensorBase:
    """The result is `row_major`, or else laid out like the table and the indices."""
    iterator = at(table, dims, indices)
    index: TensorBase
    are_row_major: cython.bint = table.row_major  # then the stride of a dimension of size 1 must have no say
    for index in indices:
        are_row_major = are_row_major and index.row_major
    iterator.row_major = row_major or are_row_major
    iterator.sort_dims()
    return run_gather(iterator, kernel, table)


@cython.cfunc
@cython.exceptval(check=False)
def sort_keeping_updates_in_order(iterator: Iterator) -> cython.void:
    """Two updates of one element differ only along dimensions where the table stands still."""
    iterator.sort_dims()
    logical: cython.int = 0
    for place in range(iterator.rank):
        if not iterator.strides[iterator.order[place]][0]:
            while iterator.strides[logical][0]:
                logical += 1
            iterator.order[place] = logical
            logical += 1


@cython.cfunc
@cython.exceptval(-1, check=False)
def run_scatter(iterator: Iterator, kernel: Kernel, packing: cython.int) -> cython.int:
    """Adds a last operand, the number of the thread among the table's owners."""
    indices = iterator.count - 2
    if iterator.is_empty():
        iterator.finish()
        return 0
    iterator.first_output = indices + 1  # follow the values, which are all read
    sort_keeping_updates_in_order(iterator)
    iterator.add_position()
    iterator.merge_dims()
    iterator.run(iterator.loop_for(kernel, plan_scatter(iterator, indices, packing <= Packing.GAPPED)))
    iterator.finish()
    return 0


@cython.cfunc
@cython.exceptval(-1, check=False)
def add_fill_value(iterator: Iterator, table: TensorBase, number: object) -> cython.int:
    check_fits(number, table.dtype, "value")
    return iterator.add_number(number, table.dtype)


def scatter_along(
    kernel: Kernel, table: TensorBase, dim: cython.int, index: TensorBase, values: object, check: object
) -> None:
    """`values` is a tensor or a number. The kernel `check`, if given, sees the index before any write."""
    packing = check_target(table, "input")
    index = apart_from(index, table, "index")
    if isinstance(values, TensorBase):
        values = apart_from(values, table, "src")
    if not index.count:
        count_write(table)
        return
    if isinstance(values, TensorBase):
        check_covers(table, index, dim, "input")
        check_covers(values, index, -1, "src")
    if check is not None:
        check_indices(check, index, table.sizes[dim] if table.ndim else 1)
    iterator = along(table, dim, index)
    if isinstance(values, TensorBase):
        check_covers(values, index, -1, "src")  # again, since other threads run during a long check
        iterator.add_squashed(values, -1)
    else:
        add_fill_value(iterator, table, values)
    count_write(table)
    run_scatter(iterator, kernel, packing)


def scatter_at(
    kernel: Kernel, table: TensorBase, dims: object, indices: object, values: object, check: object, name: str
) -> None:
    """Like `scatter_along`, for advanced indices. The values, the argument `name`, broadcast."""
    packing = check_target(table, "input", True)
    indices = [apart_from(index, table, "index") for index in indices]
    if isinstance(values, TensorBase):
        values = apart_from(values, table, name)
    if check is not None:
        for number in range(len(indices)):
            check_indices(check, indices[number], table.sizes[dims[number]])
    iterator = at(table, dims, indices)
    if isinstance(values, TensorBase):
        check_broadcasts(iterator, values, name)
        iterator.add_input(values, name)
    else:
        add_fill_value(iterator, table, values)
    count_write(table)
    run_scatter(iterator, kernel, packing)


@cython.cfunc
@cython.exceptval(-1, check=False)
def check_broadcasts(iterator: Iterator, values: TensorBase, name: str) -> cython.int:
    fits: cython.bint = values.ndim <= iterator.rank
    for d in range(values.ndim):
        fits = fits and values.sizes[values.ndim - 1 - d] in (1, iterator.shape[d])
    if not fits:
        shape = as_list(iterator.rank, iterator.shape)[::-1]
        raise bad_argument(
            RuntimeError, name, f"has shape {list(values.shape)}, which does not broadcast to the indexed shape {shape}"
        )
    return 0
