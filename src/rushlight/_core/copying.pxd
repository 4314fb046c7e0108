from .dtypes cimport dtype
from .tensor cimport TensorBase

cpdef TensorBase empty_like(TensorBase input, dtype kind)
cpdef TensorBase converted(TensorBase input, dtype kind)
cpdef TensorBase copy_into(TensorBase target, TensorBase source, str name=*)
cpdef TensorBase fill(TensorBase target, object number)
cpdef TensorBase apart_from(TensorBase input, TensorBase target, str name, bint elementwise=*)
cpdef TensorBase deliver(TensorBase result, TensorBase out)
