"""The softmax over the entries that a sparse tensor stores, as if every other element were -inf."""

from collections.abc import Callable

from rushlight._core import dtype, wrap_dim
from rushlight._core.errors import bad_argument
from rushlight._dispatch.recording import composite_in
from rushlight._ops.segments.scatter import scatter_log_softmax, scatter_softmax
from rushlight._ops.sparse.entries import distinct
from rushlight._ops.sparse.handles import is_sparse, needs_no_kernel, pack_like, unpack
from rushlight._tensor import Tensor


def _normalised(input: Tensor, dim: int, kind: dtype | None, dense: str, grouped: Callable[..., Tensor]) -> Tensor:
    if not is_sparse(input):
        raise bad_argument(NotImplementedError, "input", "must be sparse")
    entries, dim = unpack(input).coo().coalesced(), wrap_dim(dim, input.ndim)
    values = entries.values.to(dtype=kind or input.dtype)
    if dim >= entries.sparse_dim:
        values = getattr(values, dense)(dim - entries.sparse_dim + 1)
    else:
        firsts, lines = distinct(entries.keys([1 if d == dim else size for d, size in enumerate(input.shape)]))
        values = grouped(values, lines, 0, dim_size=len(firsts))
    return pack_like(entries._replace(values=values), input)


@composite_in("rushlight.sparse")
def softmax(input: Tensor, dim: int, dtype: dtype | None = None) -> Tensor:
    """The softmax along `dim` of the stored entries alone."""
    return _normalised(input, dim, dtype, "softmax", scatter_softmax)


@composite_in("rushlight.sparse")
def log_softmax(input: Tensor, dim: int, dtype: dtype | None = None) -> Tensor:
    """The logarithm of `softmax`, at the stored entries."""
    return _normalised(input, dim, dtype, "log_softmax", scatter_log_softmax)


needs_no_kernel(softmax, log_softmax)
