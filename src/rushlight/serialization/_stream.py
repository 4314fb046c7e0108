"""The older format: three headers, the object and a list of keys, as pickles; then each storage's size and bytes."""

import io
import pickle
import struct
from collections.abc import Callable, Sequence
from typing import IO, Any

from rushlight._core import Storage, uint8
from rushlight.serialization._extents import Extent, read_extents
from rushlight.serialization._guarded import GuardedUnpickler
from rushlight.serialization._names import Name
from rushlight.serialization._pickler import Saved
from rushlight.serialization._recipes import STORAGE_TYPES, require
from rushlight.serialization._unpickler import Reading

_MAGIC = 0x1950A86A20F9469CFC6C
_VERSION = 1001
_SYSTEM = {"protocol_version": _VERSION, "little_endian": True, "type_sizes": {"short": 2, "int": 4, "long": 4}}
_LENGTH = struct.Struct("<q")


def begins(head: bytes) -> bool:
    """Whether a file starts with the pickle of the magic number, in binary or in the text of protocols 0 and 1."""
    return _MAGIC.to_bytes(10, "little") in head[:32] or head.startswith(b"L%d" % _MAGIC)


def write(file: IO[bytes], data: bytes, storages: Sequence[Saved]) -> None:
    for header in (_MAGIC, _VERSION, _SYSTEM):
        file.write(pickle.dumps(header, 2))
    file.write(data)
    file.write(pickle.dumps([saved.key for saved in storages], 2))
    for saved in storages:
        file.write(_LENGTH.pack(saved.length))
        file.write(saved.contents())


class _Anything:
    """Takes the place of every class, function and object while a pickle is surveyed."""

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __call__(self, *args: Any, **kwargs: Any) -> "_Anything":
        return self

    __init__ = __setstate__ = __setitem__ = append = add = _ignore


class _Survey(GuardedUnpickler):
    """Finds where a pickle ends and the item size of each storage, without building any of its objects."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        self.itemsizes: dict[str, int] = {}

    def find_class(self, module: str, name: str) -> Any:
        return STORAGE_TYPES.get(Name(module, name), _Anything)

    def _is_users(self, thing: object) -> bool:
        return thing is _Anything or isinstance(thing, _Anything)

    def persistent_load(self, identity: Any) -> Any:
        if identity[0] == "storage":
            require(identity[1] in STORAGE_TYPES.values(), "a storage has an unknown dtype")
            self.itemsizes[identity[2]] = getattr(identity[1], "dtype", uint8).itemsize
        return _Anything


def _creating(operands: int) -> Callable[[Any], None]:
    def create(survey: Any) -> None:
        survey.stack[-operands:] = [_Anything()]

    return create


# The class may itself be the result of a call, as dill and cloudpickle save one.
_Survey.dispatch = _Survey.dispatch | {pickle.NEWOBJ[0]: _creating(2), pickle.NEWOBJ_EX[0]: _creating(3)}


class _Bounded:
    """A file that reports its end rather than being asked for more bytes than it has."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self.readline = file, size, file.readline

    def read(self, count: int) -> bytes:
        if count > self._size - self._file.tell():
            raise EOFError
        return self._file.read(count)


def read(file: IO[bytes], reading: Reading) -> Any:
    """Leaves the file at the end of the checkpoint, where another may follow."""
    position = file.tell()
    size = file.seek(0, io.SEEK_END)
    file.seek(position)
    bounded = _Bounded(file, size)
    try:
        _, version, _ = (_Survey(bounded, **reading.options).load() for _ in range(3))
        require(version == _VERSION, f"it has the version {version!r}")
        start, survey = file.tell(), _Survey(bounded, **reading.options)
        survey.load()
        end = file.tell()
        places = {}
        for key in _Survey(bounded, **reading.options).load():
            nbytes = _LENGTH.unpack(bounded.read(_LENGTH.size))[0] * survey.itemsizes[key]
            if not 0 <= nbytes <= size - file.tell():
                raise EOFError
            places[key] = file.tell(), nbytes
            file.seek(nbytes, io.SEEK_CUR)
    except EOFError:
        raise reading.truncated(size) from None
    except Exception as error:
        raise reading.damaged(f"{error} ({type(error).__name__})") from None
    position = file.tell()
    file.seek(start)
    data = file.read(end - start)
    extents = [Extent(key, first, Storage(nbytes), 0) for key, (first, nbytes) in places.items()]
    read_extents(file, extents, reading, is_own=False)
    file.seek(position)
    return reading.unpickle(data, {each.name: each.storage for each in extents})
