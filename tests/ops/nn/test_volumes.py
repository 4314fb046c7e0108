"""Windows in three dimensions, the rarer kinds of pooling, patches and shuffles."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rushlight as rl
from rushlight.nn import functional as F


def numbers(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(np.float64)


def windows(x, size, stride, padding, fill=0):
    padded = np.pad(x, [(0, 0)] * 2 + [(each, each) for each in padding], constant_values=fill)
    found = sliding_window_view(padded, size, tuple(range(2, x.ndim)))
    return found[:, :, *[slice(None, None, step) for step in stride]]


@pytest.mark.parametrize("outputs", [2, 5])
@pytest.mark.parametrize("layout", [rl.contiguous_format, rl.channels_last_3d])
def test_a_volume_is_convolved_and_the_transpose_is_its_adjoint(outputs, layout):
    x, w, settings = numbers(2, 3, 5, 4, 9), numbers(outputs, 3, 3, 2, 3), ((2, 1, 2), (1, 0, 2))
    found = F.conv3d(rl.tensor(x).contiguous(memory_format=layout), rl.tensor(w), None, *settings)
    np.testing.assert_array_equal(found, np.einsum("ncdhwijk,ocijk->nodhw", windows(x, w.shape[2:], *settings), w))
    assert found.is_contiguous(memory_format=layout)
    other = rl.tensor(numbers(*found.shape))
    assert (F.conv_transpose3d(other, rl.tensor(w), None, *settings) * rl.tensor(x)).sum() == (found * other).sum()


@pytest.mark.kernels
def test_a_volume_is_pooled():
    x, settings = numbers(2, 2, 5, 4, 37), ((3, 2, 3), (2, 1, 2), (1, 0, 1))
    values, indices = F.max_pool3d(rl.tensor(x), *settings, return_indices=True)
    np.testing.assert_array_equal(values, windows(x, *settings, -99).max((5, 6, 7)))
    assert rl.equal(rl.tensor(x).flatten(2).gather(2, indices.flatten(2)), values.flatten(2))
    np.testing.assert_allclose(F.avg_pool3d(rl.tensor(x), *settings), windows(x, *settings).mean((5, 6, 7)))
    np.testing.assert_allclose(
        F.adaptive_avg_pool3d(rl.tensor(x), (1, 2, 1))[..., 0, 1, 0], x[..., 2:, :].mean((2, 3, 4))
    )


def test_power_pooling():
    x = rl.tensor([[3.0, -4, 0, 0]], requires_grad=True)
    found = F.lp_pool1d(x, 2, 2)
    assert found.tolist() == [[5, 0]]
    assert rl.autograd.grad(found.sum(), x)[0][0].tolist() == pytest.approx([0.6, -0.8, 0, 0])
    assert F.lp_pool1d(x, math.inf, 2).tolist() == [[4, 0]]


def test_each_channel_has_fractional_windows_of_its_own():
    x, samples = rl.arange(9.0).expand(1, 2, 2, 9), rl.tensor([[[0.0, 0], [0.9, 0]]])
    values, indices = F.fractional_max_pool2d(x, 2, (1, 3), None, True, samples)
    assert values.flatten(1).tolist() == indices.flatten(1).tolist() == [[1, 4, 8, 1, 4, 8]]
    values = F.fractional_max_pool2d(x, 2, (1, 4), _random_samples=rl.tensor([[[0.0, 0], [0.4, 0]]]))
    assert values.flatten(1).tolist() == [[1, 3, 5, 8, 1, 4, 6, 8]]
    with pytest.raises(RuntimeError, match="argument 'kernel_size'"):
        F.fractional_max_pool2d(x, 2, (2, 3))


def test_unpooling_puts_the_maxima_back():
    x = rl.tensor([[1.0, 4, 3, 2, 9]])
    values, indices = F.max_pool1d(x, 2, return_indices=True)
    assert F.max_unpool1d(values, indices, 2, output_size=[5]).tolist() == [[0, 4, 3, 0, 0]]
    with pytest.raises(RuntimeError, match="argument 'indices'"):
        F.max_unpool1d(values, indices + 2, 2)
    with pytest.raises(ValueError, match="argument 'output_size'"):
        F.max_unpool1d(values, indices, 2, output_size=[6])


def test_patches_are_columns_and_folding_is_the_adjoint():
    x, settings = numbers(2, 3, 5, 6), {"kernel_size": (2, 3), "dilation": (2, 1), "padding": (1, 0), "stride": (1, 2)}
    found = F.unfold(rl.tensor(x), **settings)
    wanted = windows(x, (3, 3), (1, 2), (1, 0))[..., ::2, :].transpose(0, 1, 4, 5, 2, 3).reshape(2, 18, -1)
    np.testing.assert_array_equal(found, wanted)
    other = rl.tensor(numbers(*found.shape))
    assert (F.fold(other, (5, 6), **settings) * rl.tensor(x)).sum() == (found * other).sum()
    with pytest.raises(RuntimeError, match="fold: argument 'input'"):
        F.fold(other, (6, 6), **settings)


def test_shuffles_are_copies_in_another_order():
    x = rl.arange(8).view(4, 1, 2)
    assert F.pixel_shuffle(x, 2).tolist() == [[[0, 2, 1, 3], [4, 6, 5, 7]]]
    assert rl.equal(F.pixel_unshuffle(F.pixel_shuffle(x, 2), 2), x)
    assert F.channel_shuffle(rl.arange(6).view(1, 6, 1), 2).flatten().tolist() == [0, 3, 1, 4, 2, 5]
    assert F.pixel_shuffle(x, 1).data_ptr() != x.data_ptr()


def test_local_response_norm():
    found = F.local_response_norm(rl.tensor([1.0, 2, 3]).view(1, 3, 1), 2, alpha=2, beta=1, k=1)
    assert found.flatten().tolist() == pytest.approx([1 / 2, 2 / 6, 3 / 14])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.interpolate(x, (3, 9), mode="bicubic"),
        lambda x: F.grid_sample(x, x[:, :2].movedim(1, -1), align_corners=False),
        lambda x: F.fold(F.unfold(x, 2), 6, 2),
        lambda x: F.fractional_max_pool2d(x, 2, 3),
        lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
        lambda x: F.embedding_bag(x.new_zeros(2, 3, dtype=rl.int64), x[0, 0]),
    ],
)
def test_meta_tensors_get_the_same_shapes(function):
    found, wanted = (function(rl.ones(1, 2, 6, 6, dtype=rl.float64, device=device)) for device in ("meta", "cpu"))
    assert (found.shape, found.device.type) == (wanted.shape, "meta")
