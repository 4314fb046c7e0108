"""Storage, views, elementwise, promotion, reductions, scatter, indexing, NumPy."""

import gc
import math
import operator

import numpy as np
import pytest

from checks import attempt, expect, expect_alias_safe, expect_or_refused, raises

isolated = pytest.mark.isolated
peer_fails = pytest.mark.peer_fails
NAN = math.nan


# Scatter and gather


@isolated
def test_scatter_and_gather_reject_negative_and_out_of_range_indices(lib):
    x, src = lib.zeros(2, 3), lib.ones(2, 1)
    for call in (
        lambda index: x.gather(1, index),
        lambda index: x.scatter(1, index, src),
        lambda index: x.scatter_add(1, index, src),
        lambda index: x.scatter_reduce(1, index, src, "amax"),
    ):
        call(lib.tensor([[2], [0]]))
        for bad in (-1, 3, 2**32):  # 3 is still inside the storage
            with raises(RuntimeError, IndexError):
                call(lib.tensor([[bad], [0]]))


def test_scatter_reads_only_the_corner_of_src_that_index_covers(lib):
    src = lib.arange(1, 13).view(3, 4)
    out = lib.zeros(3, 3, dtype=lib.int64)
    out.scatter_add_(0, lib.tensor([[2, 0], [2, 1]]), src)
    expect(out, [[0, 2, 0], [0, 6, 0], [6, 0, 0]])


def test_scatter_with_an_empty_index_returns_a_copy_of_self(lib):
    x = lib.tensor([[4.0, 5.0], [6.0, 7.0]])
    index, src = lib.zeros(0, 2, dtype=lib.int64), lib.zeros(0, 2)
    for out in (
        x.scatter(0, index, src),
        x.scatter_reduce(0, index, src, "mean", include_self=False),
    ):
        expect(out, [[4, 5], [6, 7]])
        out.zero_()
    expect(x, [[4, 5], [6, 7]])


def test_gather_honours_every_stride_of_an_expanded_index(lib):
    data = np.arange(3 * 20 * 4).reshape(3, 20, 4)
    rows = np.arange(20).reshape(1, 20, 1) % 3
    index = lib.tensor(rows).as_strided((1, 20, 4), (1, 1, 0))
    expect(lib.tensor(data).gather(0, index), np.take_along_axis(data, rows, 0))


@isolated
@peer_fails("silently returns the wrong rows")
def test_gather_with_an_expanded_int32_index_picks_the_named_rows(lib):
    data = np.arange(4 * 32, dtype=np.float32).reshape(4, 32)
    rows = lib.tensor([[3], [1]], dtype=lib.int32)
    expect(lib.tensor(data).gather(0, rows.expand(2, 32)), data[[3, 1]])


def test_scatter_amax_and_amin_keep_nan_wherever_it_arrives(lib):
    index = lib.tensor([0, 0, 1, 1, 2, 2])
    src = lib.tensor([NAN, 1.0, 1.0, NAN, -math.inf, -math.inf])
    for reduce in ("amax", "amin"):
        out = lib.zeros(3).scatter_reduce(0, index, src, reduce, include_self=False)
        expect(out, [NAN, NAN, -math.inf])


def test_scatter_mean_counts_self_only_when_asked_and_keeps_untouched_slots(lib):
    x = lib.tensor([9.0, 7.0, 1.0])
    args = (0, lib.tensor([0, 0, 2]), lib.tensor([2.0, 4.0, 5.0]), "mean")
    expect(x.scatter_reduce(*args), [5, 7, 3])
    expect(x.scatter_reduce(*args, include_self=False), [3, 7, 5])


@peer_fails("counts in int8, so the mean of zeros and ones is -2")
def test_integer_scatter_mean_floors_and_counts_past_the_dtype_range(lib):
    def mean(values):
        src = lib.tensor(values, dtype=lib.int8)
        index = lib.zeros(len(values), dtype=lib.int64)
        out = lib.zeros(1, dtype=lib.int8)
        return out.scatter_reduce(0, index, src, "mean", include_self=False)

    expect(mean([-3, -4]), [-4])
    expect(mean([0, 1] * 100), [0])


@peer_fails("the total sticks at 256")
def test_bfloat16_index_add_accumulates_in_a_wider_type(lib):
    out = lib.zeros(2, dtype=lib.bfloat16)
    out.index_add_(0, lib.arange(2048) % 2, lib.ones(2048, dtype=lib.bfloat16))
    expect(out, [1024, 1024])


# Memory overlap


def test_adding_the_transpose_in_place_is_right_or_refused(lib):
    x = lib.tensor([[1, 2], [30, 4]])
    expect_alias_safe(x, lambda dst, src: dst.add_(src.T), [[2, 32], [32, 8]])


@peer_fails("zeroes the column first, then subtracts the zeros")
def test_subtracting_a_column_of_self_in_place_is_right_or_refused(lib):
    x = lib.tensor([[5, 7, 6], [2, 9, 4]])
    expect_alias_safe(x, lambda dst, src: dst.sub_(src[:, :1]), [[0, 2, 1], [0, 7, 2]])


@peer_fails("clears the output before reading it, dropping the first row")
def test_sum_into_a_row_of_its_input_is_right_or_refused(lib):
    x = lib.tensor([[1.0, 2.0], [30.0, 40.0]])
    expect_alias_safe(
        x, lambda dst, src: lib.sum(src, 0, out=dst[0]), [[31, 42], [30, 40]]
    )


@peer_fails("misses the overlap and computes a running total")
def test_overlap_between_two_wrappers_of_one_array_is_right_or_refused(lib):
    def add_previous(dst, src):
        lib.from_numpy(dst.numpy()[1:]).add_(lib.from_numpy(src.numpy()[:-1]))

    expect_alias_safe(lib.tensor([1, 2, 4, 8]), add_previous, [1, 3, 6, 12])


def test_in_place_arithmetic_on_an_expanded_tensor_is_refused(lib):
    base = lib.tensor([1, 2])
    base.add_(lib.tensor([1, 1]))
    with raises(RuntimeError):
        base.expand(3, 2).add_(lib.arange(6).view(3, 2))
    expect(base, [2, 3])


# Indexing


def test_a_two_dimensional_mask_consumes_two_dimensions(lib):
    data = np.arange(48).reshape(2, 3, 2, 4)
    mask = np.array([[False, True, True], [True, False, False]])
    x = lib.tensor(data)
    expect(x[lib.tensor(mask), 1], data[mask, 1])
    x[lib.tensor(mask), :, 1:3] = -1
    data[mask, :, 1:3] = -1
    expect(x, data)


def test_accumulating_index_put_broadcasts_values_over_repeated_indices(lib):
    x = lib.zeros(2, 3, dtype=lib.int64)
    rows = lib.tensor([[2, 0], [-1, 2]])
    x.T.index_put_((rows,), lib.tensor([1, 10]), accumulate=True)
    expect(x, [[1, 0, 3], [10, 0, 30]])


@pytest.mark.parametrize("rows", [4, 20_000])
def test_masked_select_follows_logical_order_not_memory_order(lib, rows):
    data = np.arange(rows * 3).reshape(rows, 3)
    mask = np.arange(rows) % 3 != 1
    got = lib.masked_select(lib.tensor(data).T, lib.tensor(mask))
    expect(got, data.T[:, mask].ravel())


# Views and sizes


@isolated
def test_reshape_rejects_a_shape_whose_product_wraps_to_the_right_count(lib):
    for x in (lib.zeros(4), lib.zeros(8)[::2]):
        expect(x.reshape(2, 2), [[0, 0], [0, 0]])
        with raises(RuntimeError):
            x.reshape(2**62 + 1, 4)


@isolated
def test_as_strided_stays_inside_the_storage(lib):
    x = lib.arange(6)
    expect(x[:2].as_strided((2,), (3,), 2), [2, 5])
    expect_or_refused(lambda: x.as_strided((3,), (-1,), 2), [2, 1, 0])
    for size, stride, offset in [(2, 3, 3), (4, -1, 2), (1, 1, 6), (1, 1, -1)]:
        with raises(RuntimeError):
            x.as_strided((size,), (stride,), offset)


@isolated
def test_unfold_accepts_only_windows_that_fit(lib):
    x = lib.arange(5)
    expect(x.unfold(0, 2, 2), [[0, 1], [2, 3]])
    expect(x.unfold(0, 5, 9), [[0, 1, 2, 3, 4]])
    expect(x.unfold(0, 0, 2), np.zeros((3, 0)))
    for size, step in [(-1, 1), (6, 1), (2, 0), (2, -1)]:
        with raises(RuntimeError):
            x.unfold(0, size, step)


def test_the_stride_of_a_size_one_dimension_is_irrelevant(lib):
    x = lib.arange(6).as_strided((2, 1, 3), (3, 1000, 1))
    assert x.is_contiguous()
    expect(x.view(6), [0, 1, 2, 3, 4, 5])
    expect(x.cumsum(1), [[[0, 1, 2]], [[3, 4, 5]]])


@isolated
@peer_fails("raises, but keeps the new shape over the old, smaller buffer")
def test_a_refused_resize_leaves_the_tensor_as_it_was(lib):
    x = lib.from_numpy(np.array([1.0, 2.0]))
    grown = attempt(lambda: x.resize_(1000)) is not None
    assert tuple(x.shape) == ((1000,) if grown else (2,)), x.shape
    expect(x[:2], [1, 2])


# Promotion and arithmetic


def test_scalars_and_zero_dim_tensors_promote_only_across_categories(lib):
    ints, floats = lib.tensor([7], dtype=lib.int16), lib.tensor([7.0])
    half = lib.tensor(0.5, dtype=lib.float64)
    for got, dtype, value in [
        (ints * 0.5, lib.float32, 3.5),
        (ints * half, lib.float64, 3.5),
        (half * floats, lib.float32, 3.5),
        (half.view(1) * floats, lib.float64, 3.5),
        (ints * lib.tensor(2), lib.int16, 14),
        (ints * 1, lib.int16, 7),
        (ints * 1.0, lib.float32, 7),
        (ints / 2, lib.float32, 3.5),
    ]:
        assert got.dtype == dtype
        expect(got, [value])


@peer_fails("wraps the scalar to uint8, so 200 < 256 is False")
def test_comparing_with_a_scalar_outside_the_dtype_is_right_or_refused(lib):
    x = lib.tensor([0, 200], dtype=lib.uint8)
    expect(x < 100, [True, False])
    expect_or_refused(lambda: x < 256, [True, True])
    expect_or_refused(lambda: x > -1, [True, True])


@peer_fails("gives inf when the 0-d tensor is on the left")
def test_half_times_a_large_scalar_does_not_overflow_on_the_way(lib):
    x = lib.tensor([2.0**-12], dtype=lib.float16)
    for scale in (2.0**20, lib.tensor(2.0**20)):
        expect(x * scale, [256])
        expect(scale * x, [256])


@isolated
def test_integer_division_by_zero_raises(lib):
    x, divisor = lib.full((100,), 7), lib.full((100,), 7)
    divisor[63] = 0
    for op, value in [(operator.floordiv, 1), (operator.mod, 0), (lib.fmod, 0)]:
        expect(op(x, x), [value] * 100)
        for zero in (divisor, 0):
            with raises(RuntimeError, ZeroDivisionError):
                op(x, zero)


@isolated
@peer_fails("SIGFPE with rounding_mode='trunc'")
def test_most_negative_integer_divided_by_minus_one_wraps_or_raises(lib):
    for dtype, low in [(lib.int32, -(2**31)), (lib.int64, -(2**63))]:
        x = lib.tensor([low, 5], dtype=dtype)
        for mode in ("floor", "trunc"):
            expect(x[1:].div(-1, rounding_mode=mode), [-5])
            expect_or_refused(lambda x=x, m=mode: x.div(-1, rounding_mode=m), [low, -5])


def test_shifting_by_the_bit_width_or_more_shifts_everything_out(lib):
    for dtype, bits in [(lib.int8, 8), (lib.int32, 32), (lib.int64, 64)]:
        counts = lib.arange(bits, 128).to(dtype)
        x = lib.full((128 - bits,), 5, dtype=dtype)
        expect(x << counts, [0] * len(x))
        expect(x >> counts, [0] * len(x))
        expect(-x >> counts, [-1] * len(x))


# Reductions


def test_float32_sum_and_mean_stay_accurate_down_long_columns(lib):
    rows, tenth = 2**22, float(np.float32(0.1))
    x = lib.full((rows, 2), 0.1)
    expect(x.sum(0), [rows * tenth] * 2, rtol=1e-5)
    expect(x.mean(0), [tenth] * 2, rtol=1e-5)
    expect(x[:, 1].sum(), rows * tenth, rtol=1e-5)


@peer_fails("about 1% too small")
def test_float32_norm_stays_accurate_on_a_long_vector(lib):
    expect(lib.full((2**24,), 0.1).norm(), 409.6, rtol=1e-5)


@pytest.mark.parametrize("size", [3, 70, 100_001])
def test_max_and_argmax_agree_on_the_first_nan(lib, size):
    for first in (0, size // 2, size - 1):
        x = lib.arange(size, dtype=lib.float32)
        x[first] = x[-1] = NAN
        for value in (x.max(), x.min(), x.amax(0), x.max(0).values):
            expect(value, NAN)
        for position in (x.argmax(), x.argmin(), x.max(0).indices):
            expect(position, first)


@isolated
def test_only_reducing_an_empty_dimension_needs_an_identity(lib):
    x = lib.zeros(0, 3)
    expect(x.sum(0), [0, 0, 0])
    expect(x.prod(0), [1, 1, 1])
    expect(x.amax(1), [])
    expect(x.argmax(1), [])
    for call in (x.max, x.amax, x.argmax, lambda: x.amax(0)):
        with raises(RuntimeError, IndexError):
            call()


# NumPy


@isolated
def test_byte_swapped_and_reversed_arrays_convert_rightly_or_are_refused(lib):
    plain = np.arange(1.0, 7.0).reshape(2, 3)
    for convert in (lib.from_numpy, lib.tensor):
        expect(convert(plain[:, 1::2]), [[2], [5]])
        for odd in (plain.astype(plain.dtype.newbyteorder()), plain[:, ::-1]):
            expect_or_refused(lambda f=convert, a=odd: f(a) * 2, odd * 2)


@isolated
@peer_fails("SIGSEGV")
def test_writing_to_a_read_only_memory_map_copies_or_raises(lib, tmp_path):
    path = tmp_path / "values.bin"
    path.write_bytes(bytes([1, 2, 3]))
    mapped = np.memmap(path, dtype=np.uint8, mode="r")
    expect(lib.from_numpy(np.array(mapped)).add_(1), [2, 3, 4])
    expect_or_refused(lambda: lib.from_numpy(mapped).add_(1), [2, 3, 4])
    assert mapped.tolist() == [1, 2, 3]


@isolated
def test_numpy_view_outlives_set_and_resize_of_its_tensor(lib):
    size = 2**24
    for change in (lambda x: x.set_(lib.zeros(1)), lambda x: x.resize_(2 * size)):
        x = lib.full((size,), 7.0)
        array = x.numpy()
        attempt(lambda f=change, x=x: f(x))
        del x
        gc.collect()
        reused = lib.ones(size)
        assert (array == 7).all()
        expect(reused[-1], 1)
