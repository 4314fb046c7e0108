"""Reductions of the elements that a mask keeps."""

import math

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

NAN, INF = math.nan, math.inf


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize("name", ["sum", "prod", "amax", "amin", "argmax", "mean", "median", "var", "std", "logsumexp"])
def test_a_masked_reduction_sees_only_the_kept_elements(name):
    x = rl.tensor(floats(2, 5))
    x[:, 3:] = NAN
    plain = getattr(rl, name)(x[:, :3], 1)
    found = getattr(rl.masked, name)(x, 1, mask=rl.arange(5) < 3)
    expect(found, (plain.values if name == "median" else plain).numpy(), rtol=1e-12)


def test_masked_corners():
    mask = rl.tensor([True, False, True, True])
    assert rl.masked.median(rl.tensor([9, 0, 3, 5]), mask=mask).item() == 5
    assert rl.masked.norm(rl.tensor([2.0, 0, 4, 4]), -1, mask=mask).item() == 1
    with pytest.raises(IndexError, match="argument 'mask'"):
        rl.masked.sum(rl.ones(4), mask=mask[None])
