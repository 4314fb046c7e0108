"""NumPy arrays, which share memory with tensors both ways."""

from typing import Any

from rushlight import _core
from rushlight._core import Export, Storage, dtype
from rushlight._core.errors import bad_argument
from rushlight._ops.recording import composite
from rushlight._ops.registry import function, method
from rushlight._tensor import Tensor

# By NumPy's kind and itemsize.
_DTYPES = {
    ("b", 1): _core.bool_,
    ("u", 1): _core.uint8,
    ("i", 1): _core.int8,
    ("i", 2): _core.int16,
    ("i", 4): _core.int32,
    ("i", 8): _core.int64,
    ("f", 2): _core.float16,
    ("f", 4): _core.float32,
    ("f", 8): _core.float64,
    ("c", 8): _core.complex64,
    ("c", 16): _core.complex128,
}


def array_dtype(array: Any) -> dtype:
    kind = _DTYPES.get((array.dtype.kind, array.dtype.itemsize))
    if kind is None:
        raise bad_argument(TypeError, "data", f"is an array of {array.dtype}, for which there is no dtype")
    return kind


def is_shareable(array: Any) -> bool:
    """Whether a tensor can describe the array's memory as it is."""
    import numpy

    if not isinstance(array, numpy.ndarray) or not array.dtype.isnative or not array.flags.aligned:
        return False
    steps = (stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1)
    return (array.dtype.kind, array.itemsize) in _DTYPES and all(
        stride >= 0 and not stride % array.itemsize for stride in steps
    )


@function()
def from_numpy(ndarray: Any, /) -> Tensor:
    """A tensor that shares the array's memory, and is read-only if the array is."""
    import numpy

    if not isinstance(ndarray, numpy.ndarray):
        raise bad_argument(TypeError, "ndarray", f"must be a NumPy array, not {type(ndarray).__name__}")
    kind = array_dtype(ndarray)
    if not is_shareable(ndarray):
        raise bad_argument(
            ValueError,
            "ndarray",
            "is reversed, unaligned or byte-swapped, so its memory cannot be shared; use tensor()",
        )
    strides = [abs(stride) // kind.itemsize for stride in ndarray.strides]
    span = (
        1 + sum((size - 1) * stride for size, stride in zip(ndarray.shape, strides, strict=True)) if ndarray.size else 0
    )
    address, read_only = ndarray.__array_interface__["data"]
    return _core.place(
        None, Storage.borrow(address, span * kind.itemsize, ndarray, read_only), kind, ndarray.shape, strides, 0
    )


def copy_of_array(array: Any, wanted: dtype | None) -> Tensor:
    """Takes any array or NumPy scalar of numbers, however it lies in memory."""
    import numpy

    if not is_shareable(array):
        native = array.dtype.newbyteorder("=")
        if wanted is not None and native.kind in "uf" and (native.kind, native.itemsize) not in _DTYPES:
            native = numpy.float64 if wanted.is_floating_point else numpy.int64
        array = numpy.array(array, dtype=native)
    source = from_numpy(array)
    return _core.converted(source, wanted or source.dtype)


@composite
@method("numpy")
def to_numpy(input: Tensor, *, force: bool = False) -> Any:
    """An array that shares this tensor's memory. While it lives, the storage cannot grow."""
    import numpy

    if input.requires_grad and not force and _core.is_grad_enabled():
        raise bad_argument(RuntimeError, "input", "requires grad; call detach() first")
    if input.dtype is _core.bfloat16:
        raise bad_argument(TypeError, "input", "is bfloat16, which NumPy lacks; convert it with float() first")
    itemsize = input.dtype.itemsize
    offset = input.storage_offset() * itemsize if input.numel() else 0
    strides = [stride * itemsize for stride in input.stride()]
    return numpy.ndarray(
        input.shape, input.dtype._name, Export(input._storage), offset, strides if input.numel() else None
    )


@composite
@method()
def __array__(input: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy

    return numpy.array(to_numpy(input), dtype=dtype, copy=copy)
