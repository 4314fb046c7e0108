"""NumPy's ways to cut a tensor into views."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from rushlight._autograd.graph import count_writes_apart
from rushlight._core import Flag, check_dtype, check_rank, checked_dim, int64, integers
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.arguments import as_positive_count, check_least_rank
from rushlight._dispatch.capacity import checked_count
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import operator
from rushlight._ops.views.pieces import split_with_sizes
from rushlight._ops.views.reshaping import Sizes
from rushlight._tensor import Tensor

_CUTS = "indices_or_sections"


def _sections(count: int) -> int:
    return checked_count(as_positive_count(count, _CUTS))


def _given_once(*spellings: Any) -> Any:
    """PyTorch calls the argument `indices` or `sections` too, as it is one or the other."""
    given = [each for each in spellings if each is not None]
    if len(given) != 1:
        raise bad_call(TypeError, f"needs '{_CUTS}' exactly once")
    return given[0]


@composite
@operator()
def tensor_split(
    input: Tensor,
    indices_or_sections: Sizes | Tensor | None = None,
    dim: int = 0,
    *,
    indices: Sequence[int] | None = None,
    sections: int | None = None,
) -> tuple[Tensor, ...]:
    """Views along `dim`: cut at some indices, or so many whose sizes differ by at most one."""
    cuts = _given_once(indices_or_sections, indices, sections)
    check_least_rank(input, "input", 1)
    along = checked_dim(input, dim)
    length = input.size(along)
    if isinstance(cuts, Tensor):
        check_dtype(cuts, _CUTS, int64)
        check_rank(cuts, _CUTS, 0, 1)
        cuts = cuts.tolist()
    if type(cuts) is int or not isinstance(cuts, Sequence):
        size, longer = divmod(length, count := _sections(cuts))
        return split_with_sizes(input, [size + 1] * longer + [size] * (count - longer), along)
    before = (slice(None),) * along
    return tuple([input[(*before, slice(*ends))] for ends in pairwise((0, *integers(cuts, _CUTS), length))])


# The indices stay on the CPU, wherever the input is. Each step finds its own device.
tensor_split.ignored_flags |= Flag.NOT_ON_CPU  # type: ignore[attr-defined]


def _define_split(name: str, dim: int, least_rank: int, direction: str) -> None:
    def split(
        input: Tensor,
        indices_or_sections: Sizes | None = None,
        *more: int,
        indices: Sequence[int] | None = None,
        sections: int | None = None,
    ) -> tuple[Tensor, ...]:
        cuts = _given_once(indices_or_sections, indices, sections)
        check_least_rank(input, "input", least_rank)
        along = min(dim, input.ndim - 1)
        if more:
            cuts = integers((cuts, *more), _CUTS)
        elif type(cuts) is int or not isinstance(cuts, Sequence):
            size, rest = divmod(input.size(along), count := _sections(cuts))
            if rest:
                raise bad_argument(RuntimeError, _CUTS, f"must divide the size {input.size(along)}, but is {cuts}")
            return split_with_sizes(input, [size] * count, along)
        return tensor_split(input, cuts, along)

    split.__doc__ = f"`tensor_split` along {direction}. A number of sections must divide the size."
    composite(operator(name)(split))


_define_split("vsplit", 0, 2, "the first dimension")
_define_split("hsplit", 1, 1, "the second dimension, or the only one")
_define_split("dsplit", 2, 3, "the third dimension")


@composite
@operator()
def unsafe_chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """`chunk`. A write to one piece does not count as a change of another that was saved."""
    return tuple(map(count_writes_apart, input.chunk(chunks, dim)))


@composite
@operator()
def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """`split`. A write to one piece does not count as a change of another that was saved."""
    return tuple(map(count_writes_apart, input.split(split_size, dim)))


@composite
@operator()
def unsafe_split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """`split_with_sizes`. A write to one piece does not count as a change of another that was saved."""
    return tuple(map(count_writes_apart, split_with_sizes(input, split_sizes, dim)))
