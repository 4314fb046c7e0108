"""Hooks that see a leaf once its `.grad` has been written."""

import weakref
from collections.abc import Callable

from rushlight._autograd.engine import AfterPass
from rushlight._autograd.graph import hooks_of, keeper_of
from rushlight._ops.gradients import RemovableHandle
from rushlight._ops.registry import plain_method
from rushlight._tensor import Tensor


@plain_method
def register_post_accumulate_grad_hook(input: Tensor, hook: Callable[[Tensor], object]) -> RemovableHandle:
    """Calls `hook` with this leaf at the end of each backward pass that adds to its `.grad`."""
    if not input.requires_grad or not input.is_leaf:
        raise RuntimeError("register_post_accumulate_grad_hook: the tensor must be a leaf that requires grad")
    reference = weakref.ref(input)  # the leaf holds its hooks

    def call() -> None:
        if (leaf := reference()) is not None:
            hook(leaf)

    return RemovableHandle(hooks_of(keeper_of(input), 0), AfterPass(call))
