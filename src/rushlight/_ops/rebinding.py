"""Methods that change which memory a tensor shows, or in what shape, while it stays the same object."""

from collections.abc import Sequence

from rushlight import _core
from rushlight._core import check_same_dtype
from rushlight._core.errors import bad_argument, bad_call
from rushlight._core.memory_formats import contiguous_format, format_strides, memory_format
from rushlight._ops import strided_views, views
from rushlight._ops.registry import method, publish
from rushlight._ops.views import Sizes, either
from rushlight._storage import UntypedStorage
from rushlight._tensor import Tensor, instance_of


def become(input: Tensor, source: Tensor) -> Tensor:
    _core.place(input, source._storage, source.dtype, source.shape, source.stride(), source.storage_offset())
    if input._leaf is not None:
        input._leaf.describe(input)
    return input


@method()
def set_(
    input: Tensor,
    source: Tensor | UntypedStorage | None = None,
    storage_offset: int | None = None,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Tensor:
    """Makes this tensor show the memory of `source`: as `source` does, or in the geometry given."""
    if (storage_offset is None) != (size is None) or (size is None and stride is not None):
        raise bad_call(TypeError, "needs 'storage_offset' and 'size' together")
    if source is None:
        return become(input, _core.empty(0, input.dtype))
    if isinstance(source, Tensor):
        check_same_dtype(source, "source", input, "input")
        if size is None or storage_offset is None:
            return become(input, source)
        if not source.is_contiguous():
            raise bad_argument(RuntimeError, "source", "must be contiguous when a size is given")
        storage_offset += source.storage_offset()
    elif size is None:
        storage_offset, size = 0, [source.nbytes() // input.dtype.itemsize]
    return _core.place(input, source._storage, input.dtype, size, stride or None, storage_offset, True)


@method()
def resize_(
    input: Tensor, *sizes: Sizes, size: Sizes | None = None, memory_format: memory_format | None = None
) -> Tensor:
    """Makes this tensor dense in a new shape, growing its storage if need be. New elements are not initialised."""
    wanted = either(sizes, size, "size")
    shape = _core.Size(wanted[0] if isinstance(wanted[0] if wanted else 0, Sequence) else wanted)
    if shape == input.shape and memory_format is None:
        return input
    strides = format_strides(shape, memory_format or contiguous_format)
    return _core.place(input, input._storage, input.dtype, shape, strides, input.storage_offset(), True)


@method()
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: memory_format | None = None) -> Tensor:
    """`resize_` to the shape of another tensor."""
    return resize_(input, the_template.shape, memory_format=memory_format)


@method()
def squeeze_(input: Tensor, dim: Sizes | None = None, *more: int) -> Tensor:
    """`squeeze` in place."""
    return become(input, views.squeeze(input, dim, *more))


@method()
def unsqueeze_(input: Tensor, dim: int) -> Tensor:
    """`unsqueeze` in place."""
    return become(input, views.unsqueeze(input, dim))


@method()
def transpose_(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """`transpose` in place."""
    return become(input, views.transpose(input, dim0, dim1))


@method()
def t_(input: Tensor) -> Tensor:
    """`t` in place."""
    return become(input, views.t(input))


@method()
def as_strided_(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    """`as_strided` in place."""
    return become(input, strided_views.as_strided(input, size, stride, storage_offset))


@method()
def as_subclass(input: Tensor, cls: type[Tensor]) -> Tensor:
    """The same memory and geometry in an instance of `cls`."""
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise bad_argument(TypeError, "cls", "must be a subclass of Tensor")
    return instance_of(cls, input)


def _get_data(input: Tensor) -> Tensor:
    data = _core.detached(input)
    data._uncounted = True
    return data


def _set_data(input: Tensor, source: Tensor) -> None:
    if not isinstance(source, Tensor):
        raise TypeError(f"data must be a Tensor, not {type(source).__name__}")
    if input.requires_grad and not source.dtype.is_floating_point:
        raise RuntimeError(f"data of a tensor that requires grad must be floating, not {source.dtype._name}")
    become(input, source)


_DATA = property(
    _get_data, _set_data, doc="Another tensor of the same memory. Assigning to it rebinds this one, dtype and all."
)
publish(_DATA, "data", function=False, method=True)
