from .tensor cimport TensorBase

cdef tuple items_of(object index)
cdef TensorBase apply_basic(TensorBase tensor, tuple items, list dims, list indices)
cpdef object get_item(TensorBase tensor, object index)
cdef bint are_basic(tuple items) noexcept
