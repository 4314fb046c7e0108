"""Loads the operators that nearly every program uses, and lists what the package exports from the start."""

import gc
import math
from importlib import import_module
from typing import Any

from rushlight import _core, _devices
from rushlight._core import memory_formats
from rushlight._dispatch.registry import FUNCTIONS
from rushlight._storage import UntypedStorage
from rushlight._tensor import Tensor

_LOADED = (
    "_ops.pointwise.activations _dispatch.arguments _ops.pointwise.arithmetic _ops.members.attributes "
    "_dispatch.backends _dispatch.capacity _dispatch.combiners _ops.pointwise.comparison _ops.creation.construction "
    "_ops.creation.copies _dispatch.device_routing _ops.random.distributions _ops.random.dropout "
    "_ops.creation.dtype_info _ops.products.einsum _dispatch.element_functions _ops.pointwise.elementary "
    "_dispatch.elementwise _dispatch.elementwise_gradients _dispatch.explanation _ops.reductions.extremes "
    "_ops.creation.factories _ops.random.generator _ops.members.gradients _dispatch.handing_over "
    "_ops.indexing.index _ops.indexing.indexed_loops _ops.arranging.joins _ops.indexing.masks "
    "_dispatch.named_results _dispatch.nested_arguments _dispatch.outputs _ops.views.pieces "
    "_ops.products.product_kernel _ops.products.matrices _dispatch.promotion _ops.random.tensors "
    "_ops.arranging.rearranging _ops.members.rebinding _dispatch.recording _ops.reductions.sums _dispatch.registry "
    "_dispatch.rules _ops.indexing.scatter _ops.reductions.softmax _ops.members.sparse_names "
    "_ops.reductions.statistics _ops.views.strided _dispatch.subclasses _ops.indexing.subscripts "
    "_ops.members.tensor_types _kernels.decorator _ops.views.reshaping _ops.creation.arrays _exchange.dlpack "
    "_exchange.pickling _exchange.printing _exchange.rebuild "
)

# Loading makes many objects and no garbage, so collecting meanwhile would only slow the import.
_collects = gc.isenabled()
gc.disable()
try:
    for _module in _LOADED.split():
        import_module(f"rushlight.{_module}")
finally:
    if _collects:
        gc.enable()

_DTYPES = {
    "bool": _core.bool_,
    "uint8": _core.uint8,
    "uint16": _core.uint16,
    "uint32": _core.uint32,
    "uint64": _core.uint64,
    "int8": _core.int8,
    "int16": _core.int16,
    "int32": _core.int32,
    "int64": _core.int64,
    "float8_e4m3fn": _core.float8_e4m3fn,
    "float8_e4m3fnuz": _core.float8_e4m3fnuz,
    "float8_e5m2": _core.float8_e5m2,
    "float8_e5m2fnuz": _core.float8_e5m2fnuz,
    "float16": _core.float16,
    "bfloat16": _core.bfloat16,
    "float32": _core.float32,
    "float64": _core.float64,
    "complex32": _core.complex32,
    "complex64": _core.complex64,
    "complex128": _core.complex128,
    "short": _core.int16,
    "int": _core.int32,
    "long": _core.int64,
    "half": _core.float16,
    "float": _core.float32,
    "double": _core.float64,
    "chalf": _core.complex32,
    "cfloat": _core.complex64,
    "cdouble": _core.complex128,
}

PUBLIC: dict[str, Any] = {
    **FUNCTIONS,
    **_DTYPES,
    "Tensor": Tensor,
    "Size": _core.Size,
    "UntypedStorage": UntypedStorage,
    "dtype": _core.dtype,
    "device": _devices.device,
    "layout": _devices.layout,
    "strided": _devices.strided,
    "memory_format": memory_formats.memory_format,
    "contiguous_format": memory_formats.contiguous_format,
    "preserve_format": memory_formats.preserve_format,
    "channels_last": memory_formats.channels_last,
    "channels_last_3d": memory_formats.channels_last_3d,
    "get_default_dtype": _core.get_default_dtype,
    "set_default_dtype": _core.set_default_dtype,
    "get_num_threads": _core.get_num_threads,
    "set_num_threads": _core.set_num_threads,
    "e": math.e,
    "inf": math.inf,
    "nan": math.nan,
    "pi": math.pi,
    "newaxis": None,
}
