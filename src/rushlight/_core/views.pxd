from .native cimport Integers
from .tensor cimport TensorBase

cpdef TensorBase view_or_none(TensorBase input, object shape)
cpdef TensorBase reverse_dims(TensorBase input)
cpdef TensorBase unsqueeze(TensorBase input, object dim)
cdef TensorBase expand_to(TensorBase input, int rank, Integers sizes, str name)
