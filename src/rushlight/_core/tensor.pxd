cimport cython

from .dtypes cimport dtype
from .native cimport Integers, i64
from .storage cimport Storage

cdef enum:
    INLINE_DIMS = 6

# What is unusual about a tensor. A call in which no tensor has any goes straight to its loop.
cpdef enum Flag:
    SUBCLASS = 1


@cython.no_gc_clear
cdef class TensorBase:
    cdef readonly Storage _storage
    cdef readonly dtype dtype
    cdef readonly TensorBase _base  # the tensor that this is a view of
    cdef public unsigned int _flags
    cdef readonly int ndim
    cdef bint row_major
    cdef i64 count, offset
    cdef Integers sizes, strides
    cdef i64 inline_geometry[2 * INLINE_DIMS]
    cdef object cached_shape

    @cython.final
    cdef int set_geometry(self, int rank, Integers sizes, Integers strides, i64 offset) except -1


cdef inline char* data_of(TensorBase tensor) noexcept:
    return tensor._storage.data + tensor.offset * tensor.dtype.itemsize


cdef TensorBase new_tensor(Storage storage, dtype kind, int rank, Integers sizes, Integers strides, i64 offset)
cdef TensorBase new_view(TensorBase source, int rank, Integers sizes, Integers strides, i64 offset)
cdef TensorBase new_empty(dtype kind, int rank, Integers sizes, Integers strides)
cdef bint has_shape(TensorBase tensor, int rank, Integers sizes) noexcept
cdef int packing_of(TensorBase tensor) noexcept
