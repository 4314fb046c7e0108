"""Operators that reorder, pick along or remove the dimensions of a sparse tensor."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

from rushlight._compiler.casts import computed_in
from rushlight._core import Category, Size, check_index_dtype, check_rank, checked_dim, distinct_dims, dtype, int64
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.recording import composite_in
from rushlight._ops.indexing.index import SLICES
from rushlight._ops.order.searching import searchsorted
from rushlight._ops.reductions.sums import Dims
from rushlight._ops.sparse.entries import Coo, Csc, members_between
from rushlight._ops.sparse.gradients import in_layout_of, linearly
from rushlight._ops.sparse.handles import is_sparse, needs_no_kernel, pack, pack_like, sparse_kernel, unpack
from rushlight._tensor import Tensor


def permuted(entries: Coo, order: Sequence[int]) -> Coo:
    rank = entries.sparse_dim
    if any(dim >= rank for dim in order[:rank]):
        raise bad_call(RuntimeError, "cannot exchange a sparse dimension with a dense one")
    keeps_order = list(order[:rank]) == sorted(order[:rank])
    return Coo(
        entries.indices if keeps_order else entries.indices[list(order[:rank])],
        entries.values.permute(0, *(dim - rank + 1 for dim in order[rank:])),
        Size([entries.shape[dim] for dim in order]),
        len(entries.values) < 2 or (entries.is_coalesced and keeps_order),
    )


def in_order(input: Tensor, order: Sequence[int]) -> Tensor:
    """The transposes of CSR and CSC tensors are each other, over the same memory."""

    def permute(input: Tensor) -> Tensor:
        entries = unpack(input)
        if isinstance(entries, Coo) or list(order) != [1, 0, *range(2, input.ndim)]:
            return pack(permuted(entries.coo(), order))
        return pack(entries.transposed() if isinstance(entries, Csc) else Csc.transpose_of(entries))

    back, restore = sorted(range(len(order)), key=order.__getitem__), in_layout_of(input)
    return linearly("permute", permute, (input, lambda grad: restore(grad.permute(back))))


@sparse_kernel("transpose")
def _transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    a, b = checked_dim(input, dim0, "dim0"), checked_dim(input, dim1, "dim1")
    order = [b if dim == a else a if dim == b else dim for dim in range(input.ndim)]
    return input if a == b else in_order(input, order)


@sparse_kernel("T")
def _reversed_dims(input: Tensor) -> Tensor:
    return in_order(input, range(input.ndim)[::-1])


@sparse_kernel("t")
def _t(input: Tensor) -> Tensor:
    check_rank(input, "input", 0, 2)
    return _reversed_dims(input)


@sparse_kernel("index_select")
def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if is_sparse(index):
        raise bad_argument(RuntimeError, "index", "must be dense")
    dim, shape, restore = checked_dim(input, dim), input.shape, in_layout_of(input)
    check_rank(index, "index", 1, 1)
    check_index_dtype(index, "index")
    SLICES.check(index, shape[dim])
    index = index.to(int64, copy=True)

    return linearly(
        "index_select",
        lambda input: _selected(input, dim, index),
        (input, lambda grad: restore(_put_back(grad, dim, index, shape))),
    )


def _put_back(slices: Tensor, dim: int, index: Tensor, shape: Size) -> Tensor:
    """The adjoint of `index_select`."""
    if not is_sparse(slices):
        return slices.new_zeros(shape).index_add_(dim, index, slices)
    entries = unpack(slices).coo()
    if dim >= (rank := entries.sparse_dim):
        values = _put_back(entries.values, dim - rank + 1, index, Size([len(entries.values), *shape[rank:]]))
        return pack(entries._replace(values=values, shape=shape))
    indices = entries.indices.clone()
    indices[dim] = index[indices[dim]]
    return pack(Coo(indices, entries.values, shape, False).coalesced())


def _selected(input: Tensor, dim: int, index: Tensor) -> Tensor:
    entries, shape = unpack(input).coo(), Size([*input.shape[:dim], len(index), *input.shape[dim + 1 :]])
    if dim >= entries.sparse_dim:
        values = entries.values.index_select(dim - entries.sparse_dim + 1, index)
        return pack_like(entries._replace(values=values, shape=shape), input)
    keys, order = entries.indices[dim].sort(stable=True)
    choices, places = members_between(searchsorted(keys, index), searchsorted(keys, index, right=True))
    picked = order.index_select(0, places)
    indices = entries.indices.index_select(1, picked)
    indices[dim] = choices
    return pack_like(Coo(indices, entries.values.index_select(0, picked), shape, False), input)


@sparse_kernel("select")
def _select(input: Tensor, dim: int, index: int) -> Tensor:
    dim = checked_dim(input, dim)
    if not -input.shape[dim] <= index < input.shape[dim]:
        raise bad_argument(IndexError, "index", f"is {index}, which is out of range for a size of {input.shape[dim]}")
    shape = input.shape

    def spread(grad: Tensor) -> Tensor:
        whole = grad.to_dense()
        return whole.new_zeros(shape).select_scatter(whole, dim, index)

    return linearly("select", lambda input: _slice_at(input, dim, index), (input, spread))


def _slice_at(input: Tensor, dim: int, index: int) -> Tensor:
    entries, shape = unpack(input).coo(), Size([*input.shape[:dim], *input.shape[dim + 1 :]])
    if dim >= (rank := entries.sparse_dim):
        return pack(entries._replace(values=entries.values.select(dim - rank + 1, index), shape=shape))
    kept = (entries.indices[dim] == index % input.shape[dim]).nonzero().view(-1)
    values, indices = entries.values.index_select(0, kept), entries.indices.index_select(1, kept)
    if rank == 1:
        return values.sum(0, dtype=values.dtype)
    return pack(Coo(indices[[each for each in range(rank) if each != dim]], values, shape, entries.is_coalesced))


@sparse_kernel("__getitem__")
def _subscript(input: Tensor, index: Any) -> Tensor:
    """Takes integers and whole slices. The last comes first, so that the others keep their dimensions."""
    items = index if isinstance(index, tuple) else (index,)
    if len(items) > input.ndim:
        raise bad_call(IndexError, f"got {len(items)} indices for {input.ndim} dimensions")
    for dim, item in reversed(list(enumerate(items))):
        if isinstance(item, Tensor) and not item.ndim:
            item = item.item()
        if isinstance(item, Integral) and not isinstance(item, bool):
            input = input.select(dim, int(item))
        elif not (isinstance(item, slice) and item == slice(None)):
            raise bad_call(NotImplementedError, "a sparse tensor takes only integers and ':'; use index_select()")
    return input


@sparse_kernel("sum")
def _sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None) -> Tensor:
    if dim is not None or keepdim:
        return _sum_of_entries(input, dim, keepdim, dtype)
    shape, total = input.shape, partial(_sum_of_entries, dim=None, keepdim=False, dtype=dtype)
    return linearly("sum", total, (input, lambda grad: grad.expand(shape)))


def _sum_of_entries(input: Tensor, dim: Dims, keepdim: bool, dtype: dtype | None) -> Tensor:
    dims = distinct_dims(input, () if dim is None else dim, "dim") or list(range(input.ndim))
    kind = dtype or (int64 if input.dtype._category <= Category.INTEGER else input.dtype)
    entries = unpack(input)
    rank, values = entries.sparse_dim, entries.values.to(dtype=kind).to(computed_in(kind))
    along_values = [each - rank + 1 for each in dims if rank <= each < input.ndim]
    kept = [each for each in range(rank) if keepdim or each not in dims]
    if not kept:
        return values.sum([0, *along_values], keepdim, dtype=values.dtype).squeeze(0 if keepdim else ()).to(kind)
    values = values.sum(along_values, keepdim, dtype=values.dtype) if along_values else values
    positions = entries.coo()
    indices = positions.indices[kept]
    if keepdim:
        indices[[each for each in dims if each < rank]] = 0
    shape = Size([*(1 if each in dims else input.shape[each] for each in kept), *values.shape[1:]])
    total = Coo(indices, values, shape, positions.is_coalesced and min(dims) >= rank).coalesced()
    total = total._replace(values=total.values.to(kind))
    return pack_like(total, input) if total.sparse_dim == 2 else pack(total)


@composite_in("rushlight.sparse")
def sum(input: Tensor, dim: Dims = None, dtype: dtype | None = None) -> Tensor:
    """The sum of a sparse tensor over `dim`, by default over everything. It is dense if no sparse dimension is left."""
    if not is_sparse(input):
        raise bad_argument(RuntimeError, "input", f"must be sparse, but has the layout {input.layout._name}")
    return _sum_of_entries(input, dim, False, dtype)


needs_no_kernel("mT", sum)
