"""Makes an elementwise operator of a user's function."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from rushlight import _core
from rushlight._compiler.ir import Number, Value
from rushlight._core import Kernel, Kind, complex128, dtype, float32
from rushlight._core.errors import bad_argument
from rushlight._core.guarded import Guarded
from rushlight._dispatch.element_functions import Definition
from rushlight._dispatch.elementwise import build_form, by_name
from rushlight._dispatch.promotion import Argument, category_of, check_castable
from rushlight._dispatch.rules import refuse_out
from rushlight._kernels.following import Pattern, Snapshot, Traced, Types
from rushlight._kernels.graph import NUMBER_DTYPES
from rushlight._tensor import Tensor

Order = tuple[int, ...]  # of a pattern's results


def _type_of(value: Tensor | complex) -> Argument:
    if isinstance(value, Tensor):
        return Argument(Kind.DIMENSIONED if value.ndim else Kind.ZERO_DIM, value.dtype)
    return Argument(Kind.NUMBER, (*NUMBER_DTYPES, complex128)[category_of(value)])


def _definition(pattern: Pattern, types: Types, order: Order) -> Definition:
    names = (*(name for name, _ in types), *(f"number {n}" for n in range(len(pattern.varying))))
    results = [pattern.results[n] for n in order]

    def element(**values: Value) -> tuple[Value, ...]:
        return pattern.emit(results, [values[name] for name in names])

    # With nothing to convert, the common dtype only limits the width of the vectors.
    dtypes = [node.type.dtype for node in pattern.graph.needed_for(results) if node.type.kind != Kind.NUMBER]
    widest = max(dtypes, key=lambda kind: kind.itemsize)
    common = float32 if any(kind.is_floating_point for kind in dtypes) else widest
    return Definition(element, lambda arguments: common, tensors=(), parameters=names, converts=False)


def _kernel(pattern: Pattern, types: Types, out: dtype | None, order: Order | None = None) -> Kernel:
    """Its operands are the arguments, and then the numbers that vary."""
    count = len(pattern.results)
    if out is not None and count > 1:
        raise bad_argument(TypeError, "out", f"must be a tuple of {count} tensors, one for each result")
    order = order or tuple(range(count))
    described = [*(each for _, each in types), *(node.type for node in pattern.varying)]
    return pattern.made((_kernel, out, order), lambda: _definition(pattern, types, order).resolve(described, out))


def _form(pattern: Pattern, types: Types, name: str) -> tuple[Any, list[int]]:
    """An operator for just these types, which records itself like any other, and where its results belong.

    Its floating results come first, since the first decides whether a call is recorded.
    """
    results = pattern.results
    order = tuple(sorted(range(len(results)), key=lambda n: not results[n].type.dtype.is_floating_point))
    definition = _definition(pattern, types, order)
    form = build_form(definition, name, "function", resolve=lambda _, out: _kernel(pattern, types, out, order))
    return form, [order.index(n) for n in range(len(order))]


def _traced(op: Any, snapshot: Snapshot, types: Types) -> Traced:
    """Where nothing is left for Python to do in later calls, it seals the operator."""
    traced = snapshot.traced(types)
    if snapshot.guards is None or not snapshot.has_only_constants():
        op.unseal()
    elif op.guards is not snapshot.guards:
        resolve = partial(_resolve, op, snapshot)
        op.seal(snapshot.guards, build_form(op.definition, op.__name__, "function", op.implementation, resolve=resolve))
    return traced


def _resolve(op: Any, snapshot: Snapshot, described: Sequence[tuple[int, Any]], out: dtype | None) -> Kernel:
    pairs = zip(op.definition.names, described, strict=True)
    types = tuple((name, Argument(*each)) for name, each in pairs if each[0] != Kind.ABSENT)
    traced = snapshot.traced(types)
    if snapshot.guards is None or traced.numbers:
        op.unseal()
    return _kernel(traced.fixed(), types, out)


def kernel_for(op: Any, tensors: Sequence[Tensor]) -> tuple[Kernel, tuple[Number, ...]]:
    """The kernel for these positional arguments, and the numbers that it takes after them."""
    by_name(op, tuple(tensors), {})
    types = tuple(zip(op.definition.names, map(_type_of, tensors), strict=False))
    snapshot = op.snapshot = op.snapshot.current()
    traced = _traced(op, snapshot, types)
    return _kernel(traced.pattern, types, None), traced.numbers


def _call(op: Any, given: dict[str, Any]) -> Any:
    """Gives NotImplemented for arguments that must first be converted, or refused."""
    values, has_tensor, out = [], False, given.get("out")
    traits: list[Any] = [_core.get_default_dtype()]  # they decide the types, and are quicker to come by
    for position, name in enumerate(op.definition.names):
        value = given.get(name)
        if value is None and position >= op.required:
            continue
        if isinstance(value, Tensor):
            has_tensor = True
            traits.append((name, value.dtype, not value.ndim))
        elif isinstance(value, (float, complex)) or (isinstance(value, int) and -(2**63) <= value < 2**63):
            traits.append((name, type(value)))
        else:
            return NotImplemented
        values.append(value)
    if not has_tensor or not (out is None or isinstance(out, Tensor)):
        return NotImplemented
    snapshot = op.snapshot = op.snapshot.current()
    if (known := snapshot.derived.get(key := tuple(traits))) is None:
        types = tuple((each[0], _type_of(value)) for each, value in zip(traits[1:], values, strict=True))
        pattern, numbers, *_ = _traced(op, snapshot, types)
        made = pattern.made((_form, op.__name__), partial(_form, pattern, types, op.__name__))
        known = snapshot.derived[key] = (*made, numbers)
    form, places, numbers = known
    results = form(*values, *numbers) if out is None else form(*values, *numbers, out=out)
    return results if len(places) == 1 else tuple(results[place] for place in places)


def _record(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    given = by_name(op, args, kwargs)
    if given.get("out") is not None:
        raise refuse_out(op)
    result = _call(op, given)
    return op.implementation(*args, **kwargs) if result is NotImplemented else result


def _with_several_outs(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    outs = kwargs.pop("out")
    results = op(*args, **kwargs)
    results = results if isinstance(results, tuple) else (results,)
    if len(outs) != len(results) or not all(isinstance(out, Tensor) for out in outs):
        raise bad_argument(TypeError, "out", f"must hold one tensor for each result, of which there are {len(results)}")
    for result, out in zip(results, outs, strict=True):
        check_castable(result.dtype, out.dtype)
        _core.begin_write(out, "out")
    return tuple(map(_core.deliver, results, outs))


def make_kernel(function: Callable[..., Any]) -> Any:
    if isinstance(function, Guarded):
        return function
    if not isinstance(function, FunctionType):
        raise TypeError(f"kernel: expected a function made with def or lambda, not {type(function).__name__}")
    definition = Definition(function, tensors=())
    if function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or not definition.names:
        raise TypeError(f"kernel: '{function.__name__}' must have parameters, and neither *args nor **kwargs")
    if "out" in definition.names:
        raise TypeError(f"kernel: '{function.__name__}' must not have a parameter 'out'; a kernel adds its own")

    def unsealed_call(*args: Any, **kwargs: Any) -> Any:
        if isinstance(kwargs.get("out"), (tuple, list)):
            return _with_several_outs(op, args, kwargs)
        return _call(op, by_name(op, args, kwargs))

    op: Any = build_form(definition, function.__name__, "function", unsealed_call, Guarded)
    vars(op).update(record=_record, __module__=function.__module__, __qualname__=function.__qualname__)
    op.snapshot = Snapshot(function, function.__code__)
    return op
