"""Joins sparse tensors, takes them apart and multiplies batches of them. Loaded when a kernel is first missed."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

from rushlight._core import Size, checked_dim, distinct_dims
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.promotion import promote_types
from rushlight._ops.arranging.joins import cat
from rushlight._ops.creation.sequences import arange
from rushlight._ops.products.matrices import check_factors
from rushlight._ops.sparse.entries import Coo
from rushlight._ops.sparse.gradients import Adjoint, dense_if_it_takes_one, in_layout_of, linearly, takes_dense_gradient
from rushlight._ops.sparse.handles import is_sparse, pack, sparse_kernel, unpack
from rushlight._ops.sparse.shapes import in_order
from rushlight._ops.views.reshaping import permute
from rushlight._tensor import Tensor


def _shaped_like(input: Tensor) -> Tensor:
    """A dense stand-in that takes no memory, on which an operator checks its arguments and finds its shape."""
    return arange(1).view(()).expand(input.shape)


@sparse_kernel("unsqueeze")
def _unsqueeze(input: Tensor, dim: int) -> Tensor:
    shape, restore = _shaped_like(input).unsqueeze(dim).shape, in_layout_of(input)
    dim %= len(shape)

    def unsqueezed(input: Tensor) -> Tensor:
        entries = unpack(input).coo()._replace(shape=shape)
        if dim > entries.sparse_dim:
            return pack(entries._replace(values=entries.values.unsqueeze(dim - entries.sparse_dim + 1)))
        rows = entries.indices
        return pack(entries._replace(indices=cat([rows[:dim], rows.new_zeros(1, rows.size(1)), rows[dim:]])))

    return linearly("unsqueeze", unsqueezed, (input, lambda grad: restore(grad.select(dim, 0))))


@sparse_kernel("permute", permute)
def _permute(input: Tensor, *dims: Any, **named: Any) -> Tensor:
    order = named["dims"] if named else dims[0] if len(dims) == 1 and isinstance(dims[0], Sequence) else dims
    _shaped_like(input).permute(order)
    return in_order(input, [each % input.ndim for each in order])


@sparse_kernel("narrow_copy")
def _narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    _shaped_like(input).narrow(dim, start, length)
    return input.index_select(dim, arange(length) + (start + input.size(dim) if start < 0 else start))


@sparse_kernel("__iter__")
def _rows(input: Tensor) -> Iterator[Tensor]:
    return (input.select(0, row) for row in range(len(input)))


@sparse_kernel("cat")
def _cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if not all(map(is_sparse, tensors)):
        raise bad_argument(RuntimeError, "tensors", "must be all sparse or all dense")
    dim = checked_dim(tensors[0], dim)

    def share(part: Tensor, start: int) -> tuple[Tensor, Adjoint]:
        length, restore = part.size(dim), in_layout_of(part)
        return part, lambda grad: restore(grad.narrow_copy(dim, start, length))

    starts = accumulate([each.size(dim) for each in tensors], initial=0)
    return linearly("cat", lambda *parts: _joined(parts, dim), *map(share, tensors, starts))


def _joined(tensors: Sequence[Tensor], dim: int) -> Tensor:
    parts = [unpack(each).coo() for each in tensors]
    if len({(part.sparse_dim, len(part.shape), *part.shape[:dim], *part.shape[dim + 1 :]) for part in parts}) > 1:
        raise bad_argument(RuntimeError, "tensors", "must have the same sparse dimensions, and sizes but at 'dim'")
    shape = Size([*parts[0].shape[:dim], sum(part.shape[dim] for part in parts), *parts[0].shape[dim + 1 :]])
    indices, rank = cat([part.indices for part in parts], 1), parts[0].sparse_dim
    values = cat([part.values for part in parts]) if dim < rank else _blank_values(parts, shape[rank:])
    first = start = 0
    for part in parts:
        own = slice(first, first := first + len(part.values))
        if dim < rank:
            indices[dim, own] += start
        else:
            values[own].narrow(dim - rank + 1, start, part.shape[dim]).copy_(part.values)
        start += part.shape[dim]
    return pack(Coo(indices, values, shape, False))


def _blank_values(parts: Sequence[Coo], dense_shape: Sequence[int]) -> Tensor:
    kind = reduce(promote_types, [part.values.dtype for part in parts])
    return parts[0].values.new_zeros(sum(len(part.values) for part in parts), *dense_shape, dtype=kind)


@sparse_kernel("stack")
def _stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return _cat([each.unsqueeze(dim) for each in tensors], dim)


@sparse_kernel("bmm")
def _bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """One product with the block-diagonal matrix of the batch."""
    if is_sparse(mat2):
        raise bad_argument(RuntimeError, "mat2", "must be dense")
    check_factors(input, "input", mat2, "mat2", (3, 3))
    entries, (count, rows, columns) = unpack(input).coo(), input.shape
    if entries.sparse_dim != 3:
        raise bad_argument(RuntimeError, "input", "must have no dense dimension")
    if takes_dense_gradient(input):
        return dense_if_it_takes_one(input) @ mat2
    batch, row, column = entries.indices
    indices = cat([row.add(batch, alpha=rows), column.add(batch, alpha=columns)]).view(2, len(batch))
    blocks = pack(entries._replace(indices=indices, shape=Size([count * rows, count * columns])))
    return (blocks @ mat2.flatten(0, 1)).view(count, rows, mat2.size(2))


@sparse_kernel("norm")
def _norm(input: Tensor, p: float | str | None = "fro", dim: Any = None, keepdim: bool = False) -> Tensor:
    is_whole = dim is None or len(distinct_dims(input, dim, "dim")) == input.ndim
    if keepdim or not is_whole or p == "nuc" or (isinstance(p, (int, float)) and p < 0):
        raise bad_call(NotImplementedError, "a sparse tensor has only norms of all its elements, of orders from 0 up")
    values = unpack(input).coalesced().values
    return cat([values.flatten(), values.new_zeros(1)]).norm(p)  # there may be no entry
