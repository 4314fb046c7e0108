"""Pooling, against loops over the windows."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rushlight as rl
from rushlight.nn import functional as F
from rushlight.testing import assert_close

pytestmark = pytest.mark.kernels


def numbers(*shape):
    """Few enough different ones that windows have ties."""
    return np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)


def sliding(size, length, stride, padding, dilation, ceil_mode):
    """Each window's positions, as far as the padding goes."""
    count = (math.ceil if ceil_mode else math.floor)((size + 2 * padding - (length - 1) * dilation - 1) / stride) + 1
    starts = [start for start in range(-padding, count * stride - padding, stride) if start < size or not ceil_mode]
    return [range(start, min(start + length * dilation, size + padding), dilation) for start in starts]


def adaptive(size, count):
    return [range(n * size // count, math.ceil((n + 1) * size / count)) for n in range(count)]


def check(function, x, rows, columns, maximises, counts_padding=False):
    planes, (height, width) = x.reshape(len(x), -1), x.shape[1:]
    grad, slope = numbers(len(x), len(rows), len(columns)), np.zeros(planes.shape)
    values, indices, every = np.zeros(grad.shape), np.zeros(grad.shape, int), np.arange(len(x))
    for i, j in np.ndindex(grad.shape[1:]):
        places = np.array([y * width + z for y in rows[i] for z in columns[j] if 0 <= y < height and 0 <= z < width])
        if maximises:
            indices[:, i, j] = best = places[planes[:, places].argmax(1)]
            values[:, i, j] = planes[every, best]
            slope[every, best] += grad[:, i, j]
        else:
            count = len(rows[i]) * len(columns[j]) if counts_padding else len(places)
            values[:, i, j] = planes[:, places].sum(1) / count
            slope[:, places] += grad[:, i, j, None] / count
    source = rl.tensor(x, requires_grad=True)
    for found in (function(source.detach()), function(source)):
        np.testing.assert_allclose(found.detach(), values, rtol=1e-6)
    np.testing.assert_allclose(rl.autograd.grad(found, source, rl.tensor(grad))[0], slope.reshape(x.shape), atol=1e-5)
    if maximises:
        np.testing.assert_array_equal(function(source, return_indices=True)[1], indices)


@st.composite
def axes(draw, sizes):
    length = draw(st.integers(1, 4))
    return draw(sizes), length, draw(st.integers(1, 3)), draw(st.integers(0, length // 2)), draw(st.integers(1, 2))


@given(axes(st.integers(2, 6)), axes(st.sampled_from([3, 7, 20, 37])), st.booleans(), st.booleans())
def test_sliding_windows(down, across, ceil_mode, counts_padding):
    shape, *window, dilation = zip(down, across, strict=True)
    x, dilated = numbers(3, *shape), [sliding(*axis, ceil_mode) for axis in (down, across)]
    assume(all(dilated))
    check(lambda x, **options: F.max_pool2d(x, *window, dilation, ceil_mode, **options), x, *dilated, True)
    plain = [sliding(*axis[:4], 1, ceil_mode) for axis in (down, across)]
    check(lambda x: F.avg_pool2d(x, *window, ceil_mode, counts_padding), x, *plain, False, counts_padding)


@pytest.mark.parametrize("counts", [(1, 1), (3, 18), (4, 17), (7, 50), (2, 1)])
def test_adaptive_windows(counts):
    x, windows = numbers(2, 6, 36), (adaptive(6, counts[0]), adaptive(36, counts[1]))
    check(lambda x, **options: F.adaptive_max_pool2d(x, counts, **options), x, *windows, True)
    check(lambda x: F.adaptive_avg_pool2d(x, counts), x, *windows, False)


def test_one_dimension_is_two_with_a_single_row():
    x = rl.tensor(numbers(2, 3, 41))
    rows = x.unsqueeze(2)
    assert rl.equal(F.max_pool1d(x, 3, 2, 1, 2), F.max_pool2d(rows, (1, 3), (1, 2), (0, 1), (1, 2)).squeeze(2))
    assert rl.equal(F.avg_pool1d(x, 3), F.avg_pool2d(rows, (1, 3)).squeeze(2))
    assert rl.equal(F.adaptive_max_pool1d(x, 5), F.adaptive_max_pool2d(rows, (None, 5)).squeeze(2))
    assert rl.equal(F.adaptive_avg_pool1d(x, 5), F.adaptive_avg_pool2d(rows, (None, 5)).squeeze(2))


def test_nan_and_infinity_stay_in_their_own_windows():
    x = rl.full((3, 1, 40), -math.inf)
    x[1, 0, 0] = x[1, 0, -1] = math.nan
    values, indices = F.max_pool1d(x, 3, 1, 1, return_indices=True)
    assert values.isnan().nonzero()[:, ::2].tolist() == [[1, 0], [1, 1], [1, 38], [1, 39]]
    assert indices[0, 0, :3].tolist() == [0, 0, 1]
    assert rl.equal(F.avg_pool1d(x, 3, 1, 1).isnan(), values.isnan())


@pytest.mark.parametrize("kind", [rl.bfloat16, rl.float64, rl.int64])
def test_other_dtypes_and_channels_last(kind):
    x = rl.tensor(numbers(2, 3, 8, 36))
    images = x.to(kind).contiguous(memory_format=rl.channels_last)
    for function in (F.max_pool2d, lambda x, size: F.avg_pool2d(x, size, divisor_override=2)):
        assert function(images, 2).is_contiguous(memory_format=rl.channels_last)
        assert rl.equal(function(images, 2), function(x, 2).to(kind))


def test_a_meta_tensor_gives_a_shape_and_leaves_nothing_behind_for_real_ones():
    for function in (F.max_pool2d, F.avg_pool2d):
        assert function(rl.empty(1, 11, 13, device="meta"), 5).shape == (1, 2, 2)
        assert function(rl.ones(1, 11, 13), 5).tolist() == [[[1, 1], [1, 1]]]


def test_threads_do_not_change_the_result_or_the_gradient():
    x, results = rl.tensor(numbers(16, 64, 64) / 7, requires_grad=True), []
    for threads in (1, 3):
        rl.set_num_threads(threads)
        pooled = F.max_pool2d(x, 3, 2, 1).relu_() * F.avg_pool2d(x, 3, 2, 1)
        results.append((pooled, *rl.autograd.grad(pooled.sum(), x)))
    assert all(map(rl.equal, *results))


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x: F.max_pool2d(x, 5), "kernel_size"),
        (lambda x: F.max_pool2d(x, (2, 2, 2)), "kernel_size"),
        (lambda x: F.max_pool2d(x, 2, 0), "stride"),
        (lambda x: F.max_pool2d(x, 2, 2, 2), "padding"),
        (lambda x: F.max_pool2d(x[0], 2), "input"),
        (lambda x: F.avg_pool2d(x, 2, divisor_override=0), "divisor_override"),
        (lambda x: F.adaptive_avg_pool2d(x, -1), "output_size"),
    ],
)
def test_bad_arguments_are_named(call, name):
    with pytest.raises(RuntimeError, match=f"pool2d: argument '{name}'"):
        call(rl.ones(1, 4, 4))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_pooling_with_the_channels_last(rank):
    generator = np.random.default_rng(0)
    images = rl.from_numpy(generator.integers(0, 9, (2, *(7, 6, 5)[:rank], 11)).astype(np.float32)).movedim(-1, 1)
    for name, arguments in [
        ("max_pool", (3, 2, 1, 1, True, True)),
        ("adaptive_max_pool", (4, True)),
        ("avg_pool", (2,)),
    ]:
        pool = getattr(F, f"{name}{rank}d")
        rl.testing.assert_close(pool(images, *arguments), pool(images.contiguous(), *arguments), rtol=0, atol=0)


def test_the_spellings_with_indices():
    x = rl.rand(1, 2, 4, 4)
    assert_close(F.max_pool2d_with_indices(x, 2, 1, 0, 1, False, False), F.max_pool2d(x, 2, 1, return_indices=True))
    assert_close(F.adaptive_max_pool3d_with_indices(x, 2), F.adaptive_max_pool3d(x, 2, True))
