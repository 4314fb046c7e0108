"""Methods that call a Python function for each element. `rushlight.kernel` does that at the speed of an operator."""

from collections.abc import Callable
from typing import Any

from rushlight._dispatch.explanation import explained
from rushlight._dispatch.registry import plain_method
from rushlight._tensor import Tensor


def _mapped(name: str, function: Callable[..., Any], input: Tensor, *others: Tensor) -> Tensor:
    for tensor in (input, *others):
        if tensor.requires_grad:
            raise RuntimeError(f"{name}: cannot be used when an argument requires grad; use detach()")
        if tensor.dtype is not input.dtype or not tensor.is_cpu:
            raise TypeError(f"{name}: the tensors must be on the CPU, and of one dtype")
    columns = [tensor.expand_as(input).reshape(-1).tolist() for tensor in (input, *others)]
    return input.copy_(input.new_tensor(list(map(function, *columns))).view_as(input))


@plain_method
@explained
def apply_(input: Tensor, callable: Callable[[Any], Any]) -> Tensor:
    """Replaces each element with what `callable` returns for it."""
    return _mapped("apply_", callable, input)


@plain_method
@explained
def map_(input: Tensor, other: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
    """Replaces each element with what `callable` returns for it and for that of `other`, which is broadcast."""
    return _mapped("map_", callable, input, other)


@plain_method
@explained
def map2_(input: Tensor, x: Tensor, y: Tensor, callable: Callable[[Any, Any, Any], Any]) -> Tensor:
    """`map_` with two other tensors."""
    return _mapped("map2_", callable, input, x, y)
