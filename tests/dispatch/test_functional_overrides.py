"""A `__torch_function__` is given the very function of `nn.functional` that was called."""

import inspect

import pytest

import rushlight as rl
from rushlight.nn import functional as F
from rushlight.overrides import TorchFunctionMode

# As in PyTorch, these hand over what they call.
STANDS_FOR = {"sigmoid": rl.sigmoid, "tanh": rl.tanh}
STANDS_FOR |= dict.fromkeys(["upsample", "upsample_bilinear", "upsample_nearest"], F.interpolate)


class Answering(rl.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return func


class AnsweringMode(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return func


@pytest.mark.filterwarnings("ignore:upsample")
@pytest.mark.parametrize("name", F.__all__)
def test_every_function_is_handed_over(name):
    function, plain = getattr(F, name), rl.ones(1)
    count = sum(each.default is each.empty for each in inspect.signature(function).parameters.values())
    by_class = function(*[plain.as_subclass(Answering)] * count)
    with AnsweringMode():
        by_mode = function(*[plain] * count)
    assert by_class is by_mode is STANDS_FOR.get(name, function)


def test_arguments_arrive_in_one_form_however_they_were_spelled():
    class Echo(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return args, kwargs

    x = rl.ones(1)
    with Echo():
        assert F.dropout(input=x, p=0.1) == ((x,), {"p": 0.1, "training": True, "inplace": False})
        assert F.relu(x, True) == ((x,), {"inplace": True})
        assert F.linear(x, x, x) == ((x, x, x), {})
        assert rl.nn.init.constant_(x, 2) == ((), {"tensor": x, "val": 2})


def test_a_profiler_counts_such_a_call_once():
    x = rl.ones(1)
    with rl.profiler.profile() as profiler:
        F.relu(x)
    assert [(row.key, row.count) for row in profiler.key_averages()] == [("relu", 1)]
