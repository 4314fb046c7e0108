"""Searches for the tasks of a blocked product. The core's `multiplying` asks if one is worth threads."""

from collections.abc import Iterator

from rushlight._core.caches import bounded_cache
from rushlight._core.product_tuning import BLOCK_ROW_BYTES, TASK_ROWS, TILE_ROWS, WIDEST_PANEL_BYTES
from rushlight._loops.cpu.frame import CACHE_LINE

# Each task costs as much as so many more rows and columns would,
_EXTRA_ROWS, _EXTRA_COLUMNS = 6, 4
_STRAGGLING = 0.15  # and the last thread ends about this part of a task late.


def _widths(columns: int, itemsize: int) -> Iterator[int]:
    """Downward by whole panels, and then by halves of one."""
    row_bytes = BLOCK_ROW_BYTES
    while row_bytes >= CACHE_LINE:
        yield (width := min(row_bytes // itemsize, columns))
        while row_bytes >= max(width * itemsize, CACHE_LINE):
            row_bytes -= WIDEST_PANEL_BYTES if row_bytes > WIDEST_PANEL_BYTES else row_bytes // 2


@bounded_cache
def cut_blocks(columns: int, rows: int, matrices: int, itemsize: int, threads: int) -> tuple[int, int]:
    """The width of the tasks that would end soonest, and into how many the rows are cut.

    Small tasks share out evenly, but each packs its own factors.
    """
    straggling = _STRAGGLING if threads > 1 else 0
    soonest, best = float("inf"), (columns, 1)
    for width in _widths(columns, itemsize):
        cuts, strips = -(-rows // TASK_ROWS), matrices * -(-columns // width)
        while True:
            height = min(-(-rows // (cuts * TILE_ROWS)) * TILE_ROWS, rows)
            tasks = strips * -(-rows // height)
            end = (-(-tasks // threads) + straggling) * (height + _EXTRA_ROWS) * (width + _EXTRA_COLUMNS)
            if end < soonest:
                soonest, best = end, (width, cuts)
            if height <= TILE_ROWS or tasks > 8 * (threads - 1):
                break
            cuts += 1 + cuts // 8
    return best
