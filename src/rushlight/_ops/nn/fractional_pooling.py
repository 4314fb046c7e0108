"""Max pooling whose windows start at uneven, random steps (Graham, 2014)."""

from collections.abc import Sequence
from typing import Any

from rushlight._core import check_same_dtype, int32
from rushlight._core.errors import bad_argument
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, Trait, traits, under_autocast
from rushlight._ops.arranging.joins import stack
from rushlight._ops.creation.sequences import arange
from rushlight._ops.nn.arguments import Sizes, floating_dtype, for_each_axis
from rushlight._ops.nn.pooling import maxima, pooled_sizes
from rushlight._ops.nn.windows import Axis, Spans
from rushlight._tensor import Tensor

Ratios = float | Sequence[float]


def _counts(sizes: Sequence[int], output_size: Sizes | None, output_ratio: Ratios | None) -> tuple[int, ...]:
    if output_size is None:
        if output_ratio is None:
            raise bad_argument(ValueError, "output_size", "or 'output_ratio' must be given")
        ratios = output_ratio if isinstance(output_ratio, Sequence) else [output_ratio] * len(sizes)
        if len(ratios) != len(sizes):
            raise bad_argument(ValueError, "output_ratio", f"must be one number or {len(sizes)}, but is {output_ratio}")
        output_size = [int(size * ratio) for size, ratio in zip(sizes, ratios, strict=True)]
    return for_each_axis(output_size, "output_size", len(sizes), 0)


def _random_spans(axis: Axis, shifts: Tensor) -> Spans:
    """`shifts` is a column, with a number in [0, 1) for each plane."""
    room = axis.size - axis.length
    step = shifts.new_full((), room) / max(axis.windows - 1, 1)
    starts = ((arange(axis.windows, device=shifts.device) + shifts) * step).to(int32) - (shifts * step).to(int32)
    starts[:, -1:] = room
    starts.clamp_(0, room)
    return Spans(stack([starts, starts, starts + axis.length], 1), axis.length, 0)


def _pool(
    input: Tensor,
    rank: int,
    kernel_size: Sizes,
    output_size: Sizes | None,
    output_ratio: Ratios | None,
    return_indices: bool,
    samples: Tensor | None,
) -> Any:
    floating_dtype(input.dtype)
    sizes, lengths = pooled_sizes(input, rank, -rank - 1), for_each_axis(kernel_size, "kernel_size", rank, 1)
    axes = tuple(map(Axis, sizes, _counts(sizes, output_size, output_ratio), lengths))
    for size, windows, length, *_ in axes:
        if max(windows, 1) + length - 1 > size:
            raise bad_argument(RuntimeError, "kernel_size", f"is {length}, too large for {windows} windows in {size}")
    batch, channels = (1, *input.shape[:-rank])[-2:]
    if samples is None:
        samples = input.new_empty((batch, channels, rank)).uniform_()
    check_same_dtype(samples, "_random_samples", input, "input")
    if samples.shape[1:] != (channels, rank) or len(samples) < batch:
        problem = f"must have shape {[batch, channels, rank]}, but has {list(samples.shape)}"
        raise bad_argument(RuntimeError, "_random_samples", problem)
    shifts = samples.detach()[:batch].reshape(-1, rank).split(1, 1)
    spans = list(map(_random_spans, axes, shifts[::-1] if rank == 2 else shifts))  # an image's width comes first
    return maxima(input, axes, return_indices, False, spans)


@public("nn.functional")
@traits(Trait.RANDOM)
@under_autocast(cpu=Policy.FLOAT32)
@composite
@private()
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """`max_pool2d` down to `output_size`, or by `output_ratio`, with windows that differ for each channel."""
    return _pool(input, 2, kernel_size, output_size, output_ratio, return_indices, _random_samples)


@public("nn.functional")
@traits(Trait.RANDOM)
@under_autocast(cpu=Policy.FLOAT32)
@composite
@private()
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """`max_pool3d` down to `output_size`, or by `output_ratio`, with windows that differ for each channel."""
    return _pool(input, 3, kernel_size, output_size, output_ratio, return_indices, _random_samples)
