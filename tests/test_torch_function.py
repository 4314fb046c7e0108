import pytest

import rushlight as rl


class Logged(rl.Tensor):
    calls = []  # noqa: RUF012

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        cls.calls.append((func, types))
        return super().__torch_function__(func, types, args, kwargs)


class Doubling(Logged):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return "doubling" if func is rl.add else super().__torch_function__(func, types, args, kwargs)


class Refusing(rl.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return NotImplemented


def test_an_override_sees_each_outer_call_once_and_results_keep_the_class():
    x = Logged([[1.0, 2.0]])
    Logged.calls.clear()
    values, indices = rl.stack([x, rl.ones(1, 2)]).max(0)
    assert Logged.calls == [(rl.stack, (Logged,)), (rl.max, (Logged,))]
    assert type(values) is type(indices) is Logged and values.tolist() == [[1, 2]]


def test_a_subclass_is_asked_before_its_base():
    assert rl.add(Logged([1.0]), Doubling([1.0])) == "doubling"
    assert type(Logged([1.0]) * Doubling([1.0])) is Doubling


def test_a_call_that_every_class_refuses_is_a_type_error():
    with pytest.raises(TypeError, match="exp: no __torch_function__ of Refusing"):
        Refusing([1.0]).exp()
    with pytest.raises(TypeError):
        Refusing([1.0]) + 1


def test_gradients_flow_through_a_subclass_and_its_views():
    w = rl.ones(2, requires_grad=True)
    y = Logged([2.0, 3.0]) * w
    y[0].mul_(5)
    y.sum().backward()
    assert w.grad.tolist() == [10, 3]
