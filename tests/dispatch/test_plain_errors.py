"""Constructors and plain functions name themselves and the argument in their errors, as operators do."""

import inspect
import pickle
import re

import pytest

import rushlight as rl
from rushlight import nn, optim
from rushlight.distributions import Normal


class Wide(nn.Linear):
    def __init__(self, inputs):
        super().__init__(inputs, 100)


BAD_CALLS = [
    ("nn.Linear('3', 4)", TypeError, "Linear: argument 'in_features' must be int, not str"),
    ("Wide(None)", TypeError, "Linear: argument 'in_features' must be int, not NoneType"),
    ("nn.LazyLinear(1.5)", TypeError, "LazyLinear: argument 'out_features' must be int, not float"),
    ("nn.Conv2d(3, 8, kernel_size=None)", TypeError, "Conv2d: argument 'kernel_size' must be int or Sequence[int]"),
    ("nn.Conv2d(3, 8, 1, groups=2)", ValueError, "Conv2d: argument 'groups' must divide"),
    ("nn.Linear(3, 4, None, device='gpu')", RuntimeError, "Linear: argument 'device' is 'gpu', which is not one of"),
    ("nn.Linear(-1, 4)", RuntimeError, "Linear(in_features=-1, out_features=4): empty: the shape [4, -1]"),
    ("nn.Transformer(8, dim_feedforward=-2)", RuntimeError, "Transformer(d_model=8, dim_feedforward=-2): empty: "),
    ("optim.Adam([leaf], lr='0.1')", TypeError, "Adam: argument 'lr' must be float or Tensor, not str"),
    ("optim.Adam([])", ValueError, "Adam: got an empty parameter list"),
    ("optim.lr_scheduler.LambdaLR(optim.SGD([leaf]), 2)", TypeError, "LambdaLR: argument 'lr_lambda' must be"),
    ("Normal(leaf, rl.ones(3))", RuntimeError, "Normal(loc=<float32 tensor of shape [2, 2]>, scale=<float32 tensor"),
    ("nn.init.sparse_(leaf, None)", TypeError, "sparse_: argument 'sparsity' must be float, not NoneType"),
    ("nn.utils.clip_grad_norm_(3, 1.0)", TypeError, "clip_grad_norm_: argument 'parameters' must be"),
    ("rl.FloatTensor(-1)", RuntimeError, "FloatTensor: the shape [-1] has a negative size"),
    ("leaf.size(2)", IndexError, "size: dimension 2 is out of range"),
    # Operators, on their slow paths.
    ("rl.zeros(2, device=1.5)", TypeError, "zeros: argument 'device' must be a string, an int or a device"),
    ("rl.is_conj(None)", TypeError, "is_conj: argument 'input' (position 1) must be Tensor"),
    ("leaf[2]", IndexError, "indexing: index 2 is out of range"),
    ("rl.dropout_(leaf, 0.5, True)", RuntimeError, "dropout_: a leaf tensor that requires grad"),
    ("rl.masked.softmax(leaf, 0, dtype='cpu')", TypeError, "softmax: argument 'dtype' must be"),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS, ids=[call for call, *_ in BAD_CALLS])
def test_a_bad_call_is_explained(call, error, message):
    leaf = rl.ones(2, 2, requires_grad=True)
    with pytest.raises(error, match=f"^{re.escape(message)}"):
        eval(call, {"rl": rl, "nn": nn, "optim": optim, "Normal": Normal, "Wide": Wide, "leaf": leaf})
    assert (leaf.tolist(), leaf._version) == ([[1, 1], [1, 1]], 0)


def refuse(*_):
    raise TypeError("my own words")


def add_badly(*_):
    return rl.ones(2) + rl.ones(3)


@pytest.mark.parametrize(("function", "message"), [(refuse, "my own words$"), (add_badly, "add: argument 'other'")])
def test_errors_from_the_users_code_keep_their_words(function, message):
    leaf = rl.ones(1, requires_grad=True)
    leaf.register_hook(function)
    subclass = type("Mine", (nn.Linear,), {"reset_parameters": function})
    for call in (
        lambda: subclass(2, 2, bias=None),
        lambda: optim.lr_scheduler.LambdaLR(optim.SGD([leaf]), function),
        lambda: rl.autograd.functional.jacobian(function, leaf),
        lambda: leaf.sum().backward(),
    ):
        with pytest.raises((TypeError, RuntimeError), match=f"^{message}"):
            call()


def test_what_is_explained_is_otherwise_as_it_was():
    assert list(inspect.signature(nn.Conv2d).parameters)[:3] == ["in_channels", "out_channels", "kernel_size"]
    assert "__init__" not in vars(nn.MaxPool2d)  # or it would come before that of another base
    for each in (nn.init.uniform_, nn.utils.clip_grad_norm_, rl.manual_seed, rl.autograd.gradcheck, optim.SGD):
        assert pickle.loads(pickle.dumps(each)) is each


REFUSED_WRITES = ["x.add_(rl.ones(3))", "x.copy_(rl.ones(3))", "x[:1] = x", "x.mul_(x[None])", "x[[0, 2]] = 0"]
REFUSED_WRITES += ["x.scatter_(0, rl.tensor([2]), 1)", "x.index_add_(0, rl.tensor([2]), rl.ones(1))"]


@pytest.mark.parametrize("write", REFUSED_WRITES)
def test_a_write_that_is_refused_spoils_no_graph(write):
    x, weight = rl.tensor([1.0, 2.0]), rl.ones(2, requires_grad=True)
    loss = (x * weight).sum()
    with pytest.raises((RuntimeError, IndexError)):
        exec(write, {"rl": rl, "x": x})
    loss.backward()
    assert weight.grad.tolist() == [1, 2]


def test_a_write_counts_once():
    x = rl.tensor([4, 6])
    assert [x.floor_divide_(2)._version, x.copy_(rl.ones(1))._version, x.add_(x[:1].clone())._version] == [1, 2, 3]


def test_from_file_takes_no_descriptor_and_so_closes_none(tmp_path):
    with open(tmp_path / "mine", "w+b") as file:
        with pytest.raises(TypeError, match="from_file"):
            rl.from_file(file.fileno(), True, 4)
        assert file.read() == b""
