from .native cimport Integers
from .tensor cimport TensorBase

cpdef TensorBase unsqueeze(TensorBase input, object dim)
cdef TensorBase expand_to(TensorBase input, int rank, Integers sizes, str name)
