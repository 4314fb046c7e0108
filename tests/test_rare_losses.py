"""The rarer losses, bags of embeddings, activations and dropouts, against their definitions."""

import itertools
import math

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight.autograd import gradcheck
from rushlight.nn import functional as F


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
def test_values(layer, arguments, wanted):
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


def spelled(logs, labels):
    """The chance of the labels, from every path."""
    paths = itertools.product(range(logs.shape[1]), repeat=len(logs))
    wanted = [path for path in paths if [c for c, _ in itertools.groupby(path) if c] == labels]
    return sum(math.exp(logs[range(len(logs)), path].sum()) for path in wanted)


@pytest.mark.kernels
def test_ctc_loss_sums_over_every_path():
    logits, labels, steps = numbers(5, 4, 3).requires_grad_(), [[1, 2, 2], [], [2, 1], [1, 1]], [5, 3, 4, 2]
    joined, lengths = rl.tensor([label for each in labels for label in each]), list(map(len, labels))

    def losses(logits, targets=joined, zero_infinity=True):
        return F.ctc_loss(logits.log_softmax(2), targets, steps, lengths, 0, "none", zero_infinity)

    logs = logits.detach().log_softmax(2).numpy()
    wanted = [-math.log(spelled(logs[: steps[n], n], labels[n])) for n in range(3)]
    assert losses(logits).tolist() == pytest.approx([*wanted, 0])
    padded = rl.tensor([each + [-7] * (3 - len(each)) for each in labels])
    assert losses(logits, padded, False).tolist() == pytest.approx([*wanted, math.inf])
    assert gradcheck(losses, [logits])


def test_ctc_loss_of_a_target_longer_than_a_vector():
    logs = rl.full((21, 3), math.log(1 / 3), dtype=rl.float64)
    paths = math.comb(21 + 10, 2 * 10)  # no two neighbours are equal, so any blank may be left out
    found = F.ctc_loss(logs, rl.tensor([1, 2] * 5), (21,), (10,), reduction="sum")
    assert found.item() == pytest.approx(21 * math.log(3) - math.log(paths))


@pytest.mark.parametrize(
    ("name", "value"),
    [("targets", rl.tensor([[3]])), ("input_lengths", [3]), ("target_lengths", [2]), ("blank", 3)],
)
def test_a_bad_argument_of_ctc_loss_is_named(name, value):
    arguments = {"targets": rl.tensor([[1]]), "input_lengths": [2], "target_lengths": [1], name: value}
    with pytest.raises(RuntimeError, match=f"ctc_loss: argument '{name}'"):
        F.ctc_loss(numbers(2, 1, 3), **arguments)


@pytest.mark.parametrize("reduction", ["mean", "none"])
@pytest.mark.parametrize("options", [None, nn.LinearCrossEntropyOptions(batch_chunk_size=2)])
def test_linear_cross_entropy_is_its_two_steps(reduction, options):
    x, w, target = numbers(5, 4), numbers(3, 4).flip(0), rl.tensor([2, 0, 1, 1, 2])
    settings = {"weight": vector(1, 2, 3), "ignore_index": 0, "label_smoothing": 0.1, "reduction": reduction}
    found = F.linear_cross_entropy(x, w, target, options=options, **settings)
    assert rl.allclose(found, F.cross_entropy(x @ w.T, target, **settings))


@pytest.mark.parametrize("dtype", [rl.float64, rl.bfloat16])
@pytest.mark.parametrize(("mode", "first"), [("sum", [4, 6]), ("mean", [2, 3]), ("max", [4, 5])])
def test_bags_leave_out_padding_and_may_be_empty(mode, first, dtype):
    table, words = rl.arange(8, dtype=dtype).view(4, 2), rl.tensor([0, 1, 2, 1, 3])
    found = F.embedding_bag(words, table, rl.tensor([0, 3, 3, 4]), mode=mode, padding_idx=1)
    assert (found.tolist(), found.dtype) == ([first, [0, 0], [0, 0], [6, 7]], dtype)
    bag = nn.EmbeddingBag.from_pretrained(table, mode=mode, include_last_offset=True, padding_idx=1)
    assert bag(words, rl.tensor([0, 3])).tolist() == bag(words[None, :3]).tolist() == [first]


def test_a_bags_gradient_can_be_shared_among_a_rows_uses():
    table = numbers(3, 1).requires_grad_()
    F.embedding_bag(rl.tensor([[2, 0, 2, 2]]), table, mode="sum", scale_grad_by_freq=True).sum().backward()
    assert table.grad.flatten().tolist() == [1, 0, 1]


@pytest.mark.parametrize(("words", "offsets"), [([0, 3], [0]), ([0, 1], [1]), ([0, 1], [0, 3]), ([0, 1], [0, 2, 1])])
def test_bad_bags_leave_the_table_as_it_was(words, offsets):
    table = rl.ones(3, 2)
    with pytest.raises(RuntimeError, match=r"embedding_bag: argument '(input|offsets)'"):
        F.embedding_bag(rl.tensor(words), table, rl.tensor(offsets), max_norm=0.1)
    assert table.sum() == 6


def test_random_layers_keep_their_promises():
    rl.manual_seed(0)
    dropped = nn.AlphaDropout(0.3)(rl.randn(20000))
    assert (dropped.mean().item(), dropped.std().item()) == pytest.approx((0, 1), abs=0.03)
    for layer in (nn.FeatureAlphaDropout(), nn.Dropout3d()):
        channels = layer(rl.ones(2, 9, 2, 2, 2)).flatten(2)
        assert rl.equal(channels.amax(2), channels.amin(2))
        assert channels.amax() > channels.amin()
    slopes = -nn.RReLU(0.2, 0.4)(-rl.ones(500))
    assert (slopes.amin().item(), slopes.amax().item()) == pytest.approx((0.2, 0.4), abs=0.01)
    draws = F.gumbel_softmax(rl.tensor([0.2, 0.8]).log().expand(4000, 2), hard=True)
    assert draws.mean(0).tolist() == pytest.approx([0.2, 0.8], abs=0.03)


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


@pytest.mark.parametrize("rows", [0, 1, 129])
def test_pdist_lists_the_upper_triangle(rows):
    x = numbers(rows, 2)
    wanted = np.linalg.norm(x.numpy()[:, None] - x.numpy(), axis=2)[np.triu_indices(rows, 1)]
    np.testing.assert_allclose(F.pdist(x), wanted)
