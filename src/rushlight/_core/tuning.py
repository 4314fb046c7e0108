"""Sizes that the core and the loop skeletons must agree on."""

from typing import Final

STREAM_FROM_BYTES: Final = 16 << 20  # an output this large would only push its inputs out of cache
TRANSPOSE_TILE: Final = (256, 128)  # inner by outer elements
ALONG_CHUNK: Final = 8192  # most elements of one row that a reduction folds in one pass
ACROSS_CHUNK: Final = 512  # most rows that it folds in one pass
ACROSS_COLUMNS: Final = 2048  # most columns whose running states it keeps at once
STRIP_BYTES: Final = 384 << 10  # of a table, on the stack and in the second-level cache
MAX_OPERANDS: Final = 24  # as in native.pxd: a loop's outer strides start this far into `strides`
