"""Reads stretches of a file into storages and checks them, on several threads."""

import os
import zlib
from collections.abc import Sequence
from functools import cache
from typing import IO, Any, NamedTuple

from rushlight._core import Export, Storage
from rushlight._core.paging import allow_huge_pages, fault_in
from rushlight._loops.python_threads import map_in_threads
from rushlight.serialization._unpickler import Reading

_PIECE = 1 << 20  # small enough to be checked while it is still in the processor's cache
_TASK = 16 * _PIECE
_POLYNOMIAL = 0xEDB88320  # CRC-32's, with the constant term in the highest bit


class Extent(NamedTuple):
    name: str
    start: int
    storage: Storage
    checksum: int  # 0 if the file has none


def read_extents(file: IO[bytes], extents: Sequence[Extent], reading: Reading, is_own: bool) -> None:
    """`is_own` says that the file is a plain one, which threads can read by its descriptor."""

    def read_piece(piece: memoryview, position: int) -> int:
        if is_own:
            return os.preadv(file.fileno(), [piece], position)
        file.seek(position)
        source: Any = file
        return source.readinto(piece)

    def run(task: tuple[Extent, int]) -> int:
        extent, done = task
        target, checksum = memoryview(Export(extent.storage))[: done + _TASK], 0
        while done < len(target):
            fault_in(extent.storage, done, done + _PIECE)
            if not (count := read_piece(target[done : done + _PIECE], extent.start + done)):
                raise RuntimeError(f"load: {reading.name} is truncated: it ends inside {extent.name!r}")
            if extent.checksum:
                checksum = zlib.crc32(target[done : done + count], checksum)
            done += count
        return checksum

    tasks = [(extent, offset) for extent in extents for offset in range(0, extent.storage.nbytes, _TASK)]
    for extent in extents:
        allow_huge_pages(extent.storage, False)
    if is_own and sum(each.storage.nbytes for each in extents) > _TASK:
        checksums = map_in_threads(run, tasks)
    else:
        checksums = list(map(run, tasks))
    for extent in extents:
        allow_huge_pages(extent.storage, True)  # the system may join the small ones later
    so_far = 0
    for (extent, offset), checksum in zip(tasks, checksums, strict=True):
        rest = extent.storage.nbytes - offset
        so_far = _product(so_far, _shift(8 * min(rest, _TASK))) ^ checksum if offset else checksum
        if rest <= _TASK and so_far != extent.checksum:
            raise reading.damaged(f"the bytes of {extent.name!r} do not match their checksum")


def _product(a: int, b: int) -> int:
    """Of two polynomials, modulo CRC-32's."""
    total = 0
    for power in range(32):
        total ^= b * (a >> (31 - power) & 1)
        b = b >> 1 ^ _POLYNOMIAL * (b & 1)
    return total


@cache
def _shift(bits: int) -> int:
    """x ** bits: what a checksum is multiplied by when that many more bits follow it."""
    if bits < 32:
        return 1 << (31 - bits)
    return _product(_shift(bits // 2), _shift(bits - bits // 2))
