"""Sizes and strides without any data."""

from collections.abc import Sequence
from math import prod

from rushlight import _core
from rushlight._core import Size, dtype
from rushlight._core.inspection import measure
from rushlight._tensor import Tensor


class Geometry:
    """The sizes, strides and offset of a tensor, or of one that need not exist. Strides default to row-major."""

    __module__ = "rushlight.ext"

    def __init__(
        self, sizes: Tensor | Sequence[int], strides: Sequence[int] | None = None, storage_offset: int = 0
    ) -> None:
        if isinstance(sizes, Tensor):
            if strides is not None or storage_offset:
                raise TypeError("Geometry: takes a tensor, or sizes with their strides and offset, but not both")
            strides, storage_offset = sizes.stride(), sizes.storage_offset()
            sizes = sizes.shape
        if storage_offset < 0:
            raise RuntimeError(f"Geometry: argument 'storage_offset' must not be negative, but is {storage_offset}")
        self._shape, self._offset = Size(sizes), storage_offset
        self._strides, self._contiguous, self._span = measure(self._shape, strides)

    @property
    def shape(self) -> Size:
        return self._shape

    def dim(self) -> int:
        return len(self._shape)

    def numel(self) -> int:
        return prod(self._shape)

    def stride(self) -> tuple[int, ...]:
        return self._strides

    def storage_offset(self) -> int:
        return self._offset

    def is_contiguous(self) -> bool:
        """Whether the elements lie in row-major order without gaps."""
        return self._contiguous

    def storage_size(self, dtype: dtype) -> int:
        """The bytes that a storage must have to hold this geometry, counting the offset."""
        return (self._offset + self._span) * dtype.itemsize if self._span else 0

    def view_strides(self, shape: Sequence[int]) -> tuple[int, ...] | None:
        """The strides of a view in another shape, in which one size may be -1; None if there is no such view."""
        # No element is read, so the storage only has to claim to be large enough.
        nowhere = _core.Storage.borrow(0, self._span, None, True)
        view = _core.view_or_none(_core.place(None, nowhere, _core.uint8, self._shape, self._strides, 0), shape)
        return None if view is None else view.stride()

    def __repr__(self) -> str:
        return f"Geometry({list(self._shape)}, {list(self._strides)}, {self._offset})"


def data_pointer(tensor: Tensor | None) -> int:
    """The address of a tensor's first element, and 0 for None."""
    return 0 if tensor is None else tensor.data_ptr()
