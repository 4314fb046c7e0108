"""The short-time Fourier transform and its inverse."""

from rushlight._compiler.casts import real_of
from rushlight._core import check_rank
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import as_positive_count, check_shape
from rushlight._dispatch.promotion import check_inexact
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import operator
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.linalg.bridge import holds_any
from rushlight._ops.nn.padding import pad
from rushlight._ops.pointwise.complex_parts import view_as_real
from rushlight._ops.signal.fourier_forms import cropped_or_padded, fft, ifft, irfft, rfft
from rushlight._ops.views.strided import added_windows
from rushlight._tensor import Tensor

_LEAST_ENVELOPE = 1e-11  # as in PyTorch


def _framing(
    input: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int, Tensor]:
    """The hop, the window's length, and the window in the middle of `n_fft` zeros."""
    n_fft = as_positive_count(n_fft, "n_fft")
    hop = as_positive_count(n_fft // 4 if hop_length is None else hop_length, "hop_length")
    length = as_positive_count(n_fft if win_length is None else win_length, "win_length")
    if length > n_fft:
        raise bad_argument(RuntimeError, "win_length", f"must be at most 'n_fft', {n_fft}, but is {length}")
    if window is None:
        window = input.new_ones(length, dtype=real_of(input.dtype))
    check_shape(window, "window", (length,))
    return hop, length, window if length == n_fft else pad(window, _margins(n_fft - length))


def _margins(total: int) -> tuple[int, int]:
    return total // 2, total - total // 2


@under_autocast(cpu=Policy.FLOAT32)
@composite
@operator()
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """The spectra of windowed frames of a signal, or of a batch of them, as (batch, frequency, frame).

    With `center` the signal is padded, so that frame t is centred on sample `t * hop_length`. With
    `align_to_window` it is padded so that the first window, if shorter than a frame, starts with it.
    """
    check_rank(input, "input", 1, 2)
    check_inexact(input.dtype, "input")
    hop, length, window = _framing(input, n_fft, hop_length, win_length, window)
    is_complex = input.dtype.is_complex or window.dtype.is_complex
    if return_complex is None and not is_complex:
        raise bad_argument(RuntimeError, "return_complex", "must be given for a real input; True is usual")
    if onesided and is_complex:
        raise bad_argument(RuntimeError, "onesided", "cannot be True if the input or the window is complex")
    if center and align_to_window is not None:
        raise bad_argument(RuntimeError, "align_to_window", "can be given only with center=False")
    if center:
        input = pad(input.unsqueeze(0), (n_fft // 2, n_fft // 2), pad_mode).squeeze(0)
    if input.size(-1) < n_fft:
        raise bad_argument(RuntimeError, "n_fft", f"must be at most the signal's length {input.size(-1)}, not {n_fft}")
    if align_to_window:
        input = pad(input, _margins(n_fft - length))
    transform = fft if is_complex or onesided is False else rfft
    spectra = transform(input.unfold(-1, n_fft, hop) * window, norm="ortho" if normalized else None).mT
    return view_as_real(spectra) if return_complex is False else spectra


@composite
@operator()
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """The signal whose `stft` is nearest to the input, cropped or padded with zeros to `length`."""
    check_rank(input, "input", 2, 3)
    if not input.dtype.is_complex or not input.numel():
        raise bad_argument(RuntimeError, "input", "must be complex and not empty, as `stft` returns it")
    hop, window_length, window = _framing(input, n_fft, hop_length, win_length, window)
    if hop > window_length:
        raise bad_argument(RuntimeError, "hop_length", f"must be at most 'win_length', {window_length}, but is {hop}")
    onesided = input.size(-2) != n_fft if onesided is None else onesided
    if input.size(-2) != (bins := n_fft // 2 + 1 if onesided else n_fft):
        raise bad_argument(RuntimeError, "input", f"must have {bins} frequencies, but has {input.size(-2)}")
    if return_complex and onesided:
        raise bad_argument(RuntimeError, "return_complex", "cannot be True for a one-sided input")
    if window.dtype.is_complex and not return_complex:
        raise bad_argument(RuntimeError, "return_complex", "must be True if the window is complex")
    length = None if length is None else as_positive_count(length, "length")
    frames = (ifft if return_complex else irfft)(input.mT, n_fft, norm="ortho" if normalized else None) * window
    count = input.size(-1)
    total, start = n_fft + hop * (count - 1), n_fft // 2 if center else 0
    kept = slice(start, total - start if length is None else start + length)
    signal = added_windows(frames, (*input.shape[:-2], total), input.ndim - 2, n_fft, hop)[..., kept]
    envelope = added_windows((window * window).expand(count, n_fft), (total,), 0, n_fft, hop)[kept]
    if holds_any(envelope.abs() < _LEAST_ENVELOPE):
        raise bad_argument(RuntimeError, "window", "gives some samples no weight in any frame, so they are lost")
    return signal / envelope if length is None else cropped_or_padded(signal / envelope, [-1], [length])
