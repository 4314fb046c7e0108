"""`save` and `load`, in PyTorch's file format."""

import contextlib
import io
import os
import pickle
import shutil
from collections.abc import Iterator
from typing import IO, Any

from rushlight._ops.explanation import explained
from rushlight._ops.registry import export
from rushlight.serialization import _archive, _foreign, _stream
from rushlight.serialization._guarded import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from rushlight.serialization._pickler import pickled
from rushlight.serialization._unpickler import MapLocation, Reading

__all__ = ["add_safe_globals", "clear_safe_globals", "get_safe_globals", "load", "safe_globals", "save"]

_File = str | os.PathLike[str] | IO[bytes]


@export
@explained
def save(
    obj: object,
    f: _File,
    pickle_module: Any = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Writes `obj` to a path or a binary file, so that `load` or PyTorch can read it.

    A file that is already at the path stays whole until the new one is complete.
    """
    _check_file("save", f, "write")
    data, storages = pickled(obj, pickle_module, pickle_protocol, _use_new_zipfile_serialization)
    with _replacing(os.fspath(f)) if isinstance(f, (str, os.PathLike)) else contextlib.nullcontext(f) as file:
        (_archive if _use_new_zipfile_serialization else _stream).write(file, data, storages)


@export
@explained
def load(
    f: _File,
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Reads what `save` or PyTorch wrote, from a path or a binary file.

    No code from the file runs unless `weights_only` is False. `map_location` is a device for every
    tensor, a dict from saved devices to new ones, or a function of a storage and its saved device.
    With `mmap`, elements are read when they are touched, and changes never reach the file.
    """
    _check_file("load", f, "readinto")
    if pickle_module is not None and weights_only is not False:
        raise RuntimeError("load: argument 'pickle_module' can run code from the file, so it needs weights_only=False")
    is_path = isinstance(f, (str, os.PathLike))
    if mmap and not is_path:
        raise ValueError("load: with mmap=True, argument 'f' must be a path")
    trusted_module = (pickle_module or pickle) if weights_only is False else None
    reading = Reading(_name_of(f), map_location, trusted_module, {"encoding": "utf-8"} | pickle_load_args)
    with open(f, "rb") if isinstance(f, (str, os.PathLike)) else contextlib.nullcontext(f) as opened:
        file = opened if opened.seekable() else io.BytesIO(opened.read())
        start = file.tell()
        head = file.read(_foreign.HEAD_BYTES)
        file.seek(start)
        if head.startswith(_archive.MAGIC):
            return _archive.read(file, reading, is_own=is_path and file is opened, mapped=bool(mmap))
        if not _stream.begins(head):
            raise _foreign.diagnosis(reading.name, head)
        if mmap:
            raise RuntimeError(f"load: {reading.name} has the older format, which mmap=True cannot map; save it again")
        return _stream.read(file, reading)


def _check_file(caller: str, f: object, needed: str) -> None:
    if isinstance(f, io.TextIOBase):
        raise TypeError(f"{caller}: argument 'f' is open as text; open it in binary mode")
    if not isinstance(f, (str, os.PathLike)) and not hasattr(f, needed):
        raise AttributeError(f"{caller}: argument 'f' must be a path or a binary file, not {type(f).__name__}")


def _name_of(f: _File) -> str:
    name = os.fspath(f) if isinstance(f, (str, os.PathLike)) else getattr(f, "name", None)
    return repr(name) if isinstance(name, str) else "the file"


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """A new file, which takes the place of `path` if the block ends well."""
    if os.path.isdir(path):
        raise RuntimeError(f"save: argument 'f' is {path!r}, which is a directory")
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    if not os.path.isdir(folder):
        raise RuntimeError(f"save: argument 'f' is {path!r}, whose directory does not exist")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise PermissionError(f"save: argument 'f' is {path!r}, which is read-only")
    partial = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if os.path.exists(target):
                shutil.copymode(target, partial)
            yield file
        os.replace(partial, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
