"""A tensor over the memory of a NumPy array."""

import cython
from cython import address, cast
from cython.cimports.cpython.buffer import PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.libc.string import memcpy
from cython.cimports.rushlight._core.dtypes import dtype
from cython.cimports.rushlight._core.geometry import checked_product, read_integers, span
from cython.cimports.rushlight._core.native import Dims
from cython.cimports.rushlight._core.storage import Storage
from cython.cimports.rushlight._core.tensor import new_tensor


def over_array(array: object, kind: dtype) -> object:
    """None if some step through the array goes backward, or by part of an element."""
    sizes = cython.declare(Dims)
    strides = cython.declare(Dims)
    rank = read_integers(array.shape, sizes, "ndarray")
    if read_integers(array.strides, strides, "ndarray") != rank:  # its buffer's differ where a size is 1
        return None
    for d in range(rank):
        if sizes[d] > 1 and (strides[d] < 0 or strides[d] % kind.itemsize):
            return None
        strides[d] = abs(strides[d]) // kind.itemsize
    view = cython.declare(cython.Py_buffer)
    PyObject_GetBuffer(array, address(view), PyBUF_STRIDES)
    start, read_only = cast(cython.size_t, view.buf), view.readonly
    PyBuffer_Release(address(view))
    nbytes = checked_product(span(rank, sizes, strides), kind.itemsize)
    return new_tensor(Storage.borrow(start, nbytes, array, read_only), kind, rank, sizes, strides, 0)


def made_writable(storage: Storage) -> bool:
    """Moves a storage from the read-only memory of an array or a buffer to a copy. False for any other."""
    if storage.owner is None or storage.flags:
        return False
    copy: Storage = Storage.__new__(Storage)
    copy.grow(storage.nbytes)
    if storage.nbytes:
        memcpy(copy.data, storage.data, storage.nbytes)
    # The lender stays, since an export or a loop may still be reading from it.
    storage.data, storage.owner, storage.read_only = copy.data, (copy, storage.owner), False
    return True
