"""What a user's function computes, as a graph of operators that can be written into any loop.

A node has the dtype that the same expression would have on tensors. Its value in the loop is of that
dtype too, except that half precision is held in float32, and a Python number in 64 bits.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rushlight import _core
from rushlight._compiler.casts import cast, computed_in
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.ir import Number, Value, constant, select, tracing
from rushlight._compiler.target import host
from rushlight._core import Kind, bool_, float64, int64
from rushlight._dispatch.element_functions import Definition
from rushlight._dispatch.promotion import Argument, category_of, common_dtype
from rushlight._kernels.tape import Tape

NUMBER_DTYPES = (bool_, int64, float64)  # by category
# The types of a built-in operator's results, and whether it may fail, by the types of its operands.
_rehearsed: dict[Hashable, tuple[list[Argument], bool]] = {}


class Node(NamedTuple):
    number: int  # its place in the graph, after all its operands
    type: Argument
    compute: Callable[..., Value] | None  # from the values of its operands; None for an argument
    operands: tuple[int, ...]
    operation: Hashable = None  # with the operands and the type, it says what `compute` does
    constant: Number | None = None
    may_fail: bool = False


def _differentiable(converted: Value, value: Value) -> Value:
    """A conversion, through which a change passes unrounded."""
    if converted is value:
        return value
    return with_derivative(converted, (value, lambda change, _: cast(change, converted.dtype)))


class Graph:
    """Asking twice for the same operation gives the same node, so paths share whatever they have in common."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.arguments: list[Node] = []
        self._known: dict[Hashable, Any] = {}

    def _add(
        self, key: Hashable, type: Argument, compute: Callable[..., Value], *operands: Node, **details: Any
    ) -> Node:
        numbers = tuple(each.number for each in operands)
        if (key, numbers) not in self._known:
            self.nodes.append(Node(len(self.nodes), type, compute, numbers, key, **details))
            self._known[key, numbers] = self.nodes[-1]
        return self._known[key, numbers]

    def argument(self, type: Argument) -> Node:
        self.nodes.append(Node(len(self.nodes), type, None, ()))
        self.arguments.append(self.nodes[-1])
        return self.nodes[-1]

    def constant(self, number: Number) -> Node:
        kind = NUMBER_DTYPES[category_of(number)]
        _core.check_fits(number, kind, "number")
        return self._add(repr(number), Argument(Kind.NUMBER, kind), partial(constant, number, kind), constant=number)

    def converted(self, node: Node, type: Argument) -> Node:
        def convert(value: Value) -> Value:
            if node.type.dtype is type.dtype:
                return value
            return _differentiable(cast(cast(value, type.dtype), computed_in(type.dtype)), value)

        return node if node.type == type else self._add(type, type, convert, node)

    def detached(self, node: Node) -> Node:
        return self._add("detach", node.type, with_derivative, node)

    def select(self, condition: Node, then: Node, otherwise: Node) -> Node:
        """Both choices have the type of the result."""
        return then if then is otherwise else self._add("select", then.type, select, condition, then, otherwise)

    def narrowed(self, guard: Node | None, condition: Node, holds: bool) -> Node:
        """Whether `guard` holds, and `condition` has this outcome."""
        if not holds:
            condition = self._add("not", condition.type, Value.__invert__, condition)
        if guard is None:
            return condition
        type = Argument(min(guard.type.kind, condition.type.kind), bool_)
        return self._add("and", type, Value.__and__, guard, condition)

    def apply(
        self, definition: Definition, operands: dict[str, Node], options: dict[str, str], guard: Node | None
    ) -> list[Node]:
        """The results of a built-in operator, which raises no error where `guard` is false."""
        key = (definition, *options.items(), *((name, node.number) for name, node in operands.items()))
        if key not in self._known:
            self._known[key] = _Application(definition, operands, options)
        application: _Application = self._known[key]
        guards = [guard] if guard is not None and application.may_fail else []
        return [
            self._add(
                (key, place),
                type,
                partial(application.result, place),
                *operands.values(),
                *guards,
                may_fail=application.may_fail,
            )
            for place, type in enumerate(application.types)
        ]

    def constants(self) -> list[Node]:
        return [node for node in self.nodes if node.constant is not None]

    def outline(self) -> Hashable:
        """Equal for graphs that compute the same, but for the values of their constants."""
        return tuple((node.type, node.operands, node.constant is None and node.operation) for node in self.nodes)

    def needed_for(self, results: Sequence[Node]) -> list[Node]:
        needed = {each.number for each in results}
        for node in reversed(self.nodes):
            if node.number in needed:
                needed.update(node.operands)
        return [self.nodes[number] for number in sorted(needed)]

    def emit(self, results: Sequence[Node], sources: Sequence[Node], given: Sequence[Value]) -> tuple[Value, ...]:
        """Writes the results' instructions into the loop that is being traced, given the values of the `sources`."""
        tape, needed = Tape(), self.needed_for(results)
        values = {
            node.number: tape.start(value, cast(value, computed_in(node.type.dtype)))
            for node, value in zip(sources, given, strict=True)
        }
        for node in needed:
            if node.compute is not None and node.number not in values:
                values[node.number] = tape.step(node.compute, [values[each] for each in node.operands])
        # A gradient's loop repeats every check, so it must see the real arguments even if it has no other use for them.
        may_fail = any(node.may_fail for node in needed)
        return tuple(
            tape.finish(values[node.number], cast(values[node.number], node.type.dtype), may_fail) for node in results
        )


def merged_type(nodes: Sequence[Node], kind: int) -> Argument:
    """The type of a choice among these, in a call whose strongest argument is of `kind`."""
    common = common_dtype(node.type for node in nodes)
    return Argument(kind, NUMBER_DTYPES[common._category] if kind == Kind.NUMBER else common)


class _Application:
    """A built-in operator with operands of known types."""

    def __init__(self, definition: Definition, operands: dict[str, Node], options: dict[str, str]) -> None:
        self.definition, self.operands, self.options = definition, operands, options
        kind = min(node.type.kind for node in operands.values())
        self.common = definition.common_dtype({name: node.type for name, node in operands.items()}, options)
        if kind == Kind.NUMBER:
            self.common = NUMBER_DTYPES[self.common._category]
        for name, node in operands.items():
            if node.constant is not None:
                definition.check_number(name, node.constant, self.common)
        described = tuple((name, node.type, node.constant is None) for name, node in operands.items())
        if (key := (definition, described, self.common, *options.items())) not in _rehearsed:
            with tracing(host()) as rehearsal:
                results = self._results([constant(0, computed_in(node.type.dtype)) for node in operands.values()])
            types = [Argument(kind, bool_ if each.dtype is bool_ else self.common) for each in results]
            _rehearsed[key] = types, bool(rehearsal.errors)
        self.types, self.may_fail = _rehearsed[key]

    def _results(self, values: Sequence[Value]) -> tuple[Value, ...]:
        definition, common, converted = self.definition, self.common, {}
        for (name, node), value in zip(self.operands.items(), values, strict=True):
            is_number = node.type.kind == Kind.NUMBER
            # Converted only if need be, so that half precision is not rounded between operators.
            if node.type.dtype is not common or (is_number and name in definition.exponents):
                if node.constant is None and node.type.kind != Kind.DIMENSIONED:
                    definition.require_fit(name, value, common)
                value = _differentiable(definition.conversion(name, node.type, common)(value), value)
            value.is_number = is_number
            converted[name] = value
        return definition.results(converted, self.options)

    def result(self, place: int, *values: Value) -> Value:
        if len(values) > len(self.operands):  # where the guard is false, divide 1 by 1
            values = tuple(select(values[-1], value, 1) for value in values[:-1])
        value = self._results(values)[place]
        return _differentiable(cast(value, computed_in(self.types[place].dtype)), value)
