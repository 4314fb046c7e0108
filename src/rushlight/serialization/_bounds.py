"""Finds where a zip archive ends, in a stream in which other things may follow it."""

import io
import struct
from typing import IO

_END_MAGIC = b"PK\x05\x06"
_END = struct.Struct("<4s8xIIH")  # the magic, the directory's size and offset, and the length of the comment
_LOCATOR = struct.Struct(
    "<4s4xQ4x"
)  # which comes before that in a large archive: a magic and the large record's offset
_LARGE_END_BYTES = 56
_CHUNK = 1 << 16


def _end_at(file: IO[bytes], start: int, position: int) -> int | None:
    """If the record at `position` closes the archive that begins at `start`, where that ends."""
    if position - start < _LOCATOR.size:
        return None
    file.seek(position - _LOCATOR.size)
    if len(records := file.read(_LOCATOR.size + _END.size)) < _LOCATOR.size + _END.size:
        return None
    locator_magic, large_end = _LOCATOR.unpack_from(records)
    magic, size, offset, comment = _END.unpack_from(records, _LOCATOR.size)
    length = large_end + _LARGE_END_BYTES + _LOCATOR.size if locator_magic == b"PK\x06\x07" else offset + size
    return position + _END.size + comment if magic == _END_MAGIC and start + length == position else None


def archive_end(file: IO[bytes], start: int) -> int:
    """The end of the file, if no archive can be made out. A record's size follows its bytes, so this must search."""
    size = file.seek(0, io.SEEK_END)
    if _end_at(file, start, size - _END.size) is not None:
        return size
    for first in range(start, size, _CHUNK):
        file.seek(first)
        chunk, found = file.read(_CHUNK + len(_END_MAGIC) - 1), -1
        while (found := chunk.find(_END_MAGIC, found + 1)) >= 0:
            if (end := _end_at(file, start, first + found)) is not None:
                return min(end, size)
    return size


class Prefix:
    """A file that seems to stop at `end`."""

    def __init__(self, file: IO[bytes], end: int) -> None:
        self._file, self._end = file, end
        self.tell, self.seekable = file.tell, file.seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset, whence = max(self._end + offset, 0), io.SEEK_SET
        self._file.seek(offset, whence)
        return self.tell()

    def read(self, count: int = -1) -> bytes:
        rest = max(self._end - self.tell(), 0)
        return self._file.read(rest if count < 0 else min(count, rest))
