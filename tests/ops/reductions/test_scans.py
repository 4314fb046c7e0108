"""Running extremes and sums of exponentials, against NumPy."""

import math

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

NAN, INF = math.nan, math.inf


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.kernels
@pytest.mark.parametrize("dim", [0, 1])
def test_scans_of_lines_that_go_together_and_alone(dim):
    x = floats(11, 14)
    tensor = rl.tensor(x)
    expect(tensor.cumsum(dim), np.cumsum(x, dim))
    expect(tensor.cumprod(dim), np.cumprod(x, dim))
    expect(tensor.cummax(dim).values, np.maximum.accumulate(x, dim))
    expect((tensor * 500).logcumsumexp(dim), np.logaddexp.accumulate(x * 500, dim), rtol=1e-13)


def test_scans_through_ties_infinities_and_nan():
    assert rl.tensor([1, 1, 2, NAN, 0, NAN]).cummin(0).indices.tolist() == [0, 1, 1, 3, 3, 5]
    expect(rl.tensor([-INF, -INF, 1, INF, INF, NAN, 0]).logcumsumexp(0), [-INF, -INF, 1, INF, INF, NAN, NAN])
