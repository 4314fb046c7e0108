from collections.abc import Callable
from enum import IntEnum

from rushlight._core import Kernel, dtype
from rushlight._tensor import Tensor

class Product(IntEnum):
    SMALL = ...
    DOTS = ...
    ROWS = ...
    BLOCKED = ...
    GATHERED = ...

def multiply_matrices(
    kernel: Kernel,
    add_parts: Callable[[Tensor, dtype], Tensor],
    left: Tensor,
    right: Tensor,
    addend: Tensor | None = None,
    offsets: tuple[Tensor, Tensor] | None = None,
) -> Tensor: ...
