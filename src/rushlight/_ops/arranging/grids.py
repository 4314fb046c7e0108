"""Every way to pair things up: grids, products, combinations, and the positions in a triangle."""

from collections.abc import Sequence
from typing import Any

from rushlight._core import check_rank, check_same_dtype, dtype, empty, int32, int64, launch
from rushlight._core.errors import bad_argument
from rushlight._devices import DeviceLike, layout
from rushlight._dispatch.arguments import as_count, as_integer, check_choice, tensor_list
from rushlight._dispatch.capacity import checked_count
from rushlight._dispatch.recording import composite, without_gradient
from rushlight._dispatch.registry import function
from rushlight._dispatch.traits import Trait, traits
from rushlight._loops.cpu.counting import fill_runs
from rushlight._loops.cpu.frame import kernel
from rushlight._ops.arranging.joins import cat, stack
from rushlight._ops.creation.factories import made
from rushlight._ops.creation.sequences import arange
from rushlight._tensor import Tensor


@traits(Trait.VIEW)
@composite
@function()
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> tuple[Tensor, ...]:
    """Each vector expanded to the grid of them all. With `indexing="xy"` the first two dimensions change places."""
    vectors = tensor_list(tensors[0] if len(tensors) == 1 and isinstance(tensors[0], (list, tuple)) else tensors)
    check_choice("indexing", indexing, ("ij", "xy", None))
    for vector in vectors:
        check_rank(vector, "tensors", 0, 1)
        check_same_dtype(vector, "tensors", vectors[0], "tensors[0]")
        if vector.device != vectors[0].device:
            raise bad_argument(RuntimeError, "tensors", "must all be on one device")
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    shape = [vectors[dim].numel() for dim in dims]
    return tuple(
        vector.view([size if dim == along else 1 for dim, size in enumerate(shape)]).expand(shape)
        for vector, along in zip(vectors, dims, strict=True)
    )


@composite
@function()
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element of every vector. One vector is returned as it is."""
    for tensor in tensor_list(tensors):
        check_rank(tensor, "tensors", 1, 1)
    return tensors[0] if len(tensors) == 1 else stack(meshgrid(tensors), -1).flatten(0, -2)


_RUNS = kernel(fill_runs)


def _runs(firsts: Tensor, counts: Tensor) -> Tensor:
    """Each column of `firsts` as often as its count, which is positive, with the last row going up by one each time."""
    ends = counts.cumsum(0)
    runs, total = len(ends), int(ends[-1]) if len(ends) else 0
    result, starts = empty((len(firsts), total), int64), ends - counts
    for n, (row, values) in enumerate(zip(result, firsts.contiguous(), strict=True)):
        launch(_RUNS, (row, values, starts, ends), (runs, n == len(firsts) - 1), runs, total // max(runs, 1))
    return result


@composite
@function()
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for each way to choose `r` elements of a vector, in order."""
    check_rank(input, "input", 1, 1)
    r = as_count(r, "r")
    if not r:
        return input.new_empty(0)
    gap = 0 if with_replacement else 1
    # Each choice leaves room for those after it, so nothing is made only to be thrown away.
    limit = max(len(input) - gap * (r - 1), 0)
    if not limit:
        return input[:0, None].expand(0, r).clone()
    chosen = arange(limit).unsqueeze(0)
    for place in range(1, checked_count(r, "columns")):
        nexts = chosen[-1:] + gap
        chosen = _runs(cat((chosen, nexts)), limit + gap * place - nexts[0])
    return input.take(chosen.t().contiguous().to(input.device))


def _define_triangle_indices(name: str, is_lower: bool) -> None:
    def indices(
        row: int,
        col: int,
        offset: int = 0,
        *,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        row, col = as_count(row, "row"), as_count(col, "col")
        if dtype not in (None, int32, int64):
            raise bad_argument(NotImplementedError, "dtype", f"must be int32 or int64, but is {dtype}")
        offset = max(-row, min(as_integer(offset, "offset"), col))
        top, bottom = (max(-offset, 0), row) if is_lower else (0, min(col - offset, row))
        rows = arange(top, bottom if col else top)
        edge: Any = rows + offset
        lefts, rights = (rows * 0, (edge + 1).clamp(max=col)) if is_lower else (edge.clamp(min=0), col)
        result = _runs(stack((rows, lefts)), rights - lefts)
        return made(result.to(dtype or int64), None, layout, device, requires_grad, pin_memory)

    side = "below" if is_lower else "above"
    indices.__doc__ = f"The rows and the columns of the elements on or {side} a diagonal of a `row` by `col` matrix."
    without_gradient(function(name)(indices))


_define_triangle_indices("tril_indices", True)
_define_triangle_indices("triu_indices", False)
