"""Makes an elementwise operator of a user's function."""

import dis
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rushlight import _core
from rushlight._compiler.ir import Value
from rushlight._core import Kernel, Kind, dtype, float32
from rushlight._core.errors import bad_argument
from rushlight._core.watching import Watcher
from rushlight._ops.element_functions import Definition
from rushlight._ops.elementwise import build_form, by_name
from rushlight._ops.promotion import Argument, category_of, check_castable
from rushlight._ops.rules import refuse_out
from rushlight._tensor import Tensor
from rushlight._user.graph import NUMBER_DTYPES, Node
from rushlight._user.tracing import Trace, trace


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)


def _variables(function: Any, seen: set[Any]) -> Iterator[tuple[Any, str | None, Any]]:
    """The globals and closure variables that a function reads, itself or through kernels and its module's functions."""
    seen.add(function)
    scope = function.__globals__
    found: list[tuple[Any, str | None, Any]] = [
        (scope, name, scope[name]) for name in dict.fromkeys(_global_names(function.__code__)) if name in scope
    ]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not bound yet
            found.append((cell, None, cell.cell_contents))
    for holder, name, value in found:
        if not isinstance(value, ModuleType):
            yield holder, name, value
        if isinstance(value, Watcher):
            value = vars(value)["definition"].function
        elif not isinstance(value, FunctionType) or (name is not None and value.__globals__ is not scope):
            continue
        if value not in seen:
            yield from _variables(value, seen)


def traced(op: Any, arguments: dict[str, Argument]) -> Trace:
    """The kernel's graph for these types. Every loop for them, forward or backward, is made from this one."""
    key = (_core.get_default_dtype(), *arguments.items())
    if (found := op.derived.get(key)) is None:
        found = op.derived[key] = trace(op.definition.function, arguments)
        op.watched = list(_variables(op.definition.function, set()))
    return found


def _definition(found: Trace, results: Sequence[Node], names: tuple[str, ...]) -> Definition:
    def element(**values: Value) -> tuple[Value, ...]:
        return found.graph.emit(results, [values[name] for name in names])

    # With nothing to convert, the common dtype only limits the width of the vectors.
    dtypes = [node.type.dtype for node in found.graph.needed_for(results) if node.type.kind != Kind.NUMBER]
    widest = max(dtypes, key=lambda kind: kind.itemsize)
    common = float32 if any(kind.is_floating_point for kind in dtypes) else widest
    return Definition(element, lambda arguments: common, tensors=(), parameters=names, converts=False)


def _resolve(op: Any, described: Sequence[tuple[int, Any]], out: dtype | None) -> Kernel:
    names = op.definition.names
    arguments = {name: Argument(*each) for name, each in zip(names, described, strict=True) if each[0] != Kind.ABSENT}
    if all(each.kind == Kind.NUMBER for each in arguments.values()):
        raise bad_argument(TypeError, names[0], "must be a tensor, not a number")
    found = traced(op, arguments)
    if out is not None and len(found.results) > 1:
        raise bad_argument(TypeError, "out", f"must be a tuple of {len(found.results)} tensors, one for each result")
    return _definition(found, found.results, tuple(arguments)).resolve(list(arguments.values()), out)


def _recorded_form(op: Any, arguments: dict[str, Argument]) -> tuple[Any, list[int]]:
    """An operator for just these types, which records itself like any other, and where its results belong.

    Its floating results come first, since the first decides whether a call is recorded.
    """
    found = traced(op, arguments)
    order = sorted(range(len(found.results)), key=lambda n: not found.results[n].type.dtype.is_floating_point)
    definition = _definition(found, [found.results[n] for n in order], tuple(arguments))
    return build_form(definition, op.__name__, "method"), [order.index(n) for n in range(len(order))]


def _record(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    given = by_name(op, args, kwargs)
    if given.get("out") is not None:
        raise refuse_out(op)
    values, types = [], []
    for position, name in enumerate(op.definition.names):
        value = given.get(name)
        if isinstance(value, Tensor):
            types.append((name, Kind.DIMENSIONED if value.ndim else Kind.ZERO_DIM, value.dtype))
        elif isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**63):
            types.append((name, Kind.NUMBER, NUMBER_DTYPES[category_of(value)]))
        elif value is None and position >= op.required:
            continue
        else:  # the operator converts it and calls itself again, or refuses it
            return op.implementation(*args, **kwargs)
        values.append(value)
    op.refresh()
    if (known := op.derived.get(key := (_record, _core.get_default_dtype(), *types))) is None:
        known = op.derived[key] = _recorded_form(op, {name: Argument(kind, each) for name, kind, each in types})
    form, places = known
    results = form(*values)
    return results if len(places) == 1 else tuple(results[place] for place in places)


def _with_several_outs(op: Any, *args: Any, **kwargs: Any) -> Any:
    outs = kwargs.pop("out", None)
    if not isinstance(outs, (tuple, list)):
        return NotImplemented
    results = op(*args, **kwargs)
    results = results if isinstance(results, tuple) else (results,)
    if len(outs) != len(results) or not all(isinstance(out, Tensor) for out in outs):
        raise bad_argument(TypeError, "out", f"must hold one tensor for each result, of which there are {len(results)}")
    for result, out in zip(results, outs, strict=True):
        check_castable(result.dtype, out.dtype)
        _core.begin_write(out, "out")
    return tuple(map(_core.deliver, results, outs))


def make_kernel(function: Callable[..., Any]) -> Any:
    if isinstance(function, Watcher):
        return function
    if not isinstance(function, FunctionType):
        raise TypeError(f"kernel: expected a function made with def or lambda, not {type(function).__name__}")
    definition = Definition(function, tensors=())
    if function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or not definition.names:
        raise TypeError(f"kernel: '{function.__name__}' must have parameters, and neither *args nor **kwargs")
    if "out" in definition.names:
        raise TypeError(f"kernel: '{function.__name__}' must not have a parameter 'out'; a kernel adds its own")
    op: Any = build_form(
        definition,
        function.__name__,
        "function",
        lambda *args, **kwargs: _with_several_outs(op, *args, **kwargs),
        Watcher,
        lambda described, out: _resolve(op, described, out),
    )
    vars(op).update(record=_record, __module__=function.__module__, __qualname__=function.__qualname__)
    return op
