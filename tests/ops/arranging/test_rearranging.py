"""Flips, rolls, triangles and repeats, against NumPy."""

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

BOX = np.random.default_rng(0).normal(size=(2, 3, 4))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: x.flip(0, -1), lambda a: a[::-1, :, ::-1]),
        (lambda x: x.roll(5), lambda a: np.roll(a, 5)),
        (lambda x: x.roll((-4, 1), (1, 2)), lambda a: np.roll(a, (-4, 1), (1, 2))),
        (lambda x: x.mT.tril(-1), lambda a: np.tril(a.swapaxes(1, 2), -1)),
        (lambda x: x.clone().triu_(2), lambda a: np.triu(a, 2)),
        (lambda x: x.movedim((0, 1), (-1, 0)), lambda a: np.moveaxis(a, (0, 1), (-1, 0))),
        (lambda x: x.repeat_interleave(2), lambda a: a.repeat(2)),
        (lambda x: x.repeat_interleave(rl.tensor([0, 3, 1]), 1), lambda a: a.repeat([0, 3, 1], 1)),
        (lambda x: x.tile(2, 3), lambda a: np.tile(a, (2, 3))),
        (lambda x: x[0].diag(1).diag(-2), lambda a: np.diag(np.diag(a[0], 1), -2)),
    ],
)
def test_rearrangements(ours, theirs):
    expect(ours(rl.tensor(BOX)), theirs(BOX), rl.float64, 1e-14)
