"""Launches the loops over ranges of entries. Nothing here is dispatched or recorded."""

from functools import cache

from rushlight import _core
from rushlight._compiler.casts import computed_in
from rushlight._core import Kernel
from rushlight._core.errors import bad_argument
from rushlight._dispatch.combiners import Reduction
from rushlight._loops.cpu.frame import kernel
from rushlight._loops.cpu.segments import reduce_segments, spread_segments
from rushlight._ops.indexing.indexed_loops import index_rule
from rushlight._tensor import Tensor

_COLUMNS = index_rule("col_indices")
_TASK = 1 << 17  # elements


def _bad_range(start: int, end: int) -> Exception:
    return bad_argument(RuntimeError, "indptr", f"must ascend and stay within the entries, but has {start}, {end}")


_SPREAD = kernel(lambda frame: spread_segments(frame, _bad_range))


@cache
def _reducing(reduction: Reduction, has_columns: bool) -> Kernel:
    rule = _COLUMNS if has_columns else None
    return kernel(lambda frame: reduce_segments(frame, _bad_range, rule, reduction.identity, reduction.combine))


def dense_operands(*tensors: Tensor | None) -> tuple[Tensor, ...]:
    return tuple([each.contiguous() for each in tensors if each is not None])


def _walk(loops: Kernel, entries: int, rows: Tensor, result: Tensor, starts: Tensor, *more: Tensor | None) -> Tensor:
    (count, length), ranges = rows.shape, len(starts)
    work = (entries + ranges) * (length + 2)
    tasks = work // _TASK + 1
    operands = dense_operands(rows, result, starts, *more)
    _core.launch(loops, operands, (length, ranges, entries, tasks, count), tasks, work // tasks)
    return result


def combine_ranges(
    rows: Tensor, weight: Tensor | None, source: Tensor | None, starts: Tensor, ends: Tensor, reduction: Reduction
) -> Tensor:
    """Half precision gives float32."""
    result = _core.empty((len(starts), rows.size(1)), computed_in(rows.dtype))
    entries = len(rows if source is None else source)
    return _walk(_reducing(reduction, source is not None), entries, rows, result, starts, ends, source, weight)


def fill_ranges(result: Tensor, rows: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    return _walk(_SPREAD, len(result), rows, result, starts, ends)
