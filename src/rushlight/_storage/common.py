"""What a storage of bytes and one of elements can both do, by way of a vector over the whole of it."""

from collections.abc import Iterator
from typing import Any, Self

from rushlight import _core
from rushlight._core import Storage, hooks
from rushlight._devices import CPU, DeviceLike, device
from rushlight._tensor import Tensor


class StorageBase:
    _storage: Storage
    is_sparse = is_sparse_csr = is_hpu = False

    def _elements(self) -> Tensor:
        raise NotImplementedError

    def _like(self, storage: Storage) -> Self:
        """Other memory, read as this is."""
        raise NotImplementedError

    def element_size(self) -> int:
        raise NotImplementedError

    def _over(self, elements: Tensor) -> Self:
        return self if elements._storage is self._storage else self._like(elements._storage)

    @property
    def device(self) -> device:
        return CPU if self._storage.backend is None else self._storage.backend.device

    @property
    def is_cuda(self) -> bool:
        return self.device.type == "cuda"

    def get_device(self) -> int | None:
        """The index of the device."""
        return self.device.index

    def nbytes(self) -> int:
        """The size in bytes."""
        return self._storage.nbytes

    def size(self) -> int:
        """The number of elements."""
        return self._storage.nbytes // self.element_size()

    __len__ = size

    def data_ptr(self) -> int:
        """The address of the first byte."""
        return self._storage.address

    def resizable(self) -> bool:
        """Whether the storage can grow: its memory is ours, and nothing has it exported."""
        return self._storage.resizable

    def resize_(self, size: int) -> Self:
        """Changes the size. After a shrink, tensors that reach past the end have no values until it grows again."""
        self._storage.resize(size * self.element_size())
        return self

    def tolist(self) -> list[Any]:
        """The elements, as a list."""
        return self._elements().tolist()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __setitem__(self, position: int | slice, value: Any) -> None:
        self._elements()[position] = value

    def fill_(self, value: Any) -> Self:
        """Sets every element."""
        self._elements().fill_(value)
        return self

    def copy_(self, source: "StorageBase", non_blocking: bool | None = None) -> Self:
        """Copies the bytes of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"copy_: the source has {source.nbytes()} bytes, but this storage has {self.nbytes()}")
        self._bytes().copy_(source._bytes(), bool(non_blocking))
        return self

    def _bytes(self) -> Tensor:
        if self._storage.backend is not None and not self._storage.on_device:
            raise RuntimeError(f"the storage of a {self.device} tensor, or of a sparse one, has no bytes to show")
        return _core.place(None, self._storage, _core.uint8, self._storage.nbytes, None, 0)

    def clone(self) -> Self:
        """A copy."""
        return self._over(self._bytes().clone())

    def new(self) -> Self:
        """An empty storage like this one."""
        return self._like(allocated("new", 0, self.device))

    def to(self, *, device: DeviceLike, non_blocking: bool = False) -> Self:
        """This storage if it is on that device, or else a copy there."""
        if (wanted := _with_storages("to", device)).type == "meta":
            return self._like(allocated("to", self.nbytes(), wanted))
        return self._over(self._bytes().to(wanted, non_blocking=non_blocking))

    def cpu(self) -> Self:
        """`to` the CPU."""
        return self.to(device=CPU)

    def cuda(self, device: DeviceLike | None = None, non_blocking: bool = False) -> Self:
        """`to` a GPU, by default the current one."""
        return self._over(self._bytes().cuda(device, non_blocking))

    def is_pinned(self) -> bool:
        """Whether `pin_memory` made this memory."""
        return self._bytes().is_pinned()

    def pin_memory(self) -> Self:
        """The bytes in page-locked memory."""
        return self._over(self._bytes().pin_memory())

    def is_shared(self) -> bool:
        """Whether other processes can be given this very memory."""
        return self._storage.owner is not None and isinstance(self._storage.owner[0], SharedMemory)

    @property
    def filename(self) -> str | None:
        """The file that `from_file` mapped, if writes reach it."""
        return self._storage.owner[0].filename if self.is_shared() else None

    def share_memory_(self) -> Self:
        """Moves the bytes to memory that forked processes share, as do those that `multiprocessing` sends it to."""
        hooks.share_storage(self._storage)
        return self

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        """The name of this storage's type; or its elements in another, given as a dtype, a class or such a name."""
        if dtype is None:
            return f"{hooks.package_name}.{hooks.storage_type_name(self)}"
        return hooks.converted_storage(self, dtype)


class SharedMemory:
    """The owner of bytes that other processes can map."""

    filename: str | None = None


def _with_storages(caller: str, place: DeviceLike) -> device:
    if (found := device(place)).type not in ("cpu", "cuda", "meta"):
        raise RuntimeError(f"{caller}: argument 'device' is '{found}', where there are no storages")
    return found


def allocated(caller: str, nbytes: int, place: DeviceLike | None) -> Storage:
    if nbytes < 0:
        raise RuntimeError(f"{caller}: the size must not be negative, but is {nbytes}")
    if place is None or (place := _with_storages(caller, place)).type == "cpu":
        return Storage(nbytes)
    return _core.empty(0, _core.uint8).new_empty(nbytes, device=place)._storage


def _define_conversion(name: str, kind: _core.dtype) -> None:
    def convert(self: StorageBase) -> Any:
        return self.type(kind)

    convert.__name__, convert.__doc__ = name, f"A typed storage of the elements, converted to {kind._name}."
    setattr(StorageBase, name, convert)


for _name, _kind in {
    "bool": _core.bool_,
    "byte": _core.uint8,
    "char": _core.int8,
    "short": _core.int16,
    "int": _core.int32,
    "long": _core.int64,
    "half": _core.float16,
    "bfloat16": _core.bfloat16,
    "float": _core.float32,
    "double": _core.float64,
    "complex_float": _core.complex64,
    "complex_double": _core.complex128,
}.items():
    _define_conversion(_name, _kind)
