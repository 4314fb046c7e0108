"""The memory behind tensors."""

from typing import Any

from rushlight import _core
from rushlight._core.errors import bad_argument
from rushlight._devices import CPU, DeviceLike, device
from rushlight._ops.explanation import explained
from rushlight._ops.registry import export, publish
from rushlight._storage import UntypedStorage
from rushlight._tensor import Tensor

__all__ = ["TypedStorage", "UntypedStorage"]


@export
@explained
class TypedStorage:
    """An `UntypedStorage` read as elements of one dtype, as older programs ask for it with `Tensor.storage()`."""

    def __init__(
        self,
        size: int = 0,
        *,
        wrap_storage: UntypedStorage | None = None,
        dtype: _core.dtype | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        if wrap_storage is None and device is not None and type(CPU)(device).type not in ("cpu", "meta"):
            raise RuntimeError(f"TypedStorage: argument 'device' must be the CPU, but is '{device}'")
        if not isinstance(wrap_storage, UntypedStorage | None):
            raise bad_argument(TypeError, "wrap_storage", f"must be UntypedStorage, not {type(wrap_storage).__name__}")
        self.dtype = dtype or _core.get_default_dtype()
        self._untyped_storage = UntypedStorage(size * self.dtype.itemsize) if wrap_storage is None else wrap_storage

    def _elements(self) -> Tensor:
        return _core.place(None, self._untyped_storage._storage, self.dtype, len(self), None, 0)

    def untyped(self) -> UntypedStorage:
        """The same memory, as bytes."""
        return self._untyped_storage

    @property
    def device(self) -> device:
        return self._untyped_storage.device

    def element_size(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    def nbytes(self) -> int:
        """The size in bytes."""
        return self._untyped_storage.nbytes()

    def size(self) -> int:
        """The number of elements."""
        return self.nbytes() // self.dtype.itemsize

    __len__ = size

    def data_ptr(self) -> int:
        """The address of the first element."""
        return self._untyped_storage.data_ptr()

    def tolist(self) -> list[Any]:
        """The elements, as a list."""
        return self._elements().tolist()

    def __getitem__(self, position: int) -> Any:
        return self._elements()[position].item()

    def __setitem__(self, position: int | slice, value: Any) -> None:
        self._elements()[position] = value


def _storage(input: Tensor) -> TypedStorage:
    """The elements that this tensor and its views share."""
    return TypedStorage(wrap_storage=input.untyped_storage(), dtype=input.dtype)


publish(_storage, "storage", function=False, method=True)


@export
def is_storage(obj: object) -> bool:
    """Whether `obj` is a storage."""
    return isinstance(obj, (TypedStorage, UntypedStorage))
