"""Message passing in one step."""

from math import prod

from rushlight._core import check_index_dtype, check_rank, check_same_shape
from rushlight._dispatch.arguments import as_count, check_least_rank, chosen
from rushlight._dispatch.promotion import promote_types
from rushlight._ops.segments.checks import segment_function, widened
from rushlight._ops.segments.groups import REDUCTIONS, Edges, reduced
from rushlight._tensor import Tensor


@segment_function
def propagate(
    x: Tensor,
    source: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduce: str = "sum",
    dim_size: int | None = None,
) -> Tensor:
    """For each edge `e`, in order, combines `x[source[e]] * weight[e]` into row `target[e]` of the result.

    No tensor with a row for each edge is made, forward or backward. `reduce` is "sum" (or "add"), "mean"
    (by the number of edges), "min" or "max", whose gradient goes to the first edge that wins. The result
    has `dim_size` rows, by default as many as `x`, and a row with no edge is 0.
    """
    reduction, kind = chosen("reduce", reduce, REDUCTIONS), x.dtype
    check_least_rank(x, "x", 1)
    check_rank(source, "source", 1, 1)
    check_index_dtype(source, "source")
    check_same_shape(target, "target", source, "source")
    check_index_dtype(target, "target")
    if weight is not None:
        check_same_shape(weight, "weight", source, "source")
        kind = promote_types(kind, weight.dtype)
        weight = widened(weight.to(kind), "weight")
    size, features = len(x) if dim_size is None else as_count(dim_size, "dim_size"), x.shape[1:]
    rows = widened(x.to(kind), "x").reshape(len(x), prod(features))
    result = reduced(Edges(target, size, source), rows, weight, reduction, reduce == "mean")
    return result.reshape(size, *features).to(kind)
