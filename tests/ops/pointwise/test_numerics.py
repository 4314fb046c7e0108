"""Pointwise functions whose results must be exact."""

import itertools

import numpy as np
import pytest
from oracle import expect

import rushlight as rl


@pytest.mark.kernels
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_float_remainders_are_exact(kind):
    generator = np.random.default_rng(0)
    info = np.finfo(kind)
    divisors = (generator.standard_normal(4000) * 10.0 ** generator.integers(-6, 6, 4000)).astype(kind)
    # Whole multiples and their neighbours, with quotients on both sides of the last exact integer.
    multiples = divisors * np.floor(2.0 ** generator.uniform(0, info.nmant + 4, 4000)).astype(kind)
    near = [multiples, np.nextafter(multiples, kind(0)), np.nextafter(multiples, kind(np.inf)), divisors[::-1]]
    special = [0.0, -0.0, 1, -3, info.max, info.tiny, 3 * info.smallest_subnormal, np.inf, -np.inf, np.nan]
    pairs = np.array(list(itertools.product(special, special)), kind)
    a, b = np.concatenate([*near, pairs[:, 0]]), np.concatenate([*[divisors] * 4, pairs[:, 1]])
    with np.errstate(all="ignore"):
        wanted = np.fmod(a, b)
    found = rl.fmod(rl.from_numpy(a), rl.from_numpy(b)).numpy()
    np.testing.assert_array_equal(found, wanted)
    assert (np.signbit(found) == np.signbit(wanted))[~np.isnan(wanted)].all()


def test_half_powers_of_negative_zero_and_infinity_depend_on_the_dtype():
    ends = rl.tensor([-0.0, float("-inf"), 4.0, -4.0])
    assert repr((ends.half() ** 0.5).tolist()) == "[0.0, inf, 2.0, nan]"
    assert repr((ends.half() ** -0.5).tolist()) == "[inf, 0.0, 0.5, nan]"
    assert repr((ends**-0.5).tolist()) == repr((ends.bfloat16() ** -0.5).tolist()) == "[-inf, nan, 0.5, nan]"


@pytest.mark.parametrize("decimals", [-7, -1, 0, 1, 6, 15, 22])
def test_round_scales_by_an_exact_power_of_ten(decimals):
    generator = np.random.default_rng(0)
    values = generator.standard_normal(50) * 10.0 ** (2 - decimals)
    np.testing.assert_array_equal(rl.from_numpy(values).round(decimals=decimals).numpy(), values.round(decimals))


@pytest.mark.parametrize("place", [0, 5000, -1])
def test_equal_finds_a_difference_anywhere(place):
    a = rl.zeros(300, 400)
    b = a.clone()
    assert a.equal(b)
    b.view(-1)[place] = 1
    assert not a.equal(b)


@pytest.mark.parametrize("dtype", [rl.float32, rl.float64])
def test_logarithms_of_whole_powers_are_exact(dtype):
    expect(rl.tensor([2.0**n for n in range(-140, 127)], dtype=dtype).log2(), range(-140, 127), dtype)
    expect(rl.tensor([10.0**n for n in range(-20, 23)], dtype=dtype).log10(), range(-20, 23), dtype)


def test_nan_to_num():
    x = rl.tensor([rl.nan, rl.inf, -rl.inf, 2], dtype=rl.float16)
    expect(x.nan_to_num(), [0, 65504, -65504, 2], rl.float16)
    expect(x.nan_to_num_(1, neginf=-3), [1, 65504, -3, 2], rl.float16)
