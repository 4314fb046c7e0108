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


BYTES = [7, 100]
NEEDS_THE_TRUE_NUMBER = [
    *"remainder fmod floor_divide bitwise_left_shift bitwise_right_shift pow clamp_min clamp_max".split(),
    *"maximum minimum fmax fmin gcd lcm __rmod__ __rfloordiv__ __rrshift__ __rpow__ remainder_ __irshift__".split(),
]


@pytest.mark.parametrize("name", NEEDS_THE_TRUE_NUMBER)
@pytest.mark.parametrize(("dtype", "number"), [(rl.uint8, 260), (rl.uint8, -1), (rl.int8, 130), (rl.int32, 2**32 + 5)])
def test_a_number_outside_the_dtype_is_refused_where_wrapping_would_change_the_result(name, dtype, number):
    takes_numbers = name not in "maximum minimum fmax fmin gcd lcm".split()
    for length in (1, 5000):  # with and without the iterator
        x = rl.tensor(BYTES * length, dtype=dtype)
        for other in [rl.tensor(number), number][: 1 + takes_numbers]:
            with pytest.raises(RuntimeError, match="overflow"):
                getattr(x, name)(other)
        assert x.tolist() == BYTES * length
    assert getattr(x.clone(), name)(rl.tensor(3)).equal(getattr(x.clone(), name)(rl.tensor(3, dtype=dtype)))


@pytest.mark.parametrize("name", "__add__ __sub__ __rsub__ __mul__ __and__ __or__ __xor__".split())
@pytest.mark.parametrize("number", [260, -1, -300, 0x9E3779B97F4A7C15])
def test_a_number_wraps_where_the_true_result_would_wrap_alike(name, number):
    for dtype, bits in ((rl.uint8, 8), (rl.int64, 64)):
        wanted = [getattr(each, name)(number) % 2**bits for each in BYTES]
        for other in [number, rl.tensor(number)] if number < 2**63 else [number]:
            assert [each % 2**bits for each in getattr(rl.tensor(BYTES, dtype=dtype), name)(other).tolist()] == wanted


@pytest.mark.parametrize(
    "fill",
    [
        lambda x, mask, value: x.masked_fill(mask, value),
        lambda x, mask, value: x.where(~mask, value),
        lambda x, mask, value: x.__setitem__(mask, value) or x,
    ],
)
def test_a_fill_takes_minus_one_for_all_ones_and_refuses_what_lies_further_out(fill):
    x, mask = rl.tensor(BYTES, dtype=rl.uint8), rl.tensor([True, False])
    for value in (300, rl.tensor(300), rl.tensor(-300)):
        with pytest.raises(RuntimeError, match="overflow"):
            fill(x, mask, value)
    assert fill(x, mask, -1).tolist() == fill(x, mask, rl.tensor(-1)).tolist() == [255, 100]


def test_other_numbers_outside_the_dtype():
    x = rl.tensor([BYTES], dtype=rl.int8)
    for call in (lambda: rl.addmm(x, x[:, :1], x, alpha=300), lambda: rl.linspace(0, 1000, 3, dtype=rl.uint8)):
        with pytest.raises(RuntimeError, match="overflow"):
            call()
    assert not rl.isin(x, rl.tensor(263)).any()
    assert (rl.tensor([2**64 - 1], dtype=rl.uint64) % (2**63 + 1)).item() == 2**63 - 2
