"""Writes the type stubs of `Tensor`, and of the modules whose names come from the index: `make stubs`.

They get their contents as the program runs, where editors and type checkers cannot see them.
An argument names another folder to write to.
"""

import ast
import inspect
import re
import sys
import textwrap
import types
import typing
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import rushlight
from rushlight import Tensor, _core, _late, _tensor
from rushlight._compiler.ir import Value
from rushlight._dispatch import registry
from rushlight._dispatch.promotion import Number

PACKAGE = Path(rushlight.__file__).parent
PUBLIC = {name: getattr(rushlight, name) for name in rushlight.__all__}
METHODS = registry.METHODS.complete()
HEADER = "# Written by tools/generate_stubs.py: run `make stubs`, and do not edit.\n"
EMPTY = Signature.empty
BOOKKEEPING = {
    "__class__",
    "__init_subclass__",
    "__module__",
    "__doc__",
    "__dict__",
    "__weakref__",
    "__firstlineno__",
    "__static_attributes__",
}


# Schemas that the table does not hold.
def _get_item(input: Tensor, index: Any, /) -> Tensor: ...
def _set_item(input: Tensor, index: Any, value: Any, /) -> None: ...
def _hash(input: Tensor) -> int: ...  # a type checker takes a class with `__eq__` and without this for unhashable
def _positions_where(condition: Tensor, /) -> tuple[Tensor, ...]: ...


COMPILED = {_core.get_item: _get_item, _core.set_item: _set_item}
SECOND_FORMS = {"where": _positions_where}


def resolved(annotation, function):
    """An annotation with its quotes evaluated. A name that only a type checker imports becomes Any."""
    if annotation is EMPTY:
        return EMPTY
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, getattr(function, "__globals__", {}))["it"]
    except NameError:
        return Any


def schema_of(op):
    function = inspect.unwrap(op)
    function = COMPILED.get(function, function)
    schema = inspect.signature(function)
    parameters = [each.replace(annotation=resolved(each.annotation, function)) for each in schema.parameters.values()]
    schema = Signature(parameters, return_annotation=resolved(schema.return_annotation, function))
    return elementwise_schema(op, schema) if isinstance(op, _core.Elementwise) else schema


def elementwise_schema(op, schema):
    """The operator's schema, from that of its element function."""
    parameters = []
    for each in schema.parameters.values():
        choices = typing.get_args(each.annotation) or (each.annotation,)
        if Value in choices:
            kind = Tensor if each.name in op.definition.tensors else Tensor | Number
            each = each.replace(annotation=kind | None if types.NoneType in choices else kind)
        parameters.append(each)
    if op.takes_out:
        parameters.append(Parameter("out", Parameter.KEYWORD_ONLY, default=None, annotation=Tensor | None))
    results = typing.get_args(schema.return_annotation) if typing.get_origin(schema.return_annotation) is tuple else ()
    return Signature(parameters, return_annotation=tuple[(Tensor,) * len(results)] if results else Tensor)


def method_schema(name, op):
    """With `self` first, no `out`, and for a Python operator only its operands."""
    schema = schema_of(op)
    receiver, *parameters = schema.parameters.values()
    if isinstance(op, _core.Elementwise):
        parameters = [each for each in parameters if each.name != "out"]
        if name.startswith("__"):
            parameters = [each.replace(kind=Parameter.POSITIONAL_ONLY) for each in parameters if each.default is EMPTY]
    is_in_place = getattr(op, "in_place", False) or re.fullmatch(r"\w*[^_]_", name)
    if is_in_place and schema.return_annotation is Tensor:
        schema = schema.replace(return_annotation=typing.Self)
    kind = min(each.kind for each in (receiver, *parameters[:1]))
    return schema.replace(parameters=[Parameter("self", kind), *parameters])


@cache
def home_of(thing):
    """The module that defines a class or a function. Public ones claim to come from `rushlight` itself."""
    name = thing.__name__
    if getattr(_core, name, None) is thing:
        return _core.__name__
    if thing.__module__ != "rushlight":
        return thing.__module__
    for module_name, module in sorted(sys.modules.items()):
        if module_name.startswith("rushlight.") and vars(module).get(name) is thing:
            if re.search(rf"^(class|def) {name}\b", inspect.getsource(module), re.MULTILINE):
                return module_name
    return None


class Source(str):
    """Text that a Signature prints as it is."""

    __repr__ = str.__str__


class Stub:
    """One stub file. `scope` holds the names that it defines, which hide builtins and imports of the same name."""

    def __init__(self, module, scope):
        self.module, self.scope, self.imports = module, scope, defaultdict(set)

    def name_of(self, thing):
        name, home = thing.__name__, home_of(thing)
        if home is None or getattr(import_module(home), name, None) is not thing:  # made at run time
            return self.name_of(Any)
        if self.scope.get(name, thing) is not thing:
            self.imports[home].add(f"{name} as _{name}")
            return f"_{name}"
        if name not in self.scope and home not in ("builtins", self.module):
            self.imports[home].add(name)
        return name

    def type_of(self, annotation):
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if annotation is None or annotation is types.NoneType:
            return "None"
        if annotation is ...:
            return "..."
        if isinstance(annotation, list):
            return f"[{', '.join(map(self.type_of, annotation))}]"
        if origin in (types.UnionType, typing.Union):
            if float in arguments:  # which stands for these too
                arguments = [each for each in arguments if each not in (bool, int)]
            return " | ".join(sorted(map(self.type_of, arguments), key=lambda text: (text == "None", text)))
        if origin is not None:
            inside = ", ".join(map(repr if origin is typing.Literal else self.type_of, arguments))
            return f"{self.name_of(origin)}[{inside or '()'}]"
        return self.name_of(annotation if isinstance(annotation, type) or annotation is typing.Self else Any)

    def annotation(self, annotation):
        return EMPTY if annotation is EMPTY else Source(self.type_of(annotation))

    def function(self, name, schema, doc):
        parameters = [
            each.replace(annotation=self.annotation(each.annotation), default=shown(each.default))
            for each in schema.parameters.values()
        ]
        line = f"def {name}{Signature(parameters, return_annotation=self.annotation(schema.return_annotation))}:"
        return f"{line}\n{indented(docstring(doc))}" if doc else f"{line} ..."

    def member(self, name, value):
        """A method, a property or a constant of Tensor."""
        if isinstance(value, property):
            getter = method_schema(name, value.fget)
            lines = ["@property", self.function(name, getter, value.__doc__)]
            if value.fset:
                lines += [f"@{name}.setter", self.function(name, method_schema(name, value.fset), None)]
            return "\n".join(lines)
        if isinstance(value, staticmethod | classmethod):
            decorator = "" if name == "__new__" else f"@{type(value).__name__}\n"
            return decorator + self.function(name, schema_of(value.__func__), value.__doc__)
        if isinstance(value, types.MethodDescriptorType):
            return f"{name} = {self.name_of(value.__objclass__)}.{value.__name__}"
        if callable(value):
            return self.function(name, method_schema(name, value), value.__doc__)
        return f"{name}: {self.type_of(type(value))}"

    def export(self, name, value):
        """A name of the package."""
        if isinstance(value, types.ModuleType):
            parent, _, own_name = value.__name__.rpartition(".")
            return f"from {parent} import {own_name} as {name}"
        if not callable(value):
            return f"{name}: {self.type_of(type(value))}"
        if not isinstance(value, _core.Operator) and (home := home_of(value)):
            return f"from {home} import {value.__name__} as {name}"
        if isinstance(value, type):
            return f"{name}: {self.type_of(Callable[..., Any])}"
        if name in SECOND_FORMS:
            forms = [self.function(name, schema_of(each), value.__doc__) for each in (value, SECOND_FORMS[name])]
            return "\n".join(f"@{self.name_of(typing.overload)}\n{form}" for form in forms)
        return self.function(name, schema_of(value), value.__doc__)

    def text(self, doc, blocks):
        imports = [f"from {home} import {', '.join(sorted(names))}" for home, names in sorted(self.imports.items())]
        return HEADER + "\n\n".join([docstring(doc), "\n".join(imports), *blocks]) + "\n"


def shown(default):
    if default is EMPTY:
        return EMPTY
    try:
        ast.literal_eval(repr(default))
    except (ValueError, SyntaxError):
        return Source("...")
    return default


def docstring(doc):
    text = inspect.cleandoc(doc).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return f'"""{text}\n"""' if "\n" in text or text.endswith('"') else f'"""{text}"""'


def indented(text):
    return textwrap.indent(text, "    ")


def package_stub():
    stub = Stub("rushlight", PUBLIC)
    modules = sorted(_late.submodules("rushlight"))
    entries = [stub.export(name, PUBLIC[name]) for name in sorted(PUBLIC) if name not in modules]
    entries += [f"from rushlight import {name} as {name}" for name in modules]
    listed = "".join(f'    "{name}",\n' for name in rushlight.__all__)
    blocks = [
        "\n".join(each for each in entries if each.startswith("from ")),
        f"__version__: {stub.name_of(str)}\n__all__ = [\n{listed}]",
        "\n".join(each for each in entries if not each.startswith("from ")),
    ]
    return stub.text(rushlight.__doc__, blocks)


def tensor_stub():
    own = {name: value for name, value in vars(Tensor).items() if name not in BOOKKEEPING}
    # The core binds a few of its methods to Tensor again, for speed, and its own stub declares them.
    own = {name: value for name, value in own.items() if not inspect.ismethoddescriptor(value) or name in METHODS}
    members = {"__hash__": _hash, **own, **METHODS}
    stub = Stub(_tensor.__name__, members)
    body = [docstring(Tensor.__doc__), *(stub.member(name, members[name]) for name in sorted(members))]
    functions = [
        stub.function(name, schema_of(value), value.__doc__)
        for name, value in vars(_tensor).items()
        if inspect.isfunction(value) and value.__module__ == _tensor.__name__
    ]
    tensor = f"class Tensor({stub.name_of(_core.TensorBase)}):\n" + indented("\n".join(body))
    # `==` gives a tensor, where `object` promises a bool.
    return '# mypy: disable-error-code="override"\n' + stub.text(_tensor.__doc__, [tensor, *functions])


def reexports(name):
    """The stub of a module whose classes or functions are all defined elsewhere, with their types."""
    module, entries = import_module(f"rushlight.{name}"), _late.table(f"rushlight.{name}")
    lines = [f"from rushlight.{home} import {each} as {each}" for each, home in entries.homes.items()]
    lines += [f"from {module.__name__} import {each} as {each}" for each in _late.submodules(module.__name__)]
    listed = "".join(f'    "{each}",\n' for each in module.__all__)
    return HEADER + "\n\n".join([docstring(module.__doc__), "\n".join(lines), f"__all__: list[str] = [\n{listed}]\n"])


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE
    (folder / "__init__.pyi").write_text(package_stub(), encoding="utf-8")
    (folder / "_tensor.pyi").write_text(tensor_stub(), encoding="utf-8")
    for name, path in {"nn": "nn/__init__", "nn.functional": "nn/functional", "optim": "optim/__init__"}.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / f"{path}.pyi").write_text(reexports(name), encoding="utf-8")
