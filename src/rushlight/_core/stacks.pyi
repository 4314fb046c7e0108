from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")

SCRATCH_FUNCTION: int

def on_large_stack(function: Callable[..., _Result], *args: Any) -> _Result: ...
