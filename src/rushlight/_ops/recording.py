"""How an operator tells autograd about itself, and the slow path that records its calls.

Each operator that can return a floating tensor declares one of `derivative`, `composite`,
`without_gradient` and `recorder`. An in-place form `name_` goes by the derivatives of `name`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from rushlight._autograd.graph import (
    REQUIRES_GRAD,
    Edge,
    Gradients,
    Node,
    Saved,
    attach,
    attach_results,
    edge_of,
    freed_error,
    named_node,
)
from rushlight._autograd.writes import check_writable, record_write
from rushlight._core import call_handling, hooks
from rushlight._ops.registry import METHODS
from rushlight._tensor import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

_FROM_ENGINE = ("grad", "grads", "needs")
_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    "shape": lambda tensor: tensor.shape,
    "dtype": lambda tensor: tensor.dtype,
    "strides": lambda tensor: tensor.stride(),
    "offset": lambda tensor: tensor.storage_offset(),
}


def unrecorded(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    return call_handling(REQUIRES_GRAD, op, args, kwargs)


def composite(op: Function) -> Function:
    """Declares that an operator only calls others, which record themselves. It must not hand a tensor to `_core`."""
    op.ignored_flags |= REQUIRES_GRAD  # type: ignore[attr-defined]
    return op


def without_gradient(op: Function) -> Function:
    """Declares that no gradient flows from an operator's result to its arguments."""
    vars(op)["record"] = unrecorded
    return op


def recorder(*ops: Any) -> Callable[[Function], Function]:
    """Decorates a function that stands in for these operators, with the same arguments, when a gradient is needed."""

    def decorate(function: Function) -> Function:
        for op in ops:
            vars(op)["record"] = lambda op, args, kwargs: function(*args, **kwargs)
        return function

    return decorate


class _Rule(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]


def derivative(ops: Any, *inputs: str) -> Callable[[Function], Function]:
    """Decorates the function that gives the gradients of some tensor arguments of an operator, or of a tuple of them.

    It returns one gradient for each name in `inputs`: alone, or as a tuple if they are several,
    and as a list for a list of tensors. The engine sums away broadcasting and converts the dtype.
    One that is mostly zeros may be a `Partial`. Written with operators, it is differentiable in turn.
    Only what its parameters name is kept:

    - `grad`, the gradient of the first result; or `grads`, one or None for each result.
    - `needs`, whether each of `inputs` wants its gradient.
    - `result`, or any of the operator's own parameters.
    - Such a name with `_shape`, `_dtype`, `_strides` or `_offset` added, which keeps no memory alive.
    """

    def decorate(function: Function) -> Function:
        code = function.__code__
        for op in ops if isinstance(ops, tuple) else (ops,):
            vars(op).setdefault("rules", []).append(_Rule(function, inputs, code.co_varnames[: code.co_argcount]))
        return function

    return decorate


def keep(value: Any, written: Tensor | None) -> Any:
    """An argument as it is kept for the backward pass. One that `written` is about to overwrite is copied."""
    if isinstance(value, Tensor):
        return Saved(value.clone() if written is not None and value._storage is written._storage else value)
    if isinstance(value, list | tuple) and value and any(isinstance(item, Tensor) for item in value):
        return _SavedItems(keep(item, written) for item in value)
    return list(value) if isinstance(value, list) else value


class _SavedItems(tuple[Any, ...]):
    __slots__ = ()

    def unpack(self, node: Node) -> tuple[Any, ...]:
        return tuple([restored(item, node) for item in self])


def restored(value: Any, node: Node) -> Any:
    return value.unpack(node) if type(value) is Saved or type(value) is _SavedItems else value


def writes_in_place(op: Any) -> bool:
    name: str = op.__name__
    return name.endswith("_") and not name.endswith("__")


def refuse_out(op: Any) -> RuntimeError:
    return RuntimeError(
        f"{op.__name__}: 'out' cannot be used when an argument requires grad; use no_grad() or detach()"
    )


def finish(node: Node, result: Any, args: Arguments) -> None:
    """Attaches the results of a call that made them anew."""
    results = result if isinstance(result, tuple) else (result,)
    for each in results:
        # A view of one of the operator's own temporaries is, to everyone else, a tensor of its own.
        if (
            isinstance(each, Tensor)
            and each._base is not None
            and each._storage is not getattr(args[0] if args else None, "_storage", None)
        ):
            each._base = None
    attach_results(results, node)


class _ClosureNode(Node):
    __slots__ = ("gradient",)

    gradient: Callable[[Tensor], Any]

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        return (self.gradient(grads[0]),)


def recorded(result: Tensor, input: Tensor, operator_name: str, gradient: Callable[[Tensor], Any]) -> Tensor:
    """For a `recorder`: attaches a result that has one input. `gradient` must hold on to no tensor."""
    if edge := edge_of(input):
        node = named_node(_ClosureNode, operator_name)((edge,))
        node.gradient = gradient
        node.outputs.append((result.shape, result.dtype))
        attach(result, node)
    return result


class _RuleNode(Node):
    __slots__ = ("kept", "steps")

    kept: dict[str, Any]
    steps: list[tuple[_Rule, list[int | None]]]  # with the length of each input that is a list

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        found: list[Tensor | None] = []
        for rule, lengths in self.steps:
            wanted, position = [], len(found)
            for length in lengths:
                end = position + (1 if length is None else length)
                wanted.append(any(needs[position:end]))
                position = end
            if not any(wanted) or (grads[0] is None and "grad" in rule.parameters):
                found += [None] * (position - len(found))
                continue
            given = {"grad": grads[0], "grads": grads, "needs": wanted}
            try:
                arguments = [
                    given[name] if name in given else restored(self.kept[name], self) for name in rule.parameters
                ]
            except KeyError:
                raise freed_error(self) from None
            results = rule.function(*arguments)
            for length, result in zip(lengths, results if len(lengths) > 1 else (results,), strict=True):
                found += [result] if length is None else result or [None] * length
        return found

    def release(self) -> None:
        self.kept = {name: value for name, value in self.kept.items() if type(value) not in (Saved, _SavedItems)}


class _Schema:
    """Records the calls of one operator by its rules."""

    def __init__(self, op: Any, rules: list[_Rule]) -> None:
        definition = op.__wrapped__
        code = definition.__code__
        self.rules, self.in_place = rules, writes_in_place(op)
        self.node_class = named_node(_RuleNode, op.__name__)
        self.positional = code.co_varnames[: code.co_argcount]
        self.defaults = dict(zip(self.positional[::-1], (definition.__defaults__ or ())[::-1], strict=False))
        self.defaults |= definition.__kwdefaults__ or {}
        has_varargs = code.co_flags & 0x04
        self.varargs = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if has_varargs else None

    def _kept(self, name: str, values: Keywords, written: Tensor | None) -> Any:
        if name in values:
            return keep(values[name], written)
        owner, _, attribute = name.rpartition("_")
        value, read = values[owner], _ATTRIBUTES[attribute]
        if isinstance(value, list | tuple):
            return [read(item) if isinstance(item, Tensor) else None for item in value]
        return read(value) if isinstance(value, Tensor) else None

    def __call__(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        if kwargs.get("out") is not None:
            raise refuse_out(op)
        values = self.defaults | kwargs
        values.update(zip(self.positional, args, strict=False))
        if self.varargs:
            values[self.varargs] = args[len(self.positional) :]
        if not all(name in values for name in self.positional):
            return unrecorded(op, args, kwargs)  # which raises
        written = values[self.positional[0]] if self.in_place else None
        if written is not None:
            check_writable(written, op.__name__)
        old_value = edge_of(written)

        edges: list[Edge | None] = []
        steps, kept, from_result = [], {}, []
        for rule in self.rules:
            own: list[Edge | None] = []
            lengths: list[int | None] = []
            for name in rule.inputs:
                value = values[name]
                is_list = isinstance(value, list | tuple)
                own += map(edge_of, value) if is_list else (edge_of(value),)
                lengths.append(len(value) if is_list else None)
            if any(own):
                edges += own
                steps.append((rule, lengths))
                for name in rule.parameters:
                    if name.startswith("result"):
                        from_result.append(name)
                    elif name not in kept and name not in _FROM_ENGINE:
                        kept[name] = self._kept(name, values, written)

        result = unrecorded(op, args, kwargs)
        if not edges or result is NotImplemented or (written is None and args and result is args[0]):
            return result
        node = self.node_class(edges)
        node.steps, node.kept = steps, kept
        for name in from_result:
            if name != "result":
                kept[name] = self._kept(name, {"result": result}, None)
            elif isinstance(result, tuple):
                kept[name] = _SavedItems(
                    Saved(each, n) if isinstance(each, Tensor) else each for n, each in enumerate(result)
                )
            else:
                kept[name] = Saved(result, 0)
        if written is None:
            finish(node, result, args)
        elif written.dtype.is_floating_point:
            record_write(written, node, old_value)
        return result


def _undeclared(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Allows what cannot have a gradient, and refuses to drop one silently."""
    if writes_in_place(op) and args and isinstance(args[0], Tensor):
        check_writable(args[0], op.__name__)
        result = args[0] if args[0].dtype.is_floating_point else unrecorded(op, args, kwargs)
    else:
        result = unrecorded(op, args, kwargs)
    for each in result if isinstance(result, tuple) else (result,):
        if isinstance(each, Tensor) and each.dtype.is_floating_point:
            raise NotImplementedError(f"{op.__name__}: has no derivative; use no_grad() or detach()")
    return result


def _record(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    attributes = op.__dict__
    if "record" not in attributes:
        twin = METHODS.get(op.__name__[:-1]) if writes_in_place(op) else None
        rules = attributes.get("rules", getattr(twin, "rules", None))
        attributes["record"] = _undeclared if rules is None else _Schema(op, rules)
    return attributes["record"](op, args, kwargs)


hooks.record = _record
