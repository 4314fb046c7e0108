"""Softmax and its logarithm, which also stand for every way that a loop walks the lines of a tensor."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.nn import functional as F

pytestmark = pytest.mark.kernels


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)


def log_softmax(x, dim):
    shifted = x.astype(np.float64) - x.max(dim, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))


def check(x, dim):
    source = x.detach().requires_grad_()
    logs, grad = log_softmax(x.numpy(), dim), normal(*x.shape)
    chances = np.exp(logs)
    for found, expected, slope in (
        (source.softmax(dim), chances, chances * (grad - (grad * chances).sum(dim, keepdims=True))),
        (source.log_softmax(dim), logs, grad - chances * grad.sum(dim, keepdims=True, dtype=np.float64)),
    ):
        assert found.is_contiguous()
        np.testing.assert_allclose(found.detach(), expected, rtol=3e-6, atol=3e-7)
        np.testing.assert_allclose(rl.autograd.grad(found, source, rl.tensor(grad))[0], slope, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 31, 32, 33, 48, 65, 4097, 9000])
def test_lines_of_every_length_along_and_across_memory(length):
    check(rl.tensor(3 * normal(3, length)), 1)
    check(rl.tensor(3 * normal(length, 39)), 0)


@pytest.mark.parametrize("dim", [0, 1, -1])
def test_any_strides(dim):
    x = rl.tensor(normal(18, 20, 40))
    for view in (x.permute(2, 0, 1), x[1:, :9, ::2], x[:, :1].expand(-1, 17, -1)):
        check(view, dim)


def test_a_long_line_is_summed_in_blocks():
    np.testing.assert_allclose(rl.tensor(normal(1 << 21) / 100).softmax(0).double().sum(), 1, rtol=1e-6)


@pytest.mark.parametrize("length", [4, 40])
def test_masks_overflow_and_nan(length):
    x = np.zeros((5, length), np.float32)
    x[0, 1:], x[1, -1], x[2], x[3, 1], x[4, 1] = -np.inf, 3e38, -np.inf, np.nan, -95
    found = rl.tensor(x).softmax(1).numpy()
    np.testing.assert_array_equal(found[:2], np.eye(length)[[0, -1]])
    assert np.isnan(found[2:4]).all()
    assert 0 < found[4, 1] < 1e-41


@pytest.mark.parametrize("kind", [rl.float16, rl.bfloat16])
def test_half_precision_is_rounded_once(kind):
    x = rl.tensor(normal(3, 50)).to(kind)
    assert rl.equal(x.softmax(1), x.softmax(1, rl.float32).to(kind))


@pytest.mark.parametrize("dim", [0, 1])
def test_threads_do_not_change_the_result(dim):
    x, results = rl.tensor(normal(300, 301)), []
    for threads in (1, 3):
        rl.set_num_threads(threads)
        results.append(x.softmax(dim))
    assert rl.equal(*results)


def test_no_dimensions_and_no_elements():
    assert rl.tensor(3.0).softmax(-1).item() == 1
    assert rl.zeros(0, 20).softmax(1).shape == (0, 20)
    assert rl.zeros(20, 0).log_softmax(1).shape == (20, 0)


def test_the_functional_forms():
    x = rl.tensor(normal(2, 3))
    assert rl.equal(F.softmin(x, 0), (-x).softmax(0))
    with pytest.warns(UserWarning, match="dim"):
        assert rl.equal(F.log_softmax(x), x.log_softmax(1))


def test_bad_arguments_are_named():
    with pytest.raises(NotImplementedError, match="softmax: argument 'input'"):
        rl.arange(3).softmax(0)
    with pytest.raises(IndexError, match="softmax: argument 'dim'"):
        rl.ones(3).softmax(1)
