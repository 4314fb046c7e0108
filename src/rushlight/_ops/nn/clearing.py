"""What `zero_grad` does, for modules and for optimisers."""

from collections.abc import Iterable

from rushlight._tensor import Tensor


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for parameter in parameters:
        if (keeper := parameter._leaf) is not None and keeper.grad is not None:
            if set_to_none:
                keeper.grad = None
            else:
                keeper.grad = (keeper.grad.detach() if keeper.grad.requires_grad else keeper.grad).zero_()
