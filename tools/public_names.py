"""Adds new public names and signatures to `tests/data/public_names.txt`: `make pin`.

Whatever is in that list stays supported, so this refuses a change that could break a program.
"""

import ast
import inspect
import pkgutil
import sys
from importlib import import_module
from inspect import Parameter, Signature
from pathlib import Path

import rushlight

PINNED = Path(__file__).parents[1] / "tests" / "data" / "public_names.txt"


def public_modules(package=rushlight):
    yield package
    for each in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not each.name.startswith("_"):
            yield from public_modules(import_module(f"{package.__name__}.{each.name}"))


def exported_by(module):
    if hasattr(module, "__all__"):
        return module.__all__
    is_submodule = {each.name for each in pkgutil.iter_modules(getattr(module, "__path__", []))}.__contains__
    names = [name for name in vars(module) if not name.startswith("_") and not is_submodule(name)]
    imported = imported_by(module)  # for its own use
    return [name for name in names if name not in imported]


def imported_by(module):
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    return {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}


def is_literal(value):
    try:
        return ast.literal_eval(repr(value)) == value
    except (ValueError, SyntaxError):
        return False


def signature_of(thing):
    """Without annotations, and with `...` for a default that has no literal. Empty if it cannot be called."""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return ""
    plain = [
        Parameter(
            each.name,
            each.kind,
            default=each.default if each.default is each.empty or is_literal(each.default) else ...,
        )
        for each in parameters
    ]
    return str(Signature(plain)).replace("=Ellipsis", "=...")


def members_of(cls, listed):
    """Its public attributes, less those that it shares with a base class that is listed too."""
    ours = [each for each in cls.__mro__ if each.__module__.startswith("rushlight")]
    for name in {name for each in ours for name in vars(each) if not name.startswith("_")}:
        value = inspect.getattr_static(cls, name)
        if not any(inspect.getattr_static(base, name, None) is value for base in cls.__mro__[1:] if base in listed):
            yield name, getattr(cls, name, None)


def public_things():
    return {
        f"{module.__name__}.{name}".removeprefix("rushlight."): getattr(module, name)
        for module in public_modules()
        for name in exported_by(module)
    }


def present():
    things = public_things()
    classes = {
        thing: name for name, thing in sorted(things.items(), key=lambda pair: -len(pair[0])) if isinstance(thing, type)
    }
    for cls, name in classes.items():
        things |= {f"{name}.{member}": value for member, value in members_of(cls, classes)}
    return {name: signature_of(thing) for name, thing in things.items()}


def pinned(path=PINNED):
    lines = [line.partition("(") for line in path.read_text(encoding="utf-8").splitlines()]
    return {name: bracket + rest for name, bracket, rest in lines}


def parsed(signature):
    scope = {}
    exec(f"def function{signature}: pass", scope)
    return list(inspect.signature(scope["function"]).parameters.values())


def still_accepts(old, new):
    """Whether every call that fits the old signature fits the new one, with the same defaults."""
    if old == new or not old or not new:
        return old == new or not old
    before, after = parsed(old), parsed(new)
    kinds, by_name = {each.kind for each in after}, {each.name: each for each in after}
    positional = [each for each in after if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    met = set()
    for place, each in enumerate(before):
        if each.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            if each.kind not in kinds:
                return False
            continue
        twin = by_name.get(each.name) if each.kind == Parameter.KEYWORD_ONLY else next(iter(positional[place:]), None)
        if twin is None or (each.kind != Parameter.POSITIONAL_ONLY and (twin.name != each.name or not twin.kind)):
            return False
        if each.default is not each.empty and twin.default != each.default:
            return False
        met.add(twin.name)
    optional = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return all(each.name in met or each.default is not each.empty or each.kind in optional for each in after)


def broken(old, new):
    return [
        f"{name}{signature} is now {new.get(name, 'gone')}"
        for name, signature in old.items()
        if name not in new or not still_accepts(signature, new[name])
    ]


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else PINNED
    names = present()
    if problems := broken(pinned(path), names):
        sys.exit("\n".join(problems))
    path.write_text("".join(f"{name}{names[name]}\n" for name in sorted(names)), encoding="utf-8")
