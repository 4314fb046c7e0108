"""`gather`, the `scatter` and `index_*` families, `take` and `put`, against loops over the updates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import DTYPES, expect, layouts, name_of, positions, tensor_of, whole_numbers

import rushlight as rl

pytestmark = pytest.mark.kernels

COMBINE = {"sum": sum, "prod": np.prod, "amax": np.max, "amin": np.min, "mean": np.mean}


def last(values):
    return values[-1]


def scattered(table, dim, index, source, combine, include_self=True):
    updates = {}
    for place in np.ndindex(index.shape):
        target = (*place[:dim], index[place], *place[dim + 1 :])
        updates.setdefault(target, [table[target].item()] if include_self else []).append(source[place].item())
    result = table.astype(float)
    for target, values in updates.items():
        result[target] = combine(values)
    return result


def along(vector, dim, shape):
    """The index that makes `scatter` do what an `index_*` operator does."""
    return np.broadcast_to(vector.reshape([-1 if d == dim else 1 for d in range(len(shape))]), shape)


@st.composite
def geometries(draw):
    """A table, a dimension, and a shape that matches the table's outside that dimension."""
    shape = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    dim = draw(st.integers(0, len(shape) - 1))
    return whole_numbers(shape), dim, (*shape[:dim], draw(st.integers(0, 6)), *shape[dim + 1 :])


@given(geometries(), layouts, layouts, st.booleans())
def test_gather_and_scatter_over_any_layout(geometry, layout, other_layout, smaller):
    table, dim, shape = geometry
    index, source = (
        positions([max(size - smaller, 0) for size in shape], table.shape[dim]),
        whole_numbers(shape, seed=2),
    )
    x, where = tensor_of(table, layout=layout), tensor_of(index, layout=other_layout)
    covered = table[tuple(slice(None if d == dim else size) for d, size in enumerate(index.shape))]
    expect(x.gather(dim, where), np.take_along_axis(covered, index, dim))
    expect(x.scatter(dim, where, tensor_of(source)), scattered(table, dim, index, source, last))
    expect(x, table)
    assert x.scatter_add_(dim - table.ndim, where, tensor_of(source)) is x
    expect(x, scattered(table, dim, index, source, sum))


@given(geometries(), layouts)
def test_whole_slices_over_any_layout(geometry, layout):
    table, dim, shape = geometry
    vector, source = positions(shape[dim], table.shape[dim]), whole_numbers(shape, seed=2)
    x, where, index = tensor_of(table, layout=layout), tensor_of(vector), along(vector, dim, shape)
    expect(x.index_select(dim, where), table.take(vector, dim))
    expect(x.index_copy(dim, where, tensor_of(source)), scattered(table, dim, index, source, last))
    expect(x.index_fill(dim, where - table.shape[dim], 9), scattered(table, dim, index, 0 * source + 9, last))
    assert x.index_add_(dim, where, tensor_of(source), alpha=2) is x
    expect(x, scattered(table, dim, index, 2 * source, sum))


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
def test_every_dtype_with_an_int32_index(dtype):
    table, source, vector = whole_numbers((4, 37), dtype), whole_numbers((6, 37), dtype, seed=2), positions(6, 4)
    x, where = tensor_of(table, dtype), tensor_of(vector, rl.int32)
    expect(x.index_select(0, where), table[vector], dtype)
    wanted = scattered(table, 0, along(vector, 0, source.shape), source, sum)
    expect(x.index_add(0, where, tensor_of(source, dtype)), wanted, dtype)


@pytest.mark.parametrize("dtype", [rl.float64, rl.int64], ids=name_of)
@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", COMBINE)
def test_reducing_scatters(reduce, include_self, dtype):
    table, source = whole_numbers((6, 3), dtype), whole_numbers((7, 3), dtype, seed=2)
    x, values, vector = tensor_of(table), tensor_of(source), positions(7, 5)
    rounding = np.asarray if dtype.is_floating_point else np.floor
    for index in (positions((7, 3), 5), along(vector, 0, (7, 3))):
        wanted = rounding(scattered(table, 0, index, source, COMBINE[reduce], include_self))
        expect(x.scatter_reduce(0, tensor_of(index), values, reduce, include_self=include_self), wanted, dtype)
    expanded = tensor_of(vector)[:, None].expand(7, 3)
    expect(x.clone().scatter_reduce_(0, expanded, values, reduce, include_self=include_self), wanted, dtype)
    if reduce != "sum":
        expect(x.index_reduce(0, tensor_of(vector), values, reduce, include_self=include_self), wanted, dtype)


@pytest.mark.parametrize(("reduce", "wanted"), [(None, [3, 2, 3]), ("add", [7, 2, 8]), ("multiply", [9, 2, 15])])
def test_scatter_from_a_number_or_a_tensor(reduce, wanted):
    x, index = rl.tensor([1.0, 2.0, 5.0]), rl.tensor([0, 0, 2])
    expect(x.scatter(0, index, 3, reduce=reduce), wanted)
    expect(x.scatter(0, index, rl.full((3,), 3.0), reduce=reduce), wanted)


@pytest.mark.parametrize("reduce", ["amax", "amin"])
def test_nan_wins_a_scatter_of_extremes(reduce):
    source = rl.tensor([rl.nan, 1.0, 1.0, rl.nan])
    expect(rl.zeros(3).scatter_reduce(0, rl.tensor([0, 0, 1, 1]), source, reduce), [np.nan, np.nan, 0])


@pytest.mark.parametrize("dtype", [rl.float16, rl.bfloat16], ids=name_of)
def test_half_precision_accumulates_in_float32(dtype):
    index, ones = rl.zeros(4096, dtype=rl.int64), rl.ones(4096, dtype=dtype)
    expect(rl.zeros(1, dtype=dtype).scatter_add_(0, index, ones), [4096], dtype)
    expect(rl.zeros(1, dtype=dtype).scatter_reduce(0, index, ones, "mean", include_self=False), [1], dtype)


def test_take_and_put_count_in_row_major_order_whatever_the_strides():
    x, index = rl.arange(6).view(3, 2).t(), rl.tensor([[1, -1], [1, 3]])
    expect(x.take(index), [[2, 5], [2, 1]])
    expect(x.put(index, rl.tensor([10, 20, 30, 40])), [[0, 30, 4], [40, 3, 20]])
    assert x.put_(index, rl.tensor([10, 20, 30, 40]), accumulate=True) is x
    expect(x, [[0, 42, 4], [41, 3, 25]])


def test_tensors_of_no_dimensions():
    x, zero = rl.tensor(5.0), rl.tensor(0)
    expect(x.gather(0, zero), 5)
    expect(x.index_select(0, zero), 5)
    expect(x.scatter_add(0, rl.tensor([0, 0]), rl.tensor([1.0, 2.0])), 8)
    expect(x.index_add(0, zero, rl.tensor(1.0)), 6)


def test_a_new_result_is_contiguous_so_that_it_can_be_viewed():
    x, source, vector = rl.zeros(3, 2).t(), rl.ones(2, 3), rl.tensor([1, 0])
    index = vector[:, None].expand(2, 3)
    assert x.scatter(0, index, source).is_contiguous() and x.scatter_add(0, index, source).is_contiguous()
    assert x.index_add(0, vector, source).is_contiguous() and x.index_copy(0, vector, source).is_contiguous()
