"""`nonzero`, `masked_select` and `masked_scatter`."""

import numpy as np
import pytest
from hypothesis import given
from oracle import expect, layouts, name_of, shapes, tensor_of, whole_numbers

import rushlight as rl
from rushlight._loops.cpu.compact import CHUNK

pytestmark = pytest.mark.kernels


@given(shapes, layouts, layouts)
def test_masks_go_in_row_major_order_over_any_layout(shape, layout, mask_layout):
    array, chosen = whole_numbers(shape), whole_numbers(shape, rl.bool, seed=1)
    x, mask = tensor_of(array, layout=layout), tensor_of(chosen, layout=mask_layout)
    expect(x.nonzero(), np.argwhere(array), rl.int64)
    expect(x.masked_select(mask), array[chosen])
    array[chosen] = np.arange(chosen.sum())
    expect(x.masked_scatter(mask, rl.arange(300.0)), array)
    assert x.masked_scatter_(mask, rl.arange(300.0)) is x
    expect(x, array)


@pytest.mark.parametrize("density", [0, 0.0002, 0.5, 0.999, 1])
@pytest.mark.parametrize("dtype", [rl.uint8, rl.bfloat16, rl.float32, rl.int64], ids=name_of)
def test_compaction_across_chunks(dtype, density):
    for length in (7, CHUNK, CHUNK + 1, 5 * CHUNK - 3):
        array, mask = whole_numbers(length, dtype, high=100), np.random.default_rng(1).random(length) < density
        expect(tensor_of(array, dtype).masked_select(tensor_of(mask)), array[mask], dtype)
        expect(tensor_of(mask).nonzero(), np.argwhere(mask))


def test_the_mask_and_the_input_broadcast_together():
    x, mask = rl.tensor([[1], [2]]), rl.tensor([True, False, True])
    expect(x.masked_select(mask), [1, 1, 2, 2])
    expect(x.masked_scatter(mask, rl.arange(5, 9)), [[5, 1, 6], [7, 2, 8]])


def test_coordinates_as_a_tuple():
    x = rl.tensor([[0.0, rl.nan], [2.0, -0.0]])
    for rows, columns in (x.nonzero(as_tuple=True), rl.where(x != 0)):
        assert (rows.tolist(), columns.tolist()) == ([0, 1], [1, 0])


def test_a_masked_fill_is_contiguous():
    x = rl.zeros(3, 2).t()
    assert x.masked_fill(x == 0, 1).is_contiguous()
