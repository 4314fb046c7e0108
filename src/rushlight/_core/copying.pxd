from .dtypes cimport dtype
from .tensor cimport TensorBase

cpdef TensorBase empty_like(TensorBase input, dtype kind)
cpdef TensorBase converted(TensorBase input, dtype kind)
cpdef TensorBase copy_into(TensorBase target, TensorBase source, str name=*)
cpdef TensorBase fill(TensorBase target, object number)
cpdef TensorBase apart_from(TensorBase input, TensorBase target, str name, bint elementwise=*)
cpdef TensorBase concatenate(tuple tensors, object dim, dtype kind)
cpdef TensorBase full(object size, object number, dtype kind)
cpdef TensorBase deliver(TensorBase result, TensorBase out)
