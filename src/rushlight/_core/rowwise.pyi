from typing import Any

from rushlight._core import Kernel
from rushlight._tensor import Tensor

def map_lines(
    kernel: Kernel,
    inputs: tuple[Tensor | float | None, ...],
    dim: int,
    whole: int = 1,
    length: int = 1,
    along: bool = False,
) -> Any: ...
