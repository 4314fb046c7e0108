"""Runs loops that find their own way through their operands, such as products and compactions."""

import cython
from cython import NULL, address
from cython.cimports.rushlight._core.geometry import check_dims, count_elements
from cython.cimports.rushlight._core.iterator import new_iterator
from cython.cimports.rushlight._core.kernel import Kernel, Mode
from cython.cimports.rushlight._core.native import MAX_PARAMETERS, Dims, i64
from cython.cimports.rushlight._core.schedule import GRAIN
from cython.cimports.rushlight._core.tensor import TensorBase, new_empty

from rushlight._core.errors import bad_argument


def launch(
    kernel: Kernel, tensors: tuple, parameters: tuple, tasks: i64, work: i64, ordered: cython.bint = False
) -> None:
    """Runs `tasks` tasks of `work` each, one after another if they are `ordered`.

    The loop's operands are the tensors' first elements and then the number of its first task. The
    caller vouches that it stays inside the tensors.
    """
    if tasks <= 0:
        return
    if len(parameters) > MAX_PARAMETERS:
        raise ValueError(f"a loop can have at most {MAX_PARAMETERS} parameters")
    iterator = new_iterator()
    nest = address(iterator.nest)
    iterator.declare_shape(1, address(tasks))
    tensor: TensorBase
    for tensor in tensors:
        iterator.add_operand(tensor._storage, tensor.offset, tensor.dtype)
    iterator.strides[0][iterator.add_position()] = 1
    iterator.keep_order()
    iterator.merge_dims(1)
    iterator.move_dim(1, 0)
    for n in range(len(parameters)):
        nest.parameters[n] = parameters[n]
    nest.weight, nest.ordered = max(work, 1), 2 * ordered
    nest.tile[0], nest.tile[1] = 1, max(GRAIN // nest.weight, 1)
    iterator.run(iterator.loop_for(kernel, 0))
    iterator.finish()


def multiply_matrices(kernel: Kernel, left: TensorBase, right: TensorBase) -> TensorBase:
    """`left @ right` by NumPy's rules for vectors and batches.

    The loop runs over the columns and rows of the result, the last operand. Its parameters are
    the length of the sums and each factor's stride along them.
    """
    sizes = cython.declare(Dims)
    if not left.ndim or not right.ndim:
        raise bad_argument(RuntimeError, "other" if left.ndim else "input", "must have at least 1 dimension")
    summed = max(right.ndim - 2, 0)
    depth = left.sizes[left.ndim - 1]
    if right.sizes[summed] != depth:
        shapes = f"has shape {list(right.shape)}, but 'input' has shape {list(left.shape)}"
        raise bad_argument(
            RuntimeError, "other", f"must have size {depth} in dimension {summed} to be multiplied: it {shapes}"
        )
    rank = max(left.ndim, right.ndim, 2)
    check_dims(rank)
    for d in range(2, rank):
        ours = left.sizes[left.ndim - 1 - d] if d < left.ndim else 1
        theirs = right.sizes[right.ndim - 1 - d] if d < right.ndim else 1
        if ours != theirs and ours != 1 and theirs != 1:
            raise bad_argument(
                RuntimeError,
                "other",
                f"has size {theirs} in dimension {-1 - d}, which does not broadcast with size {ours}",
            )
        sizes[rank - 1 - d] = theirs if ours == 1 else ours
    sizes[rank - 2] = left.sizes[left.ndim - 2] if left.ndim > 1 else 1
    sizes[rank - 1] = right.sizes[right.ndim - 1] if right.ndim > 1 else 1

    iterator = new_iterator()
    iterator.declare_shape(rank, sizes)
    factor: TensorBase
    for k in range(2):
        factor = right if k else left
        iterator.add_operand(factor._storage, factor.offset, factor.dtype)
        for d in range(factor.ndim if factor.ndim > 1 else 0):
            if d != k and factor.sizes[factor.ndim - 1 - d] != 1:
                iterator.strides[d][k] = factor.strides[factor.ndim - 1 - d] * factor.dtype.itemsize
    count = count_elements(rank, sizes)
    if left.ndim == 1:
        sizes[rank - 2] = sizes[rank - 1]
    result = new_empty(left.dtype, rank - (left.ndim == 1) - (right.ndim == 1), sizes, NULL)
    iterator.add_operand(result._storage, 0, result.dtype)
    step: i64 = result.dtype.itemsize
    for d in range(rank):
        iterator.strides[d][2] = step
        step *= iterator.shape[d]
    if count:
        iterator.keep_order()
        iterator.merge_dims(2)
        nest = address(iterator.nest)
        left_step = left.strides[left.ndim - 1] * left.dtype.itemsize
        right_step = right.strides[summed] * right.dtype.itemsize
        nest.parameters[0], nest.parameters[1], nest.parameters[2] = depth, left_step, right_step
        nest.weight = max(depth >> 2, 1)
        nest.tile[0], nest.tile[1] = 64, 48
        # With both factors dense along the sums and too few columns to share, take dot products.
        dots = depth >= 16 and left_step == right_step == left.dtype.itemsize
        iterator.run(iterator.loop_for(kernel, 0 if dots else Mode.ACROSS))
    iterator.finish()
    return result
