"""The entries of a sparse tensor as ordinary tensors, and what can be done with their positions.

Entries at one position add up. Everything here is made of operators, so `values` may carry a graph.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, TypeAlias

from rushlight._core import Size, int64
from rushlight._core.errors import bad_call
from rushlight._ops.arranging.joins import cat, stack
from rushlight._ops.creation.sequences import arange
from rushlight._ops.segments.groups import Edges, Ranges
from rushlight._ops.segments.ranges import range_numbers
from rushlight._tensor import Tensor


class Coo(NamedTuple):
    indices: Tensor  # int64, with a row for each sparse dimension and a column for each entry
    values: Tensor  # the first dimension counts the entries, and the rest are the dense ones
    shape: Size
    is_coalesced: bool  # the positions are distinct and in row-major order

    @property
    def sparse_dim(self) -> int:
        return len(self.indices)

    def keys(self, sizes: Sequence[int] | None = None) -> Tensor:
        """Each entry's row-major position in the sparse dimensions, or in `sizes` that broadcast to them."""
        total = self.indices.new_zeros(self.indices.size(1))
        for index, size in zip(self.indices, self.shape if sizes is None else sizes, strict=False):
            if size != 1:
                total = index.add(total, alpha=size)
        return total

    def picked_from(self, dense: Tensor) -> Tensor:
        """The elements, at these entries' positions, of a tensor that broadcasts to the shape."""
        sizes = (1,) * (len(self.shape) - dense.ndim) + dense.shape
        if self.sparse_dim and not dense.is_contiguous():  # which reshaping might copy whole
            pairs = zip(self.indices, sizes, strict=False)
            return dense.view(sizes)[tuple([index if size != 1 else index * 0 for index, size in pairs])].contiguous()
        rows = dense.reshape(prod(sizes[: self.sparse_dim]), *sizes[self.sparse_dim :])
        return rows.index_select(0, self.keys(sizes))

    def groups(self) -> Edges:
        """A matrix's rows."""
        return Edges(self.indices[0], self.shape[0], self.indices[1])

    def coo(self) -> "Coo":
        return self

    def csr(self) -> "Csr":
        if self.sparse_dim != 2:
            raise bad_call(RuntimeError, f"the layout sparse_csr needs 2 sparse dimensions, not {self.sparse_dim}")
        entries = self.coalesced()
        ends = entries.groups().counts().view(-1).cumsum(0)
        return Csr(cat([ends.new_zeros(1), ends]), entries.indices[1].detach(), entries.values, self.shape)

    def transposed(self) -> "Coo":
        """With the first two dimensions, which must be all the sparse ones, exchanged."""
        if self.sparse_dim != 2:
            raise bad_call(RuntimeError, f"the layout sparse_csc needs 2 sparse dimensions, not {self.sparse_dim}")
        return Coo(self.indices.flip(0), self.values, _swapped(self.shape), len(self.values) < 2)

    def coalesced(self) -> "Coo":
        if self.is_coalesced:
            return self
        firsts, numbers = distinct(self.keys())
        return Coo(self.indices.index_select(1, firsts), summed(self.values, numbers, len(firsts)), self.shape, True)

    def dense(self) -> Tensor:
        return summed(self.values, self.keys(), prod(self.shape[: self.sparse_dim])).view(self.shape)


class Csr(NamedTuple):
    crow_indices: Tensor  # where each row's entries start, and where the last one's end
    col_indices: Tensor  # in the same dtype, int32 or int64
    values: Tensor
    shape: Size

    @property
    def sparse_dim(self) -> int:
        return 2

    def groups(self) -> Ranges:
        return Ranges(self.crow_indices[:-1], self.crow_indices[1:], self.col_indices)

    def coo(self) -> Coo:
        starts, ends, _ = self.groups()
        indices = stack([range_numbers(starts, ends, len(self.values)), self.col_indices.to(int64)])
        entries = Coo(indices, self.values, self.shape, False)
        return entries._replace(is_coalesced=ascends(entries.keys()))

    def csr(self) -> "Csr":
        return self

    def coalesced(self) -> "Csr":
        entries = self.coo()
        return self if entries.is_coalesced else entries.csr()


class Csc(NamedTuple):
    """The fields of the transpose's `Csr`, with this matrix's shape."""

    ccol_indices: Tensor
    row_indices: Tensor
    values: Tensor
    shape: Size

    @property
    def sparse_dim(self) -> int:
        return 2

    @staticmethod
    def transpose_of(entries: Csr) -> "Csc":
        return Csc(*entries[:3], _swapped(entries.shape))

    def transposed(self) -> Csr:
        return Csr(*self[:3], _swapped(self.shape))

    def groups(self) -> Edges:
        return self.coo().groups()

    def coo(self) -> Coo:
        return self.transposed().coo().transposed()

    def csr(self) -> Csr:
        return self.coo().csr()

    def coalesced(self) -> "Csc":
        return Csc.transpose_of(self.transposed().coalesced())


Entries: TypeAlias = Coo | Csr | Csc


def _swapped(shape: Size) -> Size:
    return Size((shape[1], shape[0], *shape[2:]))


def members_between(starts: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
    """The entries of some ranges, one range after another: which range each belongs to, and where it is."""
    counts = stops - starts
    ends = counts.cumsum(0)
    choices = range_numbers(ends - counts, ends, int(counts.sum()))
    return choices, arange(len(choices)) + (starts + counts - ends).index_select(0, choices)


def ascends(keys: Tensor) -> bool:
    return bool((keys[1:] > keys[:-1]).all())


def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Where each distinct key first stands, from the smallest up, and for every key its number among those."""
    order = keys.new_ones(len(keys)).cumsum(0) - 1 if ascends(keys) else keys.argsort(stable=True)
    ordered = keys.index_select(0, order)
    is_new = ordered != cat([ordered[:1] - 1, ordered[:-1]])
    return order[is_new], order.new_empty(len(order)).index_copy_(0, order, is_new.cumsum(0) - 1)


def summed(values: Tensor, places: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, places, values)


def share_positions(a: Entries, b: Entries) -> bool:
    """Whether both were derived from one set of indices, so that their values line up."""
    return type(a) is type(b) and a[0] is b[0] and (isinstance(a, Coo) or a[1] is b[1])


def values_at(entries: Coo, positions: Coo) -> tuple[Tensor, Tensor]:
    """The value that `entries` have at each of `positions`, and whether they have any there."""
    firsts, numbers = distinct(cat([entries.keys(), positions.keys()]))
    own, wanted = numbers[: len(entries.values)], numbers[len(entries.values) :]
    totals = summed(entries.values, own, len(firsts))
    return totals.index_select(0, wanted), firsts.index_select(0, wanted) < len(own)


def entries_of_dense(dense: Tensor, sparse_dim: int) -> Coo:
    """An entry for each slice over the dense dimensions that is not all zeros."""
    sizes = dense.shape[:sparse_dim]
    is_kept = dense != 0 if sparse_dim == dense.ndim else (dense != 0).flatten(sparse_dim).any(-1)
    entries = Coo(is_kept.reshape(sizes).nonzero().t().contiguous(), dense, dense.shape, True)
    return entries._replace(values=entries.picked_from(dense))
