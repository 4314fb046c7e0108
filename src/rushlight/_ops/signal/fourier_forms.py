"""The public forms of the Fourier transforms: their sizes, dimensions and scaling. Also frequencies and shifts."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from rushlight._compiler.casts import complex_of
from rushlight._core import distinct_dims, dtype, float64, get_default_dtype, integers
from rushlight._core.errors import bad_argument
from rushlight._devices import DeviceLike, layout
from rushlight._dispatch.arguments import as_count, as_positive_count, check_choice
from rushlight._dispatch.outputs import delivered
from rushlight._dispatch.promotion import floating
from rushlight._dispatch.recording import composite
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.creation.factories import dtype_for, made
from rushlight._ops.creation.sequences import arange
from rushlight._ops.linalg.arguments import DOUBLE, member_of
from rushlight._ops.signal.fourier import from_half, to_half, whole_transform
from rushlight._tensor import Tensor

Integers: TypeAlias = int | Sequence[int] | None
Transform: TypeAlias = Callable[..., Tensor]


class _Kind(NamedTuple):
    forward: bool
    meaning: str
    to_half: bool = False
    from_half: bool = False


def cropped_or_padded(input: Tensor, dims: Sequence[int], sizes: Sequence[int]) -> Tensor:
    """Cropped, or padded with zeros, at the end of each of these dimensions."""
    if len(dims) == 1 and input.size(dims[0]) == sizes[0]:
        return input
    shape = list(input.shape)
    for dim, size in zip(dims, sizes, strict=True):
        shape[dim] = size
        if size < input.size(dim):
            input = input.narrow(dim, 0, size)
    if shape == list(input.shape):
        return input
    padded = input.new_zeros(shape)
    padded[tuple(map(slice, input.shape))] = input
    return padded


def _dims_and_lengths(kind: _Kind, input: Tensor, s: Integers, dim: Integers) -> tuple[list[int], list[int]]:
    """The dimensions, and the signal's length in each. An `s` of -1 stands for the default."""
    given = None if s is None else integers(s, "s")
    if dim is not None:
        dims = distinct_dims(input, dim, "dim")
        if dims and not input.ndim:
            raise bad_argument(IndexError, "dim", "names a dimension, but 'input' has none")
    else:
        dims = list(range(input.ndim))[0 if given is None else max(input.ndim - len(given), 0) :]
    if given is not None and len(given) != len(dims):
        raise bad_argument(
            RuntimeError, "s", f"must have {len(dims)} sizes, one for each dimension, but is {list(given)}"
        )
    defaults = [input.size(each) for each in dims]
    if kind.from_half and dims:
        defaults[-1] = 2 * (defaults[-1] - 1)
    if given is None:
        return dims, defaults
    return dims, [default if size == -1 else size for size, default in zip(given, defaults, strict=True)]


def _transformed(
    kind: _Kind, input: Tensor, s: Integers, dim: Integers, norm: str | None, out: Tensor | None
) -> Tensor:
    dims, lengths = _dims_and_lengths(kind, input, s, dim)
    if lengths and min(lengths) < 1:
        raise bad_argument(RuntimeError, "input", f"cannot be transformed at a length of {min(lengths)}")
    if not dims and (kind.to_half or kind.from_half):
        raise bad_argument(RuntimeError, "dim", "must name at least one dimension")
    check_choice("norm", norm, ("backward", "forward", "ortho", None))
    working = floating(input.dtype)
    if working not in DOUBLE or (kind.to_half and working.is_complex):
        wanted = "real, in" if kind.to_half else "in"
        raise bad_argument(
            RuntimeError, "input", f"must be {wanted} single or double precision, but is {working._name}"
        )
    count = math.prod(lengths)
    scale = count**-0.5 if norm == "ortho" else 1 / count if (norm == "forward") == kind.forward else 1
    if kind.from_half:
        half = cropped_or_padded(input, dims, [*lengths[:-1], lengths[-1] // 2 + 1]).to(complex_of(working))
        result = from_half(half, dims, kind.forward, scale, lengths[-1])
    elif dims:
        transform = to_half if kind.to_half else whole_transform
        signal = input if s is None else cropped_or_padded(input, dims, lengths)
        result = transform(signal if signal.dtype is working else signal.to(working), dims, kind.forward, scale)
    else:
        result = input.to(complex_of(working), copy=True)
    return delivered(result, out, casts=True)


def _define(name: str, kind: _Kind) -> tuple[Transform, Transform, Transform]:
    def along_one(
        input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
    ) -> Tensor:
        return _transformed(kind, input, None if n is None else (as_positive_count(n, "n"),), (dim,), norm, out)

    def along_two(
        input: Tensor,
        s: Integers = None,
        dim: Integers = (-2, -1),
        norm: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        return _transformed(kind, input, s, dim, norm, out)

    def along_any(
        input: Tensor, s: Integers = None, dim: Integers = None, norm: str | None = None, *, out: Tensor | None = None
    ) -> Tensor:
        return _transformed(kind, input, s, dim, norm, out)

    along_one.__doc__ = (
        f"{kind.meaning}\n\nThe signal is cropped or padded with zeros to the length `n`. `norm` names the direction"
        ' that divides by that: "backward", the default, or "forward". With "ortho" both divide by its root.'
    )
    along_two.__doc__ = f"`{name}` over two dimensions, in which the signal has the lengths `s`."
    along_any.__doc__ = f"`{name}` over several dimensions: by default all, or the last for which `s` gives lengths."
    forms = {name: along_one, f"{name}2": along_two, f"{name}n": along_any}
    one, two, several = (composite(member_of("fft", each)(form)) for each, form in forms.items())
    return one, two, several


fft, fft2, fftn = _define("fft", _Kind(True, "The discrete Fourier transform."))
ifft, ifft2, ifftn = _define("ifft", _Kind(False, "The inverse of `fft`."))
rfft, rfft2, rfftn = _define(
    "rfft", _Kind(True, "`fft` of a real signal, less the negative frequencies.", to_half=True)
)
irfft, irfft2, irfftn = _define(
    "irfft", _Kind(False, "The inverse of `rfft`, by default of even length.", from_half=True)
)
hfft, hfft2, hfftn = _define(
    "hfft", _Kind(True, "The real `fft` of a Hermitian signal, given its half.", from_half=True)
)
ihfft, ihfft2, ihfftn = _define("ihfft", _Kind(False, "The inverse of `hfft`.", to_half=True))
for _op in (fft, fft2, fftn, ifft, ifft2, ifftn, rfft, rfft2, rfftn, irfft, irfft2, irfftn, hfft, ihfft):
    under_autocast(cpu=Policy.FLOAT32)(_op)


def _define_frequencies(name: str, half: bool) -> Transform:
    def frequencies(
        n: int,
        d: float = 1.0,
        *,
        out: Tensor | None = None,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        kind = dtype_for(dtype, out, get_default_dtype())
        if floating(kind) is not kind:
            raise bad_argument(RuntimeError, "dtype", f"must be floating or complex, but is {kind._name}")
        n = as_count(n, "n")
        cycles = arange(n // 2 + 1 if half else n, dtype=float64)
        if not half:
            cycles[(n + 1) // 2 :] -= n
        return made((cycles / (n * d)).to(kind), out, layout, device, requires_grad, pin_memory)

    frequencies.__doc__ = f"The frequency of each element that `{name[:-4]}` gives for `n` samples that are `d` apart."
    return member_of("fft", name)(frequencies)


fftfreq, rfftfreq = _define_frequencies("fftfreq", False), _define_frequencies("rfftfreq", True)


def _rolled_by_half(input: Tensor, dim: Integers, direction: int) -> Tensor:
    dims = integers(range(input.ndim) if dim is None else dim, "dim")
    if not dims:
        raise bad_argument(RuntimeError, "dim", "must name at least one dimension")
    return input.roll([direction * (input.size(each) // 2) for each in dims], dims)


@composite
@member_of("fft")
def fftshift(input: Tensor, dim: Integers = None) -> Tensor:
    """Moves the frequency 0 to the middle of `dim`, by default of every dimension."""
    return _rolled_by_half(input, dim, 1)


@composite
@member_of("fft")
def ifftshift(input: Tensor, dim: Integers = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _rolled_by_half(input, dim, -1)
