"""Attention and its gradients, against the plain formulas in NumPy."""

import numpy as np
import pytest

import rushlight as rl
from rushlight import _core
from rushlight._ops.nn import attention_plans
from rushlight.nn.functional import scaled_dot_product_attention as attention

pytestmark = pytest.mark.kernels
RNG = np.random.default_rng(0)


def reference(q, k, v, grad, mask=None, is_causal=False, scale=None, factors=1):
    """The result and the three gradients, in float64."""
    q, k, v, grad = (each.detach().numpy().astype(np.float64) for each in (q, k, v, grad))
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    scores = q @ k.mT * scale
    if mask is not None:
        scores = np.where(mask.numpy(), scores, -np.inf) if mask.dtype is rl.bool else scores + mask.numpy()
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - np.nan_to_num(scores.max(-1, keepdims=True), neginf=0))
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1e-300)
    slopes = grad @ v.mT * factors
    slopes = weights * (slopes - (slopes * weights).sum(-1, keepdims=True)) * scale
    return (weights * factors) @ v, slopes @ k, slopes.mT @ q, (weights * factors).mT @ grad


def operands(batch, queries, keys, key_width, value_width, dtype=np.float32):
    """Queries, keys, values and a gradient, with the heads inside the positions as a projection leaves them."""
    sizes = [(queries, key_width), (keys, key_width), (keys, value_width), (queries, value_width)]
    arrays = [RNG.standard_normal((rows, *batch, width)).astype(dtype) for rows, width in sizes]
    return [rl.from_numpy(np.moveaxis(each, 0, -2)).requires_grad_() for each in arrays]


def assert_close(result, inputs, grad, expected, tolerance=2e-5):
    for found, wanted in zip([result, *rl.autograd.grad(result, inputs, grad)], expected, strict=True):
        np.testing.assert_allclose(found.detach().numpy(), wanted, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
def test_awkward_sizes(is_causal, dtype, tolerance):
    for size in [
        ((), 1, 1, 1, 1), ((2,), 3, 5, 7, 2), ((2, 3), 48, 48, 16, 16), ((1, 2), 131, 200, 64, 64),
        ((2, 1, 2), 210, 97, 21, 37), ((2,), 1, 300, 32, 32), ((1,), 9, 7, 600, 5), ((), 17, 20, 256, 256),
    ]:  # fmt: skip
        *inputs, grad = operands(*size, dtype)
        expected = reference(*inputs, grad, is_causal=is_causal)
        assert_close(attention(*inputs, is_causal=is_causal), inputs, grad, expected, tolerance)


@pytest.mark.parametrize("is_bool", [False, True])
@pytest.mark.parametrize("shape", [(2, 3, 37, 110), (2, 1, 1, 110), (37, 1), (110,)])
def test_masks(shape, is_bool):
    *inputs, grad = operands((2, 3), 37, 110, 8, 8)
    seen = RNG.random(shape) < 0.6
    if len(shape) > 2:
        seen[0, ..., :100], seen[1, ..., 0, :] = False, False  # a whole block, and a whole row
    mask = rl.from_numpy(seen if is_bool else np.where(seen, RNG.standard_normal(shape), -np.inf).astype(np.float32))
    for is_causal in (False, True):
        result = attention(*inputs, mask, is_causal=is_causal, scale=0.7)
        assert_close(result, inputs, grad, reference(*inputs, grad, mask, is_causal, 0.7))


def test_a_row_masked_with_the_lowest_float_is_uniform():
    *inputs, grad = operands((), 5, 9, 8, 8)
    mask = rl.full((5, 9), rl.finfo(rl.float32).min)
    assert_close(attention(*inputs, mask), inputs, grad, reference(*inputs, grad, mask))


def test_large_scores_and_nan():
    q, k, v, grad = (each.detach() for each in operands((), 20, 150, 8, 8))
    expected = reference(q, k, v, grad, scale=100.0)[0]
    q[3, 2], expected[3] = rl.nan, np.nan
    np.testing.assert_allclose(attention(q, k, v, scale=100.0).numpy(), expected, atol=1e-3)


def test_strided_features_and_expanded_gradient():
    inputs = [each.mT for each in operands((2,), 16, 16, 20, 20)[:3]]
    grad = rl.ones(()).expand(2, 20, 16)
    assert_close(attention(*inputs), inputs, grad, reference(*inputs, grad))


@pytest.mark.parametrize("value_heads", [2, 3])
def test_grouped_heads(value_heads):
    q, _, _, grad = operands((2, 6), 10, 12, 8, 8)
    k, v = operands((2, 2), 10, 12, 8, 8)[1], operands((2, value_heads), 10, 12, 8, 8)[2]
    mask = rl.randn(6, 10, 12)
    y, dq, dk, dv = reference(q, k[:, rl.arange(6) // 3], v[:, rl.arange(6) // (6 // value_heads)], grad, mask)
    expected = y, dq, dk.reshape(2, 2, 3, 12, 8).sum(2), dv.reshape(2, value_heads, -1, 12, 8).sum(2)
    assert_close(attention(q, k, v, mask, enable_gqa=True), (q, k, v), grad, expected)


@pytest.mark.parametrize("piece", [1 << 22, 2500, 700, 1])
@pytest.mark.parametrize("key_width", [8, 600])
def test_dropout_draws_as_one_bernoulli_call(piece, key_width, monkeypatch):
    monkeypatch.setattr(attention_plans, "DROPOUT_PIECE", piece)
    *inputs, grad = operands((2, 3), 35, 30, key_width, 8)
    rl.manual_seed(1)
    factors, following = rl.empty(2, 3, 35, 30).bernoulli_(0.75).numpy() / 0.75, rl.rand(3)
    rl.manual_seed(1)
    result = attention(*inputs, dropout_p=0.25, is_causal=True)
    assert_close(result, inputs, grad, reference(*inputs, grad, is_causal=True, factors=factors))
    assert rl.equal(rl.rand(3), following)
    assert not attention(*inputs, dropout_p=1.0).any()


def test_another_draw_between_two_pieces_is_neither_repeated_nor_lost(monkeypatch):
    monkeypatch.setattr(attention_plans, "DROPOUT_PIECE", 64)
    rl.manual_seed(1)
    stream = rl.empty(4, 64).bernoulli_(0.5).tolist()
    rl.manual_seed(1)
    first, second = (attention_plans.Dropout(0.5, (2, 64), False) for _ in range(2))
    drawn = [kept[0].tolist() for pair in zip(first.pieces(), second.pieces(), strict=True) for _, kept in pair]
    assert drawn == stream
    assert first.factors(rl.float32).div(2).tolist() == stream[::2]


def test_half_precision_is_rounded_once():
    inputs = [each.detach().bfloat16() for each in operands((2,), 20, 30, 8, 8)[:3]]
    assert rl.equal(attention(*inputs), attention(*(each.float() for each in inputs)).bfloat16())


def test_empty_operands():
    assert attention(rl.ones(3, 4), rl.ones(0, 4), rl.ones(0, 2)).tolist() == [[0, 0]] * 3
    assert attention(rl.ones(0, 3, 4), rl.ones(5, 4), rl.ones(5, 2)).shape == (0, 3, 2)


def test_threads_change_no_bit():
    *inputs, grad = operands((3,), 150, 150, 32, 32)
    found = []
    for threads in (1, 2, 7):
        rl.set_num_threads(threads)
        result = attention(*inputs, is_causal=True)
        found.append([result, *rl.autograd.grad(result, inputs, grad)])
    assert all(all(map(rl.equal, found[0], other)) for other in found[1:])


def test_memory_is_linear_in_the_length():
    length = 4096
    *inputs, grad = operands((), length, length, 8, 8)
    before = sum(_core.memory_in_use())  # with the cache of freed blocks, which remembers any large one
    result = attention(*inputs, is_causal=True)
    assert len(rl.autograd.grad(result, inputs, grad)) == 3
    assert sum(_core.memory_in_use()) - before < length * length // 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: attention(x[0, 0], x, x), "'query'.* dimensions"),
        (lambda x: attention(x.long(), x.long(), x.long()), "'query'.* floating"),
        (lambda x: attention(x, x.double(), x), "'key'.* dtype"),
        (lambda x: attention(x, x.mT, x), "'key'.* last size"),
        (lambda x: attention(x, x, x.mT), "'value'.* each of 3 keys"),
        (lambda x: attention(x, x[:2], x[:2]), "'key'.* do not broadcast"),
        (lambda x: attention(x, x[:3], x[:3], enable_gqa=True), "'key'.* 3 heads"),
        (lambda x: attention(x, x, x, x), r"'attn_mask'.* does not broadcast to \[4, 3, 3\]"),
        (lambda x: attention(x, x, x, x[..., :3].long()), "'attn_mask'.* dtype"),
        (lambda x: attention(x, x, x, dropout_p=1.5), "'dropout_p'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(RuntimeError, match=f"scaled_dot_product_attention: argument {message}"):
        call(rl.ones(4, 3, 5))
