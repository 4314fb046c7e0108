"""Results take the class of the tensors that they came from."""

import pytest
from oracle import expect

import rushlight as rl


class Metres(rl.Tensor):
    pass


class Depth(Metres):
    pass


CALLS = {
    "operator": lambda x: 1 + x,
    "function": lambda x: rl.exp(x),
    "keyword": lambda x: rl.add(rl.ones(2), other=x),
    "reduction": lambda x: x.sum(0),
    "named results": lambda x: x.max(0).values,
    "list of arguments": lambda x: rl.cat([rl.ones(1, 2), x]),
    "tuple of results": lambda x: x.unbind()[1],
    "view": lambda x: x.view(4),
    "property": lambda x: x.T,
    "indexing": lambda x: x[0, [1]],
    "iteration": lambda x: next(iter(x)),
    "factory": rl.zeros_like,
}


@pytest.mark.parametrize("name", CALLS)
def test_a_result_has_the_subclass_and_the_usual_values(name):
    x = rl.tensor([[1.0, 2.0], [3.0, 4.0]])
    result = CALLS[name](x.as_subclass(Metres))
    assert type(result) is Metres
    expect(result, CALLS[name](x).tolist())


def test_the_most_derived_class_wins():
    assert type(Metres([1]) + Depth([1])) is type(Depth([1]) + Metres([1])) is Depth


def test_as_subclass_shares_memory_and_a_write_returns_its_target():
    x = rl.zeros(2)
    metres = x.as_subclass(Metres)
    assert metres.add_(1) is metres and rl.neg(metres, out=x) is x
    expect(metres, [-1, -1])


def test_a_subclass_may_have_its_own_constructor_and_methods():
    class Labelled(rl.Tensor):
        def __init__(self, data, *, label):
            self.label = label

        def sum(self):
            return self.label, super().sum().item()

    assert Labelled([1, 2], label="total").sum() == ("total", 3)


def test_an_error_does_not_leave_subclasses_switched_off():
    with pytest.raises(IndexError):
        Metres([1]).sum(3)
    assert type(-Metres([1])) is Metres
