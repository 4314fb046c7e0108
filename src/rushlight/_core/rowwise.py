"""Runs loops that need a whole line along one dimension at a time, such as softmax and sorting."""

import cython
from cython import NULL, address
from cython.cimports.rushlight._core.dtypes import FLOAT64
from cython.cimports.rushlight._core.geometry import wrap_dim
from cython.cimports.rushlight._core.iterator import new_iterator
from cython.cimports.rushlight._core.kernel import Kernel, Mode
from cython.cimports.rushlight._core.native import Dims, i64
from cython.cimports.rushlight._core.rebinds import check_unspoiled, spoiled
from cython.cimports.rushlight._core.schedule import GRAIN
from cython.cimports.rushlight._core.tensor import TensorBase, new_empty

from rushlight._core.errors import bad_call

LONG_LINE = cython.declare(i64, 16)  # fills the widest vector of float32


def map_lines(
    kernel: Kernel, inputs: tuple, dim: object, whole: cython.int = 1, length: i64 = 1, along: cython.bint = False
) -> object:
    """Returns a contiguous tensor for each of `kernel.results`: the tensor itself if there is one, else a list.

    The first input gives the shape. The others are floats, tensors that broadcast to it, or None,
    which is left out. The first `whole` results have that shape too, and the rest have `length`
    elements in each line, which is the loop's parameter.

    The loop's operands are the inputs and the results. Lines run along its outer dimension if the
    mode is ACROSS. Otherwise they run along the inner one and have at least 16 elements, unless
    `along` asks for that whatever their length.
    """
    sizes = cython.declare(Dims)
    if spoiled:
        check_unspoiled()
    model: TensorBase = inputs[0]
    front = wrap_dim(dim, model.ndim)
    iterator = new_iterator()
    for each in inputs:
        if isinstance(each, TensorBase):
            iterator.add_input(each, "input")
        elif each is not None:
            iterator.add_number(float(each), FLOAT64)
    if not iterator.fits(model):
        raise bad_call(RuntimeError, f"has an argument that does not broadcast to the shape {list(model.shape)}")
    has_lines: cython.bint = True
    for d in range(model.ndim):
        sizes[d] = model.sizes[d]
        has_lines = has_lines and (d == front or sizes[d] > 0)
    results = []
    has_work: cython.bint = False
    result: TensorBase = None
    for kind in kernel.results:
        if len(results) == whole:
            sizes[front] = length
        result = new_empty(kind, model.ndim, sizes, NULL)
        results.append(result)
        has_work = has_work or result.count > 0
        iterator.add_squashed(result, -1)
    if has_lines and has_work:
        iterator.keep_order()
        for d in range(model.ndim - 1 - front, 0, -1):
            iterator.order[d], iterator.order[d - 1] = iterator.order[d - 1], iterator.order[d]
        iterator.merge_dims(1)
        nest = address(iterator.nest)
        nest.parameters[0] = length
        size = max(nest.extents[0], 1)
        interleaved = nest.extents[1] >= 8 and 0 < nest.strides[1][0] < nest.strides[0][0]
        across = not along and (size < LONG_LINE or interleaved)
        if across:
            iterator.move_dim(1, 0)
        loop = iterator.loop_for(kernel, Mode.ACROSS if across else 0)
        lines = GRAIN // loop.cost // size
        if across:
            nest.tile[0], nest.tile[1] = max(lines & -32, 32), size
        else:
            nest.tile[0], nest.tile[1] = size, max(lines, 1 if size > GRAIN else 8)
        iterator.run(loop)
    iterator.finish()
    return result if len(results) == 1 else results
