cimport cython

from .native cimport i64

# Type promotion moves up this ladder.
cpdef enum Category:
    BOOLEAN, INTEGER, FLOATING, COMPLEX


@cython.final
cdef class dtype:
    cdef readonly str _name
    cdef readonly int _code, _category, itemsize
    cdef readonly bint is_floating_point, is_complex, is_signed
    cdef i64 lowest, highest  # of an integer dtype
    cdef double largest  # finite value of a floating one


cdef dtype BOOL, UINT8, INT32, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128
cdef dtype default_floating
