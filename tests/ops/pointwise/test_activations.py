"""Activation functions and the error function, against their formulas."""

import math
import pickle

import numpy as np
import pytest

import rushlight as rl
from rushlight.nn import functional as F

pytestmark = pytest.mark.kernels

erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)
POINTS = np.concatenate([np.linspace(-9, 9, 145), [-1e-20, 1e-20, -1e-4, 1e-4, -60, 60, -1e3, 1e3]])


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def elu(x, alpha, width=1):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0) / width))


# name: (arguments, formula, whether it takes `inplace`)
FORMULAS = {
    "relu": ((), lambda x: np.maximum(x, 0), True),
    "relu6": ((), lambda x: np.clip(x, 0, 6), True),
    "hardtanh": ((-2, 0.5), lambda x: np.clip(x, -2, 0.5), True),
    "threshold": ((1, -3), lambda x: np.where(x <= 1, -3, x), True),
    "leaky_relu": ((0.2,), lambda x: np.where(x > 0, x, 0.2 * x), True),
    "elu": ((0.7,), lambda x: elu(x, 0.7), True),
    "celu": ((2,), lambda x: elu(x, 2, 2), True),
    "selu": ((), lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772), True),
    "silu": ((), lambda x: x * sigmoid(x), True),
    "mish": ((), lambda x: x * np.tanh(np.logaddexp(0, x)), True),
    "hardsigmoid": ((), lambda x: np.clip(x + 3, 0, 6) / 6, True),
    "hardswish": ((), lambda x: x * np.clip(x + 3, 0, 6) / 6, True),
    "softplus": ((2, 5), lambda x: np.where(2 * x > 5, x, np.logaddexp(0, 2 * x) / 2), False),
    "softsign": ((), lambda x: x / (1 + abs(x)), False),
    "logsigmoid": ((), lambda x: -np.logaddexp(0, -x), False),
}


@pytest.mark.parametrize(("kind", "tolerance"), [(np.float32, 1e-6), (np.float64, 3e-14)])
@pytest.mark.parametrize("name", FORMULAS)
def test_values_are_accurate_even_where_they_are_tiny(name, kind, tolerance):
    args, formula, _ = FORMULAS[name]
    x = np.append(POINTS, np.nan).astype(kind)
    with np.errstate(invalid="ignore"):
        expected = formula(x.astype(np.float64))
    found = getattr(F, name)(rl.tensor(x), *args).numpy()
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=np.finfo(kind).tiny)


@pytest.mark.parametrize("name", [name for name, row in FORMULAS.items() if row[2]])
def test_in_place_forms_write_the_same_over_the_input(name):
    function, args = getattr(F, name), FORMULAS[name][0]
    x = rl.tensor(POINTS)
    expected = function(x, *args)
    assert function(x, *args, inplace=True) is x
    assert rl.equal(x, expected)


@pytest.mark.parametrize(("kind", "of_result", "of_input"), [(np.float32, 1e-5, 3e-7), (np.float64, 3e-14, 5e-16)])
def test_gelu_is_accurate_down_its_negative_tail(kind, of_result, of_input):
    x = np.concatenate([np.linspace(-9, 9, 5001), POINTS, [-1e30, 1e30]]).astype(kind).astype(np.float64)
    expected = x * erfc(-x / math.sqrt(2)) / 2
    error = abs(F.gelu(rl.tensor(x.astype(kind))).numpy() - expected)
    assert (error <= of_input * abs(x)).all()
    assert (error <= of_result * abs(expected))[x > -6].all()
    assert F.gelu(rl.tensor(kind(np.nan))).isnan()


def test_gelu_has_a_tanh_approximation():
    expected = POINTS * (1 + np.tanh(math.sqrt(2 / math.pi) * (POINTS + 0.044715 * POINTS**3))) / 2
    np.testing.assert_allclose(F.gelu(rl.tensor(POINTS), approximate="tanh").numpy(), expected, atol=1e-14)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_erf_is_within_two_units_in_the_last_place(kind):
    x = np.concatenate([np.linspace(-6.5, 6.5, 50001), np.geomspace(1e-30, 1, 5000), [np.inf, -np.inf]]).astype(kind)
    expected = erf(x.astype(np.float64))
    assert (abs(rl.erf(rl.tensor(x)).numpy() - expected) <= 2 * np.spacing(abs(expected).astype(kind))).all()
    assert rl.tensor(math.nan).erf().isnan()


def test_half_precision_is_rounded_once():
    x = rl.tensor(POINTS).half()
    assert rl.equal(F.leaky_relu(x, 0.3), F.leaky_relu(x.float(), 0.3).half())


def test_prelu_has_a_slope_for_each_channel_and_glu_gates_one_half_by_the_other():
    x, slopes = POINTS[60:84].reshape(2, 3, 4), np.array([0.1, 2, -1])
    np.testing.assert_allclose(F.prelu(rl.tensor(x), rl.tensor(slopes)), np.where(x > 0, x, x * slopes[:, None]))
    np.testing.assert_allclose(F.glu(rl.tensor(x), 0), x[:1] * sigmoid(x[1:]))


@pytest.mark.parametrize(
    ("function", "points", "slopes"),
    [
        (F.relu, [0, math.nan], [0, 1]),
        (F.hardtanh, [-1, 1], [0, 0]),
        (F.hardswish, [-3, 3], [0, 1]),
        (F.elu, [0, 1e3], [1, 1]),
        (F.softplus, [0, -math.inf, 1e3], [0.5, 0, 1]),
        (F.logsigmoid, [0, -math.inf, math.inf], [0.5, 1, 0]),
        (F.gelu, [0, -1e30, 1e30], [0.5, 0, 1]),
    ],
)
def test_gradients_at_corners_and_extremes(function, points, slopes):
    x = rl.tensor(points, dtype=rl.float32, requires_grad=True)
    function(x).sum().backward()
    assert x.grad.tolist() == slopes


def test_a_function_is_pickled_by_its_public_name():
    for name in F.__all__:
        assert pickle.loads(pickle.dumps(getattr(F, name))) is getattr(F, name)
    assert b"rushlight.nn.functional" in pickle.dumps(F.gelu)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: F.gelu(x.long()), NotImplementedError, "gelu: argument 'input'"),
        (lambda x: F.gelu(x, approximate="fast"), RuntimeError, "gelu: argument 'approximate'"),
        (lambda x: F.hardtanh(x, 1, -1), ValueError, "hardtanh: argument 'min_val'"),
        (lambda x: F.celu(x, 0), RuntimeError, "celu: argument 'alpha'"),
        (lambda x: F.prelu(x, rl.ones(2)), RuntimeError, "prelu: argument 'weight'"),
        (lambda x: F.glu(x), RuntimeError, "glu: argument 'input'.*even"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(rl.ones(2, 3))


def test_half_precision_at_a_bound():
    x = rl.tensor([0.3]).bfloat16()  # which is a little more
    assert (F.hardshrink(x, 0.3).item(), F.threshold(x, 0.3, 9).item()) == (0, x.item())
