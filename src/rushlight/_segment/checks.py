"""What the public functions over groups of rows share."""

from rushlight._compiler.casts import computed_in
from rushlight._ops.promotion import check_real
from rushlight._ops.recording import composite_in
from rushlight._tensor import Tensor

segment_function = composite_in("rushlight.segment")


def widened(tensor: Tensor, name: str, takes_complex: bool = False) -> Tensor:
    """In the dtype that arithmetic is done in, so that half precision is rounded once, at the end."""
    if not takes_complex:
        check_real(tensor.dtype, name)
    return tensor.to(computed_in(tensor.dtype))
