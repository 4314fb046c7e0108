"""Keeps a user's function's traces current, and shares loops among traces that differ only in their numbers."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from types import FunctionType, GetSetDescriptorType, MethodDescriptorType
from typing import Any, NamedTuple, TypeVar

from rushlight import _core
from rushlight._compiler.ir import Number, Value
from rushlight._core import Operator, TensorBase, dtype
from rushlight._core.guarded import Guarded
from rushlight._core.tuning import MAX_OPERANDS
from rushlight._devices import device
from rushlight._dispatch.promotion import Argument
from rushlight._dispatch.registry import METHODS
from rushlight._kernels.graph import Node
from rushlight._kernels.guards import guards_for
from rushlight._kernels.tracing import ON_ELEMENTS, Trace, trace
from rushlight._late import LateMember
from rushlight._ops.creation.dtype_info import finfo, iinfo
from rushlight._tensor import Tensor

_Made = TypeVar("_Made")
Types = tuple[tuple[str, Argument], ...]  # of the arguments that are given, by name

_LAYERS = ("rushlight.nn.functional", "rushlight._ops.nn.", "rushlight._ops.pointwise.activations")
_CHANGES_TO_VARY = 2  # a number that is set once stays a constant, which LLVM can fold
_MOST_VARYING = 12
# About what a family's loops take in machine code and Python objects, and how much of that is kept for later traces.
_FAMILY_BYTES, _NODE_BYTES, _KEPT_BYTES = 64 << 10, 2 << 10, 16 << 20


def _home_of(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__"))


def _known(value: Any) -> Iterable[Any] | None:
    """The library's functions that need a tensor read nothing else. A real tensor is opaque, and so are factories."""
    kind = type(value)
    if kind is LateMember:
        return [value.loaded()]
    if kind is Guarded:
        return [value.definition.function]
    if issubclass(kind, Operator):
        name, home = value.__name__, str(getattr(value.implementation, "__module__", ""))
        is_method = METHODS.get(name) is value
        is_known = is_method or bool(value.traits & ON_ELEMENTS) or home.startswith(_LAYERS)
    elif kind is FunctionType:
        is_known = _home_of(value).startswith(_LAYERS)
    elif kind is property:
        is_ours = str(getattr(value.fget, "__module__", "")).startswith("rushlight.")
        is_known = is_ours and any(each is value for each in vars(Tensor).values())
    elif kind in (GetSetDescriptorType, MethodDescriptorType):
        is_known = value.__objclass__ in (Tensor, TensorBase)
    else:
        is_known = kind in (dtype, device) or value is finfo or value is iinfo
    return () if is_known else None


def _patched_operators() -> list[FunctionType]:
    """The special methods that a program has given to Tensor."""
    return [
        each
        for name, each in vars(Tensor).items()
        if type(each) is FunctionType and name[:2] == "__" and not _home_of(each).startswith("rushlight.")
    ]


class Pattern:
    """A trace in which some constants have become further arguments. Every loop for it is made from this one."""

    def __init__(self, found: Trace, varying: list[Node]) -> None:
        self.graph, self.results, self.varying = *found, varying
        self._made: dict[Hashable, Any] = {}

    def emit(self, results: list[Node], values: Sequence[Value]) -> tuple[Value, ...]:
        """The values are the function's arguments, and then the numbers that vary."""
        return self.graph.emit(results, [*self.graph.arguments, *self.varying], values)

    def made(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """What is built on this pattern, such as its kernels, lives as long as it does."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


class _Family:
    """Traces that differ only in their constants."""

    def __init__(self, found: Trace) -> None:
        self.nbytes = _FAMILY_BYTES + _NODE_BYTES * len(found.graph.nodes)
        # The loop of a gradient has an operand for each argument and each result, and for the gradient of each.
        self._room = min(MAX_OPERANDS - 2 * (len(found.graph.arguments) + len(found.results)), _MOST_VARYING)
        self._last: dict[int, str] = {}
        self._changes: dict[int, int] = {}
        self._latest: dict[bool, tuple[Hashable, Pattern]] = {}

    def note(self, constants: list[Node]) -> list[Node]:
        """Returns those that keep changing."""
        for node in constants:
            before, self._last[node.number] = self._last.get(node.number), repr(node.constant)
            self._changes[node.number] = self._changes.get(node.number, -1) + (before != repr(node.constant))
        varying = [node for node in constants if self._changes[node.number] >= _CHANGES_TO_VARY]
        return varying[: max(self._room, 0)]

    def pattern(self, found: Trace, varying: list[Node]) -> Pattern:
        key = tuple(None if node in varying else repr(node.constant) for node in found.graph.constants())
        latest = self._latest.get(bool(varying))
        if latest is None or latest[0] != key:
            latest = self._latest[bool(varying)] = key, Pattern(found, varying)
        return latest[1]


class _Families:
    """Those that were traced last. They outlive their functions, since a program may make a kernel for each call."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, _Family] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.RLock()
        os.register_at_fork(after_in_child=self._lock._at_fork_reinit)  # type: ignore[attr-defined]

    def of(self, found: Trace, origin: Hashable) -> _Family:
        key = (origin, found.graph.outline(), tuple(node.number for node in found.results))
        with self._lock:
            if (family := self._kept.pop(key, None)) is None:
                family = _Family(found)
                self._nbytes += family.nbytes
            self._kept[key] = family
            while self._nbytes > _KEPT_BYTES and len(self._kept) > 1:
                self._nbytes -= self._kept.popitem(last=False)[1].nbytes
        return family


_families = _Families()


class Traced(NamedTuple):
    pattern: Pattern
    numbers: tuple[Number, ...]  # what varies in it, as this trace found it
    trace: Trace
    family: _Family

    def fixed(self) -> Pattern:
        """With every number a constant, for a loop that can be given no more operands."""
        return self.family.pattern(self.trace, []) if self.numbers else self.pattern


class Snapshot:
    """A function, for as long as all that it can read stays the same. If that cannot be guarded, for one call."""

    def __init__(self, function: Callable[..., Any], origin: Hashable) -> None:
        self.function, self._origin = function, origin
        for _ in range(2):  # the first walk may load methods, which changes the class that it guards
            self.guards = guards_for([function, *_patched_operators()], _known, [Tensor])
            if self.guards is None or self.guards.hold():
                break
        self.derived: dict[Hashable, Any] = {}  # what a caller has worked out from the traces
        self._traces: dict[Hashable, Traced] = {}

    def __deepcopy__(self, memo: Any) -> "Snapshot":
        return self  # as for the function itself

    def current(self) -> "Snapshot":
        return self if self.guards is not None and self.guards.hold() else Snapshot(self.function, self._origin)

    def traced(self, types: Types) -> Traced:
        if (traced := self._traces.get(key := (_core.get_default_dtype(), types))) is None:
            found = trace(self.function, dict(types))
            family = _families.of(found, (self._origin, key))
            varying = family.note(found.graph.constants())
            numbers: Any = tuple(node.constant for node in varying)
            traced = self._traces[key] = Traced(family.pattern(found, varying), numbers, found, family)
            if self.guards is not None and not self.guards.hold():  # the function has changed something
                self.guards = None
        return traced

    def has_only_constants(self) -> bool:
        return not any(each.numbers for each in list(self._traces.values()))
