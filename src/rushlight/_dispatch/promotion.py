"""Type promotion: which dtype several operands meet in."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from rushlight import _core
from rushlight._core import (
    Category,
    Kind,
    bool_,
    complex64,
    complex128,
    dtype,
    float32,
    float64,
    int16,
    int32,
    int64,
    uint64,
)
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.registry import function
from rushlight._dispatch.traits import Trait, traits
from rushlight._tensor import Tensor

Number = bool | int | float


class Argument(NamedTuple):
    kind: int  # a Kind: a tensor with dimensions, one without, or a Python number
    dtype: dtype


@function()
def promote_types(type1: dtype, type2: dtype) -> dtype:
    """The smallest dtype of the higher category that can stand for both."""
    if type1 is type2 and type(type1) is dtype:
        return type1
    low, high = sorted((type1, type2), key=lambda kind: (kind._category, kind.itemsize))
    if any(kind.is_floating_point and kind.itemsize == 1 for kind in (low, high)):
        raise bad_call(RuntimeError, f"cannot promote {type1._name} with {type2._name}; convert one of them")
    if high.is_complex and low.is_floating_point:
        return promote_types(low, high.to_real()).to_complex()
    if low._category != high._category:
        return high
    if low.is_signed == high.is_signed:
        return float32 if low.itemsize == high.itemsize else high  # float16 with bfloat16
    unsigned, signed = (high, low) if low.is_signed else (low, high)
    if unsigned is uint64:
        raise bad_call(RuntimeError, f"no dtype holds both uint64 and {signed._name}; convert one of them")
    return promote_types(signed, {1: int16, 2: int32, 4: int64}[unsigned.itemsize])


def default_for(category: int) -> dtype:
    """The dtype that a Python number of this category takes."""
    floating = _core.get_default_dtype()
    return (bool_, int64, floating, complex128 if floating is float64 else complex64)[category]


def category_of(number: complex) -> int:
    if isinstance(number, int):
        return Category.BOOLEAN if isinstance(number, bool) else Category.INTEGER
    return Category.COMPLEX if isinstance(number, complex) else Category.FLOATING


def argument_for(value: Tensor | complex) -> Argument:
    if isinstance(value, Tensor):
        return Argument(Kind.DIMENSIONED if value.ndim else Kind.ZERO_DIM, value.dtype)
    if not isinstance(value, (int, float, complex)):
        raise TypeError(f"expected a tensor or a number, not {type(value).__name__}")
    return Argument(Kind.NUMBER, default_for(category_of(value)))


def common_dtype(arguments: Iterable[Argument]) -> dtype:
    """0-d tensors, and after them numbers, have a say only if they are of a higher category."""
    tiers: dict[int, list[dtype]] = {}
    for kind, given in arguments:
        tiers.setdefault(kind, []).append(default_for(given._category) if kind == Kind.NUMBER else given)
    result, *weaker = (reduce(promote_types, tiers[kind]) for kind in sorted(tiers))
    for other in weaker:
        if other.is_complex and result.is_floating_point:
            result = result.to_complex()
        elif other._category > result._category:
            result = other
    return result


def floating(kind: dtype) -> dtype:
    return kind if kind._category >= Category.FLOATING else _core.get_default_dtype()


@traits(Trait.NEEDS_NO_KERNEL, Trait.ASKS_TYPE)
@function()
def result_type(tensor: Tensor | Number, other: Tensor | Number) -> dtype:
    """The dtype of arithmetic on the two."""
    return common_dtype([argument_for(tensor), argument_for(other)])


@function()
def can_cast(from_: dtype, to: dtype) -> bool:
    """Whether a result of one dtype may be written to a tensor of the other."""
    return from_._category <= to._category


def check_castable(result: dtype, destination: dtype, name: str = "out") -> None:
    if not can_cast(result, destination):
        raise bad_argument(
            RuntimeError,
            name,
            f"has dtype {destination._name}, which a result of dtype {result._name} can't be cast to",
        )


def check_floating(kind: dtype, name: str = "input", error: type[Exception] = RuntimeError) -> None:
    if not kind.is_floating_point:
        raise bad_argument(error, name, f"must have a floating dtype, but has {kind._name}")


def check_inexact(kind: dtype, name: str = "input") -> None:
    if not (kind.is_floating_point or kind.is_complex):
        raise bad_argument(RuntimeError, name, f"must be floating or complex, but is {kind._name}")


def check_real(kind: dtype, name: str = "input") -> None:
    if kind.is_complex:
        raise bad_argument(NotImplementedError, name, "is complex, but this operator is defined only for real numbers")
