"""The wider unsigned integers, complex32 and the 8-bit floats."""

import math
import pickle

import numpy as np
import pytest

import rushlight as rl

# The bytes of 1.5, -0.0, 1e9 and NaN.
FLOAT8 = {
    rl.float8_e4m3fn: [60, 128, 126, 127],
    rl.float8_e4m3fnuz: [68, 0, 128, 128],
    rl.float8_e5m2: [62, 128, 124, 127],
    rl.float8_e5m2fnuz: [66, 0, 128, 128],
}


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
def test_unsigned_integers_use_their_top_bit(name):
    kind = getattr(rl, name)
    top = rl.iinfo(kind).max
    x = rl.tensor([top, top // 2 + 1, 1], dtype=kind)
    assert x.tolist() == np.from_dlpack(x).tolist() == rl.from_numpy(x.numpy()).tolist() == [top, top // 2 + 1, 1]
    assert x[1:].double().to(kind).tolist() == [top // 2 + 1, 1]
    assert (x == top).tolist() == [True, False, False]
    assert x.sort().indices.tolist() == [2, 1, 0]
    with pytest.raises(RuntimeError, match="overflow"):
        rl.tensor([top + 1], dtype=kind)


def test_promotion_loses_no_value():
    assert rl.promote_types(rl.uint16, rl.int8) is rl.int32
    assert rl.promote_types(rl.uint32, rl.int32) is rl.int64
    assert rl.promote_types(rl.uint8, rl.uint64) is rl.uint64
    assert rl.promote_types(rl.complex32, rl.bfloat16) is rl.complex64
    for pair in ((rl.uint64, rl.int8), (rl.float8_e5m2, rl.float32)):
        with pytest.raises(RuntimeError, match="convert one"):
            rl.promote_types(*pair)


def test_complex32_computes_in_complex64():
    z = rl.tensor([1.0, 200.0]).half() * 1j
    assert z.dtype is rl.chalf is rl.float16.to_complex()
    assert (z.abs().dtype, z.imag.tolist(), (z * z).tolist()) == (rl.float16, [1, 200], [-1, -40000])


@pytest.mark.parametrize("kind", FLOAT8, ids=str)
def test_8_bit_floats_round_to_the_nearest_and_then_to_even(kind):
    assert rl.tensor([1.5, -0.0, 1e9, math.nan]).to(kind).view(rl.uint8).tolist() == FLOAT8[kind]
    numbers = rl.arange(128, dtype=rl.uint8).view(kind).float()
    numbers = numbers[numbers.isfinite()]
    assert numbers[-1] == rl.finfo(kind).max
    middles, below = (numbers[1:] + numbers[:-1]) / 2, np.arange(len(numbers) - 1)
    for given, wanted in ((middles * 0.999, below), (middles, below + below % 2), (middles * 1.001, below + 1)):
        assert given.to(kind).view(rl.uint8).tolist() == wanted.tolist()
        assert rl.tensor(given.tolist(), dtype=kind).view(rl.uint8).tolist() == wanted.tolist()


def test_8_bit_floats_are_moved_but_not_computed_with():
    x = rl.tensor([1.5, -2.0], dtype=rl.float8_e4m3fn)
    assert pickle.loads(pickle.dumps(rl.cat([x, x[[1]]]))).tolist() == [1.5, -2, -2]
    for call in (lambda: x + x, x.sum, x.sort, lambda: x @ x):
        with pytest.raises(NotImplementedError, match="float8_e4m3fn"):
            call()


@pytest.mark.parametrize("dtype", [rl.float8_e4m3fn, rl.float8_e5m2])
def test_eight_bit_floats_can_be_compared_for_equality_and_multiplied(dtype):
    x = rl.tensor([-1.5, 0, float("nan"), 2]).to(dtype)
    assert (x == x.abs()).tolist() == [False, True, False, True] and x[:2].equal(x[:2])
    assert (x != 0).tolist() == [True, False, True, True]
    assert x.isnan().tolist() == (~x.isfinite()).tolist() == [False, False, True, False] and not x.isinf().any()
    assert (x * x)[[1, 3]].tolist() == [0, 4]
