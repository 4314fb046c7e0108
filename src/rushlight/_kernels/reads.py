"""What a piece of Python code may read, going by its bytecode."""

import dis
from types import CodeType
from typing import NamedTuple
from weakref import WeakKeyDictionary

# What these reach cannot be told from the names in the code.
_UNTOLD_INSTRUCTIONS = {"IMPORT_NAME", "LOAD_BUILD_CLASS", "LOAD_NAME", "MATCH_CLASS"}
_UNTOLD_ATTRIBUTES = {"format", "format_map", "gi_frame", "cr_frame", "ag_frame", "mro"}
_TOLD_SPECIALS = {"__init__", "__call__", "__name__"}

_GLOBAL = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL"}
_FREE = {"LOAD_DEREF", "STORE_DEREF", "DELETE_DEREF"}
_ATTRIBUTE = {"LOAD_ATTR", "LOAD_METHOD"}
_FORMATS = ("FORMAT_", "CONVERT_VALUE")
FORMATTING = frozenset({"__repr__", "__str__", "__format__"})
CONSTRUCTING = frozenset({"__new__", "__init__"})
ASSIGNING = frozenset({"__setattr__", "__delattr__"})


class Item(NamedTuple):
    """A subscript by a constant."""

    key: str


class Chain(NamedTuple):
    """An expression such as `a.b["c"].d`. It is all that the code does with `a`, `b` and `c` there."""

    name: str
    is_global: bool  # or else it is in a cell of the function's closure
    steps: tuple[str | Item, ...]


class Reads(NamedTuple):
    chains: tuple[Chain, ...]
    attributes: frozenset[str]  # that it may ask of any object
    may_catch: bool  # an exception


_known: WeakKeyDictionary[CodeType, Reads | None] = WeakKeyDictionary()


def _steps_from(instructions: list[dis.Instruction], start: int) -> tuple[str | Item, ...]:
    steps: list[str | Item] = []
    while True:  # code never ends in one of these
        each = instructions[start]
        if each.opname in _ATTRIBUTE:
            steps.append(each.argval)
            start += 1
        elif each.opname == "LOAD_CONST" and type(each.argval) is str and _is_subscript(instructions[start + 1]):
            steps.append(Item(each.argval))
            start += 2
        else:
            return tuple(steps)


def _is_subscript(instruction: dis.Instruction) -> bool:
    return instruction.opname == "BINARY_SUBSCR" or (instruction.opname, instruction.argrepr) == ("BINARY_OP", "[]")


def _gather(code: CodeType, free: set[str], chains: dict[Chain, None], attributes: set[str]) -> bool:
    """`free` are the variables here that are the outermost function's closure."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for position, each in enumerate(instructions):
        kind, name = each.opname, each.argval
        if kind in _UNTOLD_INSTRUCTIONS:
            return False
        if kind in _GLOBAL or (kind in _FREE and name in free):
            steps = _steps_from(instructions, position + 1) if kind.startswith("LOAD") else ()
            chains[Chain(name, kind in _GLOBAL, steps)] = None
        elif kind in _ATTRIBUTE and name == "__class__":
            attributes.update(CONSTRUCTING)
        elif kind in _ATTRIBUTE or kind.endswith("_ATTR"):
            if name in _UNTOLD_ATTRIBUTES or (name.startswith("__") and name not in _TOLD_SPECIALS):
                return False
            attributes.update([name], () if kind.startswith("LOAD") else ASSIGNING)
        elif kind.startswith(_FORMATS) or (kind == "BINARY_OP" and each.argrepr.startswith("%")):
            attributes.update(FORMATTING)
    return all(
        _gather(inner, free.intersection(inner.co_freevars), chains, attributes)
        for inner in code.co_consts
        if isinstance(inner, CodeType)
    )


def _may_catch(code: CodeType) -> bool:
    return bool(code.co_exceptiontable) or any(_may_catch(each) for each in code.co_consts if type(each) is CodeType)


def reads_of(code: CodeType) -> Reads | None:
    """For a function's code and all that is nested in it. None if that cannot be told."""
    if code not in _known:
        chains: dict[Chain, None] = {}
        attributes: set[str] = set()
        is_told = _gather(code, set(code.co_freevars), chains, attributes)
        _known[code] = Reads(tuple(chains), frozenset(attributes), _may_catch(code)) if is_told else None
    return _known[code]
