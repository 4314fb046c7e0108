"""The accuracy of the vector maths, and of conversions to and from half precision."""

import numpy as np
import pytest
from accuracy import SPECIAL, samples, worst_error
from oracle import array_of, expect, held_as, name_of, tensor_of

import rushlight as rl

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "expm1": np.expm1,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sin": np.sin,
    "cos": np.cos,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
HALVES = pytest.mark.parametrize("dtype", [rl.float16, rl.bfloat16], ids=name_of)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_float32_is_within_2_ulp(name):
    x = samples(np.float32, 60_000)
    assert worst_error(getattr(rl, name)(tensor_of(x)), FUNCTIONS[name](x.astype(np.float64))) <= 2


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="needs a wider float to compare with")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_float64_is_within_3_ulp(name):
    x = samples(np.float64, 5000)
    assert worst_error(getattr(rl, name)(tensor_of(x)), FUNCTIONS[name](x.astype(np.longdouble))) <= 3


def test_sigmoid_where_the_quotient_of_two_rounded_terms_is_too_coarse():
    x = np.float32([-2.722348, -0.0003449918, -16.7])
    assert worst_error(rl.sigmoid(tensor_of(x)), FUNCTIONS["sigmoid"](x.astype(np.float64))) <= 1.7


def test_float32_power_is_within_1_ulp():
    random = np.random.default_rng(0)
    specials = np.meshgrid(*[[*SPECIAL, 0.5, -0.5, 2, -2, 3, -3, 1e30, 1e-45]] * 2)
    pairs = [
        (samples(np.float32, 5000)[:30_000], random.uniform(-2, 2, 30_000)),
        (random.normal(1, 1e-3, 30_000), random.normal(0, 3e4, 30_000)),
        (random.uniform(-10, 10, 30_000), random.integers(-40, 40, 30_000)),
        [grid.ravel() for grid in specials],
    ]
    base, exponent = (np.concatenate(parts, dtype=np.float32) for parts in zip(*pairs, strict=True))
    assert worst_error(tensor_of(base) ** tensor_of(exponent), base.astype(float) ** exponent.astype(float)) <= 1


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 0.5, -0.5, -1, -2, 1.5])
def test_a_number_as_the_exponent_is_within_2_ulp(exponent):
    x = np.float32(10 ** np.random.default_rng(0).uniform(-9, 9, 20_000))
    assert worst_error(tensor_of(x) ** exponent, x.astype(np.float64) ** exponent) <= 2


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_result_does_not_depend_on_its_lane_or_its_neighbours(name):
    x = tensor_of(np.random.default_rng(0).permutation(samples(np.float32, 30)))
    expect(rl.stack([getattr(rl, name)(each) for each in x]), array_of(getattr(rl, name)(x)))


def every_value_of(dtype):
    bits = np.arange(2**16, dtype=np.uint16)
    values = bits.view(np.float16) if dtype is rl.float16 else (bits.astype(np.uint32) << 16).view(np.float32)
    return rl.from_numpy(bits.view(np.int16)).view(dtype), values.astype(np.float32)


@HALVES
def test_every_half_precision_value_widens_exactly(dtype):
    tensor, values = every_value_of(dtype)
    expect(tensor.float(), values)
    np.testing.assert_array_equal(tensor.tolist(), values)
    assert np.signbit(tensor.float()[0x8000].item())


@HALVES
def test_narrowing_rounds_to_the_nearest_and_ties_to_even(dtype):
    bits = every_value_of(dtype)[1].view(np.uint32)
    values = np.sort(np.abs(bits.view(np.float32)).astype(np.float64))
    ties = np.float32([*(values[1:] + values[:-1]) / 2, 65520, 3.4e38])
    x = np.concatenate([ties, np.nextafter(ties, np.float32(0)), -np.nextafter(ties, np.float32("inf"))])
    expect(tensor_of(x).to(dtype), held_as(x, dtype))
    expect(rl.tensor(x.tolist(), dtype=dtype), held_as(x, dtype))
