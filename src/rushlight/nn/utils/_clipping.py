"""Limits the size of gradients, in place."""

import math
from collections.abc import Iterable

import rushlight
from rushlight import Tensor, no_grad


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [grad for parameter in listed if (grad := parameter.grad) is not None]


@no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that, as one vector, their norm is at most `max_norm`. Returns the norm they had.

    `foreach` chooses nothing, as there is one implementation.
    """
    grads, order = _gradients(parameters), float(norm_type)
    if not grads:
        return rushlight.tensor(0.0)
    total = rushlight.stack([grad.norm(order) for grad in grads]).norm(order)
    if error_if_nonfinite and not math.isfinite(total.item()):
        raise RuntimeError(f"clip_grad_norm_: the norm of the gradients is non-finite ({total.item()})")
    factor = float(max_norm) / (total + 1e-6)
    if not factor.item() >= 1:  # a NaN spreads to every gradient
        for grad in grads:
            grad.mul_(factor)
    return total


@no_grad()
def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None) -> None:
    """Clamps each element of the gradients to [-`clip_value`, `clip_value`]."""
    limit = float(clip_value)
    for grad in _gradients(parameters):
        grad.clamp_(-limit, limit)
