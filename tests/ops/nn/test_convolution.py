"""Convolutions and their gradients, against sums over the taps in NumPy."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rushlight as rl
import rushlight.nn.functional as F

pytestmark = pytest.mark.kernels
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def planned(monkeypatch):
    """These take the paths of large convolutions. Another test holds that of small ones to them."""
    monkeypatch.setattr("rushlight._ops.nn.small_convolution._MOST_GATHERED", 0)


def whole(*shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return RNG.integers(-3, 4, shape).astype(dtype)


def assert_same(tensor, expected):
    np.testing.assert_array_equal(tensor.detach().numpy(), expected, strict=True)


def result_size(x, w, stride, padding, dilation):
    return [(x[2 + d] + 2 * padding[d] - dilation[d] * (w[2 + d] - 1) - 1) // stride[d] + 1 for d in range(2)]


def reference(x, w, grad, stride, padding, dilation, groups):
    """The convolution, and the gradients of its input and its weights."""
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)])
    padded = padded.reshape(len(x), groups, w.shape[1], *padded.shape[2:])
    kernels = w.reshape(groups, len(w) // groups, *w.shape[1:])
    grads = grad.reshape(len(x), groups, len(w) // groups, *grad.shape[2:])
    y, dx, dw = np.zeros_like(grads), np.zeros_like(padded), np.zeros_like(kernels)
    for tap in np.ndindex(w.shape[2:]):
        starts = [tap[d] * dilation[d] for d in range(2)]
        met = (..., *(slice(starts[d], starts[d] + stride[d] * grad.shape[2 + d], stride[d]) for d in range(2)))
        y += np.einsum("ngchw,goc->ngohw", padded[met], kernels[..., *tap])
        dx[met] += np.einsum("ngohw,goc->ngchw", grads, kernels[..., *tap])
        dw[..., *tap] = np.einsum("ngohw,ngchw->goc", grads, padded[met])
    dx = dx[..., padding[0] : padding[0] + x.shape[2], padding[1] : padding[1] + x.shape[3]]
    return y.reshape(grad.shape), dx.reshape(x.shape), dw.reshape(w.shape)


LAYOUTS = {
    "dense": rl.from_numpy,
    "channels last": lambda array: rl.from_numpy(array).contiguous(memory_format=rl.channels_last),
    "strided": lambda array: rl.from_numpy(np.stack([array, array + 99], -1))[..., 0],
}


def check(x, w, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1, layout="dense", dtype=np.float32):
    size = result_size(x, w, stride, padding, dilation)
    x, w, grad = (whole(*shape, dtype=dtype) for shape in (x, w, (x[0], w[0], *size)))
    bias, input_bias = whole(len(w), dtype=dtype), whole(x.shape[1], dtype=dtype)
    y, dx, dw = reference(x, w, grad, stride, padding, dilation, groups)
    input, weight, upstream = (LAYOUTS[layout](each) for each in (x, w, grad))
    if input.is_floating_point():
        weight.requires_grad_()
    result = F.conv2d(input, weight, rl.from_numpy(bias), stride, padding, dilation, groups)
    assert_same(result, y + bias[:, None, None])
    unread = [(x.shape[2 + d] + 2 * padding[d] - dilation[d] * (w.shape[2 + d] - 1) - 1) % stride[d] for d in range(2)]
    spread = F.conv_transpose2d(upstream, weight, rl.from_numpy(input_bias), stride, padding, unread, groups, dilation)
    assert_same(spread, dx + input_bias[:, None, None])
    if weight.requires_grad:
        assert_same(rl.autograd.grad(result, weight, upstream)[0], dw)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(
    pairs(1, 23),
    pairs(1, 4),
    pairs(1, 4),
    pairs(0, 5),
    pairs(1, 3),
    pairs(1, 9),
    pairs(1, 3),
    st.sampled_from(sorted(LAYOUTS)),
)
def test_any_window(size, kernel, stride, padding, dilation, channels, counts, layout):
    (inputs, outputs), (batch, groups) = channels, counts
    x, w = (batch, groups * inputs, *size), (groups * outputs, inputs, *kernel)
    assume(min(result_size(x, w, stride, padding, dilation)) > 0)
    check(x, w, stride, padding, dilation, groups, layout)


@pytest.mark.parametrize("layout", ["dense", "channels last"])
@pytest.mark.parametrize(
    ("x", "w", "options"),
    [
        ((2, 70, 19, 21), (37, 70, 3, 3), {"padding": (1, 1)}),  # sums in several blocks
        ((1, 130, 5, 5), (200, 130, 3, 3), {}),  # columns in several
        ((3, 3, 70, 61), (17, 3, 7, 7), {"stride": (2, 2), "padding": (3, 3)}),  # a weight's sum in several parts
        ((2, 20, 9, 11), (41, 20, 1, 1), {}),
        ((2, 20, 19, 21), (41, 20, 1, 1), {"stride": (2, 2), "padding": (1, 0)}),
        ((2, 6, 75, 79), (6, 1, 3, 3), {"padding": (1, 1), "groups": 6}),  # a plane in several tasks
        ((2, 6, 30, 45), (12, 1, 5, 5), {"stride": (2, 2), "padding": (2, 2), "groups": 6}),
        ((1, 2, 9, 50), (1, 2, 2, 3), {"stride": (1, 3)}),
        ((0, 4, 5, 5), (6, 4, 3, 3), {"stride": (2, 1)}),
        ((1, 4, 1, 1), (6, 4, 1, 1), {"stride": (3, 3), "padding": (1, 1)}),  # reads nothing but the border
    ],
)
def test_each_loop(x, w, options, layout):
    check(x, w, **options, layout=layout)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("groups", [1, 6])
def test_other_dtypes(dtype, groups):
    check((2, 6, 9, 13), (6, 6 // groups, 3, 2), padding=(1, 1), groups=groups, dtype=dtype)


@pytest.mark.parametrize("groups", [1, 6])
def test_half_precision_is_rounded_once(groups):
    x, w = rl.from_numpy(whole(2, 6, 9, 13) + 60), rl.from_numpy(whole(6, 6 // groups, 3, 3) + 3).requires_grad_()
    exact = F.conv2d(x, w, groups=groups)
    result = F.conv2d(x.bfloat16(), w.bfloat16(), groups=groups)
    assert result.dtype is rl.bfloat16 and rl.equal(result, exact.bfloat16())
    grad, exact_grad = (rl.autograd.grad(each.sum(), w)[0] for each in (result, exact))
    assert rl.equal(grad, exact_grad.bfloat16().float())


@pytest.mark.parametrize("groups", [1, 24])
def test_threads_change_no_bit(groups):
    x, w = rl.randn(4, 24, 40, 41, requires_grad=True), rl.randn(24, 24 // groups, 3, 3, requires_grad=True)
    found = []
    for threads in (1, 2, 7):
        rl.set_num_threads(threads)
        y = F.conv2d(x, w, padding=1, groups=groups)
        found.append([y, *rl.autograd.grad(y, (x, w), y)])
    assert all(all(map(rl.equal, found[0], other)) for other in found[1:])


def test_one_dimension_without_a_batch():
    signal, taps = whole(100), whole(6)
    x, w = rl.from_numpy(signal)[None], rl.from_numpy(taps)[None, None]
    assert_same(F.conv1d(x, w, padding="valid"), np.correlate(signal, taps)[None])
    assert_same(F.conv1d(x, w, padding="same"), np.correlate(np.pad(signal, (2, 3)), taps)[None])
    assert_same(F.conv_transpose1d(x, w), np.convolve(signal, taps)[None])


@pytest.mark.parametrize("convolution", [F.conv2d, F.conv_transpose2d])
def test_result_follows_the_memory_format(convolution):
    x, w = rl.ones(2, 8, 5, 5), rl.ones(8, 8, 3, 3)
    assert convolution(x, w).is_contiguous()
    last = x.contiguous(memory_format=rl.channels_last)
    assert convolution(last, w).is_contiguous(memory_format=rl.channels_last)
    assert F.conv1d(rl.ones(2, 9, 8).mT, w[..., 0]).is_contiguous()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, w: F.conv2d(x[:, :3], w), "conv2d: argument 'input'.* takes 4 channels"),
        (lambda x, w: F.conv2d(x[0, 0], w), "conv2d: argument 'input'.* 3 to 4 dimensions"),
        (lambda x, w: F.conv2d(x, w, dilation=3), r"conv2d: argument 'input'.* less than the kernel's \[7, 7\]"),
        (lambda x, w: F.conv2d(x, w.double()), "conv2d: argument 'weight'.* dtype"),
        (lambda x, w: F.conv2d(x, w, x[0, 0, 0]), r"conv2d: argument 'bias'.* \[6\]"),
        (lambda x, w: F.conv2d(x, w, stride=0), "conv2d: argument 'stride'"),
        (lambda x, w: F.conv2d(x, w, padding=(1, 1, 1)), "conv2d: argument 'padding'"),
        (lambda x, w: F.conv2d(x, w, stride=2, padding="same"), "conv2d: argument 'padding'.* stride"),
        (lambda x, w: F.conv2d(x, w, groups=4), "conv2d: argument 'weight'.* 4 groups"),
        (lambda x, w: F.conv_transpose2d(x, w[:4], output_padding=1), "conv_transpose2d: argument 'output_padding'"),
        (lambda x, w: F.conv_transpose2d(x, w[:4], padding=4), "conv_transpose2d: argument 'padding'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(rl.ones(2, 4, 5, 5), rl.ones(6, 4, 3, 3))


def test_output_padding_is_checked_but_unused_unless_transposed():
    image, weight = rl.rand(1, 1, 5, 5), rl.rand(1, 1, 3, 3)
    arguments = image, weight, None, [1, 1], [0, 0], [1, 1], False
    assert rl.equal(rl.convolution(*arguments, [5, 5], 1), F.conv2d(image, weight))
    for spoilt in ([-1, 0], [1, 1, 1]):
        with pytest.raises(RuntimeError, match="output_padding"):
            rl.convolution(*arguments, spoilt, 1)


def test_a_remembered_layer_still_refuses_floats_that_equal_its_settings():
    image, weight = rl.rand(1, 1, 5, 5), rl.rand(1, 1, 3, 3)
    F.conv2d(image, weight, stride=(1, 1), padding=(1, 1), groups=1)
    for spoilt in ({"stride": (1.0, 1)}, {"padding": (1, 1.0)}, {"groups": 1.0}):
        with pytest.raises(TypeError, match=next(iter(spoilt))):
            F.conv2d(image, weight, **{"padding": (1, 1), **spoilt})


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("name", ["conv", "conv_transpose"])
@pytest.mark.parametrize("options", [{}, {"stride": 2, "padding": 3, "groups": 2}, {"stride": 3, "dilation": 2}])
def test_small_convolution_equals_a_planned_one(rank, name, options, monkeypatch):
    generator = np.random.default_rng(0)
    shapes = [(2, 4, *(6, 5, 5)[:rank]), (4, 4 // options.get("groups", 1), *(3, 2, 1)[:rank]), (4,)]
    tensors = [rl.from_numpy(generator.standard_normal(shape)).requires_grad_() for shape in shapes]

    def result_and_gradients():
        result = getattr(F, f"{name}{rank}d")(*tensors, **options)
        return [result, *rl.autograd.grad(result.square().sum(), tensors)]

    monkeypatch.setattr("rushlight._ops.nn.small_convolution._MOST_GATHERED", 1 << 30)
    small = result_and_gradients()
    monkeypatch.setattr("rushlight._ops.nn.small_convolution._MOST_GATHERED", 0)
    rl.testing.assert_close(small, result_and_gradients())


def test_a_transposed_convolution_may_leave_nothing():
    x, weight = rl.ones(2, 1, 2, 4, requires_grad=True), rl.ones(1, 3, 1, 1, requires_grad=True)
    result = F.conv_transpose2d(x, weight, padding=1)
    assert result.shape == (2, 3, 0, 2)
    assert not any(each.any() for each in rl.autograd.grad(result.sum(), (x, weight)))
