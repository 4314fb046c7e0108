"""The public face of a storage."""

import weakref

from rushlight import _core
from rushlight._core import Storage, uint8
from rushlight._devices import CPU, device
from rushlight._tensor import Tensor


class UntypedStorage:
    """The bytes behind a tensor and its views. `UntypedStorage(n)` allocates `n` of them."""

    __module__ = "rushlight"

    def __init__(self, size: int = 0) -> None:
        if size < 0:
            raise RuntimeError(f"UntypedStorage: the size must not be negative, but is {size}")
        self._adopt(Storage(size))

    def _adopt(self, storage: Storage) -> None:
        self._storage, storage.wrapper = storage, weakref.ref(self)

    def _bytes(self) -> Tensor:
        if self._storage.backend is not None:
            raise RuntimeError(f"the storage of a {self.device} tensor, or of a sparse one, has no bytes to show")
        return _core.place(None, self._storage, uint8, self._storage.nbytes, None, 0)

    @property
    def device(self) -> device:
        return CPU if self._storage.backend is None else self._storage.backend.device

    def nbytes(self) -> int:
        """The size in bytes."""
        return self._storage.nbytes

    size = __len__ = nbytes

    def element_size(self) -> int:
        """Always 1."""
        return 1

    def data_ptr(self) -> int:
        """The address of the first byte."""
        return self._storage.address

    def resizable(self) -> bool:
        """Whether the storage can grow: its memory is ours, and nothing has it exported."""
        return self._storage.resizable

    def resize_(self, size: int) -> "UntypedStorage":
        """Grows the storage. It cannot shrink, since its tensors would then reach outside it."""
        if size < self.nbytes():
            raise RuntimeError(f"resize_: a storage of {self.nbytes()} bytes cannot shrink to {size}")
        self._storage.grow(size)
        return self

    def tolist(self) -> list[int]:
        """The bytes, as a list."""
        return list(_core.to_nested(self._bytes()))

    def __getitem__(self, position: int) -> int:
        return int(_core.select(self._bytes(), 0, position).item())

    def __setitem__(self, position: int, value: int) -> None:
        _core.fill(_core.select(self._bytes(), 0, position), value)

    def fill_(self, value: int) -> "UntypedStorage":
        """Sets every byte."""
        _core.fill(self._bytes(), value)
        return self

    def copy_(self, source: "UntypedStorage") -> "UntypedStorage":
        """Copies the bytes of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"copy_: the source has {source.nbytes()} bytes, but this storage has {self.nbytes()}")
        _core.copy_into(self._bytes(), source._bytes())
        return self

    def clone(self) -> "UntypedStorage":
        """A copy."""
        return UntypedStorage(self.nbytes()).copy_(self)

    def __repr__(self) -> str:
        return f"[rushlight.UntypedStorage(device=cpu) of size {self.nbytes()}]"


def wrapper_of(storage: Storage) -> UntypedStorage:
    """The one UntypedStorage that stands for a storage while anyone holds it."""
    wrapper = storage.wrapper and storage.wrapper()
    if wrapper is None:
        wrapper = UntypedStorage.__new__(UntypedStorage)
        wrapper._adopt(storage)
    return wrapper
