"""Moves elements between the channels and the positions of images."""

from rushlight._core.errors import bad_argument
from rushlight._core.memory_formats import contiguous_format
from rushlight._dispatch.arguments import check_least_rank
from rushlight._dispatch.recording import composite, standalone
from rushlight._dispatch.registry import function, public
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.nn.arguments import for_each_axis, in_format_of
from rushlight._tensor import Tensor


def _reordered(input: Tensor, split: tuple[int, ...], order: tuple[int, ...], shape: tuple[int, ...]) -> Tensor:
    """A copy in which the last three dimensions are `split`, put in another `order`, and joined to `shape`."""
    parts = input.reshape(input.shape[:-3].numel(), *split).permute(0, *order)
    return in_format_of(input, standalone(parts.clone(memory_format=contiguous_format).view(input.shape[:-3] + shape)))


def _indivisible(input: Tensor, name: str, factor: int) -> Exception:
    return bad_argument(RuntimeError, name, f"is {factor}, which does not split an input of shape {list(input.shape)}")


@public("nn.functional")
@traits(Trait.BUILT_IN)
@composite
@function()
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """From (..., C * r * r, H, W) to (..., C, H * r, W * r): each r * r channels become a square of pixels."""
    check_least_rank(input, "input", 3)
    (r,), (channels, height, width) = for_each_axis(upscale_factor, "upscale_factor", 1, 1), input.shape[-3:]
    kept, left_over = divmod(channels, r * r)
    if left_over:
        raise _indivisible(input, "upscale_factor", r)
    return _reordered(input, (kept, r, r, height, width), (1, 4, 2, 5, 3), (kept, height * r, width * r))


@public("nn.functional")
@traits(Trait.BUILT_IN)
@composite
@function()
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    check_least_rank(input, "input", 3)
    (r,), (channels, height, width) = for_each_axis(downscale_factor, "downscale_factor", 1, 1), input.shape[-3:]
    if height % r or width % r:
        raise _indivisible(input, "downscale_factor", r)
    rows, columns = height // r, width // r
    return _reordered(input, (channels, rows, r, columns, r), (1, 3, 5, 2, 4), (channels * r * r, rows, columns))


@public("nn.functional")
@traits(Trait.BUILT_IN)
@composite
@function("channel_shuffle", "native_channel_shuffle")
def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Interleaves `groups` runs of channels, which are dimension 1."""
    check_least_rank(input, "input", 3)
    (groups,), channels = for_each_axis(groups, "groups", 1, 1), input.size(1)
    if channels % groups:
        raise _indivisible(input, "groups", groups)
    runs = input.unflatten(1, (groups, channels // groups)).transpose(1, 2)
    return in_format_of(input, standalone(runs.clone(memory_format=contiguous_format).view(input.shape)))
