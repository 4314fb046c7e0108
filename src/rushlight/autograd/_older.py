"""What older programs still call."""

from types import SimpleNamespace
from typing import Any

from rushlight._autograd.engine import queue_callback
from rushlight._tensor import Tensor


class _VariableType(type):
    def __call__(cls, data: Tensor, requires_grad: bool = False) -> Tensor:
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable: argument 'data' must be a Tensor, not {type(data).__name__}")
        return data.detach().requires_grad_(requires_grad)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableType):
    """`Variable(data, requires_grad)` is a leaf with the memory of `data`. Every tensor counts as one."""

    _execution_engine = SimpleNamespace(queue_callback=queue_callback)
