"""The table of operators, and the decorators that enter one in it."""

import sys
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from rushlight import _deferred
from rushlight._core import Operator
from rushlight._tensor import Tensor

Definition = TypeVar("Definition", bound=Callable[..., Any])


class Table(dict[str, Any]):
    """By public name, what has been defined so far. Looking up any other name imports the module that defines it."""

    def __init__(self, names_by_module: dict[str, str]) -> None:
        self.homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def __missing__(self, name: str) -> Any:
        __import__(f"rushlight.{self.homes[name]}")
        if name not in self:  # the module is still being imported, further up this thread's stack
            raise KeyError(name)
        return self[name]

    def complete(self) -> dict[str, Any]:
        """Every entry, at the cost of importing them all."""
        return {name: self[name] for name in [*self, *self.homes]}


# What the package exports, and what is attached to Tensor.
FUNCTIONS = Table(_deferred.FUNCTIONS)
METHODS = Table(_deferred.METHODS)


class _DeferredMethod:
    """Holds a method's place until its first use. `Tensor.__getattr__` would slow every method down."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Tensor | None, owner: type) -> Any:
        return METHODS[self.name].__get__(instance, owner)

    def __set__(self, instance: Tensor, value: Any) -> None:
        METHODS[self.name]  # which takes this one's place, and may be a property with a setter
        setattr(instance, self.name, value)


for _name in METHODS.homes:
    setattr(Tensor, _name, _DeferredMethod(_name))


def publish(op: Any, name: str, *, function: bool, method: bool) -> None:
    if function:
        FUNCTIONS[name] = op
    if method:
        METHODS[name] = op
        # A deferred method that a program has replaced stays replaced.
        if name not in METHODS.homes or isinstance(vars(Tensor).get(name), _DeferredMethod):
            setattr(Tensor, name, op)


def describe(op: Operator, name: str, definition: Callable[..., Any], is_function: bool) -> Operator:
    """Gives an operator its name, and its definition's signature as its schema."""
    vars(op).update(
        __name__=sys.intern(name),
        __qualname__=name if is_function else f"Tensor.{name}",
        __module__="rushlight",
        __doc__=definition.__doc__,
        __wrapped__=definition,
    )
    code = getattr(definition, "__code__", None)
    op.takes_device = code is not None and "device" in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return op


class _Naming(Protocol):
    def __call__(self, *names: str) -> Callable[[Definition], Definition]: ...


def _decorator(function: bool, method: bool) -> _Naming:
    def with_names(*names: str) -> Callable[[Definition], Definition]:
        def decorate(definition: Definition) -> Any:
            name, *aliases = names or [definition.__name__]
            op = describe(Operator(definition), name, definition, function)
            op.is_pure = op.is_replayed = True
            for each in (name, *aliases):
                publish(op, each, function=function, method=method)
            return op

        return decorate

    return with_names


# Each takes the public name and its aliases, by default the definition's own name.
operator: _Naming = _decorator(function=True, method=True)
function: _Naming = _decorator(function=True, method=False)
method: _Naming = _decorator(function=False, method=True)
private: _Naming = _decorator(function=False, method=False)


def stateful(op: Definition) -> Definition:
    """Declares that an operator reads or changes more than its tensors' elements, so that no call of it is replayed."""
    op.is_pure = op.is_replayed = False  # type: ignore[attr-defined]
    return op


def export(definition: Definition) -> Definition:
    """Exports a class, or a function that takes no tensor and so is no operator."""
    definition.__module__ = "rushlight"
    FUNCTIONS[definition.__name__] = definition
    return definition


def plain_method(definition: Definition) -> Definition:
    """A method that is no operator: any tensor reaches it as it is, whatever its flags."""
    publish(definition, definition.__name__, function=False, method=True)
    return definition


def attribute(name: str) -> Callable[[Definition], Definition]:
    """A property of Tensor, which is an operator if it is given one."""

    def decorate(getter: Definition) -> Definition:
        publish(property(getter, doc=getter.__doc__), name, function=False, method=True)
        return getter

    return decorate


def alias(op: Any, *names: str) -> None:
    """More names for an operator, and for its in-place form if it has one."""
    for name in names:
        for table, is_function in ((FUNCTIONS, True), (METHODS, False)):
            for suffix in ("", "_"):
                if found := table.get(op.__name__ + suffix):
                    publish(found, name + suffix, function=is_function, method=not is_function)
