"""`assert_close` and `make_tensor`."""

import math

import numpy as np
import pytest

import rushlight as rl
from rushlight.testing import assert_close, make_tensor

ONE = rl.ones(2, 2)


@pytest.mark.parametrize(
    ("actual", "expected", "option", "message"),
    [
        (ONE + 2e-5, ONE, {"rtol": 1e-4, "atol": 0}, "4 of 4 elements"),
        (rl.eye(2) * rl.tensor([1, 3]), rl.eye(2), {"rtol": 0, "atol": 2}, r"is 2.0 .* at index \(1, 1\): 3.0"),
        (rl.tensor([2**60 + 1]), rl.tensor([2**60]), {"rtol": 0, "atol": 1}, "not equal"),
        (math.nan, math.nan, {"equal_nan": True}, "nan"),
        (ONE.double() + 5e-6, ONE, {"check_dtype": False}, "dtypes"),
        (1, 1.0, {"check_dtype": False}, "dtypes"),
        (ONE.to_sparse(), ONE, {"check_layout": False}, "layouts"),
        (ONE.to("meta"), ONE, {"check_device": False}, "devices"),
        ({"a": [None, np.ones(2)]}, {"a": (None, np.full(2, 1.5))}, {"rtol": 0.4, "atol": 0}, r"item \['a'\]\[1\]"),
    ],
)
def test_a_difference_is_reported_unless_it_is_allowed(actual, expected, option, message):
    assert_close(expected, expected, equal_nan=True)
    with pytest.raises(AssertionError, match=message):
        assert_close(actual, expected)
    assert_close(actual, expected, **option)


@pytest.mark.parametrize("kind", [rl.float16, rl.complex32])
def test_half_precision_may_differ_in_its_last_place(kind):
    assert_close(ONE.to(kind), (ONE + 2**-10).to(kind))
    with pytest.raises(AssertionError, match="not close"):
        assert_close(ONE.to(kind), (ONE + 2**-9).to(kind))


@pytest.mark.parametrize(
    ("actual", "expected", "options", "error", "message"),
    [
        (ONE, ONE[0], {}, AssertionError, "shapes"),
        (ONE, ONE.T, {"check_stride": True}, AssertionError, "strides"),
        ([1], [1, 2], {}, AssertionError, "lengths"),
        ({"a": 1}, {"b": 1}, {}, AssertionError, "keys"),
        (None, ONE, {}, AssertionError, "None"),
        (1, 2, {"msg": lambda report: f"mine: {report}"}, AssertionError, "^mine: The values"),
        (ONE, ONE.numpy(), {}, TypeError, "ndarray"),
        (rl.nn.Parameter(ONE), ONE, {"allow_subclasses": False}, TypeError, "Parameter"),
        (1, 1, {"rtol": 0}, ValueError, "together"),
    ],
)
def test_other_failures(actual, expected, options, error, message):
    with pytest.raises(error, match=message):
        assert_close(actual, expected, **options)


@pytest.mark.parametrize(
    ("dtype", "options", "wanted"),
    [
        (rl.bool, {}, [False, True, True]),
        (rl.uint8, {}, [4, 9, 3]),
        (rl.int8, {"low": -math.inf, "high": math.inf}, [44, -81, -11]),
        (rl.int8, {"low": 0.5, "high": 2.5}, [1, 2, 2]),
        (rl.int8, {"low": 0, "high": 1, "exclude_zero": True}, [1, 1, 1]),
        (rl.float32, {"noncontiguous": True, "requires_grad": True}, [4.8280, -6.6235, 2.4134]),
        (rl.float32, {"low": -math.inf, "high": math.inf}, [-2.5476e36, 1.8254e38, -2.8007e38]),
        (rl.complex64, {}, [-0.0674 + 4.8280j, -7.4074 - 6.6235j, -3.4664 + 2.4134j]),
    ],
)
def test_make_tensor_draws_what_pytorch_does(dtype, options, wanted):
    rl.manual_seed(0)
    made = make_tensor(3, dtype=dtype, device="cpu", **options)
    assert (made.dtype, made.tolist()) == (dtype, pytest.approx(wanted, rel=1e-4))
    assert (made.requires_grad, made.is_contiguous()) == ("requires_grad" in options, "noncontiguous" not in options)


@pytest.mark.parametrize("options", [{"low": 2, "high": 1}, {"low": 300, "high": 400}, {"requires_grad": True}])
def test_make_tensor_refuses_the_impossible(options):
    with pytest.raises(ValueError, match="make_tensor"):
        make_tensor((2,), dtype=rl.int8, device="cpu", **options)
