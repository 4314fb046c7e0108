"""The test that every write passes: may this tensor be written, and what else lives there?"""

import cython
from cython.cimports.rushlight._core.geometry import Packing, span
from cython.cimports.rushlight._core.overlap import Overlap
from cython.cimports.rushlight._core.storage import is_device_run, runs_elsewhere
from cython.cimports.rushlight._core.taping import Event, note, tapes
from cython.cimports.rushlight._core.tensor import Flag, TensorBase, data_of, packing_of

from rushlight._core import hooks
from rushlight._core.borrowing import made_writable
from rushlight._core.errors import bad_argument


def steps_alike(a: TensorBase, b: TensorBase) -> cython.bint:
    """For tensors of as many elements. Their dimensions are paired from the last, as in broadcasting."""
    for back in range(1, min(a.ndim, b.ndim) + 1):
        size = a.sizes[a.ndim - back]
        if size != b.sizes[b.ndim - back] or (size != 1 and a.strides[a.ndim - back] != b.strides[b.ndim - back]):
            return False
    return True


def overlap(a: TensorBase, b: TensorBase) -> cython.int:
    """Goes by byte addresses, so that two wrappers of one foreign buffer are seen to meet."""
    first, second = a._storage, b._storage
    if first.data + first.nbytes <= second.data or second.data + second.nbytes <= first.data:
        return Overlap.DISJOINT
    a_start, b_start = data_of(a), data_of(b)
    a_end = a_start + span(a.ndim, a.sizes, a.strides) * a.dtype.itemsize
    b_end = b_start + span(b.ndim, b.sizes, b.strides) * b.dtype.itemsize
    if not a.count or not b.count or a_end <= b_start or b_end <= a_start:
        return Overlap.DISJOINT
    if a_start == b_start and a_end == b_end and a.count == b.count:
        if a.row_major and b.row_major:
            return Overlap.IDENTICAL
        if packing_of(a) <= Packing.GAPPED and steps_alike(a, b):
            return Overlap.IDENTICAL
    dense = packing_of(a) == Packing.DENSE_PACKING and packing_of(b) == Packing.DENSE_PACKING
    return Overlap.SHIFTED if dense and first is second else Overlap.POSSIBLE


def check_target(target: TensorBase, name: str, allow_expanded: cython.bint = False) -> cython.int:
    """Refuses a target that cannot be written, and copies what the write must spare. Returns how it is packed."""
    if target._storage.read_only and not made_writable(target._storage):
        raise bad_argument(RuntimeError, name, "is read-only; clone() it to get a tensor that can be written")
    if target._base is not None and target._base._flags & ~target._flags & Flag.REQUIRES_GRAD and hooks.is_recording():
        raise bad_argument(
            RuntimeError, name, "is a view that was made under no_grad, so it cannot be written to outside it"
        )
    if runs_elsewhere and not target._storage.flags and is_device_run():
        raise bad_argument(RuntimeError, name, "is written to, but is on the CPU while the operator runs on a GPU")
    if tapes:
        note((Event.WRITES, target._storage))
    result = packing_of(target)
    if result == Packing.EXPANDED and not allow_expanded:
        raise bad_argument(
            RuntimeError, name, "is written to, but several of its elements share one memory location; clone() it first"
        )
    if target._storage.spared:
        hooks.copy_spared(target._storage)
    return result


def count_write(target: TensorBase) -> cython.int:
    """Comes after the last check, since a graph that saved the tensor must outlive a call that is refused."""
    if target._own_writes is None:
        target._storage.version += 1
    else:
        target._own_writes[0] += 1
    return 0


def begin_write(target: TensorBase, name: str, allow_expanded: cython.bint = False) -> cython.int:
    """Both, for a caller that has nothing else left to check."""
    packing = check_target(target, name, allow_expanded)
    count_write(target)
    return packing
