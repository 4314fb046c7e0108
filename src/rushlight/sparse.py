"""Functions of sparse tensors, which `sparse_coo_tensor`, `sparse_csr_tensor` and `Tensor.to_sparse` make."""

from rushlight import _core
from rushlight._ops.sparse.older import typed_constructor as _typed_constructor
from rushlight._ops.sparse.products import addmm, mm
from rushlight._ops.sparse.sampling import sampled_addmm
from rushlight._ops.sparse.shapes import sum
from rushlight._ops.sparse.softmax import log_softmax, softmax

__all__ = [
    "DoubleTensor",
    "FloatTensor",
    "IntTensor",
    "LongTensor",
    "addmm",
    "log_softmax",
    "mm",
    "sampled_addmm",
    "softmax",
    "sum",
]

DoubleTensor = _typed_constructor("DoubleTensor", _core.float64)
FloatTensor = _typed_constructor("FloatTensor", _core.float32)
IntTensor = _typed_constructor("IntTensor", _core.int32)
LongTensor = _typed_constructor("LongTensor", _core.int64)
