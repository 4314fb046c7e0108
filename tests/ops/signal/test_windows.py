"""Window functions, against NumPy's and against their formulas."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.signal import windows


def centred(length):
    return np.arange(length) - (length - 1) / 2


SYMMETRIC = {
    "bartlett": ({}, np.bartlett),
    "blackman": ({}, np.blackman),
    "hamming": ({}, np.hamming),
    "hann": ({}, np.hanning),
    "kaiser": ({"beta": 5}, lambda length: np.kaiser(length, 5)),
    "general_hamming": ({"alpha": 0.5}, np.hanning),
    "general_cosine": ({"a": [0.42, 0.5, 0.08]}, np.blackman),
    "cosine": ({}, lambda length: np.sin(np.pi * (np.arange(length) + 0.5) / length)),
    "gaussian": ({"std": 2}, lambda length: np.exp(-(centred(length) ** 2) / 8)),
    "exponential": ({"tau": 3}, lambda length: np.exp(-abs(centred(length)) / 3)),
}


@pytest.mark.parametrize("name", SYMMETRIC)
def test_symmetric_and_periodic_windows(name):
    options, formula = SYMMETRIC[name]
    window = getattr(windows, name)
    assert [window(length, sym=False, **options).tolist() for length in (0, 1)] == [[], [1]]
    for length in (2, 7, 40):
        symmetric = window(length, dtype=rl.float64, **options)
        periodic = window(length, sym=False, dtype=rl.float64, **options)
        np.testing.assert_allclose(symmetric, formula(length), atol=1e-14)
        np.testing.assert_allclose(periodic, formula(length + 1)[:-1], atol=1e-14)
        assert rl.equal(symmetric, symmetric.flip(0))
        if older := getattr(rl, f"{name}_window", None):
            np.testing.assert_allclose(older(length, dtype=rl.float64, **options), periodic, atol=1e-14)


def test_options():
    np.testing.assert_allclose(windows.nuttall(3, dtype=rl.float64), [0.0003628, 1, 0.0003628], atol=1e-14)
    np.testing.assert_allclose(windows.exponential(3, center=0, sym=False), np.exp([0, -1, -2]), rtol=1e-6)
    assert windows.kaiser(3, beta=1000).tolist() == [0, 1, 0]
    assert rl.hann_window(4, dtype=rl.float16).tolist() == [0, 0.5, 1, 0.5]
    assert windows.hann(4, requires_grad=True).is_leaf
    assert windows.hann(4, device="meta").is_meta


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: windows.hann(-1), ValueError, "hann: argument 'M'"),
        (lambda: windows.gaussian(3, std=0), ValueError, "gaussian: argument 'std'"),
        (lambda: windows.exponential(3, center=1), ValueError, "exponential: argument 'center'"),
        (lambda: rl.hann_window(3, dtype=rl.int32), RuntimeError, "hann_window: argument 'dtype'"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
