"""`ctc_loss`, against a sum over every path."""

import itertools
import math

import numpy as np
import pytest

import rushlight as rl
from rushlight.autograd import gradcheck
from rushlight.nn import functional as F
from rushlight.testing import assert_close


def test_ctc_loss_takes_create_graph_and_refuses_only_a_second_derivative():
    logits = rl.rand(4, 1, 3, requires_grad=True)
    loss = F.ctc_loss(logits.log_softmax(2), rl.tensor([[1]]), [4], [1])
    (recorded,) = rl.autograd.grad(loss, logits, create_graph=True)
    assert_close(recorded, rl.autograd.grad(loss, logits, retain_graph=True)[0])
    with pytest.raises(RuntimeError, match="second derivative"):
        recorded.square().sum().backward()


def numbers(*shape):
    return rl.tensor(np.random.default_rng(0).normal(size=shape))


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
