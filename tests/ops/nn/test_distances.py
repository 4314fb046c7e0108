"""Distances between points, against NumPy."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.nn import functional as F


@pytest.mark.parametrize(("points", "coordinates"), [(3, 2), (45, 7), (5, 40), (30, 300)])
@pytest.mark.parametrize("p", [1, 2])
def test_distances_without_stored_differences(points, coordinates, p):
    generator = np.random.default_rng(0)
    a, b = generator.standard_normal((2, 4, coordinates)), generator.standard_normal((2, points, coordinates))
    found = rl.cdist(rl.from_numpy(a), rl.from_numpy(b), p, "donot_use_mm_for_euclid_dist")
    np.testing.assert_allclose(found.numpy(), np.linalg.norm(a[:, :, None] - b[:, None], p, axis=-1), rtol=1e-12)


def numbers(*shape):
    return rl.tensor(np.random.default_rng(0).normal(size=shape))


@pytest.mark.parametrize("rows", [0, 1, 129])
def test_pdist_lists_the_upper_triangle(rows):
    x = numbers(rows, 2)
    wanted = np.linalg.norm(x.numpy()[:, None] - x.numpy(), axis=2)[np.triu_indices(rows, 1)]
    np.testing.assert_allclose(F.pdist(x), wanted)
