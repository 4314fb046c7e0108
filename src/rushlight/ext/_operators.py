"""The operators as values."""

from typing import Any

from rushlight._core import Operator
from rushlight._dispatch.registry import FUNCTIONS, METHODS
from rushlight.nn import functional


def operators() -> dict[str, Any]:
    """Every operator by its public name, such as "add", "Tensor.add_" or "nn.functional.gelu".

    `inspect.signature(op)` is an operator's schema, and `op(*args, **kwargs)` its boxed call.
    """
    named = {
        **FUNCTIONS.complete(),
        **{f"Tensor.{name}": op for name, op in METHODS.complete().items()},
        **{f"nn.functional.{name}": getattr(functional, name) for name in functional.__all__},
    }
    return {name: op for name, op in named.items() if isinstance(op, Operator)}
