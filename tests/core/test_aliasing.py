"""A write that shares memory with what it reads is refused, or acts as if it had read everything first."""

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

# Each runs on an array too, since NumPy copies whatever overlaps.
ALLOWED = [
    "x += x",
    "x[0] += x[1]",
    "x[:, 0] += x[:, 1]",
    "x[:, 1:] += x[:, :-1]",
    "x[:, 1:] = x[:, :-1]",
    "x[:, 0] = x[0] + 0",
    "x -= x[:, :1]",
    "x[:] = x[1]",
    "x[0] = x[0, 1:2]",
    "x[...] = x[1, 1]",
    "x[x > 3] = x[0, 1]",
    "x[[2, 0]] = x[1]",
    "x[[0, 1]] = x[[1, 0]]",
]
REFUSED = [
    "x[1:] += x[:-1]",
    "x += x.t()",
    "x += x[0]",
    "x[1:] = x[:-1]",
    "x.copy_(x[0])",
    "rl.neg(x[1:], out=x[:-1])",
    "rl.cat([x[1:], x[:1]], out=x)",
    "rl.gather(x, 0, rl.zeros(40, 40).long(), out=x)",
    "x.scatter_add_(0, rl.zeros(40, 40).long(), x)",
    "x.index_add_(0, rl.arange(40), x)",
    "x[:1].expand(2, 40).add_(1)",
]


def square():
    return np.arange(1600.0).reshape(40, 40)


@pytest.mark.parametrize("statement", ALLOWED)
def test_allowed(statement):
    array, x = square(), rl.tensor(square())
    exec(statement, {"x": array})
    exec(statement, {"x": x})
    expect(x, array)


@pytest.mark.parametrize("statement", REFUSED)
def test_refused(statement):
    x = rl.tensor(square())
    with pytest.raises(RuntimeError, match=r"clone\(\) it first"):
        exec(statement, {"x": x, "rl": rl})
    expect(x, square())


def test_an_element_of_the_target_may_stand_for_a_number():
    x = rl.tensor([1.0, 2.0, 3.0])
    expect(x.add_(x, alpha=x[1]), [3, 6, 9])
    expect(x.masked_fill_(x > 7, x[0]), [3, 6, 3])
    expect(x.fill_(x[1]), [6, 6, 6])


def test_two_tensors_over_one_array_are_seen_to_overlap():
    array = np.ones(100)
    rl.from_numpy(array[1:]).add_(rl.from_numpy(array[:-1]))
    assert array.tolist() == [1, *[2] * 99]


def test_a_masked_write_to_overlapping_windows_loses_nothing():
    x = rl.zeros(4)
    x.unfold(0, 2, 1)[rl.tensor([[False, True], [False, False], [True, False]])] = 1
    expect(x, [0, 1, 1, 0])


def test_a_tensor_can_be_assigned_to_itself_in_any_layout():
    for x in (rl.tensor(square()).t(), rl.arange(3.0).expand(2, 3)):
        before = x.clone()
        x[:] = x
        x.copy_(x.detach())
        x[None] = x
        assert rl.equal(x, before)


def test_an_expanded_tensor_takes_writes_that_cannot_disagree():
    x = rl.arange(3).expand(2, 3)
    assert x.index_fill_(1, rl.tensor([1]), 9).nan_to_num_().tolist() == [[0, 9, 2], [0, 9, 2]]


def test_a_masked_fill_of_elements_that_share_memory_is_not_undone():
    x = rl.zeros(4)
    x.unfold(0, 2, 1).masked_fill_(rl.tensor([False, True]), 7)
    assert x.tolist() == [0, 7, 7, 7]
    x.expand(2, 4).masked_fill_(rl.tensor([[True], [False]]), x[1] + 1)
    assert x.tolist() == [8] * 4
    with pytest.raises(RuntimeError, match="overflow"):
        x.expand(2, 4).masked_fill_(rl.tensor(False), 1e300)
