"""Batches of sequences of different lengths: padded, or packed for the recurrent layers."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partialmethod
from typing import Any, NamedTuple, Self

import rushlight
from rushlight import Tensor
from rushlight._dispatch.explanation import explain_all

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The indices that undo these."""
    return None if permutation is None else permutation.argsort()


class _Packed(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Packed):
    """The first step of every sequence, then the second of those that have one, and so on, longest first.

    `batch_sizes` counts the sequences at each step. The indices lead to that order and back, if it was not given.
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Any = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            if not isinstance(data, (tuple, list)) or len(data) != 2:
                raise TypeError("PackedSequence: needs 'data' and 'batch_sizes'")
            data, batch_sizes = data
        if isinstance(batch_sizes, Tensor) and batch_sizes.device.type != "cpu":
            raise ValueError(f"PackedSequence: argument 'batch_sizes' must be on the CPU, not {batch_sizes.device}")
        if sorted_indices is not None and not isinstance(sorted_indices, Tensor):
            raise TypeError(f"PackedSequence: 'sorted_indices' must be a Tensor, not {type(sorted_indices).__name__}")
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """The same with `data.to(...)`. The indices follow it to its device, and `batch_sizes` stays on the CPU."""
        if (data := self.data.to(*args, **kwargs)) is self.data:
            return self
        return type(self)(
            data, self.batch_sizes, *[each if each is None else each.to(data.device) for each in self[2:]]
        )

    def cuda(self, device: Any = None, non_blocking: bool = False) -> Self:
        """The same on a GPU."""
        return self.to("cuda" if device is None else device, non_blocking=non_blocking)

    cpu = partialmethod(to, "cpu")
    double = partialmethod(to, rushlight.float64)
    float = partialmethod(to, rushlight.float32)
    half = partialmethod(to, rushlight.float16)
    long = partialmethod(to, rushlight.int64)
    int = partialmethod(to, rushlight.int32)
    short = partialmethod(to, rushlight.int16)
    char = partialmethod(to, rushlight.int8)
    byte = partialmethod(to, rushlight.uint8)

    def pin_memory(self) -> Self:
        """The same with the data and the indices in pinned memory."""
        indices = [each if each is None else each.pin_memory() for each in self[2:]]
        return type(self)(self.data.pin_memory(), self.batch_sizes, *indices)

    def is_pinned(self) -> bool:
        """Whether the data is in pinned memory."""
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        """Whether the data is on a GPU."""
        return self.data.is_cuda


def _is_present(batch_sizes: Tensor) -> Tensor:
    """Whether each sequence, in sorted order, reaches each step: (steps, batch)."""
    return rushlight.arange(int(batch_sizes[0])) < batch_sizes.unsqueeze(1)


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Packs a batch of shape (steps, batch, ...). With `enforce_sorted`, the longest must already come first."""
    counts = [int(each) for each in (lengths.tolist() if isinstance(lengths, Tensor) else lengths)]
    if input.ndim < 2:
        raise RuntimeError(f"pack_padded_sequence: 'input' must have at least 2 dimensions, but has {input.ndim}")
    padded = input.transpose(0, 1) if batch_first else input
    steps, batch = padded.shape[:2]
    if len(counts) != batch or not counts or min(counts) < 1 or max(counts) > steps:
        raise RuntimeError(f"pack_padded_sequence: 'lengths' must be {batch} numbers from 1 to {steps}, not {counts}")
    order = sorted(range(batch), key=lambda position: -counts[position])
    indices = []
    if not enforce_sorted:
        indices = [
            rushlight.tensor(each, device=input.device) for each in (order, sorted(range(batch), key=order.__getitem__))
        ]
        padded = padded.index_select(1, indices[0])
    elif any(first < second for first, second in itertools.pairwise(counts)):
        raise RuntimeError("pack_padded_sequence: 'lengths' must be in decreasing order, unless enforce_sorted=False")
    batch_sizes = (rushlight.arange(max(counts)).unsqueeze(1) < rushlight.tensor(counts)).sum(1)
    return PackedSequence(padded[: max(counts)][_is_present(batch_sizes)], batch_sizes, *indices)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """Undoes `pack_padded_sequence`: the padded batch, in its first order, and the lengths."""
    data, batch_sizes, _, unsorted = sequence
    present = _is_present(batch_sizes)
    steps, batch = present.shape
    if total_length is not None and total_length < steps:
        raise ValueError(f"pad_packed_sequence: 'total_length' is {total_length}, but a sequence has {steps} steps")
    padded = data.new_full((total_length or steps, batch, *data.shape[1:]), padding_value)
    padded, lengths = padded.index_put_(present.nonzero().unbind(1), data), present.sum(0)
    if batch_first:
        padded = padded.transpose(0, 1)
    if unsorted is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, unsorted), lengths[unsorted.cpu()]


def pad_sequence(
    sequences: Iterable[Tensor], batch_first: bool = False, padding_value: float = 0.0, padding_side: str = "right"
) -> Tensor:
    """Stacks sequences, padded to the length of the longest, into a batch of shape (steps, batch, ...)."""
    listed = list(sequences)
    if not listed or padding_side not in ("left", "right"):
        raise RuntimeError("pad_sequence: needs at least one sequence, and a 'padding_side' of 'left' or 'right'")
    steps, rows = max(map(len, listed)), []
    for sequence in listed:
        filler = sequence.new_full((steps - len(sequence), *sequence.shape[1:]), padding_value)
        rows.append(rushlight.cat([sequence, filler] if padding_side == "right" else [filler, sequence]))
    return rushlight.stack(rows, 0 if batch_first else 1).to(listed[0].dtype)


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences."""
    return pack_padded_sequence(pad_sequence(sequences), list(map(len, sequences)), enforce_sorted=enforce_sorted)


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """Undoes `pad_sequence`."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    return [sequence[: int(length)].clone() for sequence, length in zip(sequences, lengths, strict=True)]


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undoes `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))


explain_all(globals())
