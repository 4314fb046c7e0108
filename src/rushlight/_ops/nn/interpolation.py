"""Resizes sequences, images and volumes, one dimension after another."""

import math
from collections.abc import Sequence
from typing import Any

from rushlight._compiler.casts import computed_in
from rushlight._core import check_rank, dtype, float32, float64, uint8, warn
from rushlight._core.caches import bounded_cache
from rushlight._core.errors import bad_argument
from rushlight._core.memory_formats import contiguous_format
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import float32_if, under_autocast
from rushlight._ops.nn import pooling
from rushlight._ops.nn.arguments import (
    CHANNELS_LAST,
    Sizes,
    floating_dtype,
    for_each_axis,
    has_channels_last,
    transparent,
)
from rushlight._ops.nn.resampling import Resizing, resized
from rushlight._tensor import Tensor

Factors = float | Sequence[float]

# The filter of each mode that has one, and the rank of the input that it is for.
_FILTERED = {
    "linear": ("linear", 3),
    "bilinear": ("linear", 4),
    "trilinear": ("linear", 5),
    "bicubic": ("cubic", 4),
    "lanczos": ("lanczos", 4),
}
_AREA = {3: pooling.adaptive_avg_pool1d, 4: pooling.adaptive_avg_pool2d, 5: pooling.adaptive_avg_pool3d}


def _check_mode(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    if antialias and (mode not in ("bilinear", "bicubic", "lanczos") or input.ndim != 4):
        raise bad_argument(
            ValueError, "antialias", "is only for images in the modes 'bilinear', 'bicubic' and 'lanczos'"
        )
    if mode == "lanczos" and (not antialias or align_corners):
        raise bad_argument(ValueError, "mode", "can be 'lanczos' only with 'antialias' and without 'align_corners'")
    if mode in _FILTERED:
        check_rank(input, "input", _FILTERED[mode][1], _FILTERED[mode][1], NotImplementedError)
    elif mode not in (plain := ("nearest", "nearest-exact", "area")):
        raise bad_argument(NotImplementedError, "mode", f"must be one of {(*plain, *_FILTERED)}, but is {mode!r}")
    elif align_corners is not None:
        raise bad_argument(ValueError, "align_corners", f"has no use in mode {mode!r}")
    check_rank(input, "input", 3, 5, NotImplementedError)


def _listed(value: Any, name: str, rank: int) -> Sequence[Any]:
    if not isinstance(value, (tuple, list)):
        return [value] * rank
    if len(value) != rank:
        raise bad_argument(ValueError, name, f"must be one number or one for each of {rank} dimensions, not {value}")
    return value


def _resizing(
    source: dtype, size: int, length: int, factor: float | None, mode: str, corners: bool, antialias: bool
) -> Resizing:
    is_fixed_point = source is uint8 and mode in _FILTERED
    kind = float64 if is_fixed_point else float32 if source is uint8 else computed_in(floating_dtype(source))
    if corners:
        step = (size - 1) / (length - 1) if length > 1 else 0
    elif not factor:
        step = size / length
    else:
        step = 1 / factor
    name = _FILTERED[mode][0] if mode in _FILTERED else mode
    return Resizing(size, length, step, name, corners, antialias, kind, is_fixed_point)


def _takes_whole_steps(input: Tensor, lengths: Sequence[int]) -> bool:
    """Whether, as in PyTorch, "nearest" goes by the sizes and not by the factor along a side that stays or doubles."""
    if input.ndim == 4 and sum(lengths) <= 128:
        return True
    return input.ndim > 3 and input.size(1) > 3 and input.is_contiguous(memory_format=CHANNELS_LAST[input.ndim])


def _changes_nothing(resizing: Resizing) -> bool:
    """A factor just above 1 may keep the size. As in PyTorch, some filters then ignore it."""
    ignores_factor = resizing.mode == "linear" or resizing.antialias or resizing.is_fixed_point
    return resizing.size == resizing.length and (resizing.step == 1 or ignores_factor)


@bounded_cache
def _passes(
    source: dtype, first_dim: int, mode: str, corners: bool, antialias: bool, *axes: tuple[int, int, float | None]
) -> list[tuple[int, Resizing]]:
    """Each dimension that changes, given the old size, the new one and the factor of each.

    The last dimension is the slowest to resize, so its turn comes when there are fewest elements.
    """
    resizings = [_resizing(source, *axis, mode, corners, antialias) for axis in axes]
    passes = [(dim, each) for dim, each in enumerate(resizings, first_dim) if not _changes_nothing(each)]
    if resizings[0].is_fixed_point:  # each pass rounds, so the order shows
        return passes[::-1]
    shrinking = [each for each in passes if each[1].length < each[1].size]
    return shrinking + [each for each in reversed(passes) if each not in shrinking]


@public("nn.functional")
@under_autocast(
    cpu=lambda get: float32_if(get(3, "mode") == "area" and get(0, "input").ndim == 5),
    cuda=lambda get: float32_if(get(3, "mode") != "area"),
)
@composite
@private()
def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" or "lanczos".
    `align_corners` makes the centres of the corner pixels meet, and not their outer edges. `antialias` widens
    the filter when it shrinks. `recompute_scale_factor` takes the scale from the rounded size.
    """
    _check_mode(input, mode, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise bad_argument(ValueError, "size", "or 'scale_factor' must be given, but not both")
    if recompute_scale_factor and size is not None:
        raise bad_argument(ValueError, "recompute_scale_factor", "has no use with 'size'")
    (_, channels, *sizes), rank = input.shape, input.ndim - 2
    factors: Sequence[float | None] = [None] * rank
    if size is None:
        scales = [*map(float, _listed(scale_factor, "scale_factor", rank))]
        size = [math.floor(sizes[d] * scales[d]) for d in range(rank)]
        factors = factors if recompute_scale_factor else scales
    lengths = for_each_axis(_listed(size, "size", rank), "size", rank, int(mode != "area"))
    if mode == "area":
        return _AREA[input.ndim](input, lengths)
    if not channels or 0 in sizes:
        raise bad_argument(RuntimeError, "input", f"has shape {list(input.shape)}, but only a batch may be empty")
    if mode == "nearest" and any(factors) and _takes_whole_steps(input, lengths):
        factors = [None if lengths[d] in (sizes[d], 2 * sizes[d]) else factors[d] for d in range(rank)]
    channels_last, axes = has_channels_last(input), zip(sizes, lengths, factors, strict=True)
    passes = _passes(input.dtype, 1 if channels_last else 2, mode, bool(align_corners), bool(antialias), *axes)
    if not passes:
        return input.clone(memory_format=CHANNELS_LAST[input.ndim] if channels_last else contiguous_format)
    result = input.movedim(1, -1) if channels_last else input
    for n, (dim, resizing) in enumerate(passes, 1):
        result = resized(result, dim, resizing, input.dtype if n == len(passes) else computed_in(input.dtype))
    return result.movedim(-1, 1) if channels_last else result


def _deprecated(name: str) -> None:
    warn(f"{name} is deprecated; use interpolate", UserWarning, 3)


@public("nn.functional")
@transparent
def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An older name for `interpolate`."""
    _deprecated("upsample")
    return interpolate(input, size, scale_factor, mode, align_corners)


@public("nn.functional")
@transparent
def upsample_nearest(input: Tensor, size: Sizes | None = None, scale_factor: Factors | None = None) -> Tensor:
    """An older name for `interpolate` in mode "nearest"."""
    _deprecated("upsample_nearest")
    return interpolate(input, size, scale_factor)


@public("nn.functional")
@transparent
def upsample_bilinear(input: Tensor, size: Sizes | None = None, scale_factor: Factors | None = None) -> Tensor:
    """An older name for `interpolate` in mode "bilinear", with `align_corners`."""
    _deprecated("upsample_bilinear")
    return interpolate(input, size, scale_factor, "bilinear", True)
