"""Which dtype mixed operands meet in."""

import itertools

import pytest
from oracle import DTYPES, expect, name_of

import rushlight as rl

CODES = dict(zip("b u1 i1 i2 i4 i8 f2 bf f4 f8".split(), DTYPES, strict=True))
TABLE = """
    b  u1 i1 i2 i4 i8 f2 bf f4 f8
    u1 u1 i2 i2 i4 i8 f2 bf f4 f8
    i1 i2 i1 i2 i4 i8 f2 bf f4 f8
    i2 i2 i2 i2 i4 i8 f2 bf f4 f8
    i4 i4 i4 i4 i4 i8 f2 bf f4 f8
    i8 i8 i8 i8 i8 i8 f2 bf f4 f8
    f2 f2 f2 f2 f2 f2 f2 f4 f4 f8
    bf bf bf bf bf bf f4 bf f4 f8
    f4 f4 f4 f4 f4 f4 f4 f4 f4 f8
    f8 f8 f8 f8 f8 f8 f8 f8 f8 f8
"""


def vector(dtype):
    return rl.ones(1, dtype=dtype)


def scalar(dtype):
    return rl.ones((), dtype=dtype)


def test_tensors_with_dimensions_meet_by_the_table():
    for (a, b), code in zip(itertools.product(DTYPES, DTYPES), TABLE.split(), strict=True):
        assert rl.promote_types(a, b) is rl.result_type(vector(a), vector(b)) is CODES[code], (a, b)


def test_complex_dtypes_keep_the_wider_precision():
    assert rl.promote_types(rl.complex64, rl.float64) is rl.complex128
    assert rl.promote_types(rl.int64, rl.complex64) is rl.complex64


@pytest.mark.parametrize(
    ("a", "b", "wanted"),
    [
        (vector(rl.uint8), 1000, rl.uint8),
        (vector(rl.bool), 1, rl.int64),
        (vector(rl.bool), True, rl.bool),
        (vector(rl.int64), 1.5, rl.float32),
        (vector(rl.float16), 1.5, rl.float16),
        (vector(rl.int32), scalar(rl.int64), rl.int32),
        (vector(rl.float16), scalar(rl.float64), rl.float16),
        (vector(rl.int64), scalar(rl.float64), rl.float64),
        (vector(rl.int64), scalar(rl.float16), rl.float16),
        (vector(rl.bool), scalar(rl.int8), rl.int8),
        (scalar(rl.int8), scalar(rl.uint8), rl.int16),
        (scalar(rl.float16), 1.5, rl.float16),
        (scalar(rl.int32), 1.5, rl.float32),
        (1, 1.5, rl.float32),
    ],
)
def test_numbers_and_0d_tensors_have_a_say_only_from_a_higher_category(a, b, wanted):
    assert rl.result_type(a, b) is rl.result_type(b, a) is rl.mul(a, b).dtype is wanted


def test_the_default_dtype_is_read_at_each_call():
    x = rl.tensor([1, 2])
    for default in (rl.float32, rl.float64, rl.float32):
        rl.set_default_dtype(default)
        results = [x / 3, x * 0.5, x.sqrt(), rl.zeros(1), rl.tensor(1.0), rl.arange(2.0), rl.Tensor([1])]
        assert {each.dtype for each in results} == {default}


def test_inputs_are_converted_before_the_arithmetic_and_the_result_after_it():
    x = rl.tensor([200], dtype=rl.uint8)
    expect(x + rl.tensor([100], dtype=rl.int8), [300], rl.int16)
    expect(rl.add(x, x, out=rl.empty(1, dtype=rl.float64)), [144], rl.float64)


def test_a_number_is_not_rounded_to_half_precision_before_it_multiplies():
    expect(rl.tensor([2.0**-10], dtype=rl.float16) * 2**20, [1024], rl.float16)


@pytest.mark.parametrize(("source", "target"), [(rl.float32, rl.int64), (rl.uint8, rl.bool)], ids=name_of)
def test_a_result_is_not_written_to_a_lower_category(source, target):
    assert rl.can_cast(target, source) and not rl.can_cast(source, target)
    with pytest.raises(RuntimeError, match="can't be cast"):
        vector(target).add_(vector(source))
