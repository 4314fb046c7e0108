"""Windows of `M` points: symmetric for designing filters, or with `sym=False` periodic, for spectra."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from rushlight._core import dtype, float32, float64, get_default_dtype
from rushlight._core.errors import bad_argument
from rushlight._devices import DeviceLike, layout, strided
from rushlight._dispatch.arguments import as_count
from rushlight._dispatch.recording import composite_in
from rushlight._ops.creation.factories import made
from rushlight._ops.creation.sequences import sequence
from rushlight._ops.signal import windows as _shapes
from rushlight._tensor import Tensor

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]

_window_function = composite_in("rushlight.signal.windows")


def _window(
    shape: _shapes.Shape,
    M: int,
    sym: bool,
    wanted: dtype | None,
    layout: layout,
    device: DeviceLike | None,
    requires_grad: bool,
) -> Tensor:
    length = as_count(M, "M", ValueError)
    if (kind := wanted or get_default_dtype()) not in (float32, float64):
        raise bad_argument(ValueError, "dtype", f"must be float32 or float64, but is {kind._name}")
    if layout is not strided:
        raise bad_argument(ValueError, "layout", f"must be strided, but is {layout}")
    return made(_shapes.sampled(shape, length, sym, kind), None, layout, device, requires_grad)


def _check_positive(name: str, value: float) -> None:
    if not value > 0:
        raise bad_argument(ValueError, name, f"must be positive, but is {value}")


def _define(name: str, shape: _shapes.Shape, doc: str) -> Callable[..., Tensor]:
    def window(
        M: int,
        *,
        sym: bool = True,
        dtype: dtype | None = None,
        layout: layout = strided,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        return _window(shape, M, sym, dtype, layout, device, requires_grad)

    window.__name__, window.__doc__ = name, doc
    return _window_function(window)


def _half_wave(distances: Tensor, reach: float) -> Tensor:
    return distances.mul_(math.pi / (2 * reach + 1)).cos_()


bartlett = _define("bartlett", _shapes.triangle, "A triangle that is 0 at both ends.")
blackman = _define("blackman", _shapes.blackman, "`general_cosine` with 0.42, 0.5 and 0.08.")
cosine = _define("cosine", _half_wave, "Half a period of a sine, whose zeros lie half a step beyond the ends.")
hamming = _define("hamming", partial(_shapes.cosines, (0.54, 0.46)), "`general_hamming` with an `alpha` of 0.54.")
hann = _define("hann", _shapes.hann, "One period of a cosine, raised to be 0 at both ends.")
nuttall = _define(
    "nuttall",
    partial(_shapes.cosines, (0.3635819, 0.4891775, 0.1365995, 0.0106411)),
    "Nuttall's sum of four cosines, which has very low side lobes.",
)


@_window_function
def general_cosine(
    M: int,
    *,
    a: Sequence[float],
    sym: bool = True,
    dtype: dtype | None = None,
    layout: layout = strided,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of cosines that peak at the centre, in which the one with `k` periods has the height `a[k]`."""
    if not isinstance(a, Iterable):
        raise bad_argument(TypeError, "a", f"must be a sequence of numbers, not {type(a).__name__}")
    if not (heights := list(map(float, a))):
        raise bad_argument(ValueError, "a", "must not be empty")
    return _window(partial(_shapes.cosines, heights), M, sym, dtype, layout, device, requires_grad)


@_window_function
def general_hamming(
    M: int,
    *,
    alpha: float = 0.54,
    sym: bool = True,
    dtype: dtype | None = None,
    layout: layout = strided,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`general_cosine` with `alpha` and `1 - alpha`."""
    return _window(partial(_shapes.cosines, (alpha, 1 - alpha)), M, sym, dtype, layout, device, requires_grad)


@_window_function
def gaussian(
    M: int,
    *,
    std: float = 1.0,
    sym: bool = True,
    dtype: dtype | None = None,
    layout: layout = strided,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A bell of height 1, whose standard deviation is `std` points."""
    _check_positive("std", std)
    return _window(
        lambda distances, _: distances.square_().mul_(-0.5 / std**2).exp_(),
        M,
        sym,
        dtype,
        layout,
        device,
        requires_grad,
    )


@_window_function
def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    dtype: dtype | None = None,
    layout: layout = strided,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Falls by a factor of e every `tau` points from the middle or, if it is not symmetric, from any `center`."""
    _check_positive("tau", tau)
    if sym and center is not None:
        raise bad_argument(ValueError, "center", "must be None for a symmetric window")

    def decay(distances: Tensor, reach: float) -> Tensor:
        if center is not None:
            distances = sequence(M, -float(center), 1.0, distances.dtype).abs_()
        return distances.div_(-tau).exp_()

    result = _window(decay, M, sym, dtype, layout, device, False)
    if M == 1 and center is not None:  # the one window whose only point is not 1
        result.fill_(math.exp(-abs(center) / tau))
    return result.requires_grad_(requires_grad)


@_window_function
def kaiser(
    M: int,
    *,
    beta: float = 12.0,
    sym: bool = True,
    dtype: dtype | None = None,
    layout: layout = strided,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Kaiser's window, made of the Bessel function I0. A larger `beta` narrows it and lowers its side lobes."""
    if beta < 0:
        raise bad_argument(ValueError, "beta", f"must not be negative, but is {beta}")
    return _window(partial(_shapes.bessel, beta), M, sym, dtype, layout, device, requires_grad)
