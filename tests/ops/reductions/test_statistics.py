"""Variances, covariances, differences and other summaries, against NumPy."""

import math

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

BOX = np.random.default_rng(0).normal(size=(2, 3, 4))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: x.var(), lambda a: a.var(ddof=1)),
        (lambda x: x.var(False), lambda a: a.var()),
        (lambda x: x.std((0, 2), correction=2, keepdim=True), lambda a: a.std((0, 2), ddof=2, keepdims=True)),
        (lambda x: rl.stack(rl.var_mean(x, 1, False)), lambda a: [a.var(1), a.mean(1)]),
        (lambda x: rl.stack(rl.std_mean(x, -1)), lambda a: [a.std(-1, ddof=1), a.mean(-1)]),
        (lambda x: (x * 1000).logsumexp(1), lambda a: np.logaddexp.reduce(a * 1000, 1)),
    ],
)
def test_statistics(ours, theirs):
    expect(ours(rl.tensor(BOX)), theirs(BOX), rl.float64, 1e-14)


def test_a_variance_loses_nothing_to_a_large_mean_or_a_narrow_dtype():
    expect((rl.tensor([1.0, 2.0, 3.0]) + 1e6).var(), 1)
    expect(rl.tensor([-1000.0, 0, 1000], dtype=rl.float16).std(), 1000, rl.float16)
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert rl.ones(1).var().isnan()


def test_logsumexp_of_infinities_and_of_nothing():
    expect(rl.tensor([[-rl.inf, -rl.inf], [rl.inf, 0], [-rl.inf, 0]]).logsumexp(1), [-np.inf, np.inf, 0])
    expect(rl.ones(2, 0).logsumexp(1), [-np.inf, -np.inf])


NAN, INF = math.nan, math.inf


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def test_reductions_with_nan():
    x = np.array([[1, NAN, 3], [4, 5, 9]])
    tensor = rl.tensor(x)
    expect(tensor.nansum(1), np.nansum(x, 1))
    expect(tensor.nanmean(0), np.nanmean(x, 0))
    expect(rl.stack(tensor.aminmax(dim=1)), [x.min(1), x.max(1)])


def test_a_hash_is_the_exclusive_or_of_the_wide_bits():
    x = floats(3, 40)
    expect(rl.tensor(x).hash_tensor(1).view(rl.int64), np.bitwise_xor.reduce(x.view(np.int64), 1))


def test_differences_and_integrals():
    y, x = floats(4, 6), np.exp(floats(6)).cumsum()
    tensor, at = rl.tensor(y), rl.tensor(x)
    expect(tensor.diff(2, 0), np.diff(y, 2, 0))
    for order in (1, 2):
        (slopes,) = rl.gradient(tensor, spacing=[at], dim=1, edge_order=order)
        expect(slopes, np.gradient(y, x, axis=1, edge_order=order), rtol=1e-10)
        expect(rl.gradient(tensor, spacing=2, edge_order=order)[0], np.gradient(y, 2, edge_order=order)[0], rtol=1e-10)
    areas = (y[:, 1:] + y[:, :-1]) / 2
    expect(rl.trapz(tensor, dx=3), areas.sum(1) * 3, rtol=1e-12)
    expect(rl.cumulative_trapezoid(tensor, at), (areas * np.diff(x)).cumsum(1), rtol=1e-12)


def test_covariances():
    x, counts, weights = floats(3, 6), np.arange(6), abs(floats(6))
    found = rl.tensor(x).cov(fweights=rl.tensor(counts), aweights=rl.tensor(weights))
    expect(found, np.cov(x, fweights=counts, aweights=weights), rtol=1e-12)
    expect(rl.tensor(x).corrcoef(), np.corrcoef(x), rtol=1e-12)
