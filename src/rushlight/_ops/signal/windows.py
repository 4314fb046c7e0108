"""Window functions: their shapes, and the older names such as `hann_window`."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from rushlight._compiler import functions
from rushlight._compiler.casts import computed_in
from rushlight._compiler.ir import Value
from rushlight._core import dtype, get_default_dtype
from rushlight._core.errors import bad_argument
from rushlight._devices import DeviceLike, layout
from rushlight._dispatch.arguments import as_count
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.recording import without_gradient
from rushlight._dispatch.registry import function
from rushlight._ops.creation.factories import made, ones
from rushlight._ops.creation.sequences import sequence
from rushlight._ops.special.bessel import i0e
from rushlight._tensor import Tensor

# The heights at some distances from the centre, given also the distance to either end.
Shape = Callable[[Tensor, float], Tensor]


def sampled(shape: Shape, length: int, is_symmetric: bool, kind: dtype) -> Tensor:
    """A periodic window is the symmetric one that is one longer, less its last point."""
    if length <= 1:
        return ones(length, dtype=kind)
    reach = (length - 1 if is_symmetric else length) / 2
    return shape(sequence(length, -reach, 1.0, computed_in(kind)).abs_(), reach).to(kind)


@private_elementwise()
def _plus_wave(input: Value, distance: Value, frequency: Value, height: Value) -> Value:
    return input + height * functions.cos(distance * frequency)


def cosines(heights: Sequence[float], distances: Tensor, reach: float) -> Tensor:
    total = distances.new_full((), heights[0]).expand_as(distances)
    for multiple, height in enumerate(heights[1:], 1):
        total = _plus_wave(total, distances, multiple * math.pi / reach, height)
    return total.contiguous()


def triangle(distances: Tensor, reach: float) -> Tensor:
    return 1 - distances.div_(reach)


def bessel(beta: float, distances: Tensor, reach: float) -> Tensor:
    """I0(x) / I0(beta), through the scaled function, which does not overflow."""
    x = ((reach - distances) * (reach + distances)).sqrt_().mul_(beta / reach)
    return i0e(x).mul_((x - beta).exp_()).div_(i0e(x.new_full((), beta)))


hann, blackman = partial(cosines, (0.5, 0.5)), partial(cosines, (0.42, 0.5, 0.08))


def _window(shape: Shape, length: int, is_periodic: bool, wanted: dtype | None) -> Tensor:
    length = as_count(length, "window_length")
    if not (kind := wanted or get_default_dtype()).is_floating_point:
        raise bad_argument(RuntimeError, "dtype", f"must be floating, but is {kind._name}")
    return sampled(shape, length, not is_periodic, kind)


def _define_window(name: str, shape: Shape) -> None:
    def window(
        window_length: int,
        periodic: bool = True,
        *,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        return made(_window(shape, window_length, periodic, dtype), None, layout, device, requires_grad, pin_memory)

    window.__doc__ = f"`signal.windows.{name}`, but periodic by default."
    without_gradient(function(f"{name}_window")(window))


_define_window("bartlett", triangle)
_define_window("blackman", blackman)
_define_window("hann", hann)


@without_gradient
@function()
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """One period of a cosine of height `beta`, raised by `alpha`."""
    result = _window(partial(cosines, (alpha, beta)), window_length, periodic, dtype)
    return made(result, None, layout, device, requires_grad, pin_memory)


@without_gradient
@function()
def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`signal.windows.kaiser`, but periodic by default."""
    result = _window(partial(bessel, abs(beta)), window_length, periodic, dtype)
    return made(result, None, layout, device, requires_grad, pin_memory)
