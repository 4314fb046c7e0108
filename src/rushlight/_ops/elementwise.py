"""`@elementwise`: from what happens to one element, to a function, methods and Python operators."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from rushlight import _core
from rushlight._compiler.casts import cast
from rushlight._compiler.ir import Value
from rushlight._core import Elementwise
from rushlight._core.errors import bad_argument, bad_call
from rushlight._loops.cpu.frame import kernel
from rushlight._loops.cpu.map import map_elements
from rushlight._ops.element_functions import Definition
from rushlight._ops.elementwise_gradients import Recorder
from rushlight._ops.promotion import check_real
from rushlight._ops.registry import describe, publish
from rushlight._tensor import Tensor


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

    positional = len(definition.parameters) or function.__code__.co_argcount
    required = positional - len(function.__defaults__ or ())
    options = tuple("str" in str(function.__annotations__.get(each)) for each in definition.names)
    resolve = partial(definition.resolve, in_place=form == "in place")
    op = Elementwise(unusual_call, resolve, definition.names, options, positional, required, definition.choices, form)
    vars(op).update(definition=definition, record=Recorder(_build))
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
