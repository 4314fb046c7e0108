"""What registering a hook returns, for tensors, nodes, modules and optimisers."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self
from weakref import ref


class RemovableHandle:
    """Gives a hook an `id`, and removes that key from the tables on `remove`, or when a `with` block ends.

    It does not keep the tables alive, so they must be ones that take weak references, as an OrderedDict does.
    """

    __module__ = "rushlight.utils.hooks"
    next_id: ClassVar[int] = 0
    _first_table: Any = None

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or []
        self._watch(hooks_dict, extras)
        self.id = RemovableHandle.next_id
        RemovableHandle.next_id += 1

    def _watch(self, table: Any, extras: Sequence[Any]) -> None:
        self.hooks_dict_ref, self.extra_dict_ref = ref(table), tuple(map(ref, extras))

    def _tables(self) -> list[Any]:
        tables = [table for each in (self.hooks_dict_ref, *self.extra_dict_ref) if (table := each()) is not None]
        return [*getattr(self._first_table, "successors", ()), *tables]

    def remove(self) -> None:
        """Does nothing if the hook is gone already."""
        for table in self._tables():
            table.pop(self.id, None)

    def __getstate__(self) -> Any:
        if self._first_table is not None and not hasattr(self._first_table, "successors"):  # not yet split
            return {"_hooks": self._first_table, "_key": self.id}
        first, *extras = self._tables() or [OrderedDict()]
        return first, self.id, tuple(extras)

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):  # stored when a module had one table, which it splits into `successors`
            self._first_table = state["_hooks"] if isinstance(state["_hooks"], OrderedDict) else OrderedDict()
            state = self._first_table, state["_key"]
        table, self.id, *extras = state
        self._watch(table, [each for each in (extras[0] if extras else ()) if each is not None])
        if isinstance(self.id, int):
            RemovableHandle.next_id = max(RemovableHandle.next_id, self.id + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_hook(table: Any, hook: Callable[..., Any], prepend: bool = False, marks: Sequence[Any] = ()) -> RemovableHandle:
    """Puts a hook into an OrderedDict, and True under the same key into each table of `marks`."""
    if not callable(hook):
        raise TypeError(f"a hook must be callable, but is a {type(hook).__name__}")
    handle = RemovableHandle(table, extra_dict=list(marks))
    while handle.id in table:  # the table was unpickled, and its keys come from another process
        handle = RemovableHandle(table, extra_dict=list(marks))
    table[handle.id] = hook
    if prepend:
        table.move_to_end(handle.id, last=False)
    for each in marks:
        each[handle.id] = True
    return handle
