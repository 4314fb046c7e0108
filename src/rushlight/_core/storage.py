"""A block of bytes that tensors share."""

import cython
from cython import cast
from cython.cimports.cpython.buffer import PyBuffer_FillInfo
from cython.cimports.libc.string import memcpy
from cython.cimports.rushlight._core.memory import allocate, release
from cython.cimports.rushlight._core.native import i64

from rushlight._core.errors import bad_call


@cython.no_gc
@cython.freelist(64)
@cython.cclass
class Storage:
    """Never shrinks, so a view that fitted once always does."""

    def __init__(self, nbytes: i64) -> None:
        self.grow(nbytes)

    @staticmethod
    def borrow(address: cython.size_t, nbytes: i64, owner: object, read_only: cython.bint) -> object:
        """Wraps memory that stays valid while `owner` lives."""
        storage: Storage = Storage.__new__(Storage)
        storage.data, storage.nbytes = cast(cython.p_char, address), nbytes
        storage.owner, storage.read_only = (owner,), read_only
        return storage

    def __dealloc__(self) -> None:
        if self.data and self.owner is None:
            release(self.data, self.nbytes)

    @property
    def address(self) -> int:
        return cast(cython.size_t, self.data)

    @property
    def resizable(self) -> bool:
        return self.owner is None and not self.pins

    def grow(self, nbytes: i64) -> cython.int:
        if nbytes <= self.nbytes:
            return 0
        if self.owner is not None:
            raise bad_call(RuntimeError, "cannot grow a storage whose memory belongs to another object")
        if self.pins:
            raise bad_call(RuntimeError, "cannot grow a storage that an exported array or a running operator is using")
        data = allocate(nbytes)
        if self.data:
            memcpy(data, self.data, self.nbytes)
            release(self.data, self.nbytes)
        self.data, self.nbytes = data, nbytes
        return 0


@cython.no_gc
@cython.cclass
class Export:
    """Holds a storage's memory in place, and lends it through the buffer protocol."""

    def __cinit__(self, storage: Storage) -> None:
        self.storage = storage
        storage.pins += 1

    def __dealloc__(self) -> None:
        if self.storage is not None:
            self.storage.pins -= 1

    def __getbuffer__(self, view: cython.pointer[cython.Py_buffer], flags: cython.int) -> None:
        storage = self.storage
        data: cython.p_void = storage.data if storage.data else cast(cython.p_void, self)
        PyBuffer_FillInfo(view, self, data, storage.nbytes, storage.read_only, flags)


def new_storage(nbytes: i64) -> Storage:
    storage: Storage = Storage.__new__(Storage)
    if nbytes:
        storage.data, storage.nbytes = allocate(nbytes), nbytes
    return storage
