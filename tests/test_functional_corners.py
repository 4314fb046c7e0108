"""Rare calls of `nn.functional`. The expected values are PyTorch's."""

import numpy as np
import pytest

import rushlight as rl
from rushlight._ops.nn import arguments, resampling, windows
from rushlight.nn import functional as F
from rushlight.nn.attention import SDPBackend, sdpa_kernel
from rushlight.testing import assert_close


@pytest.mark.parametrize(("side", "ending"), [(20, [18, 19]), (200, [197, 198])])
def test_nearest_by_almost_one_follows_the_factor_only_in_a_large_image(side, ending):
    image = rl.arange(float(side)).expand(1, 1, side, side)
    assert F.interpolate(image, scale_factor=1.004)[0, 0, 0, -2:].tolist() == ending


def test_rms_norm_of_complex_numbers():
    x, weight = np.array([[1 + 2j, 3 - 1j]]), np.array([2j, 1])
    wanted = x / np.sqrt((x * x).mean() + 0.5) * weight
    assert_close(F.rms_norm(rl.tensor(x), (2,), rl.tensor(weight), 0.5), rl.tensor(wanted))


def test_ctc_loss_takes_create_graph_and_refuses_only_a_second_derivative():
    logits = rl.rand(4, 1, 3, requires_grad=True)
    loss = F.ctc_loss(logits.log_softmax(2), rl.tensor([[1]]), [4], [1])
    (recorded,) = rl.autograd.grad(loss, logits, create_graph=True)
    assert_close(recorded, rl.autograd.grad(loss, logits, retain_graph=True)[0])
    with pytest.raises(RuntimeError, match="second derivative"):
        recorded.square().sum().backward()


@pytest.mark.parametrize(("number", "reduction"), list(enumerate(["none", "mean", "sum"])))
def test_the_losses_of_the_package_number_their_reductions(number, reduction):
    a, b, c = rl.rand(3, 4, 3)
    signs, logs = rl.tensor([1, -1, 1, -1]), a.log_softmax(1).unsqueeze(1)
    calls = {
        "binary_cross_entropy_with_logits": ((a, b), {"pos_weight": c}),
        "cosine_embedding_loss": ((a, b, signs, 0.2), {}),
        "ctc_loss": ((logs, rl.tensor([[1, 0]]), [4], [2], 2), {}),
        "hinge_embedding_loss": ((a.T, signs, 0.7), {}),
        "kl_div": ((a, b), {"log_target": True}),
        "margin_ranking_loss": ((a.T, b.T, signs[None], 0.3), {}),
        "poisson_nll_loss": ((a, 4 * b, False, True), {"eps": 0.1}),
        "triplet_margin_loss": ((a, b, c, 0.5, 1, 0.1, True), {}),
    }
    for name, (args, kwargs) in calls.items():
        wanted = getattr(F, name)(*args, **kwargs, reduction=reduction)
        assert rl.equal(getattr(rl, name)(*args, **kwargs, reduction=number), wanted), name


@pytest.mark.parametrize("need_weights", [False, True])
def test_a_wholly_padded_sample_attends_to_nothing(need_weights):
    """Here PyTorch gives NaN with `need_weights`, also for the gradients from the other samples."""
    layer, x = rl.nn.MultiheadAttention(4, 2, batch_first=True), rl.rand(2, 3, 4)
    padding = rl.tensor([[False, False, True], [True] * 3])
    both, alone = (layer(x[:n], x[:n], x[:n], padding[:n], need_weights)[0] for n in (2, 1))
    assert_close(both[1], layer.out_proj.bias.expand(3, 4))
    assert_close(*(rl.autograd.grad(each[0].sum(), [*layer.parameters()]) for each in (both, alone)))


def test_half_precision_at_a_bound():
    x = rl.tensor([0.3]).bfloat16()  # which is a little more
    assert (F.hardshrink(x, 0.3).item(), F.threshold(x, 0.3, 9).item()) == (0, x.item())


def test_a_chance_in_a_tensor_drops_the_same_elements():
    found = [(rl.manual_seed(0), F.dropout(rl.ones(40), p))[1] for p in (0.5, rl.tensor(0.5))]
    assert rl.equal(*found)


def test_one_affine_grid_serves_two_backward_passes():
    theta = rl.rand(1, 2, 3, requires_grad=True)
    grid = F.affine_grid(theta, (1, 1, 2, 2), True)
    for _ in range(2):
        grid.backward(rl.tensor([[[[0.0, 0], [1, 0]], [[0, 2], [0, 0]]]]))
    assert theta.grad.tolist() == [[[2, -2, 2], [-4, 4, 4]]]


def test_the_spellings_with_indices():
    x = rl.rand(1, 2, 4, 4)
    assert_close(F.max_pool2d_with_indices(x, 2, 1, 0, 1, False, False), F.max_pool2d(x, 2, 1, return_indices=True))
    assert_close(F.adaptive_max_pool3d_with_indices(x, 2), F.adaptive_max_pool3d(x, 2, True))


def test_older_and_looser_calls():
    x, classes = rl.rand(2, 3), rl.tensor([0, 1])
    assert F.cross_entropy(x, classes, label_smoothing=-1) == F.cross_entropy(x, classes)
    with pytest.warns(UserWarning, match="deprecated"):
        assert F.mse_loss(x, x / 2, reduction="elementwise_mean") == F.mse_loss(x, x / 2)
    with pytest.warns(UserWarning, match="deprecated"):
        assert_close(F.embedding_bag(x, classes[None]), x.mean(0, True))
    assert_close(F.adaptive_avg_pool2d(x, 1), x.mean().view(1, 1))
    assert_close(F.elu_(rl.tensor([1.0, -1.0]), 1, 2, 3), rl.tensor([2, 2 * (np.e**-3 - 1)]))
    assert F.hardtanh_(x.clone(), 1, 0).tolist() == [[0] * 3] * 2
    assert F.normalize(x, out=rl.empty(0).double()).dtype is rl.float64


def test_the_dtypes_of_losses_of_mixed_arguments():
    x = rl.rand(3)
    assert F.huber_loss(x, x.double()).dtype is F.binary_cross_entropy_with_logits(x.double(), x).dtype is rl.float32


def test_instance_norm_keeps_running_statistics_of_any_dtype():
    mean, variance = rl.zeros(1).double(), rl.ones(1).half()
    F.instance_norm(rl.tensor([[[1.0, 3.0]]]), mean, variance, momentum=0.5)
    assert (mean.item(), variance.item()) == (1, 1.5)


def test_a_transposed_convolution_may_leave_nothing():
    x, weight = rl.ones(2, 1, 2, 4, requires_grad=True), rl.ones(1, 3, 1, 1, requires_grad=True)
    result = F.conv_transpose2d(x, weight, padding=1)
    assert result.shape == (2, 3, 0, 2)
    assert not any(each.any() for each in rl.autograd.grad(result.sum(), (x, weight)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.max_pool2d(x, 3, 2, 1, 2, ceil_mode=True),
        lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        lambda x: F.adaptive_avg_pool2d(x, (7, 31)),
        lambda x: F.interpolate(x, (41, 9)),
        lambda x: F.interpolate(x, (41, 9), mode="bicubic"),
        lambda x: F.interpolate(x, (41, 9), mode="bilinear", antialias=True),
    ],
)
def test_a_table_made_in_parts_is_the_same(call, monkeypatch):
    for module, name in ((windows, "spans_of"), (windows, "_shared_plan"), (resampling, "_band")):
        monkeypatch.setattr(module, name, getattr(module, name).__wrapped__)
    x, found = rl.rand(1, 2, 20, 24, requires_grad=True), []
    for part in (1 << 16, 4):
        monkeypatch.setattr(arguments, "_TABLE_PART", part)
        found.append((call(x), rl.autograd.grad(call(x).square().sum(), x)))
    assert_close(*found, rtol=0, atol=0)


def test_the_switches_of_attention_and_products_read_back():
    cuda = rl.backends.cuda
    with sdpa_kernel(SDPBackend.MATH):
        assert cuda.math_sdp_enabled() and not cuda.flash_sdp_enabled()
        with cuda.sdp_kernel(enable_math=False):
            assert cuda.flash_sdp_enabled() and not cuda.math_sdp_enabled()
    assert cuda.flash_sdp_enabled() and cuda.math_sdp_enabled()
    with pytest.raises(AssertionError, match="SDPBackend"), sdpa_kernel("math"):
        pass
    cuda.matmul.allow_tf32 = True
    assert rl.get_float32_matmul_precision() == "high"
    rl.set_float32_matmul_precision("highest")
    assert not cuda.matmul.allow_tf32
