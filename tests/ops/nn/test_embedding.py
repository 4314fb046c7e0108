"""Embeddings and one-hot vectors."""

import numpy as np
import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F

pytestmark = pytest.mark.kernels

TABLE = np.arange(12.0).reshape(4, 3)
WORDS = [[1, 3, 1], [0, 1, 3]]


@pytest.mark.parametrize(
    ("options", "counts"),
    [({}, [1, 3, 0, 2]), ({"padding_idx": -1}, [1, 3, 0, 0]), ({"scale_grad_by_freq": True}, [1, 1, 0, 1])],
)
def test_rows_are_looked_up_and_their_gradients_summed(options, counts):
    table = rl.tensor(TABLE, requires_grad=True)
    rows = F.embedding(rl.tensor(WORDS), table, **options)
    rows.sum().backward()
    np.testing.assert_array_equal(rows.detach(), TABLE[WORDS])
    np.testing.assert_allclose(table.grad, np.outer(counts, [1, 1, 1]))


def test_max_norm_shortens_only_the_long_rows_that_are_named():
    table = rl.tensor(TABLE, requires_grad=True)
    F.embedding(rl.tensor(WORDS), table, max_norm=6, norm_type=1)
    np.testing.assert_allclose(table.detach(), TABLE * [[1], [6 / 12], [1], [6 / 30]])


@pytest.mark.parametrize("max_norm", [None, 1])
@pytest.mark.parametrize("word", [-1, 4])
def test_an_index_out_of_range_is_named_and_changes_nothing(word, max_norm):
    table = rl.tensor(TABLE)
    with pytest.raises(IndexError, match=f"embedding: argument 'input'.* holds {word},"):
        F.embedding(rl.tensor([1, word]), table, max_norm=max_norm)
    np.testing.assert_array_equal(table, TABLE)


@pytest.mark.parametrize("look_up", [F.embedding, F.embedding_bag])
@pytest.mark.parametrize("other_use", [None, lambda table: table[2].sum(), lambda table: table.square().sum()])
def test_a_sparse_gradient_equals_the_dense_one(look_up, other_use):
    grads = []
    for sparse in (True, False):
        table = rl.tensor(TABLE, requires_grad=True)
        for _ in range(2):
            loss = other_use(table) if other_use else 0
            for _ in range(2):
                loss += look_up(rl.tensor(WORDS), table, padding_idx=0, sparse=sparse).square().sum()
            loss.backward()
        assert table.grad.is_sparse == (sparse and not other_use)
        grads.append(table.grad.to_dense())
    np.testing.assert_allclose(*grads)


def test_one_hot():
    np.testing.assert_array_equal(F.one_hot(rl.tensor(WORDS)), np.eye(4, dtype=np.int64)[WORDS], strict=True)
    assert F.one_hot(rl.tensor(1), np.int64(3)).tolist() == [0, 1, 0]
    with pytest.raises(RuntimeError, match=r"one_hot: argument 'tensor'.* holds 3,"):
        F.one_hot(rl.tensor(WORDS), 3)


def numbers(*shape):
    return rl.tensor(np.random.default_rng(0).normal(size=shape))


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
