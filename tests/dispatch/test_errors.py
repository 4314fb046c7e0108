"""Bad calls raise the right exception, name the operator and the argument, and change nothing."""

import re

import numpy as np
import pytest

import rushlight as rl

# The call, the exception, and how its message starts.
BAD_CALLS = [
    ("x.add_(rl.ones(4))", RuntimeError, "add_: argument 'other' (position 2) has size 4"),
    ("x.add_(rl.ones(2, 2, 3))", RuntimeError, "add_: argument 'input' (position 1) has shape [2, 3]"),
    ("rl.add(x, 'one')", TypeError, "add: argument 'other' (position 2) must be a tensor or a number"),
    ("rl.add(x.detach().requires_grad_(), [1])", TypeError, "add: argument 'other' (position 2) must be a tensor"),
    ("rl.add(x)", TypeError, "add: argument 'other' (position 2) is missing"),
    ("rl.add(x, x, beta=1)", TypeError, "add: got an unexpected keyword argument 'beta'"),
    ("rl.exp(1.0)", TypeError, "exp: argument 'input' (position 1) must be a tensor"),
    ("rl.Tensor.neg_(2)", TypeError, "neg_: "),
    ("rl.exp(x, out=whole)", RuntimeError, "exp: argument 'out' has dtype int64"),
    ("whole.add_(1, alpha=0.5)", RuntimeError, "add_: argument 'alpha' must not be a float"),
    ("whole.floor_divide_(whole - 5)", RuntimeError, "floor_divide_: ZeroDivisionError"),
    ("whole.remainder_(0)", RuntimeError, "remainder_: ZeroDivisionError"),
    ("whole.pow_(-1)", RuntimeError, "pow_: argument 'exponent' (position 2) must not be negative"),
    ("x.div_(2, rounding_mode='up')", RuntimeError, "div_: argument 'rounding_mode' must be one of"),
    ("x.clamp_()", RuntimeError, "clamp_: needs at least one"),
    ("x.masked_fill_(whole, 0)", RuntimeError, "masked_fill_: argument 'mask' (position 2) must have dtype bool"),
    ("x.fill_(1e300)", RuntimeError, "fill_: argument 'value' (position 2) is 1e+300"),
    ("whole.fill_(rl.nan)", RuntimeError, "fill_: argument 'value' (position 2) is nan"),
    ("x.copy_(rl.ones(2))", RuntimeError, "copy_: argument 'src' (position 2) has shape [2]"),
    ("rl.ones(1, dtype=rl.cfloat) < 1", NotImplementedError, "lt: argument 'input' (position 1) is complex"),
    ("x.tril([0, 1])", TypeError, "tril: argument 'diagonal' (position 2) must be int, not list"),
    ("rl.linspace(0, 1, [3, 4])", TypeError, "linspace: argument 'steps' (position 3) must be int, not list"),
    ("rl.hann_window([4, 5])", TypeError, "hann_window: argument 'window_length' (position 1) must be int, not list"),
    ("x.sum(2)", IndexError, "sum: argument 'dim' (position 2) must be in the range [-2, 1]"),
    ("x.sum((0, -2))", RuntimeError, "sum: argument 'dim' (position 2) names dimension 0 twice"),
    ("x.sum(1.0)", TypeError, "sum: argument 'dim' (position 2) must be an int"),
    ("rl.sum([1])", TypeError, "sum: argument 'input' (position 1) must be Tensor, not list"),
    ("x[:0].amax()", RuntimeError, "amax: argument 'input' (position 1) has no elements"),
    ("x[:0].argmax(0)", IndexError, "argmax: argument 'dim' (position 2) names a dimension of size 0"),
    ("x @ x", RuntimeError, "matmul: argument 'other' (position 2) must have size 3"),
    ("rl.matmul(x, whole.t())", RuntimeError, "matmul: argument 'other' (position 2) must have dtype float32"),
    (
        "x.scatter_add(0, bad, x)",
        RuntimeError,
        "scatter_add: argument 'index' (position 3) must have 2 dimensions, like 'input', but has 1",
    ),
    ("x.scatter_(1, whole, 9)", RuntimeError, "scatter_: argument 'index' (position 3) holds"),
    ("x.scatter_(0, -whole[:1], 9)", RuntimeError, "scatter_: argument 'index' (position 3) holds -"),
    ("x.scatter_(0, x, 9)", RuntimeError, "scatter_: argument 'index' (position 3) must have dtype int32 or int64"),
    (
        "x.scatter_add_(0, whole * 0, x[:1].clone())",
        RuntimeError,
        "scatter_add_: argument 'index' (position 3) must be no",
    ),
    ("x.scatter_add_(0, whole * 0, whole)", RuntimeError, "scatter_add_: argument 'src' (position 4) must have dtype"),
    (
        "x.scatter_reduce_(1, whole, x + 1, 'mean', include_self=False)",
        RuntimeError,
        "scatter_reduce_: argument 'index'",
    ),
    ("x.scatter_reduce_(0, whole, x, 'median')", RuntimeError, "scatter_reduce_: argument 'reduce' (position 5)"),
    ("rl.gather(x + 1, 1, whole, out=x)", RuntimeError, "gather: argument 'index' (position 3) holds"),
    ("x.index_add_(0, bad, x + 1)", RuntimeError, "index_add_: argument 'index' (position 3) holds 7"),
    ("x.index_add_(1, bad, x + 1)", RuntimeError, "index_add_: argument 'source' (position 4) must have size 2"),
    ("x.index_copy_(0, bad, x + 1)", IndexError, "index_copy_: argument 'index' (position 3) holds 7"),
    ("x.index_fill_(0, bad, 9)", IndexError, "index_fill_: argument 'index' (position 3) holds 7"),
    ("x.index_select(0, rl.tensor([-(2**63)]))", IndexError, "index_select: argument 'index' (position 3) holds -"),
    ("x.put_(bad, rl.ones(2))", IndexError, "put_: argument 'index' (position 2) holds 7"),
    ("x[bad] = 9", IndexError, "indexing: argument 'index' (position 2) holds 7"),
    ("x[2]", IndexError, "indexing: index 2 is out of range"),
    ("x[0, 0, 0]", IndexError, "indexing: too many indices"),
    ("x[::-1]", ValueError, "indexing: the step of a slice must be positive"),
    ("x[[0, 1], [0, 1, 2]] = 9", IndexError, "indexing: indices of shapes [2], [3] do not broadcast"),
    ("x[False, [0, 1]] = 9", IndexError, "indexing: indices of shapes [0], [2] do not broadcast"),
    ("x[x[0] > 0] = 9", IndexError, "indexing: a mask of shape [3] does not match"),
    ("x[[0, 1]] = rl.ones(2)", RuntimeError, "indexing: argument 'values' has shape [2]"),
    ("x.masked_scatter_(x > 0, rl.ones(2))", RuntimeError, "masked_scatter_: argument 'source' (position 3) must have"),
    ("rl.masked_select(x, x > 0, out=whole)", RuntimeError, "masked_select: argument 'out' must have dtype float32"),
    ("x.view(4)", RuntimeError, "view: argument 'shape'"),
    ("x.reshape(-1, -1)", RuntimeError, "reshape: argument 'shape'"),
    ("x.expand(3, 3)", RuntimeError, "expand: argument 'input' (position 1) has shape [2, 3]"),
    ("x.permute(0, 0)", RuntimeError, "permute: argument 'dims'"),
    ("x.narrow(1, 2, 2)", RuntimeError, "narrow: argument 'length' (position 4) is 2"),
    ("x.transpose_(0, 2)", IndexError, "transpose_: argument 'dim1' (position 3)"),
    ("x.split(1.5)", TypeError, "split: "),
    ("x.set_(whole)", RuntimeError, "set_: argument 'source' (position 2) must have dtype float32"),
    ("x.resize_(-1)", RuntimeError, "resize_: the shape [-1] has a negative size"),
    ("x.resize_(2**58)", RuntimeError, "resize_: not enough memory"),
    ("rl.cat([x, x.t()])", RuntimeError, "cat: argument 'tensors' (position 1) must have the same shape"),
    ("rl.cat([])", ValueError, "cat: argument 'tensors' (position 1) must not be empty"),
    ("rl.zeros(2**40, 2**40)", RuntimeError, "zeros: the number of elements"),
    ("rl.empty(2**62)", RuntimeError, "empty: size calculation overflowed"),
    ("rl.zeros(2.0)", TypeError, "zeros: argument 'size' must be an int"),
    ("rl.zeros(2, dtype='float32')", TypeError, "zeros: argument 'dtype' must be dtype"),
    ("rl.zeros(2, device='cuda:99')", RuntimeError, "zeros: argument 'device' is 'cuda:99'"),
    ("rl.arange(0, 5, 0)", RuntimeError, "arange: cannot count"),
    ("rl.dropout(x, [1], True)", TypeError, "dropout: argument 'p' (position 2) must be float, not list"),
    ("x.split_with_sizes(None)", TypeError, "split_with_sizes: argument 'split_sizes' (position 2) must be Sequence"),
    ("x.chunk(x)", RuntimeError, "chunk: the truth value"),
    ("x.item()", RuntimeError, "item: a tensor of 6 elements"),
    ("bool(x)", RuntimeError, "bool: the truth value of a tensor of 6 elements is ambiguous"),
]
WRITES = [
    "x += 1",
    "x.fill_(1)",
    "x.copy_(rl.ones(3))",
    "x[0] = 1",
    "x[[0]] = 1",
    "x[x == 0] = 1",
    "x.scatter_(0, rl.tensor([0]), 1)",
    "x.index_add_(0, rl.tensor([0]), rl.ones(1))",
    "rl.cumsum(rl.ones(3), 0, out=x)",
    "x.untyped_storage().fill_(1)",
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS, ids=[call for call, *_ in BAD_CALLS])
def test_a_bad_call_is_explained_and_changes_nothing(call, error, message):
    tensors = {"x": rl.arange(6.0).view(2, 3), "whole": rl.arange(6).view(2, 3), "bad": rl.tensor([0, 7])}
    before = [(each.tolist(), each.stride()) for each in tensors.values()]
    with pytest.raises(error, match=f"^{re.escape(message)}"):
        exec(call, {"rl": rl, **tensors})
    assert [(each.tolist(), each.stride()) for each in tensors.values()] == before


@pytest.mark.parametrize("write", WRITES)
def test_read_only_memory_is_never_written(write):
    array = np.frombuffer(bytes(12), np.float32)
    lent, plain = rl.from_numpy(array), rl.zeros(3)
    view = lent[1:]
    for x in (lent, plain):
        rl.manual_seed(0)
        exec(write, {"rl": rl, "x": x})
    assert not array.any()
    assert (lent.tolist(), view.tolist()) == (plain.tolist(), plain[1:].tolist())


def test_resizing_an_out_that_holds_elements_warns():
    with pytest.warns(UserWarning, match="resized"):
        assert rl.neg(rl.ones(3), out=rl.ones(2)).shape == (3,)


def test_an_error_in_a_users_function_keeps_its_words():
    def refuse(_):
        raise ValueError("my own words")

    with pytest.raises(ValueError, match=r"^my own words$"):
        rl.ones(1).apply_(refuse)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.long().var(), "var: argument 'input'"),
        (lambda x: x.flip(0, -2), "flip: argument 'dims'"),
        (lambda x: x.roll((1, 1), 0), "roll: argument 'shifts'"),
        (lambda x: x[0].tril(), "tril: argument 'input'"),
        (lambda x: x.repeat_interleave(rl.tensor([1, -1]), 0), "repeat_interleave: argument 'repeats'"),
        (lambda x: x.movedim((0, 1), 0), "movedim: argument 'destination'"),
        (lambda x: x.lerp(x.double(), 0.5), "lerp: argument 'end'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(RuntimeError, match=f"^{message}"):
        call(rl.ones(2, 3))
