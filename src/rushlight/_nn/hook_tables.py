"""The tables in which modules and optimisers keep their hooks."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeAlias

from rushlight._ops.gradients import RemovableHandle

# When it runs, the function, and its options. A plain tuple, since it goes into pickles.
Hook: TypeAlias = tuple[str, Callable[..., Any], dict[str, bool]]


def add_hook(
    table: OrderedDict[Any, Hook], moment: str, hook: Callable[..., Any], prepend: bool = False, **options: bool
) -> RemovableHandle:
    if not callable(hook):
        raise TypeError(f"a hook must be callable, but is a {type(hook).__name__}")
    handle = RemovableHandle(table, (moment, hook, options))
    table.move_to_end(next(reversed(table)), last=not prepend)
    return handle


def hooks_for(table: dict[Any, Hook], moment: str) -> list[tuple[Callable[..., Any], dict[str, bool]]]:
    return [(function, options) for when, function, options in table.values() if when == moment]
