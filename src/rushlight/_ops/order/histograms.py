"""Histograms. A bin holds its left edge, and the last one its right edge too. NaN is in no bin."""

import math
from collections.abc import Sequence
from operator import index
from typing import Any, NamedTuple

from rushlight._compiler.arithmetic import minimum
from rushlight._compiler.casts import cast, computed_in
from rushlight._compiler.ir import Value, select
from rushlight._core import check_rank, check_same_dtype, float32, float64, int64
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.arguments import as_number, as_positive_count
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.named_results import named
from rushlight._dispatch.outputs import delivered, delivered_pair
from rushlight._dispatch.promotion import check_floating
from rushlight._dispatch.recording import composite, without_gradient
from rushlight._dispatch.registry import function, operator
from rushlight._ops.creation.sequences import linspace
from rushlight._ops.order.counting import tally
from rushlight._ops.order.searching import bucketize
from rushlight._tensor import Tensor


class Histogram(NamedTuple):
    hist: Tensor
    bin_edges: Any


def _span(values: Tensor, given: Sequence[float] | None, name: str, margin: float) -> tuple[float, float]:
    """The range that was given, or else that of the values. One of no width is widened."""
    low, high = (each.item() for each in values.aminmax()) if given is None else given
    if not (math.isfinite(low) and math.isfinite(high)):
        raise bad_argument(RuntimeError, "input" if given is None else name, f"has the infinite range [{low}, {high}]")
    if low > high:
        raise bad_argument(RuntimeError, name, f"must not be above the upper end {high}, but starts at {low}")
    return (low, high) if low < high else (low - margin, high + margin)


@private_elementwise(coefficients=("low", "high", "bins"))
def _even_bin(input: Value, low: Value, high: Value, bins: Value) -> Value:
    """One more than the last for what is outside."""
    place = minimum((input - low) * bins / (high - low), bins - 1)
    return cast(select((input >= low) & (input <= high), place, bins), int64)


@without_gradient
@operator()
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0, *, out: Tensor | None = None) -> Tensor:
    """Counts the elements in equal bins from `min` to `max`, or if those are equal over the input's own range."""
    check_floating(input.dtype, "input", NotImplementedError)
    count, given = as_positive_count(bins, "bins"), (as_number(min, "min"), as_number(max, "max"))
    values = input.reshape(-1).to(computed_in(input.dtype) if count < 1 << 24 else float64)
    low, high = _span(values, None if min == max and len(values) else given, "min", 1)
    return delivered(tally(_even_bin(values, low, high, count), count + 1)[:count].to(input.dtype), out)


def _edges(values: Tensor, bins: Tensor | int, span: Sequence[float] | None) -> Tensor:
    if not isinstance(bins, Tensor):
        count, (low, high) = (
            as_positive_count(bins, "bins"),
            _span(values, span or (None if len(values) else (0, 1)), "range", 0.5),
        )
        return linspace(low, high, count + 1, dtype=values.dtype, device=values.device)
    if span is not None:
        raise bad_call(TypeError, "takes 'range' only with a number of bins, not with their edges")
    check_rank(bins, "bins", 1, 1)
    check_same_dtype(bins, "bins", values, "input")
    if len(bins) < 2:
        raise bad_argument(RuntimeError, "bins", f"must have at least 2 edges, but has {len(bins)}")
    return bins.detach()


def _histogram(
    points: Tensor, bins: Sequence[Tensor | int], spans: Sequence[float] | None, weight: Tensor | None, density: bool
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """Of a matrix with a point in each row."""
    if points.dtype not in (float32, float64):
        raise bad_argument(NotImplementedError, "input", f"must be float32 or float64, but is {points.dtype._name}")
    if spans is not None and len(spans) != 2 * len(bins):
        raise bad_argument(RuntimeError, "range", f"must have {2 * len(bins)} numbers, but has {len(spans)}")
    if weight is not None:
        check_same_dtype(weight, "weight", points, "input")
    columns = points.detach().T.contiguous().unbind()
    edges = tuple(_edges(columns[d], each, spans and spans[2 * d : 2 * d + 2]) for d, each in enumerate(bins))
    shape = [len(each) - 1 for each in edges]
    cells, *later = (bucketize(column, each[1:-1], right=True) for column, each in zip(columns, edges, strict=True))
    for count, places in zip(shape[1:], later, strict=True):
        cells = places.add_(cells, alpha=count)
    size = math.prod(shape)
    for column, each in zip(columns, edges, strict=True):  # a spare cell takes what is outside
        cells = cells.where((column >= each[0]) & (column <= each[-1]), size)
    totals = tally(cells, size + 1, None if weight is None else weight.reshape(-1))
    hist = totals[:size].to(points.dtype).view(shape)
    if density:
        hist = hist / hist.sum()
        for d, each in enumerate(edges):
            hist = hist / each.diff().view(-1, *[1] * (len(edges) - 1 - d))
    return hist, edges


def _check_weight_shape(weight: Tensor | None, shape: Sequence[int]) -> None:
    if weight is not None and (weight.shape or (1,)) != (shape or (1,)):
        raise bad_argument(RuntimeError, "weight", f"must have shape {list(shape)}, but has {list(weight.shape)}")


@composite
@operator()
def histogram(
    input: Tensor,
    bins: Tensor | int = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Histogram:
    """The fields `hist` and `bin_edges`. `bins` is the edges, or how many equal bins cover `range` or else the input.

    Each element counts once or with its `weight`. A `density` integrates to 1.
    """
    _check_weight_shape(weight, input.shape)
    hist, edges = _histogram(input.reshape(-1, 1), [bins], range, weight, density)
    return named("histogram", Histogram)(*delivered_pair(hist, edges[0].clone(), out))


@composite
@function()
def histogramdd(
    input: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor],
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """`histogram` of points whose coordinates are the last dimension. `range` has two numbers for each coordinate."""
    if input.ndim < 2 or not input.size(-1):
        raise bad_argument(RuntimeError, "input", f"must hold points in rows, but has shape {list(input.shape)}")
    each = bins if isinstance(bins, Sequence) else [index(bins)] * input.size(-1)
    if len(each) != input.size(-1):
        raise bad_argument(RuntimeError, "bins", f"must have {input.size(-1)} entries, but has {len(each)}")
    _check_weight_shape(weight, input.shape[:-1])
    return named("histogramdd", Histogram)(*_histogram(input.reshape(-1, input.size(-1)), each, range, weight, density))
