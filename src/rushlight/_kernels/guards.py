"""Guards all that some Python functions could read, so that running them again can be skipped.

It goes by what is reachable, and not by what a run was seen to do. An object that the code only takes an
attribute of, as in `config.scale`, is guarded for that attribute. One that it has in hand may go anywhere, so it
is guarded for its contents, its special methods, and every attribute that any reachable code names. Whatever
keeps state in C, such as an array, an iterator or a clock, is opaque, and then there are no guards.

Take the guards before a call. If they do not hold after it, the call has side effects, and must not be skipped.
"""

import builtins
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
    WrapperDescriptorType,
)
from typing import Any

from rushlight._core.guards import ABSENT, Guards, Place
from rushlight._kernels.reads import ASSIGNING, CONSTRUCTING, FORMATTING, Chain, Item, reads_of
from rushlight._late import LateModule, table

# For an object that the caller knows: what else using it may read. None for any other.
Knowledge = Callable[[Any], Iterable[Any] | None]

MOST_GUARDS = 20_000  # checking more takes about as long as running a small function

_IMMUTABLE_CLASS = 1 << 8  # a flag of most classes that are written in C; the rest show it by their methods
_VALUES = {NoneType, bool, int, float, complex, str, bytes, range, type(...), type(NotImplemented)}
_CONTAINERS = (tuple, list, set, frozenset, OrderedDict, dict)
# Their C methods read nothing but an instance's contents and attributes.
_PLAIN_CLASSES = {*_VALUES, *_CONTAINERS, object, type, defaultdict, ModuleType, SimpleNamespace}
_C_METHODS = (WrapperDescriptorType, MethodDescriptorType, ClassMethodDescriptorType)
_PLAIN_LOOKUPS = {id(each.__getattribute__) for each in _PLAIN_CLASSES}
_PURE_MODULES = ("math", "cmath", "_operator")
_PURE_NAMES = """
    abs all any bool bytes callable chr complex dict divmod enumerate filter float frozenset int isinstance issubclass
    iter len list map max min next ord pow range reversed round set slice sorted sum tuple zip
"""
# Built-in functions and classes that keep no state, with the special methods that they may call.
_PURE = {id(getattr(builtins, name)): frozenset[str]() for name in _PURE_NAMES.split()}
_PURE |= {id(each): FORMATTING for each in (str, repr, format)} | {id(type): CONSTRUCTING, id(super): frozenset()}
# Special methods that neither syntax nor a pure function calls, unless `reads` or `_PURE` names them.
_ON_REQUEST = {*CONSTRUCTING, *FORMATTING, *ASSIGNING, "__del__", "__dir__", "__init_subclass__", "__set_name__"}
_ON_REQUEST |= {"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__", "__replace__"}
_ON_REQUEST |= {"__copy__", "__deepcopy__"}
# The classes that only carry other objects, and the fields that hold those.
_CARRIERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    partial: ("func", "args", "keywords"),
    slice: ("start", "stop", "step"),
}
_FUNCTION_FIELDS = [vars(FunctionType)[name] for name in ("__code__", "__defaults__", "__kwdefaults__")]
_attributes_of_class = vars(type)["__dict__"].__get__


class _OpaqueError(Exception):
    pass


def _class_attribute(cls: type, name: str) -> Any:
    """As it is stored, with no descriptor called."""
    for base in cls.__mro__:
        if name in (attributes := _attributes_of_class(base)):
            return attributes[name]
    return ABSENT


def _is_pure(value: Any) -> bool:
    """Whether it is a function or a value of C's that depends on nothing."""
    kind = type(value)
    if kind in _C_METHODS:
        return value.__objclass__ in _PLAIN_CLASSES
    if kind is BuiltinFunctionType:
        owner = value.__self__
        if type(owner) is ModuleType:
            return owner.__name__ in _PURE_MODULES or (owner.__name__, value.__name__) == ("_functools", "reduce")
        return type(owner) is type and owner in _PLAIN_CLASSES
    if kind is type and value.__module__ == "builtins":
        return issubclass(value, BaseException)
    if kind.__module__ == "numpy" and (numpy := sys.modules["numpy"]):
        return isinstance(value, (numpy.number, numpy.bool_)) or (
            kind is numpy.ufunc and vars(numpy).get(value.__name__) is value
        )
    return kind.__name__ == "_tuplegetter"  # a field of a named tuple


class _Walk:
    def __init__(self, known: Knowledge) -> None:
        self.guards, self._known = Guards(), known
        self._found: dict[tuple[int, int, Any], Any] = {}
        self._in_hand: dict[int, Any] = {}
        self._waiting: list[Any] = []
        self._names: set[str] = set()  # the attributes that some code may ask for
        self._may_catch = False  # until some code can, to ask for an attribute that a function lacks ends the call
        # Classes and objects in hand, with the names that each is guarded for so far.
        self._classes: dict[type, set[str]] = {}
        self._with_specials: set[type] = set()
        self._objects: list[tuple[Any, set[str]]] = []

    def _guard(self, place: Place, holder: Any, key: Any = None) -> Any:
        if (at := (place, id(holder), key)) not in self._found:
            self._found[at] = self.guards.add(place, holder, key)
            if self.guards.size > MOST_GUARDS:
                raise _OpaqueError
        return self._found[at]

    def _guard_class(self, cls: type) -> None:
        if cls not in _PLAIN_CLASSES and cls is not FunctionType and not self._guard(Place.VERSION, cls):
            raise _OpaqueError

    def _class_of(self, value: Any) -> type:
        kind = type(value)
        if kind not in _PLAIN_CLASSES and kind is not FunctionType:
            self._guard_class(self._guard(Place.CLASS, value))
        return kind

    def _own_attribute(self, value: Any, name: str) -> Any:
        kind = type(value)
        if not kind.__dictoffset__:
            return ABSENT
        attributes = vars(value) if kind is ModuleType else self._guard(Place.ATTRIBUTES, value)
        return self._guard(Place.ITEM, attributes, name)

    def take(self, *values: Any) -> None:
        """The code may have these in hand."""
        for value in values:
            if type(value) not in _VALUES and value is not ABSENT and id(value) not in self._in_hand:
                self._in_hand[id(value)] = value
                self._waiting.append(value)

    def take_named_methods(self, cls: type) -> None:
        self._guard_class(cls)
        self._classes[cls] = set()

    def _take_instances(self, cls: type) -> None:
        if cls in self._with_specials:
            return
        self._with_specials.add(cls)
        self._guard_class(cls)
        self._classes[cls] = set()
        for base in cls.__mro__:
            if base not in _PLAIN_CLASSES:
                if base.__flags__ & _IMMUTABLE_CLASS:
                    raise _OpaqueError
                for name, each in _attributes_of_class(base).items():
                    is_special = name.startswith("__") and name.endswith("__") and name not in _ON_REQUEST
                    is_method = callable(each) or isinstance(each, (staticmethod, classmethod))
                    if (is_special and is_method) or type(each) is BuiltinFunctionType:  # as `__new__` of a C class
                        self.take(each)

    # Chains

    def _step(self, value: Any, step: str | Item) -> Any:
        """What the step gives, or ABSENT if it would run code."""
        if isinstance(step, Item):
            return self._guard(Place.ITEM, value, step.key) if type(value) is dict else ABSENT
        kind = self._class_of(value)
        if id(_class_attribute(kind, "__getattribute__")) not in _PLAIN_LOOKUPS:
            return ABSENT
        inherited = _class_attribute(kind, step)
        if issubclass(kind, type):
            self._guard_class(value)
            found = _class_attribute(value, step) if inherited is ABSENT else ABSENT
            return found if type(found) is FunctionType or not hasattr(type(found), "__get__") else ABSENT
        if type(inherited) is MemberDescriptorType:
            return self._guard(Place.FIELD, value, inherited)
        if hasattr(type(inherited), "__get__"):
            return ABSENT
        if kind is LateModule and step in table(value.__name__):
            getattr(value, step)  # which loads it
        own = self._own_attribute(value, step)
        return inherited if own is ABSENT else own

    def _follow(self, function: FunctionType, chain: Chain) -> None:
        if not chain.is_global:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(chain.name)]
            value = self._guard(Place.CELL, cell)
        elif type(function.__globals__) is not dict:
            raise _OpaqueError
        elif (value := self._guard(Place.ITEM, function.__globals__, chain.name)) is ABSENT:
            value = self._guard(Place.ITEM, function.__builtins__, chain.name)
        for step in chain.steps:
            if value is ABSENT or (following := self._step(value, step)) is ABSENT:
                break
            value = following
        self.take(value)

    # Objects in hand

    def _visit_function(self, function: FunctionType) -> None:
        code, defaults, keyword_defaults = (self._guard(Place.FIELD, function, each) for each in _FUNCTION_FIELDS)
        if (reads := reads_of(code)) is None:
            raise _OpaqueError
        self.take(defaults, keyword_defaults)
        self._names |= reads.attributes
        if reads.may_catch and not self._may_catch:
            self._may_catch = True
            self._objects = [(each, set()) for each, _ in self._objects]
        for chain in reads.chains:
            self._follow(function, chain)

    def _visit_contents(self, value: Any, kind: type) -> None:
        if kind in _CONTAINERS and len(value) > MOST_GUARDS:
            raise _OpaqueError
        if issubclass(kind, dict):
            order = OrderedDict.keys(value) if issubclass(kind, OrderedDict) else dict.keys(value)
            self.take(*self._guard(Place.CONTENTS, order), *self._guard(Place.CONTENTS, dict.values(value)))
            if issubclass(kind, defaultdict):
                self.take(self._guard(Place.FIELD, value, vars(defaultdict)["default_factory"]))
        elif type(_class_attribute(kind, "__iter__")) is not WrapperDescriptorType:
            raise _OpaqueError
        else:
            self.take(*value if issubclass(kind, (tuple, frozenset)) else self._guard(Place.CONTENTS, value))

    def _visit(self, value: Any) -> None:
        kind = type(value)
        if (rest := self._known(value)) is not None:
            self.take(*rest)
        elif id(value) in _PURE:
            self._names |= _PURE[id(value)]
        elif kind in _CARRIERS:
            self._names |= CONSTRUCTING if kind is classmethod else set()
            self.take(*(getattr(value, field) for field in _CARRIERS[kind]))
        elif kind is MemberDescriptorType or _is_pure(value):
            pass  # a slot is guarded in each object that has it
        elif kind in (*_C_METHODS, BuiltinFunctionType, GetSetDescriptorType):
            raise _OpaqueError
        elif kind is FunctionType:
            self._visit_function(value)
            self._objects.append((value, set()))
        elif issubclass(kind, type):
            self._names |= CONSTRUCTING
            self._take_instances(value)
            self._take_instances(self._class_of(value))
        else:
            self._take_instances(self._class_of(value))
            self._objects.append((value, set()))
            if issubclass(kind, _CONTAINERS):
                self._visit_contents(value, kind)
            elif issubclass(kind, ModuleType):
                self.take(self._own_attribute(value, "__getattr__"))

    def _guard_new_names(self) -> None:
        for cls, done in self._classes.items():
            names, attributes = self._names - done, [_attributes_of_class(base) for base in cls.__mro__]
            done |= names
            if cls not in self._with_specials:
                names = {name for name in names if not name.startswith("__")}
            self.take(*(each[name] for each in attributes for name in names if name in each))  # `super` may want any
        for value, done in self._objects:
            for name in self._names - done:
                done.add(name)
                if type(slot := _class_attribute(type(value), name)) is MemberDescriptorType:
                    self.take(self._guard(Place.FIELD, value, slot))
                elif type(value) is not FunctionType or self._may_catch or vars(value):
                    self.take(self._own_attribute(value, name))

    def finish(self) -> None:
        while self._waiting:
            while self._waiting:
                self._visit(self._waiting.pop())
            self._guard_new_names()


def guards_for(roots: Iterable[Any], known: Knowledge, argument_classes: Iterable[type] = ()) -> Guards | None:
    """None if something opaque is in reach.

    The roots will be given new instances of the `argument_classes`, whose special methods the caller vouches for.
    """
    walk = _Walk(known)
    try:
        walk.take(*roots)
        for cls in argument_classes:
            walk.take_named_methods(cls)
        walk.finish()
    except _OpaqueError:
        return None
    return walk.guards
