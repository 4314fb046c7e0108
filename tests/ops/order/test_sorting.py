"""Sorting and selection, against a stable sort."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rushlight as rl
from rushlight._loops.cpu.ordering import CHUNK, MOST_FILTERED, SHORT_LINE, STACK_LINE

AWKWARD = st.sampled_from([math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, 1e-45])
# On both sides of each change of loop.
LENGTHS = (SHORT_LINE, SHORT_LINE + 1, 600, STACK_LINE, STACK_LINE + 1, 2 * CHUNK + 1, 5 * CHUNK - 7)


def order(values, descending):
    keys = [(1, 0) if value != value else (0, value) for value in values]
    return sorted(range(len(values)), key=keys.__getitem__, reverse=descending)


def check(x, descending):
    expected = order(x.tolist(), descending)
    values, indices = x.sort(descending=descending)
    assert indices.tolist() == x.argsort(descending=descending).tolist() == expected
    assert repr(values.tolist()) == repr(x[indices].tolist())  # which tells the zeros apart
    for k in {0, min(len(x), 1), len(x) // 9, len(x) // 2} if x.dtype is not rl.bool else ():
        assert x.topk(k, largest=descending).indices.tolist() == expected[:k]
        if k and not descending:
            assert x.kthvalue(k).indices.item() == expected[k - 1]


def adversaries(length, kind):
    rng, steps = np.random.default_rng(length), np.arange(length)
    yield from (rng.normal(0, 1e4, length), rng.integers(-2, 2, length), steps, -steps, np.zeros(length))
    yield np.minimum(steps, steps[::-1])
    yield 2.0 ** -(steps % 60) * 2**40
    # Close together beside an outlier, so that a packed word has no room for the bits that tell them apart.
    close = rng.integers(0, length, length)
    yield np.append(close[1:], 2**63 - 1) if kind is np.int64 else np.append(1 + close[1:] * 2.0**-52, -1e30)


@pytest.mark.kernels
@given(st.lists(AWKWARD | st.floats(width=32), max_size=40), st.sampled_from([1, 4, 30]), st.booleans())
def test_nan_is_largest_and_equal_elements_keep_their_order(values, repeats, descending):
    check(rl.tensor(values * repeats), descending)


@pytest.mark.parametrize("kind", [pytest.param(np.int64, marks=pytest.mark.kernels), np.float32, np.float64])
def test_every_loop_on_hard_inputs(kind):
    rl.set_num_threads(3)
    for length in LENGTHS:
        x = np.stack([line.astype(kind) for line in adversaries(length, kind)])
        expected, tensor = np.argsort(x, kind="stable"), rl.tensor(x)
        np.testing.assert_array_equal(tensor.argsort(), expected)
        for k in {1, min(length // 8, MOST_FILTERED), length // 3}:
            np.testing.assert_array_equal(tensor.topk(k, largest=False).indices, expected[:, :k])
            np.testing.assert_array_equal(tensor.kthvalue(k).indices, expected[:, k - 1])


@pytest.mark.parametrize("kind", [rl.bool, rl.uint8, rl.bfloat16])
def test_narrow_dtypes(kind):
    check(rl.tensor(np.random.default_rng(0).integers(-100, 100, 300)).to(kind), True)


@pytest.mark.parametrize("repeats", [3, 30, STACK_LINE])
def test_the_extremes_of_wide_dtypes(repeats):
    for values in ([0, -(2**63), 2**63 - 1, -1], [math.nan, 5e-324, -math.inf, -0.0, 0.0]):
        x = rl.tensor(values * repeats, dtype=rl.int64 if values[0] == 0 else rl.float64)
        assert x.argsort(descending=True).tolist() == order(x.tolist(), True)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_any_dimension_on_threads(dim):
    x = np.random.default_rng(0).standard_normal((30, 40, 50))
    rl.set_num_threads(3)
    np.testing.assert_array_equal(rl.tensor(x).sort(dim).values, np.sort(x, dim))
    for k in (3, 20):
        found = rl.tensor(x).topk(k, dim, largest=False)
        assert found.indices.is_contiguous()
        assert found.values.is_contiguous()
        np.testing.assert_array_equal(found.values, np.sort(x, dim).take(range(k), dim))


def test_a_sort_keeps_the_layout_of_its_input():
    x = rl.rand(2, 3, 4).permute(2, 0, 1)
    assert {each.stride() for each in (*x.sort(1), x.argsort(), x.msort())} == {x.stride()}


def test_out_is_resized_and_may_be_the_input():
    x, indices = rl.tensor([3.0, 1.0, 2.0]), rl.empty(0, dtype=rl.int64)
    assert rl.sort(x, out=(x, indices)).values is x
    assert (x.tolist(), indices.tolist()) == ([1, 2, 3], [1, 2, 0])


def test_a_bad_out_leaves_the_other_alone():
    values = rl.zeros(2)
    with pytest.raises(RuntimeError, match="sort: argument 'out'"):
        rl.sort(rl.ones(2), out=(values, rl.zeros(2)))
    assert values.tolist() == [0, 0]


def test_too_large_a_k_is_named():
    with pytest.raises(RuntimeError, match="topk: argument 'k'"):
        rl.ones(3).topk(4)
