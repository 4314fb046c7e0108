"""The operators that walk consecutive ranges of entries, with their derivatives.

`starts` and `ends` bound each range. Rows are as for the operators on edges.
"""

from functools import cache

from rushlight import _core
from rushlight._core import Kernel, Size
from rushlight._core.errors import bad_argument
from rushlight._loops.cpu.frame import kernel
from rushlight._loops.cpu.segments import reduce_segments, spread_segments
from rushlight._ops.combiners import SUM, Reduction
from rushlight._ops.factories import arange
from rushlight._ops.recording import derivative
from rushlight._ops.registry import private
from rushlight._segment.checks import index_rule
from rushlight._segment.edges import edge_dots, reduce_edges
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


def _walk(loops: Kernel, entries: int, rows: Tensor, result: Tensor, starts: Tensor, *more: Tensor) -> Tensor:
    (count, length), ranges = rows.shape, len(starts)
    work = (entries + ranges) * (length + 2)
    tasks = work // _TASK + 1
    operands = tuple([each.contiguous() for each in (rows, result, starts, *more)])
    _core.launch(loops, operands, (length, ranges, entries, tasks, count), tasks, work // tasks)
    return result


@private()
def reduce_ranges(
    rows: Tensor, weight: Tensor | None, source: Tensor | None, starts: Tensor, ends: Tensor, reduction: Reduction = SUM
) -> Tensor:
    """For each range, a row that combines `rows[source] * weight` over it. Only the sum may be differentiated.

    Without a source there is no weight, and entry `n` is row `n`. With one, the ranges cover every entry.
    """
    result = _core.empty((len(starts), rows.size(1)), rows.dtype)
    if source is None or weight is None:
        return _walk(_reducing(reduction, False), len(rows), rows, result, starts, ends)
    return _walk(_reducing(reduction, True), len(source), rows, result, starts, ends, source, weight)


@derivative(reduce_ranges, "rows")
def _rows_gradient(
    grad: Tensor, weight: Tensor | None, source: Tensor | None, starts: Tensor, ends: Tensor, rows_shape: Size
) -> Tensor:
    if source is None:
        return spread_ranges(grad, starts, ends, rows_shape[0])
    return reduce_edges(grad, weight, range_numbers(starts, ends, len(source)), source, rows_shape[0])


@derivative(reduce_ranges, "weight")
def _weight_gradient(grad: Tensor, rows: Tensor, source: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    return edge_dots(rows, grad, source, range_numbers(starts, ends, len(source)))


@private()
def spread_ranges(rows: Tensor, starts: Tensor, ends: Tensor, entries: int, fill: int = 0) -> Tensor:
    """For each entry, the row of the range that it is in, or `fill`."""
    return _walk(_SPREAD, entries, rows, _core.full((entries, rows.size(1)), fill, rows.dtype), starts, ends)


@derivative(spread_ranges, "rows")
def _spread_gradient(grad: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    return reduce_ranges(grad, None, None, starts, ends)


def range_numbers(starts: Tensor, ends: Tensor, entries: int) -> Tensor:
    """Which range each entry is in, or the number of ranges if it is in none."""
    numbers = arange(len(starts), device=starts.device).unsqueeze(1)
    return spread_ranges(numbers, starts, ends, entries, len(starts)).view(-1)
