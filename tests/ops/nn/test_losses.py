"""Losses, against their formulas."""

import math

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F

pytestmark = pytest.mark.kernels

RANDOM = np.random.default_rng(0)
X, Y, CHANCES = 2 * RANDOM.standard_normal((7, 5, 3)), RANDOM.random((7, 5, 3)), RANDOM.random((7, 5, 3))
LOGS = X - np.log(np.exp(X).sum(1, keepdims=True))
WEIGHTS, CLASSES = RANDOM.random(5), RANDOM.integers(0, 5, (7, 3))
ERROR = abs(X - Y)
x, y, weights, classes = map(rl.tensor, (X, Y, WEIGHTS, CLASSES))


def check(call, losses, total=None):
    for reduction, expected in (
        ("none", losses),
        ("sum", losses.sum()),
        ("mean", losses.sum() / (total or losses.size)),
    ):
        np.testing.assert_allclose(call(reduction=reduction).numpy(), expected, rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("function", "first", "options", "losses"),
    [
        (F.mse_loss, X, {}, ERROR**2),
        (F.l1_loss, X, {}, ERROR),
        (F.smooth_l1_loss, X, {"beta": 2}, np.where(ERROR < 2, ERROR**2 / 4, ERROR - 1)),
        (F.smooth_l1_loss, X, {"beta": 0}, ERROR),
        (F.huber_loss, X, {"delta": 2}, np.where(ERROR < 2, ERROR**2 / 2, 2 * ERROR - 2)),
        (F.binary_cross_entropy, CHANCES, {"weight": y}, -Y * (Y * np.log(CHANCES) + (1 - Y) * np.log1p(-CHANCES))),
        (
            F.binary_cross_entropy_with_logits,
            X,
            {"pos_weight": weights[:3]},
            WEIGHTS[:3] * Y * np.logaddexp(0, -X) + (1 - Y) * np.logaddexp(0, X),
        ),
        (F.kl_div, X, {}, Y * (np.log(Y) - X)),
        (F.kl_div, X, {"log_target": True}, np.exp(Y) * (Y - X)),
        (F.cross_entropy, X, {}, -(Y * LOGS).sum(1)),
        (
            F.cross_entropy,
            X,
            {"weight": weights, "label_smoothing": 0.2},
            -((0.8 * Y + 0.04) * LOGS * WEIGHTS[:, None]).sum(1),
        ),
    ],
)
def test_losses_between_tensors_of_one_shape(function, first, options, losses):
    check(lambda **more: function(rl.tensor(first), y, **options, **more), losses)


def test_class_indices_with_weights_smoothing_and_an_ignored_class():
    counts = CLASSES != 2
    shares = WEIGHTS[CLASSES] * counts
    picked = -np.take_along_axis(LOGS, CLASSES[:, None], 1)[:, 0]
    check(lambda **more: F.cross_entropy(x, classes, **more), picked)
    check(lambda **more: F.nll_loss(rl.tensor(LOGS), classes, ignore_index=2, **more), picked * counts, counts.sum())
    smoothed = 0.8 * picked * shares - 0.04 * (LOGS * WEIGHTS[:, None]).sum(1) * counts
    options = {"ignore_index": 2, "label_smoothing": 0.2}
    check(lambda **more: F.cross_entropy(x, classes, weights, **options, **more), smoothed, shares.sum())
    check(lambda **more: F.cross_entropy(x[0, :, 0], classes[0, 0], **more), picked[0, 0])


def test_an_ignored_target_passes_on_neither_a_value_nor_a_gradient():
    logs = rl.tensor([[-math.inf, math.nan], [-1, -2]], requires_grad=True)
    assert F.nll_loss(logs, rl.tensor([-100, 1])).item() == 2
    nothing = F.nll_loss(logs, rl.tensor([-100, -100]))
    nothing.backward()
    assert nothing.isnan()
    assert not logs.grad.any()


def test_sure_predictions_stay_finite():
    chances, truth = rl.tensor([0.0, 1.0, 0.0, 1.0], requires_grad=True), rl.tensor([1.0, 0.0, 0.0, 1.0])
    losses = F.binary_cross_entropy(chances, truth, reduction="none")
    losses.sum().backward()
    assert losses.tolist() == [100, 100, 0, 0]
    np.testing.assert_allclose(chances.grad, [-1e12, 1e12, 0, 0])
    logits = 2000 * chances.detach() - 1000
    assert F.binary_cross_entropy_with_logits(logits, truth, reduction="none").tolist() == [1000, 1000, 0, 0]
    assert F.kl_div(rl.full((2, 2), -1.0), rl.eye(2), reduction="batchmean").item() == 1


def test_a_half_precision_mean_does_not_overflow():
    loss = F.cross_entropy(rl.zeros(100_000, 3, dtype=rl.float16), rl.zeros(100_000, dtype=rl.int64))
    assert loss.item() == np.float16(math.log(3))


def test_warnings_for_broadcasting_and_for_the_older_arguments():
    with pytest.warns(UserWarning, match="broadcasting"):
        F.mse_loss(x, y[0])
    with pytest.warns(UserWarning, match="reduction='sum'"):
        assert rl.equal(F.l1_loss(x, y, size_average=False), F.l1_loss(x, y, reduction="sum"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: F.cross_entropy(x, classes * 0 + 5), IndexError, "cross_entropy: argument 'target'.* 5, .* 5 classes"),
        (lambda: F.nll_loss(x, classes * 0 - 1), IndexError, "nll_loss: argument 'target'.* -1,"),
        (lambda: F.cross_entropy(x, classes[1:]), ValueError, r"'target'.* must have shape \[7, 3\]"),
        (lambda: F.cross_entropy(x, classes[:, 1:]), RuntimeError, r"'target'.* must have shape \[7, 3\]"),
        (lambda: F.cross_entropy(x, classes.float()), RuntimeError, "'target'.*int64"),
        (lambda: F.cross_entropy(x, classes, weights[1:]), RuntimeError, "'weight'"),
        (lambda: F.cross_entropy(x, classes, label_smoothing=2), RuntimeError, "'label_smoothing'"),
        (lambda: F.mse_loss(x, y, reduction="all"), ValueError, "mse_loss: argument 'reduction'"),
        (lambda: F.binary_cross_entropy(x, y), RuntimeError, "'input'.*between 0 and 1"),
        (lambda: F.binary_cross_entropy_with_logits(x, y[0]), ValueError, "'target'"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_layer_reads_the_older_options_by_their_truth():
    assert (rl.nn.MSELoss(size_average=0).reduction, rl.nn.MSELoss(reduce=0).reduction) == ("sum", "none")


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


def test_the_dtypes_of_losses_of_mixed_arguments():
    x = rl.rand(3)
    assert F.huber_loss(x, x.double()).dtype is F.binary_cross_entropy_with_logits(x.double(), x).dtype is rl.float32


def numbers(*shape):
    return rl.tensor(np.random.default_rng(0).normal(size=shape))


def vector(*values):
    return rl.tensor(values, dtype=rl.float64)


@pytest.mark.parametrize(
    ("layer", "arguments", "wanted"),
    [
        (nn.SoftMarginLoss(), [(0, 1000), (1, -1)], (math.log(2) + 1000) / 2),
        (nn.MultiLabelSoftMarginLoss(), [(0, 1000), (1, 0)], (math.log(2) + 1000) / 2),
        (nn.MarginRankingLoss(1, reduction="sum"), [(1, 5, 5), (2, 2, 2), (1, 1, -1)], 2 + 0 + 4),
        (nn.HingeEmbeddingLoss(2, reduction="sum"), [(3, 0.5, 4), (1, -1, -1)], 3 + 1.5),
        (nn.CosineEmbeddingLoss(0.1), [(3, 4), (1, 0), -1], 0.5),
        (nn.TripletMarginLoss(p=1, eps=0, swap=True), [(0, 0), (1, 1), (1, 2)], 1 + 2 - 1),
        (nn.PoissonNLLLoss(full=True), [0, 2], 1 + 2 * math.log(2) - 2 + math.log(4 * math.pi) / 2),
        (nn.GaussianNLLLoss(full=True), [1, 3, 2], (math.log(4 * math.pi) + 2) / 2),
        (nn.PairwiseDistance(eps=0), [(3, 0), (0, 4)], 5),
        (nn.Hardshrink(), [(-0.5, 0.6)], [0, 0.6]),
        (nn.Softshrink(), [(-2, 0.4)], [-1.5, 0]),
        (nn.Tanhshrink(), [1], 1 - math.tanh(1)),
        (nn.RReLU(0.2, 0.4).eval(), [(-1, 2)], [-0.3, 2]),
        (F.pdist, [((0, 0), (3, 4), (0, 1))], [5, 1, math.sqrt(18)]),
    ],
)
def test_values_worked_out_by_hand(layer, arguments, wanted):
    assert layer(*[rl.tensor(each, dtype=rl.float64) for each in arguments]).tolist() == pytest.approx(wanted)


def test_multi_margin_loss():
    x, target = vector(1, 2, 4).unsqueeze(0), rl.tensor([1])
    assert F.multi_margin_loss(x, target, 2, 1.5, vector(1, 2, 1)).item() == pytest.approx(2 * (0.25 + 12.25) / 3)
    with pytest.raises(RuntimeError, match="argument 'target'"):
        F.multi_margin_loss(x, target + 2)


@pytest.mark.kernels
def test_multilabel_margin_loss():
    x, target = numbers(3, 19), rl.full((3, 19), -1)
    target[0, :4], target[2] = rl.tensor([18, 2, -1, 5]), rl.arange(19)
    wanted = sum(max(0, 1 - x[0, label] + x[0, i]) for label in (18, 2) for i in range(19) if i not in (18, 2)) / 19
    assert F.multilabel_margin_loss(x, target, reduction="none").tolist() == pytest.approx([wanted.item(), 0, 0])
    with pytest.raises(RuntimeError, match="argument 'target'"):
        F.multilabel_margin_loss(x, target + 1)


@pytest.mark.parametrize("reduction", ["mean", "none"])
@pytest.mark.parametrize("options", [None, nn.LinearCrossEntropyOptions(batch_chunk_size=2)])
def test_linear_cross_entropy_is_its_two_steps(reduction, options):
    x, w, target = numbers(5, 4), numbers(3, 4).flip(0), rl.tensor([2, 0, 1, 1, 2])
    settings = {"weight": vector(1, 2, 3), "ignore_index": 0, "label_smoothing": 0.1, "reduction": reduction}
    found = F.linear_cross_entropy(x, w, target, options=options, **settings)
    assert rl.allclose(found, F.cross_entropy(x @ w.T, target, **settings))
