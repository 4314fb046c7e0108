"""Layer, RMS, group, instance and batch norm, and scaling to unit length."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.nn import functional as F
from rushlight.testing import assert_close

pytestmark = pytest.mark.kernels


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def standardised(x, axes, eps=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def check(function, x, standard, parameter_shape, broadcast_shape):
    """Checks the values against NumPy, and the fused gradients against those that operators compose."""
    weight, bias = normal(*parameter_shape, seed=1), normal(*parameter_shape, seed=2)
    inputs = [each.detach().requires_grad_() for each in (x, rl.tensor(weight), rl.tensor(bias))]
    result, grad = function(*inputs), rl.tensor(normal(*x.shape, seed=3))
    expected = standard * weight.reshape(broadcast_shape) + bias.reshape(broadcast_shape)
    np.testing.assert_allclose(result.detach(), expected, rtol=1e-5, atol=1e-5)
    composed = rl.autograd.grad(result, inputs, grad, create_graph=True)
    for fused, plain in zip(rl.autograd.grad(result, inputs, grad), composed, strict=True):
        np.testing.assert_allclose(fused, plain.detach(), rtol=1e-4, atol=1e-4)


def layouts(x):
    """As it is, and with dimension 1 innermost."""
    return rl.tensor(x), rl.tensor(np.moveaxis(x, 1, -1).copy()).permute(0, -1, *range(1, x.ndim - 1))


@pytest.mark.parametrize(("shape", "rank"), [((37, 5), 1), ((3, 12, 17), 1), ((300, 100), 1), ((2, 6, 7), 2)])
def test_layer_and_rms_norm(shape, rank):
    x, axes, last = 2 * normal(*shape) + 1, tuple(range(-rank, 0)), shape[-rank:]
    for tensor in layouts(x):
        check(lambda x, w, b: F.layer_norm(x, last, w, b), tensor, standardised(x, axes), last, last)
    scaled = x / np.sqrt((x * x).mean(axes, keepdims=True) + 0.1)
    check(lambda x, w, b: F.rms_norm(x, last, w, 0.1) + b, rl.tensor(x), scaled, last, last)


@pytest.mark.parametrize("shape", [(300, 12), (20, 12, 3), (2, 12, 5, 7)])
def test_batch_group_and_instance_norm(shape):
    x, places = 2 * normal(*shape) + 1, tuple(range(2, len(shape)))
    channels = (12,), (12, *[1] * len(places))
    by_group = standardised(x.reshape(len(x), 3, -1), 2).reshape(shape)
    for tensor in layouts(x):
        check(lambda x, w, b: F.batch_norm(x, None, None, w, b, True), tensor, standardised(x, (0, *places)), *channels)
        check(lambda x, w, b: F.group_norm(x, 3, w, b), tensor, by_group, *channels)
        if places:
            check(lambda x, w, b: F.instance_norm(x, None, None, w, b), tensor, standardised(x, places), *channels)


def test_running_statistics_are_updated_in_training_and_used_outside_it():
    x, mean, variance = normal(6, 3, 4), rl.zeros(3), rl.ones(3)
    F.batch_norm(rl.tensor(x), mean, variance, training=True, momentum=0.25)
    np.testing.assert_allclose(mean, 0.25 * x.mean((0, 2)), rtol=1e-5)
    np.testing.assert_allclose(variance, 0.75 + 0.25 * x.var((0, 2), ddof=1), rtol=1e-5)
    standard = (x - mean.numpy()[:, None]) / np.sqrt(variance.numpy()[:, None] + 1e-5)
    check(lambda x, w, b: F.batch_norm(x, mean, variance, w, b), rl.tensor(x), standard, (3,), (3, 1))
    F.instance_norm(rl.tensor(x), mean, variance, momentum=1)
    np.testing.assert_allclose(variance, x.var(2, ddof=1).mean(0), rtol=1e-5)


def test_a_result_is_contiguous_unless_the_channels_of_images_were_last():
    x, ones = rl.tensor(normal(2, 4, 3, 4)), rl.ones(4)
    for function in (
        lambda x: F.batch_norm(x, ones, ones),
        lambda x: F.batch_norm(x, None, None, training=True),
        lambda x: F.group_norm(x, 2),
    ):
        assert function(x[:, :, 0].transpose(1, 2)).is_contiguous()
        assert function(x.permute(0, 3, 1, 2)).is_contiguous(memory_format=rl.channels_last)


def test_a_training_step_does_not_disturb_the_gradient_of_an_earlier_evaluation():
    x, mean, variance, weight = rl.tensor(normal(6, 3)), rl.zeros(3), rl.ones(3), rl.ones(3, requires_grad=True)
    evaluated = F.batch_norm(x, mean, variance, weight, eps=0)
    F.batch_norm(x, mean, variance, weight, training=True)
    evaluated.sum().backward()
    np.testing.assert_allclose(weight.grad, x.sum(0), rtol=1e-5)


def test_a_large_mean_does_not_swamp_the_variance():
    x = normal(2, 3000) + 1e4
    np.testing.assert_allclose(F.layer_norm(rl.tensor(x), (3000,)), standardised(x, 1), atol=1e-3)
    assert not F.layer_norm(rl.full((2, 100), 12345.678), (100,)).any()


@pytest.mark.parametrize("kind", [rl.float16, rl.bfloat16])
def test_half_precision_is_rounded_once_and_takes_float32_parameters(kind):
    x, weight = rl.tensor(300 * normal(4, 20, 20)).to(kind), rl.tensor(normal(20))
    for function in (
        lambda x: F.layer_norm(x, (20,), weight),
        lambda x: F.batch_norm(x, None, None, weight, training=True),
    ):
        assert rl.equal(function(x), function(x.float()).to(kind))


def test_an_empty_batch_changes_no_statistic_and_has_zero_gradients():
    mean, variance, weight = rl.zeros(3), rl.ones(3), rl.ones(3, requires_grad=True)
    x = rl.zeros(0, 3, requires_grad=True)
    (F.batch_norm(x, mean, variance, weight, training=True) + F.layer_norm(x, (3,), weight)).sum().backward()
    assert (mean.tolist(), variance.tolist(), weight.grad.tolist()) == ([0] * 3, [1] * 3, [0] * 3)


def test_unit_lengths_and_cosines():
    x, y = normal(4, 9), normal(1, 9, seed=1)
    x[2] = 0
    unit = x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
    np.testing.assert_allclose(F.normalize(rl.tensor(x)), unit, rtol=1e-6)
    np.testing.assert_allclose(F.normalize(rl.tensor(x).half()), unit, atol=1e-3)
    cosines = unit @ y[0] / np.linalg.norm(y)
    np.testing.assert_allclose(F.cosine_similarity(rl.tensor(x), rl.tensor(y)), cosines, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x, m, v: F.layer_norm(x, (4,)), RuntimeError, "layer_norm: argument 'normalized_shape'"),
        (lambda x, m, v: F.layer_norm(x, (3,), m.double()), RuntimeError, "layer_norm: argument 'weight'"),
        (lambda x, m, v: F.layer_norm(x.long(), (3,)), NotImplementedError, "layer_norm: argument 'input'"),
        (lambda x, m, v: F.group_norm(x, 2), RuntimeError, "group_norm: argument 'num_groups'"),
        (lambda x, m, v: F.batch_norm(x, None, None), RuntimeError, "batch_norm: argument 'running_mean'"),
        (lambda x, m, v: F.batch_norm(x[:1], m, v, training=True), ValueError, "more than 1 value per channel"),
        (lambda x, m, v: F.batch_norm(x, m, v, None, rl.ones(2), True), RuntimeError, "batch_norm: argument 'bias'"),
        (lambda x, m, v: F.batch_norm(x, m, v[:1].expand(3), training=True), RuntimeError, "argument 'running_var'"),
    ],
)
def test_bad_arguments_are_named_and_change_no_statistic(call, error, words):
    mean, variance = rl.zeros(3), rl.ones(3)
    with pytest.raises(error, match=words):
        call(rl.tensor(normal(2, 3)), mean, variance)
    assert (mean.tolist(), variance.tolist()) == ([0] * 3, [1] * 3)


def test_group_norm_with_the_channels_last():
    generator = np.random.default_rng(0)
    images = rl.from_numpy(generator.standard_normal((2, 5, 7, 12)) + np.arange(12)).movedim(-1, 1)
    rl.testing.assert_close(F.group_norm(images, 3), F.group_norm(images.contiguous(), 3))


def test_rms_norm_of_complex_numbers():
    x, weight = np.array([[1 + 2j, 3 - 1j]]), np.array([2j, 1])
    wanted = x / np.sqrt((x * x).mean() + 0.5) * weight
    assert_close(F.rms_norm(rl.tensor(x), (2,), rl.tensor(weight), 0.5), rl.tensor(wanted))


def test_instance_norm_keeps_running_statistics_of_any_dtype():
    mean, variance = rl.zeros(1).double(), rl.ones(1).half()
    F.instance_norm(rl.tensor([[[1.0, 3.0]]]), mean, variance, momentum=0.5)
    assert (mean.item(), variance.item()) == (1, 1.5)


def vector(*values):
    return rl.tensor(values, dtype=rl.float64)


def test_the_native_norms_give_their_statistics():
    x, scale = vector(1, 3, 2, 6).view(2, 2), [1, 0.5]
    for _, mean, inverse in (
        rl.native_layer_norm(x, (2,), None, None, 0),
        rl.native_group_norm(x, None, None, 2, 2, 1, 1, 0),
        rl.native_batch_norm(x.T, None, None, None, None, True, 0.1, 0),
    ):
        assert (mean.flatten().tolist(), inverse.flatten().tolist()) == ([2, 4], scale)


def test_native_batch_norm_checks_every_out_before_it_writes_one():
    out = rl.zeros(2, 3), rl.zeros(3, dtype=rl.int64), rl.zeros(3)
    with pytest.raises(RuntimeError, match="'out' must have dtype float32"):
        rl.native_batch_norm(rl.arange(6.0).view(2, 3), None, None, None, None, True, 0.1, 1e-5, out=out)
    assert not out[0].any()
