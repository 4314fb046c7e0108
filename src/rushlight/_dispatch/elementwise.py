"""`@elementwise`: from what happens to one element, to a function, methods and Python operators."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from rushlight import _core
from rushlight._compiler.ir import Value, is_inexact
from rushlight._core import Elementwise, Kernel, Kind, float64, hooks, int64, uint64
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.element_functions import Definition
from rushlight._dispatch.elementwise_gradients import ElementwiseRecorder
from rushlight._dispatch.promotion import Argument, argument_for, common_dtype
from rushlight._dispatch.registry import FUNCTIONS, describe, publish
from rushlight._dispatch.traits import Trait, traits
from rushlight._tensor import Tensor


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays as numbers and tensors."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        return value.item()
    if numpy and isinstance(value, numpy.ndarray):
        return FUNCTIONS["as_tensor"](value)
    return value


def beside_array(input: Any, other: Any, divides: bool = False) -> tuple[Any, Any]:
    """The operands of a Python operator. PyTorch leaves an array on the right to NumPy, whose dtypes differ."""
    numpy = sys.modules.get("numpy")
    if not (numpy and isinstance(other, numpy.ndarray) and isinstance(input, Tensor)):
        return input, other
    return hooks.promoted_as_in_numpy(input, other, divides)


class _UserTrace(threading.local):
    # While this thread traces a user's kernel, what takes the calls `(op, args, kwargs)` that have no tensor.
    call: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any] | None = None


user_trace = _UserTrace()


def by_name(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a call, under the names of the element function's parameters."""
    names, factor = op.definition.names, op.definition.names[-1]
    if len(args) == op.positional + 1 and factor in ("alpha", "value") and isinstance(args[1], (int, float)):
        if factor not in kwargs:  # the older `x.add_(alpha, other)`
            args, kwargs = (args[0], *args[2:]), {factor: args[1], **kwargs}
    if len(args) > op.positional:
        raise bad_call(TypeError, f"takes at most {op.positional} positional arguments, but got {len(args)}")
    given = dict(zip(names, args[::-1] if op.reflected else args, strict=False))
    for name, value in kwargs.items():
        if name in given or (name not in names and not (op.takes_out and name == "out")):
            raise bad_call(
                TypeError, f"got {'two values for' if name in given else 'an unexpected keyword'} argument '{name}'"
            )
        given[sys.intern(name)] = value
    return given


def checked_arguments(op: Any, given: dict[str, Any]) -> dict[str, Any] | None:
    """The same as tensors, numbers and options, less those that are None. None if a Python operator should pass."""
    definition: Definition = op.definition
    checked = {}
    for position, name in enumerate((*definition.names, "out")):
        value = given.get(name) if name == "out" else _plain(given.get(name))
        is_option = definition.is_option(name)
        if value is None and position >= op.required:
            continue
        if is_option and isinstance(value, str):
            if value not in definition.choices:
                raise bad_argument(
                    RuntimeError, name, f"must be one of {', '.join(map(repr, definition.choices))}, but is {value!r}"
                )
        elif is_option or not isinstance(value, Tensor if name == "out" else Tensor | int | float | complex):
            if op.__name__.startswith("__"):
                return None
            wanted = "a string" if is_option else "a tensor" if name == "out" else "a tensor or a number"
            raise bad_argument(
                TypeError, name, f"must be {wanted}, not {type(value).__name__}" if name in given else "is missing"
            )
        checked[name] = value
    return _within_int64(definition, checked)


def _within_int64(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    """Turns larger ints into floats, where the computation is floating anyway, or else into their 64 bits."""
    for name, value in given.items():
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            options = {key: each for key, each in given.items() if isinstance(each, str)}
            arguments = {  # ranks have no say in whether it is floating
                key: Argument(Kind.ZERO_DIM, each.dtype) if isinstance(each, Tensor) else argument_for(each)
                for key, each in given.items()
                if key not in (*options, "out")
            }
            common = definition.common_dtype(arguments, options)
            wraps = name in definition.wrapping and name not in definition.checked
            takes = float64 if is_inexact(common) else uint64 if wraps or common is uint64 else int64
            _core.check_fits(value, takes, name)
            given[name] = float(value) if takes is float64 else value - 2**64 if wraps else _core.full((), value, takes)
    return given


def _convert_or_refuse(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Takes the calls that the compiled front does not understand."""
    definition: Definition = op.definition
    if len(args) == 2 and op.__name__.startswith("__") and not (op.reflected or op.in_place):
        args = beside_array(*args, op.__name__ == "__truediv__")
    named = by_name(op, args, kwargs)
    if any(isinstance(value, Value) for value in named.values()):
        return definition.inline(named)
    if (given := checked_arguments(op, named)) is None:
        return NotImplemented
    only_numbers = not any(isinstance(given.get(name), Tensor) for name in definition.names)
    if only_numbers and user_trace.call is not None:
        return user_trace.call(op, args, kwargs)
    first = definition.names[0]
    if only_numbers and definition.takes_only_numbers and not op.in_place:
        given[first] = _core.full((), given[first], argument_for(given[first]).dtype)
    elif only_numbers or (op.in_place and not isinstance(given[first], Tensor)):
        raise bad_argument(TypeError, first, "must be a tensor, not a number" if first in given else "is missing")
    operands = [given.pop(name, None) for name in definition.names[: min(len(args), op.positional)]]
    return op(*(operands[::-1] if op.reflected else operands), **given)


def _laid_out(definition: Definition, values: list[Any]) -> list[Any]:
    """Copies the operands whose copies decide the strides of PyTorch's result.

    Those are an expanded tensor that must be cast, and the exponent of a number.
    """
    if definition.exponents and not isinstance(values[0], Tensor):
        return [values[0], _core.contiguous_copy(values[1])]
    if not definition.converts or len({each.dtype for each in values if isinstance(each, Tensor)}) == 1:
        return values
    given = dict(zip(definition.names, values, strict=True))
    common = common_dtype(
        argument_for(each)
        for name, each in given.items()
        if each is not None and name not in definition.masks + definition.coefficients
    )
    return [
        _core.converted(each, each.dtype)
        if isinstance(each, Tensor) and each.dtype is not common and 0 in each.stride() and name not in definition.masks
        else each
        for name, each in given.items()
    ]


def build_form(
    definition: Definition,
    name: str,
    form: str,
    overload: Callable[..., Any] | None = None,
    front: type[Elementwise] = Elementwise,
    resolve: Callable[..., Kernel] | None = None,
) -> Any:
    function = definition.function

    def unusual_call(*args: Any, **kwargs: Any) -> Any:
        if overload is not None and (result := overload(*args, **kwargs)) is not NotImplemented:
            return result
        return _convert_or_refuse(op, args, kwargs)

    positional = len(definition.parameters) or function.__code__.co_argcount
    required = positional - len(function.__defaults__ or ())
    options = tuple(map(definition.is_option, definition.names))
    resolve = resolve or partial(definition.resolve, in_place=form == "in place")
    op = front(unusual_call, resolve, definition.names, options, positional, required, definition.choices, form)
    vars(op).update(definition=definition, record=ElementwiseRecorder(build_form))
    describe(op, name, function, form == "function")
    return traits(Trait.POINTWISE, *[Trait.IN_PLACE] * (form == "in place"))(op)


def elementwise(
    *,
    symbol: str | None = None,
    function: bool = True,
    method: bool = True,
    in_place: bool = True,
    in_place_function: bool = False,
    overload: Callable[..., Any] | None = None,
    has_complex_form: bool = False,
    **rules: Any,
) -> Callable[[Callable[..., Any]], Any]:
    """Defines an operator by its element function. `rules` are the fields of `Definition`.

    A parameter that the caller leaves out keeps its Python default while the function is traced.
    `symbol` names the Python operator, as in "add" for `+`. `overload` is offered the calls that
    do not fit the signature, and returns NotImplemented to pass. With `has_complex_form`, complex
    values go to the element function's namesake in `complex_maths`. With `in_place_function`, the
    method `name_` is a function of the package too.
    """

    def decorate(element: Callable[..., Any]) -> Any:
        if has_complex_form:
            rules["takes_complex"] = vars(element)["has_complex_form"] = True
        definition, name = Definition(element, **rules), element.__name__
        op = build_form(definition, name, "function", overload)
        publish(op, name, function=function, method=method)
        layout = {"laid_out": partial(_laid_out, definition)} if function or method else {}
        vars(op).update(layout)
        forms = {f"{name}_": "in place"} if method and in_place else {}
        if symbol:
            forms[f"__{symbol}__"] = "method"
            if element.__code__.co_argcount > 1 and symbol not in ("eq", "ne", "lt", "le", "gt", "ge"):
                forms |= {f"__r{symbol}__": "reflected", f"__i{symbol}__": "in place"}
        for each, form in forms.items():
            vars(twin := build_form(definition, each, form)).update(layout)
            publish(twin, each, function=in_place_function and each == f"{name}_", method=True)
        return op

    return decorate


def private_elementwise(**rules: Any) -> Callable[[Callable[..., Any]], Any]:
    """A fused kernel that other operators use."""
    return elementwise(function=False, method=False, **rules)
