"""Decides how a large gather or scatter meets the caches. The core's `picking` asks where the geometry allows."""

from rushlight._core.picking import Picking
from rushlight._core.tuning import STRIP_BYTES

_OWNED_TABLE_BYTES = 256 << 10
_FAR_TABLE_BYTES = 4 << 20  # beyond the second-level cache of any processor
_MOST_OWNERS = 4  # since each reads every index


def strip_tile(size: int, itemsize: int, columns: int, rows: int) -> tuple[int, int] | None:
    """The tile for a table of `size` by `columns`, in each column of which `rows` are picked, if strips pay."""
    if not 0 < size // 8 <= rows:  # few picks would not repay the copy
        return None
    width = STRIP_BYTES // itemsize // size & -8
    return (width, 64 * size) if 0 < 4 * width <= columns else None


def element_owners(table_bytes: int, repeats: float, threads: int) -> tuple[int, int] | None:
    """How many owners share the updates of single elements, and the loop's mode, unless one thread is as quick.

    They pay if the updates stray over a large table. `repeats` is the part of them that meets a recent cache line.
    """
    is_far = table_bytes >= _FAR_TABLE_BYTES
    if table_bytes < _OWNED_TABLE_BYTES or repeats > (1 / 4 if is_far else 1 / 12):
        return None
    return min(threads, _MOST_OWNERS), Picking.BY_OWNER | Picking.FAR * is_far
