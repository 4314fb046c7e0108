from .tensor cimport TensorBase

cdef enum Overlap:
    DISJOINT
    IDENTICAL  # the same elements in the same places
    SHIFTED  # both are dense and of one storage, so they certainly share elements
    POSSIBLE

cdef bint steps_alike(TensorBase a, TensorBase b) noexcept
cdef int overlap(TensorBase a, TensorBase b) except -1
cpdef int check_target(TensorBase target, str name, bint allow_expanded=*) except -1
cdef int count_write(TensorBase target) except -1
cpdef int begin_write(TensorBase target, str name, bint allow_expanded=*) except -1
