"""Sorting and the largest few, against Python's stable sort."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rushlight as rl

pytestmark = pytest.mark.kernels

AWKWARD = st.sampled_from([math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0])


def order(values, descending):
    keys = [(1, 0) if value != value else (0, value) for value in values]
    return sorted(range(len(values)), key=keys.__getitem__, reverse=descending)


def check(x, descending):
    expected = order(x.tolist(), descending)
    values, indices = x.sort(descending=descending)
    assert indices.tolist() == x.argsort(descending=descending).tolist() == expected
    np.testing.assert_array_equal(values.tolist(), x[indices].tolist())
    for k in {0, min(len(x), 1), len(x) // 7, len(x) // 4, len(x) // 2} if x.dtype is not rl.bool else ():
        assert x.topk(k, largest=descending).indices.tolist() == expected[:k]


@given(st.lists(AWKWARD | st.floats(width=32), max_size=90), st.booleans())
def test_nan_is_largest_and_equal_elements_keep_their_order(values, descending):
    check(rl.tensor(values), descending)


@pytest.mark.parametrize("kind", [rl.bool, rl.uint8, rl.int64, rl.bfloat16, rl.float32, rl.float64])
def test_every_kind_of_dtype(kind):
    x = rl.tensor(np.random.default_rng(0).integers(-100, 100, 1000))
    check(x.to(kind), True)
    check(rl.arange(200).to(kind), True)


def test_the_extremes_of_int64():
    check(rl.tensor([0, -(2**63), 2**63 - 1, -1] * 3), True)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_any_dimension_on_threads(dim):
    x = np.random.default_rng(0).standard_normal((30, 40, 50))
    rl.set_num_threads(3)
    np.testing.assert_array_equal(rl.tensor(x).sort(dim).values, np.sort(x, dim))
    for k in (3, 20):
        found = rl.tensor(x).topk(k, dim, largest=False)
        assert found.indices.is_contiguous()
        np.testing.assert_array_equal(found.values, np.sort(x, dim).take(range(k), dim))


def test_too_large_a_k_is_named():
    with pytest.raises(RuntimeError, match="topk: argument 'k'"):
        rl.ones(3).topk(4)
