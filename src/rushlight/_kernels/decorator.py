"""`@kernel`."""

from collections.abc import Callable
from typing import Any

from rushlight._dispatch.registry import export
from rushlight._kernels.kernels import make_kernel


@export
def kernel(function: Callable[..., Any], /) -> Callable[..., Any]:
    """Turns a function of single elements into one fused loop over tensors, which can be differentiated.

    The function may use elementwise operators, other kernels, and Python's own branches. The kernel
    takes tensors and numbers, broadcasts them, and has the keyword `out`. Whatever else the function reads
    has the value that it has at the call.
    """
    return make_kernel(function)
