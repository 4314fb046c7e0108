"""Greatest common divisors and least common multiples."""

from rushlight._compiler.arithmetic import count_ones
from rushlight._compiler.casts import bitcast
from rushlight._compiler.control import Variable, repeat_while
from rushlight._compiler.ir import Value, select, unified
from rushlight._compiler.lanes import any_lane
from rushlight._core import dtype, uint8, uint16, uint32, uint64
from rushlight._dispatch.element_functions import Arguments, to_integer, to_number
from rushlight._dispatch.elementwise import elementwise
from rushlight._dispatch.pointwise_forms import BOTH

_UNSIGNED = {kind.itemsize: kind for kind in (uint8, uint16, uint32, uint64)}


def _whole_numbers(arguments: Arguments) -> dtype:
    to_number(arguments)
    return to_integer(arguments)


def _magnitude(x: Value) -> Value:
    return bitcast(abs(x), _UNSIGNED[x.dtype.itemsize])


def _trailing_zeros(x: Value) -> Value:
    """None for 0, since a shift by the width is not allowed."""
    return count_ones(~x & x - 1) & 8 * x.dtype.itemsize - 1


def _common_divisor(a: Value, b: Value) -> Value:
    """Stein's algorithm, since vectors cannot divide integers."""
    a, b = unified(a, b)
    first = select(a == 0, b, a)
    odd, rest = Variable(first >> _trailing_zeros(first)), Variable(b)
    for _ in repeat_while(lambda: any_lane(rest.get() != 0)):
        one, other = odd.get(), select(rest.get() == 0, odd.get(), rest.get() >> _trailing_zeros(rest.get()))
        odd.set(select(one < other, one, other))
        rest.set(select(one < other, other - one, one - other))
    return odd.get() << _trailing_zeros(a | b)


@elementwise(promote=_whole_numbers, tensors=BOTH, in_place_function=True)
def gcd(input: Value, other: Value) -> Value:
    """The greatest common divisor, which is 0 for two zeros."""
    return bitcast(_common_divisor(_magnitude(input), _magnitude(other)), input.dtype)


@elementwise(promote=_whole_numbers, tensors=BOTH, in_place_function=True)
def lcm(input: Value, other: Value) -> Value:
    """The least common multiple, which is 0 if either is."""
    a, b = _magnitude(input), _magnitude(other)
    divisor = _common_divisor(a, b)
    return abs(bitcast(a / select(divisor == 0, 1, divisor) * b, input.dtype))
