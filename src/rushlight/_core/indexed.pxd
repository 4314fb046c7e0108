from .kernel cimport Kernel
from .tensor cimport TensorBase

cpdef TensorBase gather_along(Kernel kernel, TensorBase table, int dim, TensorBase index)
cpdef TensorBase gather_at(Kernel kernel, TensorBase table, object dims, object indices, bint row_major)
cpdef object scatter_along(Kernel kernel, TensorBase table, int dim, TensorBase index, object values, object check)
