"""`@rushlight.kernel`, against the same expressions on tensors and on Python numbers."""

import math
import pickle

import numpy as np
import pytest

import rushlight as rl
import rushlight.nn.functional as F

pytestmark = pytest.mark.kernels

SCALE = 2.0


@rl.kernel
def swish(x, beta=1.0):
    """A smooth gate."""
    return x * rl.sigmoid(beta * x) if x > -20 else 0.0


@rl.kernel
def scaled(x):
    return x * SCALE


def line(start=-3.0, stop=3.0, count=67, dtype=rl.float32):
    """Long enough for vectors, and with a remainder."""
    return rl.tensor(np.linspace(start, stop, count)).to(dtype)


def assert_close(found, expected, tolerance=1e-5):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found.double().tolist(), expected.double().tolist(), rtol=tolerance, atol=tolerance)


def derivatives(function, *inputs):
    """The first derivatives by each input, and then the derivatives of the sum of their squares."""
    inputs = [each.clone().requires_grad_() for each in inputs]
    first = rl.autograd.grad(function(*inputs).sum(), inputs, create_graph=True)
    return [*first, *rl.autograd.grad(sum((each * each).sum() for each in first), inputs)]


def test_broadcasts_and_takes_numbers_keywords_and_defaults():
    x, beta = line(-30, 3), rl.tensor([[0.5], [2.0]])
    assert_close(swish(x, beta), rl.where(x > -20, x * rl.sigmoid(beta * x), 0.0))
    assert_close(swish(x, beta=0.5), swish(x, beta)[0])
    assert_close(swish(x), swish(x, 1))
    assert_close(swish(x.numpy(), np.float32(2)), swish(x, beta)[1])
    assert swish(rl.tensor(-21.0)).tolist() == 0
    assert swish(rl.zeros(0, 3)).shape == (0, 3)


def test_is_described_and_pickled_like_its_function():
    assert (swish.__name__, swish.__doc__) == ("swish", "A smooth gate.")
    assert pickle.loads(pickle.dumps(swish)) is swish


EXPRESSIONS = {
    "true division": lambda a, b: a / b,
    "floor division": lambda a, b: a // b + a % b,
    "power": lambda a, b: a**2 + 2 ** abs(b),
    "numbers": lambda a, b: (1 - a) * 0.5 + 7 // b,
    "masks": lambda a, b: ~(a < b) & (a != 0) | (b >= 3),
    "methods": lambda a, b: a.clamp(min=0).sqrt() + b.to(rl.float64).exp(),
    "casts": lambda a, b: (a * 1.5).long() + b.type_as(a) + (a > b).float(),
    "functions": lambda a, b: rl.where(a > 0, rl.max(a, b), rl.zeros_like(a)) + rl.div(a, b, rounding_mode="trunc"),
    "fronts": lambda a, b: (a / 0).nan_to_num(1, 2, 3).masked_fill(rl.isclose(b, b.abs()), 4).where(a < 9, 5),
    "functional": lambda a, b: F.relu(a) + F.gelu(b * 0.5, approximate="tanh") + F.softplus(a / 2, beta=2),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
@pytest.mark.parametrize("dtypes", [(rl.float32, rl.int32), (rl.int64, rl.int8)], ids=str)
def test_means_what_it_means_on_tensors(name, dtypes):
    a, b = (rl.arange(67) - 30).to(dtypes[0]), rl.tensor([-3, 2, 5] * 23)[:67].to(dtypes[1])
    assert_close(rl.kernel(EXPRESSIONS[name])(a, b), EXPRESSIONS[name](a, b))


def test_each_argument_keeps_its_dtype():
    kernel = rl.kernel(lambda x, n, mask: (n & 1, n + 1, x * n if mask else x, ~mask))
    n = rl.tensor([2**60 + 1, 4])
    odd, successor, product, negated = kernel(rl.tensor([0.5, 0.5]), n, rl.tensor([False, True]))
    assert (odd.tolist(), successor.tolist(), negated.tolist()) == ([1, 0], [2**60 + 2, 5], [True, False])
    assert_close(product, rl.tensor([0.5, 2.0]))


def test_numbers_are_weak_and_computed_in_double():
    kernel = rl.kernel(lambda x, a, b: x * (a / b))
    assert kernel(rl.ones(1, dtype=rl.float64), 1, 3).item() == 1 / 3
    assert kernel(rl.ones(1, dtype=rl.float16), 1, 3).dtype is rl.float16
    assert kernel(rl.ones(1), rl.tensor(1.0, dtype=rl.float64), 3).dtype is rl.float32
    assert kernel(rl.ones(1, dtype=rl.int32), 1, 3).dtype is rl.float32


@pytest.mark.parametrize("dtype", [rl.float16, rl.bfloat16], ids=str)
def test_half_precision_is_rounded_once(dtype):
    x = line(dtype=dtype)
    assert_close(rl.kernel(lambda x: (x + 4096) - 4096)(x), ((x.float() + 4096) - 4096).to(dtype), 0)
    assert_close(rl.kernel(lambda x: x.to(dtype).float())(line()), x.float(), 0)
    assert_close(derivatives(swish, x)[0], derivatives(swish, x.float())[0].to(dtype), 1e-2)


def piecewise(x, y):
    if x < -2 or y > 2.5:
        return -1
    elif not x > 0 and y < 0:
        x += 10
    elif 1 < x < 2:
        return max(x, -y, 1.5)
    for power in range(3):
        y = y + x**power
    return min(abs(y), 8.0)


def test_branches_as_python_does():
    x, y = line(dtype=rl.float64)[:, None], line(count=19, dtype=rl.float64)
    expected = [[piecewise(a, b) for b in y.tolist()] for a in x.view(-1).tolist()]
    assert_close(rl.kernel(piecewise)(x, y), rl.tensor(expected, dtype=rl.float64))


def test_operators_take_a_number_that_a_branch_chose():
    kernel = rl.kernel(lambda x: swish(rl.exp(max(x, 0.0))))
    assert_close(kernel(line()), swish(line().clamp(min=0).exp()))


def test_needs_no_source():
    scope = {"rl": rl}
    exec("@rl.kernel\ndef step(x):\n    return 1 if x > 0 else 0", scope)
    assert_close(scope["step"](line()), (line() > 0).long())


def test_branches_in_called_kernels_do_not_multiply():
    fold = rl.kernel(lambda x: 2 * x if x < 0.5 else 2 - 2 * x)

    def repeated(x):
        for _ in range(12):
            x = fold(x)
        return x

    assert_close(rl.kernel(repeated)(line(0, 1)), repeated(line(0, 1)))


def test_a_branch_not_taken_raises_nothing():
    a, b = rl.arange(67), rl.arange(67) % 3
    divide = rl.kernel(lambda a, b: a // b)
    expected = [i // (i % 3) if i % 3 else -1 for i in range(67)]
    assert rl.kernel(lambda a, b: a // b if b else -1)(a, b).tolist() == expected
    assert rl.kernel(lambda a, b: -1 if b == 0 else divide(a, b))(a, b).tolist() == expected
    out = rl.zeros(67, dtype=rl.int64)
    with pytest.raises(RuntimeError, match="division by zero"):
        rl.kernel(lambda a, b: a // b if a > 60 else 1)(a, b, out=out)
    assert not out.any()


def test_a_number_that_would_wrap_is_refused():
    x, kernel = rl.tensor([200], dtype=rl.uint8), rl.kernel(lambda x, top: x.clamp(max=top))
    assert kernel(x, 100).tolist() == [100]
    with pytest.raises(RuntimeError, match="overflow"):
        kernel(x, 300)


def test_out():
    x, out = line(), rl.empty(0, dtype=rl.float64)
    assert swish(x, out=out) is out
    assert_close(out, swish(x).double())
    both = rl.kernel(lambda x: (x + 1, x > 0))
    outs = (x.clone(), rl.empty(67, dtype=rl.bool))
    assert all(a is b for a, b in zip(both(outs[0], out=outs), outs, strict=True))
    assert_close(outs[0], x + 1)
    assert_close(outs[1], x > 0)
    with pytest.raises(TypeError, match="tuple of 2"):
        both(x, out=out)
    with pytest.raises(RuntimeError, match="can't be cast"):
        swish(x, out=outs[1])
    for kernel, target in ((swish, out), (both, outs)):
        with pytest.raises(RuntimeError, match="requires grad"):
            kernel(x.clone().requires_grad_(), out=target)


def test_first_and_second_derivatives():
    def formula(x, y):
        return rl.tanh(x * y) + (x / y).exp() * F.silu(y) ** 3

    inputs = line(dtype=rl.float64), rl.tensor([[1.5], [2.0]], dtype=rl.float64)
    for found, expected in zip(derivatives(rl.kernel(formula), *inputs), derivatives(formula, *inputs), strict=True):
        assert_close(found, expected, 1e-10)


@pytest.mark.parametrize(
    "function",
    [lambda x: x**1.5 if x > 0 else 0.0, lambda x: x.clamp(min=0) ** 1.5, lambda x: F.relu(x).sqrt() ** 3],
    ids=["if", "clamp", "relu"],
)
def test_a_branch_not_taken_leaves_no_nan_in_the_gradients(function):
    x = line(count=66)
    first, second = derivatives(rl.kernel(function), x)
    assert_close(first, 1.5 * x.clamp(min=0).sqrt())
    assert_close(second, 2.25 * (x > 0).float())


def test_gradients_with_mixed_dtypes_and_several_results():
    kernel = rl.kernel(lambda x, w, n: (n > 1, x * w * n + 7 // n, x.log(), (x.detach() + x.data) / 2 * x))
    x, w = line(0, 2).requires_grad_(), rl.tensor(3.0, dtype=rl.float64, requires_grad=True)
    n = rl.arange(67) + 1
    mask, product, _, square = kernel(x, w, n)
    assert not mask.requires_grad
    (product + square).sum().backward()
    assert_close(x.grad, (3 * n + x).detach())
    assert_close(w.grad, (x * n).sum().double().detach())

    x.grad = None
    rl.kernel(lambda x, n: x + 7 // n)(x, n).sum().backward()
    assert x.grad.tolist() == [1] * 67


def test_differentiates_a_long_chain():
    def root(x):
        guess = x
        for _ in range(60):
            guess = (guess + x / guess) / 2
        return guess

    x = line(1, 4, 3).requires_grad_()
    rl.kernel(root)(x).sum().backward()
    assert_close(x.grad, 0.5 / x.detach().sqrt())


def test_sees_variables_that_are_rebound(monkeypatch):
    offset = 1
    kernel = rl.kernel(lambda x: scaled(x) + offset)
    x = rl.ones(1, requires_grad=True)
    before = kernel(x)
    assert before.item() == kernel(x.detach()).item() == 3
    offset = 2
    assert kernel(x.detach()).item() == 4
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    assert kernel(x).item() == 7
    before.backward()
    assert x.grad.item() == 2


def test_goes_through_the_dispatcher():
    class Tagged(rl.Tensor):
        pass

    kernel = rl.kernel(lambda x: x + 1 if x > 0 else x)
    assert type(kernel(rl.ones(2).as_subclass(Tagged))) is Tagged
    assert swish(rl.ones(2, 3, dtype=rl.float64, device="meta")).shape == (2, 3)
    with rl.profiler.profile(record_shapes=True) as profile:
        kernel(rl.ones(2, dtype=rl.int16))
    assert {row.key for row in profile.key_averages()} == {"ones", "<lambda>"}


CAPTURED = rl.ones(3)


def halving(x):
    while x > 1:  # here
        x = x / 2
    return x


def uneven(x):
    if x > 0:  # here
        return x, x
    return x


def falls_off(x):
    if x > 0:  # here
        return x


def many_paths(x):
    for n in range(12):
        x = x + 1 if x.sin() > n else x * 2  # here
    return x


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (halving, "cannot end a loop"),
        (uneven, "same number of results"),
        (falls_off, "not NoneType"),
        (many_paths, "more than 256 paths"),
        (lambda x: x - x.sum(), "'sum' is not an elementwise operator"),  # here
        (lambda x: math.sin(x), "cannot become a Python number"),  # here
        (lambda x: float(x), "cannot become a Python number"),  # here
        (lambda x: x.item(), "cannot become a Python number"),  # here
        (lambda x: x * CAPTURED, "not its argument"),  # here
        (lambda x: x / x.shape[0], "no shape"),  # here
        (lambda x: x[0], "not an elementwise operator"),  # here
        (lambda x: x.add_(1), "cannot write to an element"),  # here
        (lambda x: x.clamp(low=0), "clamp: got an unexpected keyword"),  # here
    ],
)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_errors_point_at_the_line(function, problem, requires_grad):
    with pytest.raises(TypeError, match=rf'^{function.__name__}: .*{problem}.*\n  File ".*", line \d+: .*# here$'):
        rl.kernel(function)(rl.ones(3, requires_grad=requires_grad))


def test_an_element_cannot_leave_its_kernel():
    leaked = []
    rl.kernel(lambda x: leaked.append(x) or x)(rl.ones(1))
    with pytest.raises(RuntimeError, match="outside the kernel"):
        leaked[0] + 1


@pytest.mark.parametrize("function", [lambda *xs: 0, lambda: 0, lambda x, out: x, math.sin])
def test_refuses_what_has_no_plain_parameters(function):
    with pytest.raises(TypeError, match=r"^kernel: "):
        rl.kernel(function)


@pytest.mark.parametrize("args", [(), (1.0,), ("x",), (rl.ones(1), 1, 2)], ids=str)
def test_refuses_bad_calls(args):
    with pytest.raises(TypeError, match=r"^swish: "):
        swish(*args)


def test_an_in_place_form_refuses_a_number_as_self():
    for call in (lambda: rl.Tensor.add_(2, rl.ones(1)), lambda: rl.Tensor.neg_(2)):
        with pytest.raises(TypeError, match="must be a tensor, not a number"):
            call()


def test_ints_beyond_int64_are_floats_if_the_result_is():
    assert (rl.ones(1) * 2**63).item() == (rl.ones(1, dtype=rl.int64) / 2**-63).item() == 2.0**63
    assert (rl.ones(1, dtype=rl.int64) / 2**64).item() == 2.0**-64
    assert rl.kernel(lambda x, n: x * 2**70 / n)(rl.ones(1), 2**68).item() == 4
    with pytest.raises(RuntimeError, match="overflow"):
        rl.ones(1, dtype=rl.int64) + 2**64


def test_a_kernel_may_use_the_rarer_functions_and_their_fronts():
    def mixed(v):
        return (+v).tan() + rl.special.ndtr(v) + rl.polygamma(1, v) + v.frexp().mantissa

    x = rl.tensor([0.5, 2.0])
    assert rl.allclose(rl.kernel(mixed)(x), mixed(x))
