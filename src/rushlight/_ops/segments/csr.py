"""The functions whose groups are the ranges between consecutive pointers."""

from math import prod

from rushlight._core import check_index_dtype, check_rank
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import check_broadcasts_to, check_least_rank, chosen
from rushlight._ops.creation.sequences import arange
from rushlight._ops.pointwise.comparison import where
from rushlight._ops.segments.checks import segment_function, widened
from rushlight._ops.segments.groups import REDUCTIONS, Ranges, reduced
from rushlight._ops.segments.ranges import spread_ranges
from rushlight._ops.segments.scatter import check_out, narrowed
from rushlight._tensor import Tensor


def _segmented_dim(src: Tensor, indptr: Tensor) -> int:
    check_least_rank(src, "src", 1)
    check_rank(indptr, "indptr", 1, src.ndim)
    check_index_dtype(indptr, "indptr")
    check_broadcasts_to(indptr, "indptr", (*src.shape[: indptr.ndim - 1], indptr.size(-1)))
    return indptr.ndim - 1


def _ranges(src: Tensor, indptr: Tensor, entries: int) -> Ranges:
    """The ranges of every batch, one after another, where each batch has so many entries."""
    if indptr.ndim > 1:
        if indptr.numel() and not indptr.is_meta and (indptr.min() < 0 or indptr.max() > entries):
            raise bad_argument(RuntimeError, "indptr", f"must hold only numbers from 0 to {entries}")
        batches = src.shape[: indptr.ndim - 1]
        indptr = indptr + arange(prod(batches), device=indptr.device).view(*batches, 1) * entries
    return Ranges(indptr[..., :-1].reshape(-1), indptr[..., 1:].reshape(-1))


def _as_rows(src: Tensor, dim: int) -> Tensor:
    return widened(src, "src").reshape(prod(src.shape[: dim + 1]), prod(src.shape[dim + 1 :]))


def _like(rows: Tensor, src: Tensor, dim: int, size: int) -> Tensor:
    return rows.reshape(*src.shape[:dim], size, *src.shape[dim + 1 :])


@segment_function
def segment_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum") -> Tensor:
    """Combines the slices of `src` from `indptr[i]` up to `indptr[i + 1]`, along the last dimension of `indptr`.

    `reduce` is "sum" (or "add"), "mean", "min" or "max", and an empty range gives 0. The other
    dimensions of `indptr` broadcast to the first ones of `src`. `out` is overwritten.
    """
    reduction, dim = chosen("reduce", reduce, REDUCTIONS), _segmented_dim(src, indptr)
    size = max(indptr.size(dim) - 1, 0)
    if out is not None:
        check_out(out, src, dim, size)
    rows = reduced(_ranges(src, indptr, src.size(dim)), _as_rows(src, dim), None, reduction, reduce == "mean")
    return narrowed(_like(rows, src, dim, size), src, out)


@segment_function
def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The way back from `segment_csr`: slice `i` of `src`, repeated from `indptr[i]` up to `indptr[i + 1]`.

    A place that is in no range is 0, or keeps what `out` holds.
    """
    dim = _segmented_dim(src, indptr)
    if src.size(dim) != max(indptr.size(dim) - 1, 0):
        problem = f"must have {src.size(dim) + 1} pointers, one more than 'src' has slices, but has {indptr.size(dim)}"
        raise bad_argument(RuntimeError, "indptr", problem)
    if out is not None:
        check_out(out, src, dim)
    size = out.size(dim) if out is not None else max(int(indptr.max()), 0) if indptr.numel() else 0
    starts, ends, _ = _ranges(src, indptr, size)
    entries = prod(src.shape[:dim]) * size
    rows = spread_ranges(_as_rows(src, dim), starts, ends, entries)
    if out is not None:
        is_covered = spread_ranges(starts.new_ones(len(starts), 1), starts, ends, entries) != 0
        rows = where(is_covered, rows, _as_rows(out, dim))
    return narrowed(_like(rows, src, dim, size), src, out)
