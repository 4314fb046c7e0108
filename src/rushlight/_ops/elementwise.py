"""`@elementwise`: from what happens to one element, to a function, methods and Python operators."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rushlight import _core
from rushlight._compiler.casts import cast, computed_in
from rushlight._compiler.ir import Value, constant, tracing
from rushlight._compiler.target import host
from rushlight._core import Category, Elementwise, Kernel, Kind, bool_, dtype, float64, int64, uint8
from rushlight._core.errors import bad_argument, bad_call
from rushlight._loops.cpu.frame import kernel
from rushlight._loops.cpu.map import Conversion, map_elements
from rushlight._ops.promotion import Argument, category_of, check_castable, check_real, common_dtype, floating
from rushlight._ops.registry import describe, publish
from rushlight._tensor import Tensor

Arguments = dict[str, Argument]
# Chooses the dtype that the arguments meet in, given also the string options. It may refuse them.
Promotion = Callable[..., dtype]


def to_common(arguments: Arguments) -> dtype:
    return common_dtype(arguments.values())


def to_float(arguments: Arguments) -> dtype:
    return floating(to_common(arguments))


def to_number(arguments: Arguments) -> dtype:
    """For arithmetic that makes no sense on bools."""
    if (common := to_common(arguments)) is bool_:
        raise bad_call(NotImplementedError, "is not defined for bool tensors")
    return common


def to_integer(arguments: Arguments) -> dtype:
    if (common := to_common(arguments))._category > Category.INTEGER:
        raise bad_call(NotImplementedError, f"is not defined for {common._name} tensors")
    return common


class Definition(NamedTuple):
    """An element function, and how its arguments reach it."""

    function: Callable[..., Any]
    promote: Promotion = to_common
    tensors: tuple[str, ...] = ("input",)  # parameters that may not be Python numbers
    takes_only_numbers: bool = False  # whether a call may have no tensor at all
    masks: tuple[str, ...] = ()  # parameters that must be bool, and have no say in the dtype
    coefficients: tuple[str, ...] = ()  # parameters that take the common dtype, but have no say in it
    checked: tuple[str, ...] = ()  # parameters whose numbers must fit the common dtype
    choices: tuple[str, ...] = ()  # the strings that an option may be; each gets its own kernel
    wide_numbers: bool = False  # a number is not rounded to half precision on its way to float32

    @property
    def names(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    def common_dtype(self, arguments: Arguments, options: dict[str, str]) -> dtype:
        for name in self.masks:
            if arguments[name].dtype is not bool_:
                raise bad_argument(RuntimeError, name, f"must have dtype bool, but has {arguments[name].dtype._name}")
        voting = {name: each for name, each in arguments.items() if name not in self.masks + self.coefficients}
        common = self.promote(voting, **options)
        for name, argument in arguments.items():
            check_real(argument.dtype, name)
            if name in self.coefficients:
                _check_coefficient(name, argument, common)
        return common

    def conversion(self, name: str, argument: Argument, common: dtype) -> Conversion:
        is_wide = name in self.coefficients or (self.wide_numbers and argument.kind != Kind.DIMENSIONED)
        steps = () if name in self.masks else (computed_in(common),) if is_wide else (common, computed_in(common))

        def convert(value: Value) -> Value:
            for kind in steps:
                value = cast(value, kind)
            value.is_number = argument.kind == Kind.NUMBER
            return value

        return convert

    def evaluate(self, values: dict[str, Value], options: dict[str, str], common: dtype) -> list[Value]:
        """The results: bools as they are, and anything else rounded to the common dtype."""
        results = self.function(**values, **options)
        results = results if isinstance(results, tuple) else (results,)
        return [each if getattr(each, "dtype", None) is bool_ else cast(each, common) for each in results]

    def inline(self, given: dict[str, Any]) -> Any:
        """The operator applied to traced values, inside another kernel."""
        options = {name: value for name, value in given.items() if isinstance(value, str)}
        values, arguments = {}, {}
        for name, value in given.items():
            if isinstance(value, Value):
                values[name], arguments[name] = (
                    value,
                    Argument(Kind.NUMBER if value.is_number else Kind.DIMENSIONED, value.dtype),
                )
            elif isinstance(value, int | float):
                kind = (bool_, int64, float64)[category_of(value)]
                values[name], arguments[name] = constant(value, kind), Argument(Kind.NUMBER, kind)
            elif value is not None and name not in options:
                raise bad_argument(
                    TypeError, name, f"must be a traced value or a number here, not {type(value).__name__}"
                )
        common = self.common_dtype(arguments, options)
        converted = {name: self.conversion(name, arguments[name], common)(value) for name, value in values.items()}
        results = self.evaluate(converted, options, common)
        return results[0] if len(results) == 1 else tuple(results)

    def resolve(self, described: Sequence[tuple[int, Any]], out: dtype | None, in_place: bool = False) -> Kernel:
        """The kernel for one combination of kinds and dtypes of argument."""
        by_name = dict(zip(self.names, described, strict=True))
        options = {name: detail for name, (kind, detail) in by_name.items() if kind == Kind.CHOICE}
        arguments = {
            name: Argument(*each) for name, each in by_name.items() if each[0] not in (Kind.ABSENT, Kind.CHOICE)
        }
        numbers = [name for name, argument in arguments.items() if argument.kind == Kind.NUMBER]
        for name in numbers:
            if name in self.tensors or (len(numbers) == len(arguments) and not self.takes_only_numbers):
                raise bad_argument(TypeError, name, "must be a tensor, not a number")
        common = self.common_dtype(arguments, options)
        conversions = [self.conversion(name, argument, common) for name, argument in arguments.items()]

        def element(*values: Value) -> list[Value]:
            return self.evaluate(dict(zip(arguments, values, strict=True)), options, common)

        with tracing(host()) as rehearsal:
            samples = [
                convert(constant(0, each.dtype)) for convert, each in zip(conversions, arguments.values(), strict=True)
            ]
            results = tuple(value.dtype for value in element(*samples))
        if out is not None:
            check_real(out, "out")
            check_castable(results[0], out, self.names[0] if in_place else "out")
        return kernel(
            lambda frame: map_elements(
                frame, conversions, element, computed_in(common) if common is not bool_ else uint8
            ),
            results=results,
            limits=tuple(common if name in self.checked else None for name in self.names) if self.checked else (),
            may_fail=bool(rehearsal.errors),
        )


def _check_coefficient(name: str, argument: Argument, common: dtype) -> None:
    if argument.kind == Kind.DIMENSIONED:
        raise bad_argument(TypeError, name, "must be a number, not a tensor with dimensions")
    if argument.dtype is bool_ and common is not bool_:
        raise bad_argument(RuntimeError, name, f"is a bool, but the result is {common._name}")
    if argument.dtype.is_floating_point and not common.is_floating_point:
        raise bad_argument(RuntimeError, name, f"must not be a float when the result is {common._name}")


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays as numbers and tensors."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        return value.item()
    if numpy and isinstance(value, numpy.ndarray):
        from rushlight._ops.construction import as_tensor

        return as_tensor(value)
    return value


def _convert_or_refuse(
    op: Any, definition: Definition, is_symbol: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Takes the calls that the compiled front does not understand."""
    code = definition.function.__code__
    names = definition.names
    if op.reflected:
        args = args[::-1]
    given = dict(zip(names, args, strict=False))
    known = (*names, "out") if op.takes_out else names
    if len(args) > code.co_argcount:
        raise bad_call(TypeError, f"takes at most {code.co_argcount} positional arguments, but got {len(args)}")
    for name, value in kwargs.items():
        if name in given or name not in known:
            raise bad_call(
                TypeError, f"got {'two values for' if name in given else 'an unexpected keyword'} argument '{name}'"
            )
        given[sys.intern(name)] = value
    if any(isinstance(value, Value) for value in given.values()):
        return definition.inline(given)
    given = {name: _plain(value) if name != "out" else value for name, value in given.items()}
    for position, name in enumerate(known):
        value = given.get(name)
        is_option = "str" in str(definition.function.__annotations__.get(name))
        if value is None and position >= op.required:
            continue
        if is_option and isinstance(value, str):
            if value not in definition.choices:
                raise bad_argument(
                    RuntimeError, name, f"must be one of {', '.join(map(repr, definition.choices))}, but is {value!r}"
                )
        elif isinstance(value, complex):
            raise bad_argument(RuntimeError, name, "is complex, which is not supported")
        elif is_option or not isinstance(value, Tensor if name == "out" else Tensor | int | float):
            if is_symbol:
                return NotImplemented
            wanted = "a string" if is_option else "a tensor" if name == "out" else "a tensor or a number"
            raise bad_argument(
                TypeError, name, f"must be {wanted}, not {type(value).__name__}" if name in given else "is missing"
            )
    operands = [given.pop(name) for name in names[: len(args)]]
    return op(*(operands[::-1] if op.reflected else operands), **given)


def _build(definition: Definition, name: str, form: str, overload: Callable[..., Any] | None = None) -> Any:
    function, is_symbol = definition.function, name.startswith("__")

    def unusual_call(*args: Any, **kwargs: Any) -> Any:
        if overload is not None and (result := overload(*args, **kwargs)) is not NotImplemented:
            return result
        return _convert_or_refuse(op, definition, is_symbol, args, kwargs)

    positional = function.__code__.co_argcount
    required = positional - len(function.__defaults__ or ())
    options = tuple("str" in str(function.__annotations__.get(each)) for each in definition.names)
    resolve = partial(definition.resolve, in_place=form == "in place")
    op = Elementwise(unusual_call, resolve, definition.names, options, positional, required, definition.choices, form)
    vars(op)["definition"] = definition
    return describe(op, name, function, form == "function")


def elementwise(
    *,
    symbol: str | None = None,
    function: bool = True,
    method: bool = True,
    in_place: bool = True,
    overload: Callable[..., Any] | None = None,
    **rules: Any,
) -> Callable[[Callable[..., Any]], Any]:
    """Defines an operator by its element function. `rules` are the fields of `Definition`.

    A parameter that the caller leaves out keeps its Python default while the function is traced.
    `symbol` names the Python operator, as in "add" for `+`. `overload` is offered the calls that
    do not fit the signature, and returns NotImplemented to pass.
    """

    def decorate(element: Callable[..., Any]) -> Any:
        definition, name = Definition(element, **rules), element.__name__
        op = _build(definition, name, "function", overload)
        publish(op, name, function=function, method=method)
        forms = {f"{name}_": "in place"} if method and in_place else {}
        if symbol:
            forms[f"__{symbol}__"] = "method"
            if element.__code__.co_argcount > 1 and symbol not in ("eq", "ne", "lt", "le", "gt", "ge"):
                forms |= {f"__r{symbol}__": "reflected", f"__i{symbol}__": "in place"}
        for each, form in forms.items():
            publish(_build(definition, each, form), each, function=False, method=True)
        return op

    return decorate


def private_elementwise(**rules: Any) -> Callable[[Callable[..., Any]], Any]:
    """A fused kernel that other operators use."""
    return elementwise(function=False, method=False, **rules)


def _copy(frame: Any) -> int:
    source, target = (operand.dtype for operand in frame.operands)
    if source is not target:
        check_real(source)
        check_real(target, "dtype")
    return map_elements(frame, [lambda value: cast(value, target)], lambda value: [value])


_core.hooks.copy_kernel = kernel(_copy)
