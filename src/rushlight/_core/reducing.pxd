from .kernel cimport Kernel
from .tensor cimport TensorBase

cpdef object reduce(Kernel kernel, TensorBase input, object dim, bint keepdim)
