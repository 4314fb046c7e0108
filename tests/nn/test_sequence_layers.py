"""Attention and recurrent layers, against plain NumPy on one sequence at a time."""

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn.utils import rnn


@pytest.fixture(autouse=True)
def seeded_doubles():
    rl.manual_seed(0)
    rl.set_default_dtype(rl.float64)


def arrays(module):
    """Gives the biases values too, and returns the state."""
    for parameter in module.parameters():
        nn.init.uniform_(parameter, -1, 1)
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def assert_close(tensor, expected):
    np.testing.assert_allclose(tensor.detach().numpy(), np.asarray(expected), atol=1e-11, strict=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def plain_step(mode, w, suffix, x, h, c):
    ours = w[f"weight_ih{suffix}"] @ x + w.get(f"bias_ih{suffix}", 0)
    theirs = w[f"weight_hh{suffix}"] @ h + w.get(f"bias_hh{suffix}", 0)
    if mode == "LSTM":
        i, f, g, o = np.split(ours + theirs, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return w.get(f"weight_hr{suffix}", np.eye(len(c))) @ (sigmoid(o) * np.tanh(c)), c
    if mode == "GRU":
        r, z, _ = np.split(sigmoid(ours + theirs), 3)
        return (1 - z) * np.tanh(np.split(ours, 3)[2] + r * np.split(theirs, 3)[2]) + z * h, c
    return np.tanh(ours + theirs) if mode == "RNN_TANH" else np.maximum(ours + theirs, 0), c


def plain_run(layer, w, steps, first_h, first_c):
    ends = []
    for depth in range(layer.num_layers):
        halves = []
        for suffix, direction in [(f"_l{depth}", 1), (f"_l{depth}_reverse", -1)][: 1 + layer.bidirectional]:
            h, c, outputs = first_h[len(ends)], first_c[len(ends)], []
            for x in steps[::direction]:
                h, c = plain_step(layer.mode, w, suffix, x, h, c)
                outputs.append(h)
            halves.append(outputs[::direction])
            ends.append((h, c))
        steps = np.concatenate(halves, 1)
    return steps, *zip(*ends, strict=True)


RECURRENT = [
    "nn.RNN(2, 3, batch_first=True)",
    "nn.RNN(2, 3, 2, 'relu', bias=False)",
    "nn.GRU(2, 3, 2, bidirectional=True)",
    "nn.LSTM(2, 3, 2, batch_first=True, bidirectional=True, proj_size=2)",
]


@pytest.mark.parametrize("form", ["dense", "packed", "single"])
@pytest.mark.parametrize("source", RECURRENT)
def test_a_recurrent_layer(source, form):
    layer = eval(source)
    w, is_lstm, depth = arrays(layer), layer.mode == "LSTM", layer.num_layers * (1 + layer.bidirectional)
    lengths = {"dense": [4, 4, 4], "packed": [2, 4, 1], "single": [4]}[form]
    sequences = [rl.randn(length, 2) for length in lengths]
    first = [rl.randn(depth, len(lengths), size) for size in (layer.proj_size or 3, 3)]
    given = [each[:, 0] for each in first] if form == "single" else first
    if form == "packed":
        input = rnn.pack_sequence(sequences, enforce_sorted=False)
    else:
        input = sequences[0] if form == "single" else rnn.pad_sequence(sequences, layer.batch_first)
    output, last = layer(input, tuple(given) if is_lstm else given[0])
    last = last if is_lstm else [last]
    if form == "packed":
        output, found_lengths = rnn.pad_packed_sequence(output, layer.batch_first)
        assert found_lengths.tolist() == lengths
    if form == "single":
        output, last = output[None], [each[:, None] for each in last]
    elif not layer.batch_first:
        output = output.transpose(0, 1)
    for row, sequence in enumerate(sequences):
        steps, *ends = plain_run(layer, w, sequence.numpy(), *(each[:, row].numpy() for each in first))
        assert_close(output[row], np.pad(steps, ((0, 4 - len(steps)), (0, 0))))
        for found, expected in zip(last, ends, strict=False):
            assert_close(found[:, row], expected)


@pytest.mark.parametrize("kind", [nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_a_cell(kind):
    cell, x = kind(2, 3), rl.randn(1, 2)
    w, h, c, state = arrays(cell), np.zeros(3), np.zeros(3), None
    for _ in range(2):
        state, (h, c) = cell(x, state), plain_step(cell._cell_kind, w, "", x[0].numpy(), h, c)
    assert_close(rl.cat(state) if kind is nn.LSTMCell else state, [h, c] if kind is nn.LSTMCell else [h])


@pytest.mark.parametrize("source", [*RECURRENT, "nn.TransformerEncoderLayer(2, 1, 4, dropout=0)"])
def test_gradients_agree_with_finite_differences(source):
    layer, sequences = eval(source), [rl.randn(length, 2, requires_grad=True) for length in (2, 3)]

    def loss():
        if not isinstance(layer, nn.RNNBase):
            return sum(layer(each).sin().sum() for each in sequences)
        output, last = layer(rnn.pack_sequence(sequences, enforce_sorted=False))
        return output.data.sin().sum() + last[-1].sum()

    loss().backward()
    for tensor in (*layer.parameters(), *sequences):
        change, sides = rl.randn(tensor.shape) * 1e-6, []
        with rl.no_grad():
            for times in (1, -2, 1):
                tensor += change * times
                sides.append(loss().item())
        assert (tensor.grad * change).sum().item() == pytest.approx((sides[0] - sides[1]) / 2, rel=1e-5, abs=1e-13)


def plain_attention(w, prefix, heads, query, source, mask=0):
    weights, biases = (np.split(w[f"{prefix}in_proj_{name}"], 3) for name in ("weight", "bias"))
    q, k, v = (x @ weight.T + bias for x, weight, bias in zip((query, source, source), weights, biases, strict=True))
    if f"{prefix}bias_k" in w:
        k, v = np.vstack([k, w["bias_k"][0], 0 * k[0]]), np.vstack([v, w["bias_v"][0], 0 * v[0]])
        mask = np.pad(mask, ((0, 0), (0, 2)))
    q, k, v = (np.stack(np.split(each, heads, 1)) for each in (q, k, v))
    scores = np.exp(q @ k.mT / np.sqrt(q.shape[-1]) + mask)
    scores /= scores.sum(-1, keepdims=True)
    return np.hstack(scores @ v) @ w[f"{prefix}out_proj.weight"].T + w[f"{prefix}out_proj.bias"], scores


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize("extras", [False, True])
def test_attention(extras, need_weights):
    layer = nn.MultiheadAttention(4, 2, add_bias_kv=extras, add_zero_attn=extras, batch_first=True)
    w, query, source, bias = arrays(layer), rl.randn(2, 3, 4), rl.randn(2, 5, 4), rl.randn(3, 5)
    padding = rl.arange(5) >= rl.tensor([[5], [2]])
    output, weights = layer(query, source, source, padding, need_weights, bias)
    for row in range(2):
        mask = bias.numpy() + np.where(padding[row].numpy(), -np.inf, 0)
        expected, scores = plain_attention(w, "", 2, query[row].numpy(), source[row].numpy(), mask)
        assert_close(output[row], expected)
        if need_weights:
            assert_close(weights[row], scores.mean(0))
    assert (weights is not None) == need_weights


@pytest.mark.parametrize("norm_first", [False, True])
def test_a_transformer(norm_first):
    model = nn.Transformer(4, 2, 2, 1, 6, norm_first=norm_first).eval()
    w, source, target = arrays(model), rl.randn(5, 4), rl.randn(3, 4)
    causal = model.generate_square_subsequent_mask(3)
    assert_close(causal, np.triu(np.full((3, 3), -np.inf), 1))

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def layer(x, prefix, mask=0, memory=None):
        def dense(y, n):
            return y @ w[f"{prefix}linear{n}.weight"].T + w[f"{prefix}linear{n}.bias"]

        blocks = [lambda y: plain_attention(w, f"{prefix}self_attn.", 2, y, y, mask)[0]]
        if memory is not None:
            blocks.append(lambda y: plain_attention(w, f"{prefix}multihead_attn.", 2, y, memory)[0])
        for n, block in enumerate([*blocks, lambda y: dense(np.maximum(dense(y, 1), 0), 2)], 1):
            x = x + block(norm(x, f"{prefix}norm{n}")) if norm_first else norm(x + block(x), f"{prefix}norm{n}")
        return x

    memory = norm(layer(layer(source.numpy(), "encoder.layers.0."), "encoder.layers.1."), "encoder.norm")
    expected = norm(layer(target.numpy(), "decoder.layers.0.", causal.numpy(), memory), "decoder.norm")
    for hint in (False, True):
        assert_close(model(source, target, tgt_mask=causal, tgt_is_causal=hint), expected)


def test_padding_and_packing():
    sequences = [rl.tensor([1, 2, 3]), rl.tensor([4])]
    assert rnn.pad_sequence(sequences, True, -1, "left").tolist() == [[1, 2, 3], [-1, -1, 4]]
    packed = rnn.pack_sequence(sequences)
    assert (packed.data.tolist(), packed.batch_sizes.tolist()) == ([1, 4, 2, 3], [2, 1, 1])
    assert rnn.pad_packed_sequence(packed, True, 9, total_length=4)[0].tolist() == [[1, 2, 3, 9], [4, 9, 9, 9]]


@pytest.mark.parametrize(
    ("error", "source", "message"),
    [
        (RuntimeError, "nn.GRU(2, 3)(rl.ones(4, 1, 5))", "2 features"),
        (ValueError, "nn.GRU(2, 3)(rl.ones(2))", "dimensions"),
        (RuntimeError, "nn.GRU(2, 3)(rl.ones(4, 2, 2), rl.ones(1, 1, 3))", "hx"),
        (RuntimeError, "nn.LSTM(2, 3)(rl.ones(4, 2), rl.ones(1, 3))", "hx"),
        (RuntimeError, "nn.LSTMCell(2, 3)(rl.ones(4, 2), (rl.ones(4, 3), rl.ones(1, 3)))", "hx"),
        (ValueError, "nn.RNN(2, 3, nonlinearity='sin')", "nonlinearity"),
        (RuntimeError, "rnn.pack_padded_sequence(rl.ones(3, 2), [1, 2])", "decreasing"),
        (RuntimeError, "rnn.pack_padded_sequence(rl.ones(3, 2), [4, 2])", "lengths"),
        (AssertionError, "nn.MultiheadAttention(5, 2)", "embed_dim"),
        (AssertionError, "nn.MultiheadAttention(4, 2)(*[rl.ones(3, 2)] * 3)", "query"),
        (RuntimeError, "nn.MultiheadAttention(4, 2)(*[rl.ones(3, 4)] * 3, attn_mask=rl.ones(3, 1))", "attn_mask"),
        (RuntimeError, "nn.MultiheadAttention(4, 2)(*[rl.ones(3, 4)] * 3, is_causal=True)", "is_causal"),
    ],
)
def test_a_bad_argument_is_named(error, source, message):
    with pytest.raises(error, match=message):
        eval(source)


def test_the_causal_mask_is_made_on_the_device_asked_for():
    assert rl.nn.Transformer.generate_square_subsequent_mask(3, device="meta").is_meta


def test_an_encoder_gives_zeros_for_trailing_padding_only_in_inference():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), 2).eval()
    x, padding = rl.randn(2, 3, 4), rl.tensor([[False, False, True], [False, True, True]])
    recorded = encoder(x, None, padding)
    with rl.no_grad():
        rl.testing.assert_close(encoder(x, None, padding), recorded.masked_fill(padding[..., None], 0))
        assert recorded.all() and encoder(x, None, padding.flip(1)).all()
        encoder.use_nested_tensor = False
        rl.testing.assert_close(encoder(x, None, padding), recorded)


@pytest.mark.parametrize("need_weights", [False, True])
def test_a_wholly_padded_sample_attends_to_nothing(need_weights):
    """Here PyTorch gives NaN with `need_weights`, also for the gradients from the other samples."""
    layer, x = rl.nn.MultiheadAttention(4, 2, batch_first=True), rl.rand(2, 3, 4)
    padding = rl.tensor([[False, False, True], [True] * 3])
    both, alone = (layer(x[:n], x[:n], x[:n], padding[:n], need_weights)[0] for n in (2, 1))
    rl.testing.assert_close(both[1], layer.out_proj.bias.expand(3, 4))
    rl.testing.assert_close(*(rl.autograd.grad(each[0].sum(), [*layer.parameters()]) for each in (both, alone)))
