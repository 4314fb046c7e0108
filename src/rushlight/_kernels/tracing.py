"""Runs a user's function on stand-ins for elements, once for each way through its branches.

A stand-in is a tensor of a back end that adds every operator it is given to a graph. When Python asks
for its truth, the tracer picks an answer, and later runs the function again to give the other one.
"""

import linecache
import sys
from collections.abc import Callable, Iterable, Sequence
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from rushlight import _core
from rushlight._core import Elementwise, Flag, Kind, bool_, call_handling, hooks
from rushlight._core.errors import bad_argument, bad_call, fault_of
from rushlight._core.guarded import Guarded
from rushlight._devices import CPU
from rushlight._dispatch.backends import Backend
from rushlight._dispatch.elementwise import by_name, checked_arguments, user_trace
from rushlight._dispatch.promotion import Argument
from rushlight._dispatch.registry import FUNCTIONS
from rushlight._dispatch.traits import Trait
from rushlight._kernels.graph import Graph, Node, merged_type
from rushlight._tensor import Tensor

MOST_PATHS = 256
_REWORDED = (TypeError, ValueError, RuntimeError, NotImplementedError, AttributeError, IndexError)

# These depend on dtypes alone, so they are tried on a real tensor.
_SAMPLED = frozenset((Trait.CASTS, Trait.FILLS, Trait.ASKS_TYPE))
ON_ELEMENTS = _SAMPLED | {Trait.POINTWISE}


class Trace(NamedTuple):
    graph: Graph
    results: list[Node]


class _Branch(NamedTuple):
    condition: Node
    taken: bool
    line: str


class _Path:
    """One run of a function. It answers as `replayed` did, and after that always yes."""

    def __init__(self, replayed: Sequence[_Branch], guard: Node | None) -> None:
        self.replayed, self.guard = replayed, guard
        self.branches: list[_Branch] = []
        self.questions = 0
        self.results: list[Node] = []


def _line_among(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The first of these that is not the library's, with its source if that can be had."""
    for frame, number in frames:
        if not frame.f_globals.get("__name__", "").startswith("rushlight."):
            file = frame.f_code.co_filename
            source = linecache.getline(file, number, frame.f_globals).strip()
            return f'File "{file}", line {number}' + (f": {source}" if source else "")
    return ""


def _refusal(kind: type[Exception], problem: str, line: str) -> Exception:
    error = bad_call(kind, f"{problem}\n  {line}")
    vars(error)["_has_line"] = True
    return error


def _definition_line(function: Any) -> str:
    return f'File "{function.__code__.co_filename}", line {function.__code__.co_firstlineno}'


def _unknown(wanted: str) -> NoReturn:
    raise TypeError(f"an element is not known until the loop runs, so {wanted}")


class _Tracer(Backend):
    _flags = int(Flag.NOT_STRIDED)

    def __init__(self) -> None:  # it is no device, so it registers no name
        self.device, self.graph, self.path, self.is_running = CPU, Graph(), _Path((), None), True

    def element(self, node: Node) -> Tensor:
        return self.wrap(node, None, node.type.dtype)

    def node_of(self, value: Any) -> Node:
        if isinstance(value, Tensor):
            if value._storage.backend is self:
                node = self.payload(value)
                return self.graph.detached(node) if value._own_writes else node  # `x.data`
            raise TypeError("a kernel cannot use a tensor that is not its argument; pass it in, or use a Python number")
        numpy = sys.modules.get("numpy")
        value = value.item() if numpy and isinstance(value, numpy.generic) else value
        if not isinstance(value, (int, float)):
            raise TypeError(f"a kernel must return an element, a number or a tuple of them, not {type(value).__name__}")
        return self.graph.constant(value)

    def sizes(self, payload: Any) -> NoReturn:
        raise TypeError("a kernel sees one element at a time, and an element has no shape")

    def _elements(self, tensor: Tensor, caller: str) -> NoReturn:
        _unknown("it cannot become a Python number; use operators, such as rushlight.sin for math.sin")

    # Operators

    def _call(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self.is_running:
            raise RuntimeError(f"{op.__name__}: an element was used outside the kernel that it belongs to")
        name = op.__name__
        if isinstance(op, Elementwise):
            try:
                return self._elementwise(op, args, kwargs)
            except Exception as error:
                if fault_of(error) and "_has_line" not in vars(error):
                    hooks.explain(op, error, args, kwargs)
                raise
        if name == "__bool__":
            return self._branch(self.node_of(args[0]))
        if Trait.READS_ELEMENTS in op.traits:
            self._elements(args[0], name)
        if name == "detach":
            return self.element(self.graph.detached(self.node_of(args[0])))
        if op.traits & _SAMPLED and args:
            return self._sampled(op, args, kwargs)
        operands = (*args, *kwargs.values())
        if op.name in ("max", "min") and len(operands) == 2 and isinstance(operands[1], Tensor):
            return FUNCTIONS[f"{name}imum"](*operands)
        if Trait.POINTWISE in op.traits:
            return op.implementation(*args, **kwargs)
        raise TypeError(f"'{name.strip('_')}' is not an elementwise operator, so a kernel cannot use it")

    def _elementwise(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = checked_arguments(op, by_name(op, args, kwargs))
        if given is None:
            return NotImplemented
        if "out" in given or (op.in_place and not op.__name__.startswith("__")):  # `x += 1` rebinds, as for a number
            raise bad_call(TypeError, "cannot write to an element; use the result instead")
        options = {name: value for name, value in given.items() if isinstance(value, str)}
        operands = {name: self.node_of(value) for name, value in given.items() if name not in options}
        if isinstance(op, Guarded):
            results = self.inline(op.definition.function, operands)  # type: ignore[attr-defined]
        else:
            results = self.graph.apply(op.definition, operands, options, self.path.guard)
        return self.element(results[0]) if len(results) == 1 else tuple(map(self.element, results))

    def _sampled(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def sample(value: Any) -> Any:
            if not isinstance(value, Tensor) or value._storage.backend is not self:
                return value
            return _core.full([1] * (self.payload(value).type.kind == Kind.DIMENSIONED), 0, value.dtype)

        node = self.node_of(args[0])
        result = op(*map(sample, args), **{name: sample(value) for name, value in kwargs.items()})
        if Trait.ASKS_TYPE in op.traits:
            return result
        if result.device != CPU or result.dtype.is_complex:
            raise TypeError("an element can be neither complex nor moved to another device")
        type = Argument(min(node.type.kind, Kind.ZERO_DIM), result.dtype)
        if Trait.FILLS in op.traits:
            node = self.node_of(args[1] if len(args) > 1 else kwargs.get("fill_value", result.item()))
        return self.element(self.graph.converted(node, type))

    # Branches

    def _branch(self, value: Node) -> bool:
        path, condition = self.path, self.graph.converted(value, Argument(value.type.kind, bool_))
        path.questions += 1
        if path.questions > MOST_PATHS:
            _unknown("it cannot end a loop or a recursion; repeat a fixed number of times")
        for branch in path.branches:
            if branch.condition is condition:
                return branch.taken
        if len(path.branches) < len(path.replayed):
            branch = path.replayed[len(path.branches)]
            if branch.condition is not condition:
                raise RuntimeError("a kernel is run once for each branch, and this one did not repeat itself")
        else:
            branch = _Branch(condition, True, _line_among(walk_stack(sys._getframe())))
        path.branches.append(branch)
        path.guard = self.graph.narrowed(path.guard, condition, branch.taken)
        return branch.taken

    def _run(self, function: Callable[..., Any], arguments: dict[str, Node], path: _Path) -> None:
        code, elements = function.__code__, {name: self.element(node) for name, node in arguments.items()}
        leading = [elements.pop(name) for name in code.co_varnames[: code.co_posonlyargcount] if name in elements]
        outer, self.path = self.path, path
        try:
            returned = function(*leading, **elements)
        except Exception as error:
            line = _line_among(reversed(list(walk_tb(error.__traceback__)))) or _definition_line(function)
            if "_has_line" in vars(error):
                raise
            if type(error) not in _REWORDED:
                error.add_note(f"while tracing the kernel '{function.__name__}', with every branch taken in turn")
                raise
            problem = str(error)
            if path.branches and type(error) is not TypeError:
                problem += " (every branch is traced, whether or not an element takes it)"
            raise _refusal(type(error), problem, line).with_traceback(error.__traceback__) from None
        finally:
            self.path = outer
        try:
            path.results = [self.node_of(each) for each in (returned if type(returned) is tuple else [returned])]
            if not path.results:
                raise TypeError("a kernel must return something")
        except TypeError as error:
            line = path.branches[-1].line if path.branches else _definition_line(function)
            raise _refusal(TypeError, str(error), line) from None

    def inline(self, function: Callable[..., Any], arguments: dict[str, Node]) -> list[Node]:
        """The function's results, over all its paths. They merge here, so those of a caller do not multiply them."""
        paths: list[_Path] = []
        pending = [_Path((), self.path.guard)]
        while pending:
            path = pending.pop()
            self._run(function, arguments, path)
            paths.append(path)
            if len(path.results) != len(paths[0].results):
                counts = f"{len(paths[0].results)} and {len(path.results)}"
                problem = f"every branch must return the same number of results, but these return {counts}"
                raise _refusal(TypeError, problem, path.replayed[-1].line)
            for n in range(len(path.replayed), len(path.branches)):
                pending.append(_Path([*path.branches[:n], path.branches[n]._replace(taken=False)], self.path.guard))
            if len(paths) + len(pending) > MOST_PATHS:
                problem = f"has more than {MOST_PATHS} paths; use `where`, or move a branch to a kernel of its own"
                raise _refusal(TypeError, problem, path.branches[-1].line)
        kind = min(node.type.kind for node in arguments.values())
        return [
            self._merged(paths, place, merged_type([path.results[place] for path in paths], kind), 0)
            for place in range(len(paths[0].results))
        ]

    def _merged(self, paths: list[_Path], place: int, type: Argument, depth: int) -> Node:
        """One result of the paths that agree in their first `depth` branches."""
        if len(paths) == 1:
            return self.graph.converted(paths[0].results[place], type)
        then, otherwise = (
            self._merged([path for path in paths if path.branches[depth].taken == taken], place, type, depth + 1)
            for taken in (True, False)
        )
        return self.graph.select(paths[0].branches[depth].condition, then, otherwise)


def trace(function: Callable[..., Any], arguments: dict[str, Argument]) -> Trace:
    """The graph of a function for arguments of these types. Those left out take their defaults."""
    for name, argument in arguments.items():
        if argument.dtype.is_complex:
            raise bad_argument(NotImplementedError, name, "is complex, which a kernel cannot compute with")
    tracer = _Tracer()
    nodes = {name: tracer.graph.argument(argument) for name, argument in arguments.items()}
    outer, user_trace.call = user_trace.call, tracer._call
    try:
        results = _core.run_on(None, call_handling, Flag.MODE, tracer.inline, (function, nodes), {})
        return Trace(tracer.graph, results)
    finally:
        user_trace.call, tracer.is_running = outer, False
