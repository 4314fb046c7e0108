"""Modules that only hold others, or parameters."""

import itertools
import operator
from collections import OrderedDict
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn._module import Module
from rushlight.nn.parameter import Parameter


def _position(container: Any, index: Any) -> int:
    position, length = operator.index(index), len(container)
    if not -length <= position < length:
        raise IndexError(f"{type(container).__name__}: index {position} is out of range for {length} entries")
    return position % length


def _pairs(container: Module, entries: Any) -> list[tuple[str, Any]]:
    if not hasattr(entries, "items") and not isinstance(entries, Iterable):
        raise TypeError(f"{type(container).__name__}: needs a mapping or pairs, not {type(entries).__name__}")
    return list(entries.items() if hasattr(entries, "items") else dict(entries).items())


class _ModuleSequence(Module):
    """Children by position."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def _name_at(self, index: int) -> str:
        raise NotImplementedError

    def _next_name(self) -> str:
        """A slice of a Sequential keeps its names, so the next number may be taken."""
        return next(name for name in map(str, itertools.count(len(self))) if name not in self._modules)

    def _renumber(self, modules: list[Module]) -> None:
        self._modules.clear()
        self._modules.update({str(position): module for position, module in enumerate(modules)})

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def append(self, module: Module) -> Self:
        """Adds a module at the end."""
        self.add_module(self._next_name(), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Adds modules at the end."""
        for module in list(modules):
            self.add_module(self._next_name(), module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Adds a module before the one at `index`."""
        self._check_member("_modules", str(index), module)
        modules = list(self)
        modules.insert(index, module)
        self._renumber(modules)
        return self

    def pop(self, key: int | slice) -> Any:
        """Removes and returns what is at `key`."""
        found = self[key]  # type: ignore[index]
        del self[key]
        return found


@public("nn")
class Sequential(_ModuleSequence):
    """Calls its modules in turn, each on the result of the last. An OrderedDict gives them names."""

    def __init__(self, *args: Module | OrderedDict[str, Module]) -> None:
        super().__init__()
        named: Any = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else enumerate(args)
        for name, module in named:
            self.add_module(str(name), module)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(OrderedDict(list(self._modules.items())[index]))
        return self._modules[self._name_at(index)]

    def _name_at(self, index: int) -> str:
        return self._get_item_by_idx(self._modules, index)

    def _get_item_by_idx(self, iterator: Iterable[Any], idx: int) -> Any:
        return next(itertools.islice(iterator, _position(self, idx), None))

    def __add__(self, other: "Sequential") -> "Sequential":
        if not isinstance(other, Sequential):
            raise ValueError(f"Sequential: can be added only to another, not to {type(other).__name__}")
        return Sequential(*self, *other)

    def __mul__(self, count: int) -> "Sequential":
        if operator.index(count) <= 0:
            raise ValueError(f"Sequential: can be repeated only a positive number of times, not {count}")
        return Sequential(*list(self) * count)

    __rmul__ = __mul__

    def __imul__(self, count: int) -> Self:
        return self.extend(list(self * count)[len(self) :])

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input


@public("nn")
class ModuleList(_ModuleSequence):
    """A list of children."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return self._modules[self._get_abs_string_index(index)]

    def _get_abs_string_index(self, idx: int) -> str:
        return str(_position(self, idx))

    _name_at = _get_abs_string_index  # type: ignore[assignment]

    def __add__(self, other: Iterable[Module]) -> "ModuleList":
        return ModuleList([*self, *other])

    def _labelled_children(self) -> list[str]:
        labelled, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            labelled.append(f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}")
            start += count
        return labelled


class _Keyed(Module):
    """What the two dictionaries share. A subclass gives `_entries` and `__setitem__`."""

    def _entries(self) -> dict[str, Any]:
        raise NotImplementedError

    def __setitem__(self, key: str, value: Any) -> None:
        raise NotImplementedError

    def __getitem__(self, key: str) -> Any:
        return self._entries()[key]

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._entries())

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def keys(self) -> KeysView[str]:
        return self._entries().keys()

    def values(self) -> ValuesView[Any]:
        return self._entries().values()

    def items(self) -> ItemsView[str, Any]:
        return self._entries().items()

    def pop(self, key: str) -> Any:
        """Removes and returns an entry."""
        found = self[key]
        del self[key]
        return found

    def clear(self) -> None:
        """Removes every entry."""
        for key in list(self):
            del self[key]

    def update(self, entries: Mapping[str, Any] | Iterable[tuple[str, Any]], /) -> None:
        """Adds or replaces entries."""
        for key, value in _pairs(self, entries):
            self[key] = value


@public("nn")
class ModuleDict(_Keyed):
    """A dictionary of children, in the order they were added."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def _entries(self) -> dict[str, Any]:
        return self._modules

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, Tensor) and not isinstance(value, Parameter) else value


def _summary(entries: Iterable[tuple[Any, Any]], kind_of: Callable[[Tensor], object]) -> str:
    return "\n".join(
        f"  ({key}): Parameter containing: [{kind_of(value)} of size {'x'.join(map(str, value.shape))}]"
        if isinstance(value, Tensor)
        else f"  ({key}): Object of type: {type(value).__name__}"
        for key, value in entries
    )


@public("nn")
class ParameterList(Module):
    """A list whose tensors become parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(position)) for position in range(self._size))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(_position(self, index)))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(_position(self, index)), _as_parameter(value))

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def append(self, value: Any) -> Self:
        """Adds a value at the end."""
        setattr(self, str(self._size), _as_parameter(value))
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Adds values at the end."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList: needs an iterable of tensors, not one tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return _summary(enumerate(self), lambda tensor: tensor.dtype)


class _AbsentKeyError(KeyError, AttributeError):
    """PyTorch raises the second, where a dictionary is expected to raise the first."""


@public("nn")
class ParameterDict(_Keyed):
    """A dictionary whose tensors become parameters. As in PyTorch, a plain dict is taken in the order of its keys."""

    def __init__(self, parameters: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def _entries(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self._keys}

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def __or__(self, other: Any) -> "ParameterDict":
        return self.copy().__ior__(other)

    def __ror__(self, other: "ParameterDict") -> "ParameterDict":
        return ParameterDict(_pairs(self, other)).__ior__(self)

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def copy(self) -> "ParameterDict":
        """Another dictionary of the same parameters."""
        return ParameterDict(self.items())

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> "ParameterDict":
        """Another dictionary, with `default` for each key."""
        return ParameterDict((key, default) for key in keys)

    def popitem(self) -> tuple[str, Any]:
        """Removes and returns the last entry, with its key."""
        if not self._keys:
            raise KeyError("ParameterDict.popitem: it is empty")
        return (key := next(reversed(self))), self.pop(key)

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise _AbsentKeyError(key)
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"ParameterDict: a key must be a string, not {type(key).__name__}")
        if key not in self._keys and key not in self._parameters and hasattr(self, key):
            raise KeyError(f"attribute '{key}' already exists")
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key)
        del self._keys[key]

    def get(self, key: str, default: Any = None) -> Any:
        """The entry for `key`, or else `default`."""
        return self[key] if key in self else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The entry for `key`, which is first set to `default` if there is none."""
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, entries: Mapping[str, Any] | Iterable[tuple[str, Any]], /) -> None:
        """Adds or replaces entries."""
        is_unordered = isinstance(entries, Mapping) and not isinstance(entries, OrderedDict)
        super().update(sorted(_pairs(self, entries), key=lambda pair: pair[0]) if is_unordered else entries)

    def extra_repr(self) -> str:
        return _summary(self.items(), lambda tensor: tensor.type())
