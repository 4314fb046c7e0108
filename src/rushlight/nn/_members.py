"""A module's tables of parameters, buffers and children.

Each entry is also an ordinary attribute of the module, so that `self.weight` costs one lookup and
`Module` needs no `__getattr__`, which would slow every other attribute too.
"""

import weakref
from collections.abc import Mapping, MutableMapping
from typing import Any


def show(owner: object, name: str, value: Any) -> None:
    """Makes a member an attribute, unless that would hide a method."""
    if not hasattr(type(owner), name):
        vars(owner)[name] = value


class Members(dict[str, Any]):
    """A table that keeps the attributes in step, for programs that write to `_modules` or `_parameters` directly."""

    __slots__ = ("_owner",)

    def __init__(self, owner: object, entries: Mapping[str, Any] | None = None) -> None:
        self._owner = weakref.ref(owner)  # weak, so that a module is freed without the cycle collector
        if entries:
            self.update(entries)

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        if (owner := self._owner()) is not None:
            show(owner, name, value)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        if (owner := self._owner()) is not None:
            vars(owner).pop(name, None)

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        value = self[name]
        del self[name]
        return value

    # These are written in terms of the methods above, where those of dict are not.
    update: Any = MutableMapping.update
    setdefault: Any = MutableMapping.setdefault
    popitem: Any = MutableMapping.popitem
    clear: Any = MutableMapping.clear

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())
