"""`cat`, `stack` and `repeat`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import expect, layouts, shapes, tensor_of, whole_numbers

import rushlight as rl


@pytest.mark.kernels
@given(shapes.filter(len), st.lists(st.tuples(st.integers(0, 3), layouts), min_size=1, max_size=3), st.data())
def test_cat_and_stack(shape, pieces, data):
    dim = data.draw(st.integers(0, len(shape) - 1))
    arrays = [whole_numbers((*shape[:dim], size, *shape[dim + 1 :]), seed=size) for size, _ in pieces]
    tensors = [tensor_of(array, layout=layout) for array, (_, layout) in zip(arrays, pieces, strict=True)]
    expect(rl.cat(tensors, dim), np.concatenate(arrays, dim))
    expect(rl.stack([tensors[0], -tensors[0]], -dim - 1), np.stack([arrays[0], -arrays[0]], -dim - 1))


@pytest.mark.kernels
def test_cat_promotes_and_skips_empty_vectors():
    expect(rl.cat([rl.tensor([[1]]), rl.tensor([]), rl.tensor([[2.5]])], 1), [[1, 2.5]], rl.float32)


@pytest.mark.kernels
@pytest.mark.parametrize("counts", [(1, 1), (2, 3), (0, 2), (2, 1, 2)])
def test_repeat(counts):
    array = whole_numbers((2, 3))
    expect(tensor_of(array, layout="transposed").repeat(*counts), np.tile(array, counts))


@pytest.mark.kernels
def test_images_that_all_have_their_channels_last_keep_that_when_joined():
    array = whole_numbers((2, 3, 4, 5))
    x = tensor_of(array).contiguous(memory_format=rl.channels_last)
    for dim in range(4):
        joined = rl.cat([x, -x.double()], dim)
        expect(joined, np.concatenate([array, -array], dim), rl.float64)
        assert joined.is_contiguous(memory_format=rl.channels_last)
        expect(rl.stack([x, -x], dim), np.stack([array, -array], dim))
    assert rl.cat([x, x.contiguous()]).is_contiguous()
    assert rl.stack([x, x]).stride() == (120, 60, 1, 15, 3)
    assert rl.stack([x[0], x[1]]).is_contiguous()
