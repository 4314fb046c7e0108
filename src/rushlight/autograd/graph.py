"""The nodes of the graph, and control over the tensors that they save."""

from collections.abc import Callable
from typing import Any

from rushlight._autograd.engine import call_users
from rushlight._autograd.flips import resolved
from rushlight._autograd.graph import Node, Saved, with_recording
from rushlight._autograd.savers import pop_saver, push_saver
from rushlight._tensor import Tensor

__all__ = ["Node", "save_on_cpu", "saved_tensors_hooks"]


class saved_tensors_hooks:
    """In a `with` block, a node keeps `pack_hook(tensor)` in place of each tensor that it saves.

    `unpack_hook` turns that into a tensor again. A later write to the original is not noticed.
    """

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def _put_away(self, record: Saved) -> None:
        tensor, unpack_hook = record.tensor, self.unpack_hook
        version, shape = tensor._version, tensor.shape
        packed = self.pack_hook(tensor)
        if tensor._version != version:
            raise RuntimeError("saved_tensors_hooks: 'pack_hook' must not change its tensor in place")

        def fetch() -> Tensor:
            found = with_recording(call_users, unpack_hook, packed, enabled=False)
            if not isinstance(found, Tensor):
                raise TypeError(f"saved_tensors_hooks: 'unpack_hook' must return a tensor, not {type(found).__name__}")
            if found.shape != shape:
                problem = f"returned the shape {list(found.shape)} for a tensor of shape {list(shape)}"
                raise RuntimeError(f"saved_tensors_hooks: 'unpack_hook' {problem}")
            return resolved(found)

        record.put_away(fetch)

    def __enter__(self) -> None:
        push_saver(self._put_away)

    def __exit__(self, *exception: object) -> None:
        pop_saver()


class save_on_cpu(saved_tensors_hooks):
    """Keeps saved tensors in the CPU's memory until the backward pass, pinned if they come from `device_type`."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def pack(tensor: Tensor) -> tuple[Tensor, Any]:
            local = tensor.detach().cpu()
            return local.pin_memory() if pin_memory and tensor.device.type == device_type else local, tensor.device

        super().__init__(pack, lambda packed: packed[0].to(packed[1]))
