"""Reads the safetensors format: the length of a header, that header in JSON, and the tensors' bytes."""

import io
import json
import math
import re
from typing import IO, Any

from rushlight import Tensor, _core
from rushlight._core import Storage
from rushlight._storage.mapping import Mapping
from rushlight.serialization._extents import Extent, read_extents
from rushlight.serialization._names import DTYPES
from rushlight.serialization._recipes import tensor_v3
from rushlight.serialization._unpickler import Reading

_LENGTH_BYTES = 8
_DTYPE_NAMES = {
    "BOOL": "bool",
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
}


def begins(head: bytes) -> bool:
    return re.match(rb".{4}\0{4}\s*\{", head, re.DOTALL) is not None


def _entries(header: Any, reading: Reading) -> list[tuple[int, int, str, _core.dtype, list[int]]]:
    """In the file's order, each tensor's first byte, byte count, name, dtype and shape. They must leave no gaps."""
    entries, end = [], 0
    header.pop("__metadata__", None)
    for name, entry in sorted(header.items(), key=lambda pair: pair[1]["data_offsets"]):
        if entry["dtype"] not in _DTYPE_NAMES:
            raise NotImplementedError(f"load: cannot read {reading.name}: there is no dtype for {entry['dtype']!r}")
        kind, shape = DTYPES[_DTYPE_NAMES[entry["dtype"]]], entry["shape"]
        if not all(type(size) is int and size >= 0 for size in shape):
            raise reading.damaged(f"{name!r} has the shape {shape}")
        nbytes = math.prod(shape) * kind.itemsize
        if entry["data_offsets"] != [end, end + nbytes]:
            raise reading.damaged(f"the offsets of {name!r} do not fit its shape and its neighbours")
        entries.append((end, nbytes, name, kind, shape))
        end += nbytes
    return entries


def read(file: IO[bytes], reading: Reading, mapped: bool) -> dict[str, Tensor]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if (first := _LENGTH_BYTES + int.from_bytes(file.read(_LENGTH_BYTES), "little")) > size:
        raise reading.truncated(size)
    try:
        entries = _entries(json.loads(file.read(first - _LENGTH_BYTES)), reading)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise reading.damaged(f"its header is unreadable ({error!r})") from None
    if first + sum(nbytes for _, nbytes, *_ in entries) > size:
        raise reading.truncated(size)
    whole = Mapping(file.fileno(), 0, size) if mapped else None
    storages, extents = {}, []
    for start, nbytes, name, *_ in entries:
        if not reading.needs_elements:
            storages[name] = _core.dry_run(Storage, nbytes)
        elif whole is not None:
            storages[name] = whole.storage(first + start, nbytes)
        else:
            storages[name] = Storage(nbytes)
            extents.append(Extent(name, first + start, storages[name], 0))
    read_extents(file, extents, reading, is_own=True)
    tensors = {}
    for _, _, name, kind, shape in entries:
        strides = [math.prod(max(size, 1) for size in shape[dim + 1 :]) for dim in range(len(shape))]
        tensors[name] = tensor_v3(reading.placed(storages[name], "cpu"), 0, shape, strides, False, None, kind)
    return tensors
