"""Owning tensors from native code, through integers that it can store. The null handle, 0, stands for None.

A handle is a number that is never used twice, not an address, so a stale one raises and cannot
reach freed memory. While a tensor has a handle it keeps the same one, so handles compare for identity.
"""

import itertools
import threading
import weakref
from typing import Any

from rushlight._core.inspection import reference_count, storage_reference_count
from rushlight._tensor import Tensor


class _Entry:
    __slots__ = ("count", "handle", "identity", "target")

    def __init__(self, handle: int, identity: int, target: Any) -> None:
        self.handle, self.identity, self.target, self.count = handle, identity, target, 0


class _Table:
    """The handles of one kind, each with the number of references that native code owns through it."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.by_handle: dict[int, _Entry] = {}
        self.by_identity: dict[int, _Entry] = {}

    def acquire(self, target: Any) -> int:
        with _lock:
            if (entry := self.by_identity.get(id(target))) is None:
                entry = _Entry(_next_handle(), id(target), target)
                self.by_identity[entry.identity] = self.by_handle[entry.handle] = entry
            entry.count += 1
            return entry.handle

    def change(self, caller: str, handle: int, amount: int) -> Any:
        """Adds to a handle's count, and returns what it stands for."""
        if type(handle) is not int:
            raise TypeError(f"{caller}: argument 'handle' must be an int, not {type(handle).__name__}")
        if not handle:
            return None
        with _lock:
            if (entry := self.by_handle.get(handle)) is None:
                raise ValueError(f"{caller}: {handle} is not a live {self.kind}; it was never given out, or is spent")
            entry.count += amount
            if not entry.count:
                del self.by_handle[handle], self.by_identity[entry.identity]
            return entry.target


_lock = threading.RLock()
_next_handle = itertools.count(1).__next__
_strong, _weak = _Table("handle"), _Table("weak handle")


def _checked(caller: str, tensor: Tensor) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{caller}: argument 'tensor' must be a tensor or None, not {type(tensor).__name__}")
    return tensor


def _extra(table: _Table, target: Any) -> int:
    """The references that a handle owns beyond the one that Python counts."""
    entry = table.by_identity.get(id(target))
    return entry.count - 1 if entry else 0


def use_count(tensor: Tensor | None) -> int:
    """How many variables, containers, views and handles keep the tensor alive."""
    if tensor is None:
        return 0
    return reference_count(tensor) - _held_by_the_call + _extra(_strong, _checked("use_count", tensor))


def _calibrate() -> int:
    probe = Tensor()
    return use_count(probe) - 1


# How many references a call itself holds depends on the version of Python.
_held_by_the_call = 0
_held_by_the_call = _calibrate()


def weak_use_count(tensor: Tensor | None) -> int:
    """How many weak handles and Python weak references watch the tensor."""
    if tensor is None:
        return 0
    return sum(1 + _extra(_weak, each) for each in weakref.getweakrefs(_checked("weak_use_count", tensor)))


def storage_use_count(tensor: Tensor | None) -> int:
    """How many tensors, storage objects and exported arrays share the tensor's storage."""
    return 0 if tensor is None else storage_reference_count(_checked("storage_use_count", tensor))


def release(tensor: Tensor | None) -> int:
    """A handle that owns one reference to the tensor."""
    return 0 if tensor is None else _strong.acquire(_checked("release", tensor))


def reclaim(handle: int) -> Tensor | None:
    """The tensor, taking back one reference from its handle."""
    return _strong.change("reclaim", handle, -1)


def borrow(handle: int) -> Tensor | None:
    """The tensor, leaving the handle its references."""
    return _strong.change("borrow", handle, 0)


def incref(handle: int) -> None:
    """Adds a reference to a handle."""
    _strong.change("incref", handle, 1)


def decref(handle: int) -> None:
    """Drops a reference from a handle."""
    _strong.change("decref", handle, -1)


class _Watch(weakref.ref[Tensor]):
    """Our own weak reference, apart from any that the user holds."""

    __slots__ = ()


def weak_handle(tensor: Tensor | None) -> int:
    """A handle that does not keep the tensor alive. Give it up with `weak_decref`."""
    if tensor is None:
        return 0
    with _lock:
        watches = [each for each in weakref.getweakrefs(_checked("weak_handle", tensor)) if type(each) is _Watch]
        return _weak.acquire(watches[0] if watches else _Watch(tensor))


def lock(handle: int) -> int:
    """An owning handle from a weak one, or the null handle if the tensor is gone."""
    watch = _weak.change("lock", handle, 0)
    return 0 if watch is None else release(watch())


def weak_incref(handle: int) -> None:
    """Adds a reference to a weak handle."""
    _weak.change("weak_incref", handle, 1)


def weak_decref(handle: int) -> None:
    """Drops a reference from a weak handle."""
    _weak.change("weak_decref", handle, -1)
