from .kernel cimport Kernel
from .tensor cimport TensorBase

# Special ways to walk the indices, as bits of the mode beside `Mode.WIDTH` and `Mode.STREAM`.
cpdef enum Picking:
    IN_STRIPS = 16  # a tile's columns of the table are copied to the stack
    BY_OWNER = 32  # every thread reads all the indices, and updates the elements or the rows that it owns
    FAR = 64  # and prefetches them

cpdef TensorBase gather_along(Kernel kernel, TensorBase table, int dim, TensorBase index)
cpdef TensorBase gather_at(Kernel kernel, TensorBase table, object dims, object indices, bint row_major)
cpdef object scatter_along(Kernel kernel, TensorBase table, int dim, TensorBase index, object values, object check)
