"""The zip format: `data.pkl` is the pickle, and `data/KEY` a storage's bytes, aligned so that they can be mapped."""

import io
import struct
import types
import zipfile
import zlib
from collections.abc import Sequence
from pickle import UnpicklingError
from typing import IO, Any

from rushlight import _core
from rushlight._core import Export, Storage
from rushlight._storage.mapping import Mapping
from rushlight.serialization._bounds import Prefix, archive_end
from rushlight.serialization._extents import Extent, read_extents
from rushlight.serialization._pickler import Saved
from rushlight.serialization._unpickler import Reading

MAGIC = b"PK\x03\x04"
_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the magic, then the lengths of the name and of the extra field
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = struct.Struct("<2sH")
_BEST_DEFLATION = 1032  # the most that the algorithm can shrink anything
_LATEST_VERSION = 10
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError, struct.error


def write(file: IO[bytes], data: bytes, storages: Sequence[Saved]) -> None:
    # Without `seek` and `tell`, offsets count from where the archive starts, and each byte is written once.
    sink: Any = types.SimpleNamespace(write=lambda chunk: _write_all(file, chunk), flush=getattr(file, "flush", int))
    archive = zipfile.ZipFile(sink, "w")
    try:
        _add(archive, "data.pkl", data)
        _add(archive, "byteorder", b"little")
        for saved in storages:
            _add(archive, f"data/{saved.key}", saved.contents())
        _add(archive, "version", b"3\n")
        archive.close()
    finally:
        archive.fp = None  # so that half an archive is never given a directory


def _write_all(file: IO[bytes], chunk: bytes | memoryview) -> int:
    rest = memoryview(chunk)
    while rest:  # an unbuffered file may take only a part
        taken = file.write(rest)
        rest = rest[len(rest) if taken is None else taken :]
    return len(chunk)


def _add(archive: zipfile.ZipFile, name: str, contents: bytes | memoryview) -> None:
    record = zipfile.ZipInfo(f"archive/{name}")
    is_large = len(contents) > zipfile.ZIP64_LIMIT // 2
    header = _LOCAL_HEADER.size + len(record.filename) + _PADDING_FIELD.size + is_large * _ZIP64_FIELD_BYTES
    padding = -(archive.start_dir + header) % _ALIGNMENT
    record.extra = _PADDING_FIELD.pack(b"FB", padding) + bytes(padding)
    with archive.open(record, "w", force_zip64=is_large) as member:
        member.write(contents)


def read(file: IO[bytes], reading: Reading, is_own: bool, mapped: bool) -> Any:
    """Leaves the file at the end of the archive. `is_own` says that `load` opened it, so that it is a plain one."""
    start = file.tell()
    size = archive_end(file, start)
    bounded: Any = Prefix(file, size)
    try:
        archive = zipfile.ZipFile(bounded)
    except (*_ZIP_ERRORS, OSError) as error:
        if zipfile.is_zipfile(bounded):
            raise reading.damaged(f"its directory is unreadable ({error})") from None
        raise RuntimeError(
            f"load: {reading.name} is truncated: it ends after {size} bytes, before its directory"
        ) from None
    try:
        with archive:
            if min((each.header_offset for each in archive.infolist()), default=start) > start:
                raise RuntimeError(f"load: {reading.name} is truncated: another archive begins before its directory")
            records = _records(archive, reading)
            starts = _starts(file, records, size, reading)
            small: dict[str, bytes] = {
                name: _read_whole(archive, records[name])
                for name in ("data.pkl", "byteorder", "version")
                if name in records
            }
            _check_dialect(small, reading)
            stored = {name: record for name, record in records.items() if name.startswith("data/")}
            storages = _storages(archive, file, stored, starts, reading, is_own, mapped)
    except _ZIP_ERRORS as error:
        raise reading.damaged(error) from None
    file.seek(size)
    return reading.unpickle(small["data.pkl"], storages)


def _records(archive: zipfile.ZipFile, reading: Reading) -> dict[str, zipfile.ZipInfo]:
    """The checkpoint's records, by their names within its folder."""
    members = {each.filename: each for each in archive.infolist() if not each.filename.endswith("/")}
    pickles = [name for name in members if name.rpartition("/")[2] == "data.pkl"]
    if len(pickles) != 1:
        names = list(members)
        kind = "a NumPy archive" if names and names[0].endswith(".npy") else "a zip archive"
        raise UnpicklingError(f"load: {reading.name} is not a checkpoint, but {kind} that holds {names[:3]}")
    folder = pickles[0].removesuffix("data.pkl")
    if f"{folder}constants.pkl" in members:
        raise RuntimeError(f"load: {reading.name} is a TorchScript program; save its state_dict() with PyTorch instead")
    return {name.removeprefix(folder): each for name, each in members.items() if name.startswith(folder)}


def _starts(file: IO[bytes], records: dict[str, zipfile.ZipInfo], size: int, reading: Reading) -> dict[str, int]:
    """Where each record's bytes begin. They must lie apart in the file, so reading them takes no more than it holds."""
    starts, end = {}, 0
    for name, record in sorted(records.items(), key=lambda pair: pair[1].header_offset):
        if not end <= record.header_offset <= size - _LOCAL_HEADER.size:
            raise reading.damaged(
                f"the record {name!r} starts at {record.header_offset}, where there is no room for it"
            )
        file.seek(record.header_offset)
        magic, *lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        if magic != MAGIC:
            raise reading.damaged(f"the record {name!r} is not where the directory says")
        if record.flag_bits & 1 or record.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise reading.damaged(f"the record {name!r} is encrypted, or compressed in an unknown way")
        starts[name] = record.header_offset + _LOCAL_HEADER.size + sum(lengths)
        end = starts[name] + record.compress_size
        if end > size or record.file_size > record.compress_size * (_BEST_DEFLATION if record.compress_type else 1):
            raise reading.damaged(f"the record {name!r} claims more bytes than the file's {size} can hold")
    return starts


def _read_whole(archive: zipfile.ZipFile, record: zipfile.ZipInfo) -> bytes:
    if not record.CRC:  # PyTorch can be told to leave checksums out
        del record.CRC
    with archive.open(record) as member:
        return member.read(record.file_size)


def _check_dialect(small: dict[str, bytes], reading: Reading) -> None:
    if small.get("byteorder", b"little") != b"little":
        raise RuntimeError(f"load: {reading.name} was written on a big-endian machine, which is not supported")
    if int(small.get("version", b"1")) > _LATEST_VERSION:
        raise RuntimeError(f"load: {reading.name} has format version {int(small['version'])}, which is too new")


def _storages(
    archive: zipfile.ZipFile,
    file: IO[bytes],
    records: dict[str, zipfile.ZipInfo],
    starts: dict[str, int],
    reading: Reading,
    is_own: bool,
    mapped: bool,
) -> dict[str, Storage]:
    whole = Mapping(file.fileno(), 0, file.seek(0, io.SEEK_END)) if mapped else None
    storages, extents = {}, []
    for name, record in records.items():
        start, size = starts[name], record.file_size
        if not reading.needs_elements:
            storage = _core.dry_run(Storage, size)
        elif whole is not None and size and not record.compress_type and not start % 16:
            storage = whole.storage(start, size)
        elif record.compress_type:
            storage = Storage(size)
            memoryview(Export(storage))[:] = _read_whole(archive, record)
        else:
            storage = Storage(size)
            extents.append(Extent(name, start, storage, record.CRC))
        storages[name.removeprefix("data/")] = storage
    read_extents(file, extents, reading, is_own)
    return storages
