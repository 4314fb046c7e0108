from .dispatch cimport Operator
from .kernel cimport Kernel, KeyPointer, Table
from .native cimport Arguments, Borrowed

# What an argument is, as far as the choice of a kernel goes.
cpdef enum Kind:
    ABSENT, DIMENSIONED, ZERO_DIM, NUMBER, CHOICE


cdef class Elementwise(Operator):
    cdef tuple names, options, choices
    cdef readonly int positional, required
    cdef readonly bint in_place, reflected, takes_out
    cdef object resolve
    cdef Table kernels

    cdef bint bind(self, Arguments args, Py_ssize_t count, Borrowed names, Arguments slots) except -1
    cdef bint describe(self, Arguments slots, KeyPointer key) except -1
    cdef Kernel kernel_for(self, KeyPointer key)
    cdef object invoke(self, Arguments args, Py_ssize_t count, Borrowed names)
    cdef Kernel prepare(self, tuple call, Arguments slots)
