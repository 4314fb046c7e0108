"""Each special loop of gathers and scatters agrees with the plain one and with NumPy."""

import numpy as np
import pytest
from oracle import array_of, expect, name_of, positions, tensor_of, whole_numbers

import rushlight as rl
from rushlight._core.tuning import STREAM_FROM_BYTES


@pytest.mark.kernels
@pytest.mark.parametrize("width", [1, 3, 4, 7, 8, 33, 200])
def test_gathers_and_scatters_of_rows_agree_with_those_of_elements(width):
    array, vector = whole_numbers((50, width)), positions(3000, 50)
    table, rows = tensor_of(array), tensor_of(vector)
    elements = rows[:, None].expand(3000, width).contiguous()
    for gathered in (table[rows], table.index_select(0, rows), table.gather(0, elements)):
        expect(gathered, array[vector])
    source = tensor_of(np.random.default_rng(0).normal(size=(3000, width)), rl.float32)
    np.add.at(array, vector, array_of(source))
    for summed in (table.index_add(0, rows, source), table.scatter_add(0, elements, source)):
        expect(summed, array)


@pytest.mark.kernels
def test_a_streamed_gather():
    array, vector = whole_numbers((9, 64)), positions(STREAM_FROM_BYTES // 256 + 1, 9)
    expect(tensor_of(array)[tensor_of(vector)], array[vector])


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [rl.int32, rl.int64], ids=name_of)
def test_indices_that_are_checked_in_groups(dtype):
    table, limits = rl.arange(50.0), rl.iinfo(dtype)
    for place in (0, 7, 8, 23, 26):
        index = rl.arange(27, dtype=dtype)
        index[place] = -50
        assert table[index].tolist() == [0 if n == place else n for n in range(27)]
        counts = rl.zeros(50).index_put((index,), rl.ones(27), accumulate=True)
        expect(counts, np.bincount(index.numpy() % 50, minlength=50))
        for outside in (50, -51, limits.max, limits.min):
            index[place] = outside
            with pytest.raises(IndexError):
                table[index]
