cimport cython

from .native cimport i64


@cython.final
cdef class Storage:
    cdef char* data
    cdef readonly i64 nbytes
    cdef readonly i64 version  # counts writes, so that autograd can tell a saved tensor has changed
    cdef readonly bint read_only
    cdef readonly object owner  # keeps foreign memory alive; None when the memory is ours
    cdef public object wrapper  # a weak reference to the public UntypedStorage, if there is one
    cdef i64 pins  # exports and running loops that rely on `data` staying where it is

    cpdef int grow(self, i64 nbytes) except -1


@cython.final
cdef class Export:
    cdef Storage storage


cdef Storage new_storage(i64 nbytes)
