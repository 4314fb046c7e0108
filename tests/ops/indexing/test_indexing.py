"""`tensor[index]`, for reading, writing and accumulating."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from oracle import expect, layouts, shapes, tensor_of

import rushlight as rl

pytestmark = pytest.mark.kernels

CUBE = np.arange(60.0).reshape(3, 4, 5)
PAIR, COLUMN = np.array([2, -3]), np.array([[1], [0], [3]])
ADVANCED = [
    np.s_[PAIR,],
    np.s_[:, PAIR],
    np.s_[..., COLUMN],
    np.s_[PAIR, COLUMN],
    np.s_[PAIR, :, COLUMN],
    np.s_[1:, PAIR, COLUMN],
    np.s_[PAIR, None, COLUMN],
    np.s_[PAIR, PAIR, PAIR.astype(np.int32)],
    np.s_[None, ::2, [0, 3], 1:4],
    np.s_[PAIR[:0],],
    np.s_[CUBE % 7 == 0,],
    np.s_[CUBE < 0,],
    np.s_[CUBE[:, :, 0] > 20,],
    np.s_[:, CUBE[0] % 3 == 0],
    np.s_[[True, False, True], :, PAIR],
    np.s_[True,],
    np.s_[:, False],
]


def with_tensors(index):
    return tuple(tensor_of(item) if isinstance(item, np.ndarray) else item for item in index)


def steps_forward(index):
    items = index if isinstance(index, tuple) else (index,)
    return all((item.step or 1) > 0 for item in items if isinstance(item, slice))


@given(shapes, layouts, st.data())
def test_basic_indexing_gives_a_view(shape, layout, data):
    array = np.arange(np.prod(shape)).reshape(shape).astype(float)
    index = data.draw(basic_indices(shape, allow_newaxis=True).filter(steps_forward))
    x = tensor_of(array, layout=layout)
    view = x[index]
    expect(view, array[index])
    x[index] = array[index] = -1
    expect(x, array)
    expect(view, array[index])


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
@pytest.mark.parametrize("index", ADVANCED)
def test_advanced_indexing(index, layout):
    array, x = CUBE.copy(), tensor_of(CUBE, layout=layout)
    expect(x[with_tensors(index)], array[index])
    expect(x[index], array[index])
    x[with_tensors(index)] = tensor_of(-array[index])
    array[index] *= -1
    expect(x, array)
    x[with_tensors(index)] = array[index] = 0.5
    expect(x, array)


def test_an_integer_is_applied_before_the_tensors_unlike_in_numpy():
    expect(tensor_of(CUBE)[0, :, tensor_of(PAIR)], CUBE[0][:, PAIR])


def test_an_integer_tensor_of_no_dimensions_gives_a_view():
    x = rl.zeros(2, 2)
    x[rl.tensor(1)].fill_(1)
    expect(x[np.int64(1)], [1, 1])


@pytest.mark.parametrize("convert", [list, np.array, rl.tensor])
def test_a_short_list_of_sequences_is_read_as_a_tuple(convert):
    expect(tensor_of(CUBE)[[convert([0, 1]), convert([1, 2])]], CUBE[[0, 1], [1, 2]])


def test_more_indices_than_one_loop_takes():
    array = np.arange(2.0**10).reshape([2] * 10)
    index = (slice(None), *[np.array([0, -1, 1])] * 8, np.array([[0], [1]]))
    x = tensor_of(array)
    expect(x[index], array[index])
    x[index] = array[index] = -1
    expect(x, array)


def test_a_huge_slice_bound_or_step_is_harmless():
    x = rl.arange(6).view(3, 2)
    expect(x[-(2**70) : 2**70 : 2**70], [[0, 1]])
    assert x[::5000].stride() == (10_000, 1)


def test_of_repeated_indices_the_last_wins_unless_they_accumulate():
    index, values = rl.tensor([1, 0, 1, 1]), rl.tensor([1.0, 2.0, 3.0, 4.0])
    x = rl.ones(3)
    expect(x.index_put((index,), values, accumulate=True), [3, 9, 1])
    x[index] = values
    expect(x, [2, 4, 1])
    x[index] += 1
    expect(x, [3, 5, 1])


def test_a_single_element_fills_an_expanded_tensor():
    base = rl.zeros(1)
    base.expand(1, 2)[:] = rl.tensor([3.0])
    assert base.item() == 3


def test_assigned_values_broadcast_and_are_converted():
    x = rl.zeros(2, 2, dtype=rl.int64)
    x[:] = rl.tensor([[[1.9, 2.9]]])
    x[0, 0] = -3.9
    x[[1], :] = rl.tensor([7])
    expect(x, [[-3, 2], [7, 7]])


@pytest.mark.parametrize("index", [0, slice(1), [0], [True, False]])
def test_a_number_too_large_for_half_precision_is_assigned_as_an_infinity(index):
    x = rl.zeros(2, dtype=rl.float16)
    x[index] = -1e9
    expect(x, [-np.inf, 0])


def test_the_stride_of_a_dimension_of_size_one_does_not_reorder_an_indexed_result():
    table = rl.tensor([1, 2]).as_strided((1, 1, 2), (1, 1, 1))
    assert table[:, [0, -1]].view(4).tolist() == [1, 2, 1, 2]


def test_a_table_of_no_rows_has_every_column():
    assert rl.empty(0, 3)[:, [5]].shape == (0, 1)


def test_a_triangle_is_taken_in_place_of_an_expanded_batch():
    base = rl.ones(2, 2)
    base.expand(3, 2, 2).tril_()
    assert base.tolist() == [[1, 0], [1, 1]]
