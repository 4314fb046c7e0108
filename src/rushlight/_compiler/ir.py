"""The IR: a flat list of typed instructions, appended to as ordinary Python runs.

A `Value` is one instruction and its result, a scalar or a vector of `lanes` elements. Its
operators need both sides in one dtype; a Python number takes the dtype of the other side, and a
scalar is repeated to meet a vector. Half-precision values are only bits, which can be loaded,
selected, cast and stored. So are complex ones, but their arithmetic goes to `complex_numbers`.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeAlias

from rushlight._compiler.target import Target
from rushlight._core import bfloat16, bool_, dtype, float16
from rushlight._core.errors import bad_call

Number: TypeAlias = bool | int | float
Operand: TypeAlias = "Value | complex"
ErrorMaker: TypeAlias = Callable[[int, int], BaseException]


class Program:
    """The function being traced."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.instructions: list[Value] = []
        self.errors: list[ErrorMaker] = []
        self.tables: list[bytes] = []
        self.operands: list[Value] = []  # the address at which each of a loop's operands starts
        self.warnings: list[str] = []
        self.labels = 0

    def new_label(self) -> str:
        self.labels += 1
        return f"b{self.labels}"


class _Tracing(threading.local):
    program: Program | None = None


_tracing = _Tracing()


@contextmanager
def tracing(target: Target) -> Iterator[Program]:
    outer, _tracing.program = _tracing.program, Program(target)
    try:
        yield _tracing.program
    finally:
        _tracing.program = outer


def current() -> Program:
    if _tracing.program is None:
        raise RuntimeError("a traced value was used outside the kernel that made it")
    return _tracing.program


def _is_complex(operands: tuple[Operand, ...]) -> bool:
    return any(each.dtype.is_complex if isinstance(each, Value) else type(each) is complex for each in operands)


def _complex_operation(name: str, operands: tuple[Operand, ...]) -> "Value":
    from rushlight._compiler.complex_numbers import operation

    return operation(name, operands)


def _arithmetic(op: str, reflected: bool = False) -> Callable[["Value", Operand], "Value"]:
    def method(self: "Value", other: Operand) -> "Value":
        return apply(op, other, self) if reflected else apply(op, self, other)

    return method


def _comparison(op: str) -> Callable[["Value", Operand], "Value"]:
    def method(self: "Value", other: Operand) -> "Value":
        if _is_complex((self, other)):
            return _complex_operation(op, (self, other))
        a, b = computable(op, self, other)
        return Value("compare", (a, b), bool_, a.lanes, op)

    return method


class Value:
    __slots__ = ("detail", "dtype", "is_half", "is_number", "lanes", "number", "op", "operands")

    dtype: dtype

    def __init__(self, op: str, operands: tuple["Value", ...], kind: Any, lanes: int = 1, detail: Any = None) -> None:
        self.op, self.operands, self.dtype, self.lanes, self.detail = op, operands, kind, lanes, detail
        self.is_number = False  # the caller passed a Python number for this operand
        self.is_half = False  # an operand of a call in float16, which is computed in float32
        instructions = current().instructions
        self.number = len(instructions)
        instructions.append(self)

    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", True)
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", True)
    __mul__, __rmul__ = _arithmetic("mul"), _arithmetic("mul", True)
    __and__, __rand__ = _arithmetic("and"), _arithmetic("and", True)
    __or__, __ror__ = _arithmetic("or"), _arithmetic("or", True)
    __xor__, __rxor__ = _arithmetic("xor"), _arithmetic("xor", True)
    # As in C: integer division truncates, and neither a zero divisor nor a shift by the width is allowed.
    __truediv__, __rtruediv__ = _arithmetic("div"), _arithmetic("div", True)
    __mod__, __rmod__ = _arithmetic("rem"), _arithmetic("rem", True)
    __lshift__, __rlshift__ = _arithmetic("shl"), _arithmetic("shl", True)
    __rshift__, __rrshift__ = _arithmetic("shr"), _arithmetic("shr", True)
    __lt__, __le__, __gt__, __ge__ = _comparison("lt"), _comparison("le"), _comparison("gt"), _comparison("ge")
    __eq__, __ne__ = _comparison("eq"), _comparison("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__

    @property
    def real(self) -> "Value":
        return self._part(0) if self.dtype.is_complex else self

    @property
    def imag(self) -> "Value":
        return self._part(1) if self.dtype.is_complex else constant(0, self.dtype, self.lanes)

    def _part(self, which: int) -> "Value":
        from rushlight._compiler.complex_numbers import part

        return part(self, which)

    def __neg__(self) -> "Value":
        return apply("neg", self) if is_inexact(self.dtype) else 0 - self

    def __invert__(self) -> "Value":
        return self ^ (True if self.dtype is bool_ else -1)

    def __abs__(self) -> "Value":
        if is_inexact(self.dtype):
            return apply("intrinsic", self, detail="fabs")
        return select(self < 0, -self, self) if self.dtype.is_signed else self

    def __bool__(self) -> NoReturn:
        raise TypeError("a traced value is not known yet, so Python cannot branch on it; use select() or when()")


def is_inexact(kind: dtype) -> bool:
    """Floating or complex, and so able to have a gradient."""
    return kind.is_floating_point or kind.is_complex


def constant(number: complex, kind: dtype, lanes: int = 1) -> Value:
    if kind.is_complex:
        from rushlight._compiler.complex_numbers import complex_constant

        return complex_constant(number, kind, lanes)
    return Value("constant", (), kind, lanes, number)


def splat(value: Value, lanes: int) -> Value:
    """A scalar repeated in every lane."""
    if value.lanes == lanes:
        return value
    if value.lanes != 1:
        raise TypeError(f"cannot combine vectors of {value.lanes} and {lanes} lanes")
    if value.op == "constant":
        return constant(value.detail, value.dtype, lanes)
    repeated = Value("splat", (value,), value.dtype, lanes)
    repeated.is_number = value.is_number
    return repeated


def unified(*operands: Operand, lanes: int = 1) -> list[Value]:
    """The operands as values of one dtype and one width."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    kind = values[0].dtype
    for value in values:
        lanes = max(lanes, value.lanes)
        if value.dtype is not kind:
            raise TypeError(f"cannot combine {kind._name} with {value.dtype._name}; cast one of them")
    if len(values) < len(operands):
        check_computable(kind)
    if not is_inexact(kind) and any(isinstance(operand, float) for operand in operands):
        raise TypeError(f"cannot combine {kind._name} with a float; cast it first")
    return [splat(each, lanes) if isinstance(each, Value) else constant(each, kind, lanes) for each in operands]


def check_computable(kind: dtype) -> None:
    if kind.is_floating_point and kind.itemsize == 1:
        raise bad_call(NotImplementedError, f"cannot compute with {kind._name}; convert it with float() first")


def computable(op: str, *operands: Operand) -> list[Value]:
    values = unified(*operands)
    check_computable(values[0].dtype)
    if values[0].dtype in (float16, bfloat16):
        raise TypeError(f"'{op}' cannot compute in {values[0].dtype._name}")
    return values


def apply(op: str, *operands: Operand, detail: Any = None) -> Value:
    """An instruction whose result has the type of its operands."""
    if _is_complex(operands):
        return _complex_operation(detail or op, operands)
    values = computable(op, *operands)
    return Value(op, tuple(values), values[0].dtype, values[0].lanes, detail)


def select(condition: Value, then: Operand, otherwise: Operand) -> Value:
    """Lane by lane. At least one of the two choices must be a Value."""
    a, b = unified(then, otherwise, lanes=condition.lanes)
    return Value("select", (splat(condition, a.lanes), a, b), a.dtype, a.lanes)
