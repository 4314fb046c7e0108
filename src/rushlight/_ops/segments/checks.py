"""What the public functions over groups of rows share."""

from typing import Any

from rushlight._compiler.casts import computed_in
from rushlight._dispatch.promotion import check_real
from rushlight._dispatch.recording import composite_in
from rushlight._ops.creation.sequences import arange
from rushlight._ops.indexing.indexed_loops import are_few
from rushlight._tensor import Tensor

segment_function = composite_in("rushlight.segment")


def widened(tensor: Tensor, name: str, takes_complex: bool = False) -> Tensor:
    """In the dtype that arithmetic is done in, so that half precision is rounded once, at the end."""
    if not takes_complex:
        check_real(tensor.dtype, name)
    return tensor.to(computed_in(tensor.dtype))


def rows_for(index: Any, matrix: Tensor, name: str, takes_complex: bool) -> tuple[Tensor, Tensor]:
    """`widened` rows and where `index` finds them. If the loops would need a copy and few are named, only those."""
    is_copied = computed_in(matrix.dtype) is not matrix.dtype or not matrix.is_contiguous()
    if is_copied and are_few(len(index) * matrix.size(1), matrix.numel()):
        matrix, index = matrix.index_select(0, index), arange(len(index), dtype=index.dtype, device=index.device)
    return widened(matrix, name, takes_complex), index
