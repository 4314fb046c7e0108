"""The public face of a storage."""

import os
import weakref
from collections.abc import Iterator
from typing import Any

from rushlight import _core
from rushlight._core import Export, Storage, hooks, uint8
from rushlight._devices import CPU, device
from rushlight._tensor import Tensor


class UntypedStorage:
    """The bytes behind a tensor and its views. `UntypedStorage(n)` allocates `n` of them."""

    __module__ = "rushlight"
    _storage: Storage

    def __init__(self, size: int = 0) -> None:
        if size < 0:
            raise RuntimeError(f"UntypedStorage: the size must not be negative, but is {size}")
        self._adopt(Storage(size))

    def _adopt(self, storage: Storage) -> None:
        self._storage, storage.wrapper = storage, weakref.ref(self)

    def _bytes(self) -> Tensor:
        if self._storage.backend is not None and not self._storage.on_device:
            raise RuntimeError(f"the storage of a {self.device} tensor, or of a sparse one, has no bytes to show")
        return _core.place(None, self._storage, uint8, self._storage.nbytes, None, 0)

    @staticmethod
    def from_file(filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0) -> "UntypedStorage":
        """The first `nbytes` of a file, mapped and not read. Writes reach the file only if `shared`, which grows it."""
        import mmap

        if nbytes < 0:
            raise RuntimeError(f"from_file: argument 'nbytes' must not be negative, but is {nbytes}")
        try:
            with open(os.fspath(filename), "a+b" if shared else "rb") as file:
                if (size := os.fstat(file.fileno()).st_size) < nbytes:
                    if not shared:
                        raise RuntimeError(f"from_file: {filename} has {size} bytes, fewer than the {nbytes} asked for")
                    file.truncate(nbytes)
                if not nbytes:
                    return UntypedStorage()
                mapped = mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY)
        except OSError as error:
            raise RuntimeError(f"from_file: cannot map {filename}: {error.strerror}") from error
        return wrapper_of(Storage.borrow(address_of(mapped), nbytes, mapped, False))

    def untyped(self) -> "UntypedStorage":
        """This storage."""
        return self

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

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __getitem__(self, position: int | slice) -> Any:
        """A byte, or for a slice another storage over the same memory."""
        if not isinstance(position, slice):
            return _core.select(self._bytes(), 0, position).item()
        part, whole = range(self.nbytes())[position], self._storage
        if part.step != 1:
            raise RuntimeError(f"a slice of a storage must have a step of 1, not {part.step}")
        described = whole.address + part.start, len(part), Export(whole), whole.read_only
        return wrapper_of(
            Storage.borrow_on(whole.backend, *described) if whole.on_device else Storage.borrow(*described)
        )

    def __setitem__(self, position: int, value: int) -> None:
        _core.select(self._bytes(), 0, position).fill_(value)

    def fill_(self, value: int) -> "UntypedStorage":
        """Sets every byte."""
        self._bytes().fill_(value)
        return self

    def copy_(self, source: "UntypedStorage") -> "UntypedStorage":
        """Copies the bytes of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"copy_: the source has {source.nbytes()} bytes, but this storage has {self.nbytes()}")
        self._bytes().copy_(source._bytes())
        return self

    def clone(self) -> "UntypedStorage":
        """A copy."""
        return wrapper_of(self._bytes().clone()._storage)

    def is_shared(self) -> bool:
        """Whether other processes can be given this very memory."""
        from multiprocessing.heap import Arena

        return self._storage.owner is not None and isinstance(self._storage.owner[0], Arena)

    def share_memory_(self) -> "UntypedStorage":
        """Moves the bytes to memory that forked processes share, as do those that `multiprocessing` sends it to."""
        if not self.is_shared() and self._storage.backend is None:
            from multiprocessing.heap import Arena

            arena = Arena(max(self.nbytes(), 1))
            self._storage.move_to(address_of(arena.buffer), arena)
            _send_shared_storages_by_handle()
        return self

    def __repr__(self) -> str:
        return f"[{hooks.package_name}.UntypedStorage(device={self.device}) of size {self.nbytes()}]"


def address_of(buffer: Any) -> int:
    """Where a writable buffer starts."""
    import ctypes

    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def wrapper_of(storage: Storage) -> UntypedStorage:
    """The one UntypedStorage that stands for a storage while anyone holds it."""
    wrapper = storage.wrapper and storage.wrapper()
    if wrapper is None:
        wrapper = UntypedStorage.__new__(UntypedStorage)
        wrapper._adopt(storage)
    return wrapper


def _over_arena(arena: Any, nbytes: int) -> UntypedStorage:
    _send_shared_storages_by_handle()
    return wrapper_of(Storage.borrow(address_of(arena.buffer), nbytes, arena, False))


def _send_shared_storages_by_handle() -> None:
    from multiprocessing.reduction import ForkingPickler

    def reduce(storage: UntypedStorage) -> Any:
        if not storage.is_shared():
            return storage.__reduce_ex__(4)
        return _over_arena, (storage._storage.owner[0], storage.nbytes())

    ForkingPickler.register(UntypedStorage, reduce)
