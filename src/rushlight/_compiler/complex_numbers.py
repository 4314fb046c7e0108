"""Arithmetic on complex values, which the IR hands over when it meets one.

A complex value is the bits of its two parts, so skeletons move it like any other. Each operation takes
the parts out into a vector each and interleaves its result; LLVM drops the shuffles between two operations.
"""

from collections.abc import Callable
from typing import Any

from rushlight._compiler.arithmetic import multiply_add
from rushlight._compiler.casts import cast, complex_of, real_of
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Operand, Value, constant, select, splat, unified
from rushlight._compiler.lanes import pack, shuffle
from rushlight._core import bool_, dtype, float32, hooks
from rushlight._core.errors import bad_call

Parts = tuple[Value, Value]


def part(z: Value, which: int) -> Value:
    """The real part for 0, and the imaginary part for 1."""
    pairs = Value("bitcast", (z,), real_of(z.dtype), 2 * z.lanes)
    picked = shuffle(pairs, pairs, range(which, pairs.lanes, 2))
    return with_derivative(picked, (z, lambda change, _: part(change, which)))


def joined(real: Operand, imag: Operand) -> Value:
    """real + imag * i. At least one of the two must be a Value."""
    x, y = unified(real, imag)
    order = [lane + side for lane in range(x.lanes) for side in (0, x.lanes)]
    bits = Value("bitcast", (shuffle(x, y, order) if x.lanes > 1 else pack([x, y]),), x.dtype.to_complex(), x.lanes)
    return with_derivative(bits, (x, lambda change, _: joined(change, 0)), (y, lambda change, _: joined(0, change)))


def parts(z: Value) -> Parts:
    return z.real, z.imag


def conjugate(z: Value) -> Value:
    return joined(z.real, -z.imag) if z.dtype.is_complex else z


def times_i(z: Value) -> Value:
    return joined(-z.imag, z.real)


def complex_constant(number: complex, kind: dtype, lanes: int) -> Value:
    return joined(*(splat(cast(each, real_of(kind)), lanes) for each in (number.real, number.imag)))


def converted(value: Value, kind: dtype) -> Value:
    """`cast`, from or to a complex dtype. A real dtype takes the real part."""
    if not kind.is_complex:
        return cast(value.real, kind) | cast(value.imag, kind) if kind is bool_ else cast(value.real, kind)
    if not value.dtype.is_complex:
        return joined(cast(value, real_of(kind)), cast(0, real_of(kind)))
    result = joined(*(cast(each, real_of(kind)) for each in parts(value)))
    return with_derivative(result, (value, lambda change, _: cast(change, kind)))


def _values(operands: tuple[Any, ...]) -> list[Value]:
    """A real operand stays real, which saves work and keeps `2 * inf` free of NaN."""
    kind = next(each.dtype for each in operands if isinstance(each, Value))
    return [
        each if isinstance(each, Value) else constant(each, (complex_of if type(each) is complex else real_of)(kind))
        for each in operands
    ]


def _as_complex(value: Value) -> Value:
    return cast(value, complex_of(value.dtype))


def _add(a: Value, b: Value) -> Value:
    imag = a.imag + b.imag if a.dtype is b.dtype else a.imag if a.dtype.is_complex else b.imag
    return with_derivative(joined(a.real + b.real, imag), *((each, lambda t, _: _as_complex(t)) for each in (a, b)))


def _negate(z: Value) -> Value:
    return with_derivative(joined(-z.real, -z.imag), (z, lambda change, _: -change))


def _multiply(a: Value, b: Value) -> Value:
    if not a.dtype.is_complex:
        a, b = b, a
    x, y = parts(a)
    if b.dtype.is_complex:
        u, v = parts(b)
        result = joined(x * u - y * v, x * v + y * u)  # not fused, so that z * conj(z) is exactly real
    else:
        result = joined(x * b, y * b)
    return with_derivative(result, (a, lambda t, _: t * b), (b, lambda t, _: t * a))


def largest(kind: dtype) -> float:
    """Half of what a real dtype can hold, roughly."""
    return 2.0 ** (126 if kind is float32 else 1022)


def _quotient(x: Value, y: Value, u: Value, v: Value) -> Value:
    """Smith's way, which divides through by the larger part of the divisor and so squares nothing."""
    is_flat = abs(u) >= abs(v)
    x, y, u, v = select(is_flat, x, y), select(is_flat, y, -x), select(is_flat, u, v), select(is_flat, v, -u)
    ratio = select(u == 0, 0, v / u)
    limit = largest(x.dtype)
    scale = select((abs(u) > limit) | (abs(x) > limit) | (abs(y) > limit), 0.5, constant(1, x.dtype))
    x, y = x * scale, y * scale
    divisor = multiply_add(v * scale, ratio, u * scale)
    usual = multiply_add(y, ratio, x), multiply_add(-x, ratio, y)
    return joined(*(select(u == 0, plain, each) / divisor for plain, each in zip((x, y), usual, strict=True)))


def _divide(a: Value, b: Value) -> Value:
    result = _quotient(*parts(a), *parts(b)) if b.dtype.is_complex else joined(a.real / b, a.imag / b)
    return with_derivative(result, (a, lambda t, _: _as_complex(t) / b), (b, lambda t, _: -t * (a / b / b)))


def magnitude_of(x: Value, y: Value) -> Value:
    result: Value = hooks.functions["hypot"](x, y)
    return result


def inner(a: Value, b: Value) -> Value:
    """The real part of conj(a) * b."""
    return a.real * b.real + a.imag * b.imag if a.dtype.is_complex and b.dtype.is_complex else a.real * b.real


def _magnitude(z: Value) -> Value:
    size = magnitude_of(*parts(z))  # computed again for the gradient, so that the result need not be saved
    return with_derivative(size, (z, lambda change, _: select(size == 0, 0, inner(change, z / size))))


def _equal(a: Value, b: Value) -> Value:
    return (a.real == b.real) & (a.imag == b.imag)


def _square_root(z: Value) -> Value:
    from rushlight._compiler.complex_maths import sqrt

    return with_derivative(sqrt(z), (z, lambda change, y: change / (2 * y)))


_OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": _add,
    "sub": lambda a, b: _add(a, -b),
    "neg": _negate,
    "mul": _multiply,
    "div": _divide,
    "fmuladd": lambda a, b, c: a * b + c,
    "fabs": _magnitude,
    "sqrt": _square_root,
    "eq": _equal,
    "ne": lambda a, b: ~_equal(a, b),
}


def operation(name: str, operands: tuple[Operand, ...]) -> Value:
    """An instruction or an intrinsic, of which at least one operand is complex."""
    if name not in _OPERATIONS:
        raise bad_call(NotImplementedError, "is not defined for complex numbers")
    return _OPERATIONS[name](*_values(operands))
