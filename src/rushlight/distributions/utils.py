"""Helpers for writing a distribution."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Generic, TypeVar, overload

import rushlight
from rushlight import Tensor

__all__ = ["broadcast_all", "clamp_probs", "lazy_property", "logits_to_probs", "probs_to_logits"]

_Result = TypeVar("_Result")


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """The values as tensors of one shape. Numbers take the dtype and the device of the first tensor."""
    for value in values:
        if not isinstance(value, (Tensor, Real)):
            raise ValueError(f"broadcast_all: expected tensors and numbers, but got {type(value).__name__}")
    model = next((value for value in values if isinstance(value, Tensor)), None)
    kind = model.dtype if model is not None and model.is_floating_point() else rushlight.get_default_dtype()
    device = None if model is None else model.device
    tensors = [
        each if isinstance(each, Tensor) else rushlight.tensor(each, dtype=kind, device=device) for each in values
    ]
    return tuple(rushlight.broadcast_tensors(*tensors))


def clamp_probs(probs: Tensor) -> Tensor:
    """Probabilities held just inside 0 and 1, so that their logarithms are finite."""
    eps = rushlight.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """From log-odds if `is_binary`, and else from log-probabilities along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """The inverse of `logits_to_probs`, after `clamp_probs`."""
    return clamp_probs(probs).logit() if is_binary else clamp_probs(probs).log()


class lazy_property(Generic[_Result]):
    """An attribute that is computed on first use and then kept. It is recorded even under `no_grad`."""

    def __init__(self, wrapped: Callable[[Any], _Result]) -> None:
        self.wrapped, self.__doc__ = wrapped, wrapped.__doc__

    @overload
    def __get__(self, instance: None, owner: Any = None) -> "lazy_property[_Result]": ...
    @overload
    def __get__(self, instance: object, owner: Any = None) -> _Result: ...
    def __get__(self, instance: object, owner: Any = None) -> Any:
        if instance is None:
            return self
        with rushlight.enable_grad():
            value = vars(instance)[self.wrapped.__name__] = self.wrapped(instance)
        return value
