"""Matrix products."""

import itertools

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, expect, name_of, tensor_of, whole_numbers

import rushlight as rl

pytestmark = pytest.mark.kernels

SHAPES = [
    ((3,), (3,)),
    ((40,), (40, 5)),
    ((5, 40), (40,)),
    ((1, 1), (1, 1)),
    ((4, 4), (4, 4)),
    ((53, 19), (19, 71)),
    ((130, 150), (150, 140)),
    ((3,), (2, 3, 4)),
    ((2, 4, 3), (3,)),
    ((2, 1, 5, 3), (3, 3, 6)),
    ((2, 0), (0, 3)),
    ((0, 2, 3), (3, 4)),
]


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_shapes_over_every_layout(left, right):
    a, b = whole_numbers(left), whole_numbers(right, seed=1)
    for first, second in itertools.product(LAYOUTS, LAYOUTS):
        expect(tensor_of(a, layout=first) @ tensor_of(b, layout=second), a @ b, rl.float32)


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize("dtype", DTYPES[1:], ids=name_of)
def test_every_dtype(dtype, layout):
    a, b = whole_numbers((5, 150), dtype), whole_numbers((150, 133), dtype, seed=1)
    expect(rl.matmul(tensor_of(a, dtype), tensor_of(b, dtype, layout)), a.astype(int) @ b.astype(int), dtype)


def test_expanded_factors():
    a, b = rl.arange(3.0).expand(2, 3), rl.arange(3.0)[:, None].expand(3, 40)
    expect(a @ b, np.full((2, 40), 5))


def test_a_zero_factor_does_not_hide_nan_or_infinity():
    expect(rl.zeros(1, 2) @ rl.tensor([[rl.nan, rl.inf, 1.0], [1.0, 1.0, 1.0]]), [[np.nan, np.nan, 0]])


def test_out_may_be_a_factor():
    x = rl.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert rl.matmul(x, x, out=x) is x
    expect(x, [[7, 10], [15, 22]])
