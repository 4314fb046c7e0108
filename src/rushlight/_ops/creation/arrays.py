"""NumPy arrays and Python's buffers, which share memory with tensors both ways."""

import sys
from functools import cache, lru_cache
from typing import Any

from rushlight import _core
from rushlight._autograd.flips import resolved
from rushlight._autograd.graph import FLIPPED
from rushlight._core import Category, Export, Flag, dtype, hooks
from rushlight._core.borrowing import over_array
from rushlight._core.errors import bad_argument
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function, method
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.creation.factories import made
from rushlight._tensor import Tensor

# By NumPy's kind and itemsize.
ARRAY_DTYPES = {
    ("b", 1): _core.bool_,
    ("u", 1): _core.uint8,
    ("u", 2): _core.uint16,
    ("u", 4): _core.uint32,
    ("u", 8): _core.uint64,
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
_IN_NUMPY = frozenset(ARRAY_DTYPES.values())


def array_dtype(array: Any) -> dtype:
    kind = ARRAY_DTYPES.get((array.dtype.kind, array.dtype.itemsize))
    if kind is None:
        raise bad_argument(TypeError, "data", f"is an array of {array.dtype}, for which there is no dtype")
    return kind


@lru_cache(64)
def _native_dtype(numpy_dtype: Any) -> dtype | None:
    return ARRAY_DTYPES.get((numpy_dtype.kind, numpy_dtype.itemsize)) if numpy_dtype.isnative else None


@cache
def _numpy_dtype(kind: dtype) -> Any:
    import numpy

    return numpy.dtype(kind._name)


def shared(array: Any) -> Tensor | None:
    """A tensor over the memory of a NumPy array, if that is what it is given and a tensor can describe it."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(array, numpy.ndarray):
        return None
    kind = _native_dtype(array.dtype)
    return None if kind is None else over_array(array, kind)


@function()
def from_numpy(ndarray: Any, /) -> Tensor:
    """A tensor that shares the array's memory. If that is read-only, the first write copies it."""
    if (result := shared(ndarray)) is not None:
        return result
    import numpy

    if not isinstance(ndarray, numpy.ndarray):
        raise bad_argument(TypeError, "ndarray", f"must be a NumPy array, not {type(ndarray).__name__}")
    array_dtype(ndarray)  # which names a dtype that is to blame
    problem = "is reversed, byte-swapped or steps by part of an element, so its memory cannot be shared; use tensor()"
    raise bad_argument(ValueError, "ndarray", problem)


@function()
def frombuffer(buffer: Any, *, dtype: dtype, count: int = -1, offset: int = 0, requires_grad: bool = False) -> Tensor:
    """A vector that shares the memory of a buffer, as `from_numpy` does that of an array.

    It starts `offset` bytes in, and has `count` elements, or if that is negative all the rest.
    """
    import numpy

    try:
        whole = memoryview(buffer).cast("B")
    except TypeError:
        raise bad_argument(ValueError, "buffer", "must be a contiguous buffer of at least one byte") from None
    if not 0 <= offset < len(whole):
        raise bad_argument(ValueError, "offset", f"is {offset}, which is outside a buffer of {len(whole)} bytes")
    room, spare = divmod(len(whole) - offset, dtype.itemsize)
    if count < 0 and spare:
        raise bad_argument(ValueError, "buffer", f"has {spare} bytes left over after its last {dtype._name}")
    if not count or count > room:
        raise bad_argument(ValueError, "count", f"must be from 1 to {room}, as the buffer allows, but is {count}")
    storage = from_numpy(numpy.asarray(whole[offset:][: (room if count < 0 else count) * dtype.itemsize]))._storage
    result = _core.place(None, storage, dtype, storage.nbytes // dtype.itemsize, None, 0)
    return made(result, None, None, None, requires_grad)


def copy_of_array(array: Any, wanted: dtype | None) -> Tensor:
    """Takes any array or NumPy scalar of numbers, however it lies in memory."""
    if (source := shared(array)) is None:
        import numpy

        native = array.dtype.newbyteorder("=")
        if wanted is not None and native.kind == "f" and native.itemsize > 8:
            native = numpy.float64 if wanted._category > Category.INTEGER else numpy.int64
        source = from_numpy(numpy.array(array, dtype=native))
    return _core.converted(source, wanted or source.dtype)


def promoted_as_in_numpy(input: Tensor, array: Any, divides: bool) -> tuple[Tensor, Tensor]:
    """The operands of `tensor + array` and its kin. PyTorch leaves those to NumPy, whose dtypes are often wider."""
    other = copy_of_array(array, None) if (found := shared(array)) is None else found
    if input.dtype not in _IN_NUMPY:
        return input, other
    common = _native_dtype(sys.modules["numpy"].promote_types(_numpy_dtype(input.dtype), _numpy_dtype(other.dtype)))
    assert common is not None
    if divides and common._category <= Category.INTEGER:
        common = _core.float64
    return input.to(common), other.to(common)


def flipped_problem(input: Tensor) -> str:
    """Why no other library can be given the memory of a lazy view."""
    bit, method = ("conjugate", "resolve_conj") if input._flags & Flag.CONJUGATED else ("negative", "resolve_neg")
    return f"has the {bit} bit set, so its memory does not hold its values; call {method}() first"


@traits(Trait.NEEDS_NO_KERNEL, Trait.ON_HOST, Trait.SEES_FLIPS)
@composite
@method("numpy")
def to_numpy(input: Tensor, *, force: bool = False) -> Any:
    """An array that shares this tensor's memory. While it lives, the storage cannot grow."""
    import numpy

    if input.requires_grad and not force and _core.is_grad_enabled():
        raise bad_argument(RuntimeError, "input", "requires grad; call detach() first")
    if input._flags & FLIPPED:
        if not force:
            raise bad_argument(RuntimeError, "input", flipped_problem(input))
        input = resolved(input.detach())
    if input.dtype not in _IN_NUMPY:
        wider = "cfloat" if input.dtype.is_complex else "float"
        raise bad_argument(
            TypeError, "input", f"is {input.dtype._name}, which NumPy lacks; convert it with {wider}() first"
        )
    kind, memory = input.dtype, memoryview(Export(input._storage))
    if not input.numel():
        return numpy.ndarray(input.shape, _numpy_dtype(kind), memory)
    in_bytes = kind.itemsize.__mul__
    strides = tuple(map(in_bytes, input.stride()))
    return numpy.ndarray(input.shape, _numpy_dtype(kind), memory, in_bytes(input.storage_offset()), strides)


@traits(Trait.NEEDS_NO_KERNEL, Trait.ON_HOST, Trait.SEES_FLIPS)
@composite
@method()
def __array__(input: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy

    return numpy.array(to_numpy(input), dtype=dtype, copy=copy)


@composite
@method()
def __array_wrap__(input: Tensor, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
    """Makes a tensor of what a NumPy function returns for one, if there is a dtype for it."""
    if (array.dtype.kind, array.dtype.itemsize) not in ARRAY_DTYPES:
        return array
    return copy_of_array(array, None) if (result := shared(array)) is None else result


hooks.provide(promoted_as_in_numpy=promoted_as_in_numpy)
