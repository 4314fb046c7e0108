"""The older spellings that graph networks still use."""

from typing import Any

from rushlight._core import dtype
from rushlight._dispatch.explanation import explained
from rushlight._dispatch.registry import FUNCTIONS, publish
from rushlight._ops.sparse.members import sparse_coo_tensor
from rushlight._tensor import Tensor

for _name in ("spmm", "dsmm"):
    publish(FUNCTIONS["mm"], _name, function=True, method=False)


def typed_constructor(name: str, kind: dtype) -> type:
    """A class such as `sparse.FloatTensor`, which stands for the COO tensors of one dtype."""

    class SparseType(type):
        @explained
        def __call__(cls, *args: Any) -> Tensor:
            if not args or not isinstance(args[0], Tensor):
                sizes = args[0] if len(args) == 1 and isinstance(args[0], tuple) else args or (0,)
                return sparse_coo_tensor(size=sizes, dtype=kind)
            if len(args) not in (2, 3) or not isinstance(args[1], Tensor):
                raise TypeError(f"sparse.{name}: takes sizes, or indices, values and perhaps a size")
            return sparse_coo_tensor(*args)  # as in PyTorch, the values keep their dtype

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, Tensor) and instance.is_sparse and instance.dtype is kind

    summary = f"`sparse_coo_tensor(indices, values, size)` for {kind._name}; given only sizes, it has no entries."
    return SparseType(name, (), {"__module__": "rushlight.sparse", "__doc__": summary, "dtype": kind})
