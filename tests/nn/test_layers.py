"""Each layer's keys, starting values and results. The literal numbers were observed from PyTorch 2.13."""

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F

SEQUENCES, IMAGES = (3, 4, 6), (2, 4, 5, 6)

# With seed 0: the keys or their number, the digest of the weights, and that of the result for a random input.
LAYERS = {
    "nn.Linear(6, 3)": ("weight bias", -0.1963, SEQUENCES, -0.7276),
    "nn.Bilinear(2, 3, 4)": ("weight bias", -0.1664, None, None),
    "nn.Embedding(5, 3, padding_idx=-1)": ("weight", 4.0312, None, None),
    "nn.Conv1d(4, 2, 4, padding='same', padding_mode='circular')": ("weight bias", 0.1889, SEQUENCES, -1.3638),
    "nn.Conv2d(4, 6, 3, 2, 1, groups=2, padding_mode='reflect')": ("weight bias", 0.9602, IMAGES, -1.1651),
    "nn.ConvTranspose1d(4, 2, 3, 2)": ("weight bias", -0.4458, SEQUENCES, 0.7623),
    "nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, 2)": ("weight bias", 0.9758, IMAGES, -1.3895),
    "nn.PReLU(4)": ("weight", 0.0335, SEQUENCES, 1.8639),
    "nn.LayerNorm([4, 6])": ("weight bias", -0.5409, SEQUENCES, 4.0072),
    "nn.RMSNorm(6)": ("weight", -0.2358, SEQUENCES, 3.3627),
    "nn.GroupNorm(2, 4)": ("weight bias", 0.1342, IMAGES, 7.0804),
    "nn.BatchNorm1d(4)": ("weight bias running_mean running_var num_batches_tracked", 1.2625, SEQUENCES, 4.9453),
    "nn.BatchNorm2d(4, affine=False)": ("running_mean running_var num_batches_tracked", 1.3441, IMAGES, 6.9518),
    "nn.InstanceNorm1d(4, affine=True)": ("weight bias", 0.1342, SEQUENCES, 5.8837),
    "nn.InstanceNorm2d(4)": ("", 0.0, IMAGES, 6.9912),
    "nn.MultiheadAttention(4, 2, add_bias_kv=True, kdim=3)": (8, 2.0259, None, None),
    "nn.GRUCell(6, 3)": ("weight_ih weight_hh bias_ih bias_hh", 1.3114, None, None),
    "nn.LSTM(6, 3, bias=False, bidirectional=True, proj_size=2)": (
        "weight_ih_l0 weight_hh_l0 weight_hr_l0 weight_ih_l0_reverse weight_hh_l0_reverse weight_hr_l0_reverse",
        0.6619,
        None,
        None,
    ),
    "nn.TransformerEncoderLayer(6, 2, 8)": (12, 2.2596, SEQUENCES, -2.7644),
    "nn.Transformer(4, 2, 1, 2, 8)": (52, -1.5885, None, None),
}
FILLS = {
    "uniform_(w, -1, 2)": 4.3756,
    "normal_(w, 1, 2)": 17.9192,
    "trunc_normal_(w)": 7.6171,
    "trunc_normal_(w, 0, 1, 1, 3)": -3.6316,
    "xavier_uniform_(w, 2)": 2.2466,
    "xavier_normal_(w)": 2.1564,
    "kaiming_uniform_(w, mode='fan_out')": 1.4502,
    "kaiming_normal_(w, nonlinearity='relu')": 3.4095,
    "orthogonal_(w, 2)": 3.6598,
    "dirac_(w, 2)": 0.582,
    "eye_(w[0])": 1.8298,
    "sparse_(w[:, 0], 0.4)": -5.5273,
    "constant_(w, 3)": 3.6478,
}


def digest(*tensors):
    """One number that depends on every element and on their order."""
    elements = np.array([number for tensor in tensors for number in tensor.flatten().tolist()])
    return pytest.approx(elements @ np.cos(np.arange(len(elements))), abs=1e-4)


@pytest.mark.parametrize("source", LAYERS)
def test_a_seed_gives_pytorchs_weights_and_results(source):
    keys, weights, shape, result = LAYERS[source]
    rl.manual_seed(0)
    layer = eval(source)
    state = layer.state_dict()
    assert keys in (" ".join(state), len(state)) and weights == digest(*state.values())
    assert shape is None or result == digest(layer(rl.rand(shape)))


@pytest.mark.parametrize("source", FILLS)
def test_a_seed_gives_pytorchs_fill(source):
    rl.manual_seed(0)
    w = nn.Parameter(rl.ones(6, 4, 3))
    eval(source, vars(nn.init) | {"w": w})
    assert FILLS[source] == digest(w) and w.grad_fn is None


@pytest.mark.parametrize(
    ("layer", "function"),
    [
        (nn.ReLU(), F.relu),
        (nn.ReLU6(), F.relu6),
        (nn.LeakyReLU(0.2), lambda x: F.leaky_relu(x, 0.2)),
        (nn.ELU(2.0), lambda x: F.elu(x, 2.0)),
        (nn.CELU(2.0), lambda x: F.celu(x, 2.0)),
        (nn.SELU(), F.selu),
        (nn.SiLU(), F.silu),
        (nn.Mish(), F.mish),
        (nn.GELU("tanh"), lambda x: F.gelu(x, approximate="tanh")),
        (nn.Hardtanh(-2, 3), lambda x: x.clamp(-2, 3)),
        (nn.Hardsigmoid(), F.hardsigmoid),
        (nn.Hardswish(), F.hardswish),
        (nn.Threshold(1, 7), lambda x: x.masked_fill(x <= 1, 7)),
        (nn.Sigmoid(), rl.sigmoid),
        (nn.Tanh(), rl.tanh),
        (nn.LogSigmoid(), F.logsigmoid),
        (nn.Softplus(2, 3), lambda x: F.softplus(x, 2, 3)),
        (nn.Softsign(), F.softsign),
        (nn.GLU(1), lambda x: F.glu(x, 1)),
        (nn.Softmax(1), lambda x: x.softmax(1)),
        (nn.Softmin(1), lambda x: (-x).softmax(1)),
        (nn.LogSoftmax(1), lambda x: x.log_softmax(1)),
        (nn.Dropout(0.3), lambda x: F.dropout(x, 0.3)),
        (nn.Dropout1d(0.3), lambda x: F.dropout1d(x, 0.3)),
        (nn.Dropout2d().eval(), lambda x: x),
        (nn.Flatten(), lambda x: x.view(3, 24)),
        (nn.Unflatten(1, (2, 2)), lambda x: x.view(3, 2, 2, 6)),
        (nn.MaxPool1d(3, 2, ceil_mode=True), lambda x: F.max_pool1d(x, 3, 2, ceil_mode=True)),
        (nn.MaxPool2d(2), lambda x: F.max_pool2d(x, 2)),
        (nn.AvgPool1d(3, padding=1), lambda x: F.avg_pool1d(x, 3, padding=1)),
        (nn.AvgPool2d(2, divisor_override=3), lambda x: F.avg_pool2d(x, 2, divisor_override=3)),
        (nn.AdaptiveAvgPool1d(4), lambda x: F.adaptive_avg_pool1d(x, 4)),
        (nn.AdaptiveAvgPool2d(2), lambda x: F.adaptive_avg_pool2d(x, 2)),
        (nn.AdaptiveMaxPool1d(4), lambda x: F.adaptive_max_pool1d(x, 4)),
        (nn.AdaptiveMaxPool2d(2), lambda x: F.adaptive_max_pool2d(x, 2)),
        (nn.ConstantPad1d(1, 2.0), lambda x: F.pad(x, (1, 1), value=2.0)),
        (nn.ZeroPad2d((1, 2, 0, 1)), lambda x: F.pad(x, (1, 2, 0, 1))),
        (nn.ReflectionPad2d(1), lambda x: F.pad(x, (1, 1, 1, 1), "reflect")),
        (nn.ReplicationPad1d(2), lambda x: F.pad(x, (2, 2), "replicate")),
        (nn.CircularPad1d(2), lambda x: F.pad(x, (2, 2), "circular")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_layer_applies_its_function(layer, function):
    results = []
    for each in (layer, function):
        rl.manual_seed(0)
        results.append(each(rl.rand(SEQUENCES) * 16 - 8).tolist())
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("kind", "function", "options"),
    [
        (nn.L1Loss, F.l1_loss, {"reduction": "none"}),
        (nn.MSELoss, F.mse_loss, {"reduction": "sum"}),
        (nn.SmoothL1Loss, F.smooth_l1_loss, {"beta": 0.2}),
        (nn.HuberLoss, F.huber_loss, {"delta": 0.2}),
        (nn.KLDivLoss, F.kl_div, {"reduction": "batchmean", "log_target": True}),
        (nn.BCELoss, F.binary_cross_entropy, {"weight": rl.arange(3.0)}),
        (nn.BCEWithLogitsLoss, F.binary_cross_entropy_with_logits, {"pos_weight": rl.arange(3.0)}),
        (nn.NLLLoss, F.nll_loss, {"weight": rl.arange(3.0), "ignore_index": 1}),
        (nn.CrossEntropyLoss, F.cross_entropy, {"label_smoothing": 0.1, "ignore_index": 1}),
    ],
)
def test_a_loss_passes_on_its_options(kind, function, options):
    input, target = rl.rand(4, 3), rl.tensor([0, 1, 2, 2]) if "ignore_index" in options else rl.rand(4, 3)
    assert kind(**options)(input, target).tolist() == function(input, target, **options).tolist()


@pytest.mark.parametrize(("momentum", "mean"), [(0.5, 2.5), (None, 3.0)])
def test_batch_norm_keeps_running_averages(momentum, mean):
    norm = nn.BatchNorm1d(1, eps=1e-12, momentum=momentum)
    for batch in ([[1.0], [3.0]], [[3.0], [5.0]]):
        norm(rl.tensor(batch))
    with pytest.raises((RuntimeError, ValueError)):
        norm(rl.ones(2, 5))
    assert (norm.running_mean.item(), norm.num_batches_tracked.item()) == (mean, 2)
    assert norm.eval()(rl.tensor([[mean]])).item() == pytest.approx(0, abs=1e-6)
    assert norm.num_batches_tracked.item() == 2


def test_a_transposed_convolution_reaches_the_size_asked_for():
    layer, input = nn.ConvTranspose2d(1, 1, 3, stride=2), rl.ones(1, 1, 5, 6)
    assert layer(input, output_size=(12, 13)).shape == (1, 1, 12, 13)
    with pytest.raises(ValueError, match="only 11 to 12"):
        layer(input, output_size=(13, 13))


def test_a_pretrained_embedding_is_frozen():
    table = nn.Embedding.from_pretrained(rl.eye(3))
    assert table(rl.tensor([2])).tolist() == [[0, 0, 1]] and not table.weight.requires_grad


@pytest.mark.parametrize(
    ("error", "source", "message"),
    [
        (RuntimeError, "nn.Linear(2, 3)(rl.ones(4))", "input"),
        (ValueError, "nn.Conv1d(3, 4, 1, groups=2)", "groups"),
        (ValueError, "nn.Conv1d(1, 1, 3, 2, 'same')", "padding"),
        (ValueError, "nn.ConvTranspose1d(1, 1, 3, padding_mode='reflect')", "padding_mode"),
        (ValueError, "nn.Dropout(1.5)", "'p'"),
        (ValueError, "nn.GroupNorm(2, 3)", "num_groups"),
        (ValueError, "nn.BatchNorm2d(3)(rl.ones(2, 3))", "4 dimensions"),
        (ValueError, "nn.init.xavier_uniform_(rl.ones(3))", "2 dimensions"),
        (ValueError, "nn.init.trunc_normal_(rl.ones(3), a=1, b=0)", "a <= b"),
        (ValueError, "nn.init.calculate_gain('other')", "nonlinearity"),
    ],
)
def test_a_bad_argument_is_named(error, source, message):
    with pytest.raises(error, match=message):
        eval(source)


@pytest.fixture
def parameters():
    first, second, unused = (rl.zeros(size, requires_grad=True) for size in (2, 1, 1))
    first.grad, second.grad = rl.tensor([3.0, -4.0]), rl.tensor([12.0])
    return first, second, unused


@pytest.mark.parametrize(("order", "limit", "norm"), [(2, 6.5, 13), (2, 20, 13), (1, 1, 19), ("inf", 3, 12)])
def test_clipping_by_norm(parameters, order, limit, norm):
    assert nn.utils.clip_grad_norm_(iter(parameters), limit, order).item() == norm
    assert parameters[0].grad.tolist() == pytest.approx(np.array([3, -4]) * min(limit / norm, 1))


def test_clipping_can_refuse_an_infinite_norm(parameters):
    parameters[1].grad.fill_(rl.inf)
    with pytest.raises(RuntimeError, match="non-finite"):
        nn.utils.clip_grad_norm_(parameters, 1, error_if_nonfinite=True)
    assert parameters[0].grad.tolist() == [3, -4]


def test_clipping_by_value(parameters):
    nn.utils.clip_grad_value_(parameters[0], 3.5)
    assert parameters[0].grad.tolist() == [3, -3.5]
