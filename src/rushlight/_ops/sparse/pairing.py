"""The product of two sparse matrices, in which each entry on the left meets those of one row on the right.

The pairs may far outnumber the entries of the result, so they are listed a piece at a time, and never saved.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

from rushlight._compiler.casts import computed_in
from rushlight._core import Size
from rushlight._dispatch.recording import derivative, holomorphic
from rushlight._dispatch.registry import private
from rushlight._ops.arranging.joins import cat, stack
from rushlight._ops.creation.sequences import arange
from rushlight._ops.order.searching import searchsorted
from rushlight._ops.sparse.entries import Coo, Csr, members_between
from rushlight._tensor import Tensor

_Pieces: TypeAlias = Callable[[], Iterator[tuple[Tensor, Tensor, Tensor]]]
_PIECE = 1 << 18  # pairs; a piece ends with a row, whose pairs are no more than the entries on the right


class _Pairs(NamedTuple):
    rows: Tensor  # of the entries on the left, ascending
    starts: Tensor  # for each, the range of entries on the right that it meets
    stops: Tensor
    columns: Tensor  # of the entries on the right
    width: int

    def pieces(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each pair, its entry on the left, its entry on the right, and the row-major position that it adds to."""
        ends = (self.stops - self.starts).cumsum(0)
        cuts = searchsorted(ends, arange(0, int(ends[-1:].sum()), _PIECE), right=True)
        for start, stop in pairwise([0, *searchsorted(self.rows, self.rows[cuts[1:]]).tolist(), len(self.rows)]):
            own, theirs = members_between(self.starts[start:stop], self.stops[start:stop])
            own += start
            yield own, theirs, self.columns[theirs].long().add_(self.rows[own], alpha=self.width)


@private("sparse_mm")
def _contracted(first: Tensor, second: Tensor, wanted: int, length: int, pieces: _Pieces) -> Tensor:
    """A pair has entries on the left, on the right and in the result. From the values of two, those of the third."""
    total = first.new_zeros(length, dtype=computed_in(first.dtype))
    for triple in pieces():
        a, b = (each for role, each in enumerate(triple) if role != wanted)
        total.index_add_(0, triple[wanted], first[a].to(total.dtype) * second[b])
    return total.to(first.dtype)


@derivative(_contracted, "first", "second")
@holomorphic
def _contracted_gradients(
    grad: Tensor, needs: Sequence[bool], first: Tensor, second: Tensor, wanted: int, pieces: _Pieces
) -> tuple[Tensor | None, ...]:
    values = [first, second]
    values.insert(wanted, grad)

    def gradient(role: int) -> Tensor:
        a, b = values[:role] + values[role + 1 :]
        return _contracted(a, b, role, len(values[role]), pieces)

    roles = [role for role in range(3) if role != wanted]
    return tuple([gradient(role) if need else None for role, need in zip(roles, needs, strict=True)])


def sparse_product(left: Coo, right: Csr) -> Coo:
    left = left.coalesced()
    rows, meets = left.indices
    first, last = right.crow_indices[meets].long(), right.crow_indices[meets + 1].long()
    # Copies, since the backward pass lists the pairs again, whatever was written meanwhile.
    pairs = _Pairs(rows.clone(), first, last, right.col_indices.clone(), right.shape[1])
    found = [keys.unique() for _, _, keys in pairs.pieces()]
    starts = [0, *accumulate(map(len, found))]
    keys = cat(found)

    def placed() -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        for (start, stop), (own, theirs, positions) in zip(pairwise(starts), pairs.pieces(), strict=True):
            yield own, theirs, searchsorted(keys[start:stop], positions).add_(start)

    values = _contracted(left.values, right.values, 2, len(keys), placed)
    width = max(pairs.width, 1)
    return Coo(stack([keys // width, keys % width]), values, Size([left.shape[0], right.shape[1]]), True)
