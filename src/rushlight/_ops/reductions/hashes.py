"""Hashes of the elements of a tensor."""

from functools import cache
from operator import xor

from rushlight import _core
from rushlight._compiler.casts import bitcast, cast
from rushlight._core import Kernel, dtype, float64, int64, uint64
from rushlight._core.errors import bad_argument
from rushlight._dispatch.combiners import Reduction
from rushlight._dispatch.outputs import delivered
from rushlight._dispatch.promotion import check_real
from rushlight._dispatch.recording import without_gradient
from rushlight._dispatch.registry import operator
from rushlight._ops.reductions.sums import Dims, check_has_elements, fold_of, reduction_kernel
from rushlight._tensor import Tensor

_XOR = Reduction(lambda kind: 0, xor)


@cache
def _hash_kernel(source: dtype) -> Kernel:
    check_real(source)
    wide = float64 if source.is_floating_point else int64
    return reduction_kernel(fold_of(_XOR, uint64, lambda element: bitcast(cast(element, wide), uint64)), uint64)


@without_gradient
@operator()
def hash_tensor(
    input: Tensor, dim: Dims = (), *, keepdim: bool = False, mode: int = 0, out: Tensor | None = None
) -> Tensor:
    """The exclusive or, over `dim`, of the elements' bits as float64 or int64. The result is uint64."""
    if mode != 0:
        raise bad_argument(RuntimeError, "mode", f"must be 0, but is {mode}")
    check_has_elements(input, dim)
    return delivered(_core.reduce(_hash_kernel(input.dtype), input, dim, keepdim), out)
