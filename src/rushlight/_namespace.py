"""What the package exports from the start. Every other name is loaded on its first use."""

import copyreg
import math
from typing import Any

from rushlight import _core, _devices
from rushlight._core import hooks, memory_formats
from rushlight._tensor import Tensor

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
    **_DTYPES,
    "Tensor": Tensor,
    "Size": _core.Size,
    "dtype": _core.dtype,
    "device": _devices.device,
    "layout": _devices.layout,
    "strided": _devices.strided,
    **{each._name: each for each in _devices.SPARSE_LAYOUTS},
    "memory_format": memory_formats.memory_format,
    "contiguous_format": memory_formats.contiguous_format,
    "preserve_format": memory_formats.preserve_format,
    "channels_last": memory_formats.channels_last,
    "channels_last_3d": memory_formats.channels_last_3d,
    "get_default_dtype": _core.get_default_dtype,
    "set_default_dtype": _core.set_default_dtype,
    "is_grad_enabled": _core.is_grad_enabled,
    "get_num_threads": _core.get_num_threads,
    "set_num_threads": _core.set_num_threads,
    "e": math.e,
    "inf": math.inf,
    "nan": math.nan,
    "pi": math.pi,
    "newaxis": None,
}


for _function in (
    _core.get_default_dtype,
    _core.set_default_dtype,
    _core.get_num_threads,
    _core.set_num_threads,
    _core.is_grad_enabled,
):
    _function.__module__ = "rushlight"
copyreg.pickle(_core.dtype, lambda kind: hooks.reduce_dtype(kind))
