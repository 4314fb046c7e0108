"""What packages need to keep hooks of their own."""

from collections.abc import Callable
from typing import Any

from rushlight._autograd.handles import RemovableHandle
from rushlight._ops.nn.backward_hooks import BackwardHook

__all__ = ["BackwardHook", "RemovableHandle", "unserializable_hook"]


def unserializable_hook(f: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a tensor's hook as one that is not meant to be saved. None ever is."""
    f.__torch_unserializable__ = True  # type: ignore[attr-defined]
    return f
