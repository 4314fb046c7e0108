"""Sizes that the core and the loop skeletons must agree on."""

from typing import Final

STREAM_FROM_BYTES: Final = 16 << 20  # an output this large would only push its inputs out of cache
TRANSPOSE_TILE: Final = (256, 128)  # inner by outer elements
ALONG_CHUNK: Final = 8192  # most elements of one row that a reduction folds in one pass
ACROSS_CHUNK: Final = 512  # most rows that it folds in one pass
ACROSS_COLUMNS: Final = 2048  # most columns whose running states it keeps at once
STRIP_BYTES: Final = 384 << 10  # of a table, in the second-level cache
SCRATCH_BYTES: Final = 2 << 20  # each thread's room for a loop's large arrays
NO_SCRATCH: Final = -2  # what a loop returns if it cannot have that room
MAX_PARAMETERS: Final = 16  # as in native.pxd
MAX_OPERANDS: Final = 24  # as in native.pxd: a loop's outer strides start this far into `strides`
