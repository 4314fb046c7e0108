"""The scaling of a loss that keeps float16 gradients from vanishing."""

import warnings
from collections.abc import Iterator
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._ops.explanation import explained as _explained
from rushlight._ops.nested_arguments import map_tensors
from rushlight._ops.registry import export


def _gradients(optimizer: Any) -> Iterator[Tensor]:
    return (each.grad for group in optimizer.param_groups for each in group["params"] if each.grad is not None)


def _unscaled(grad: Tensor, scale: float) -> Tensor:
    """Divides in place, and returns the stored values."""
    grad.mul_(1 / scale)
    return grad.coalesce().values() if grad.is_sparse else grad


@export
@_explained
class GradScaler:
    """Multiplies a loss before `backward`, divides the gradients again, and skips a step where they overflowed."""

    _stepped: frozenset[int] = frozenset()  # the ids of the optimisers stepped since the last update

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not rushlight.cuda.is_available():
            warnings.warn("GradScaler is disabled: there is no cuda device", stacklevel=3)
            enabled = False
        if not 0 < backoff_factor < 1 < growth_factor:
            raise ValueError("GradScaler: needs 0 < backoff_factor < 1 < growth_factor")
        self._enabled = enabled
        self._state: dict[str, Any] = {
            "scale": float(init_scale),
            "growth_factor": growth_factor,
            "backoff_factor": backoff_factor,
            "growth_interval": growth_interval,
            "_growth_tracker": 0,
        }
        self._is_finite: dict[int, bool] = {}  # by the id of each optimiser unscaled since the last update

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        return self._state["scale"] if self._enabled else 1.0

    def scale(self, outputs: Any) -> Any:
        """A tensor, or each of several, times the scale."""
        return map_tensors(lambda each: each * self.get_scale(), outputs) if self._enabled else outputs

    @rushlight.no_grad()
    def unscale_(self, optimizer: Any) -> None:
        """Divides the gradients now, so that they can be clipped before `step`."""
        if not self._enabled:
            return
        if id(optimizer) in self._is_finite:
            raise RuntimeError("unscale_: this optimiser's gradients have been unscaled since the last update()")
        checks = [_unscaled(each, self.get_scale()).isfinite().all() for each in _gradients(optimizer)]
        self._is_finite[id(optimizer)] = all(checks)

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscales if that has not been done, and steps unless a gradient is infinite or NaN."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("step: takes no 'closure', whose gradients would not be unscaled")
        if id(optimizer) in self._stepped:
            raise RuntimeError("step: this optimiser has been stepped since the last update()")
        if id(optimizer) not in self._is_finite:
            self.unscale_(optimizer)
        loss = optimizer.step(*args, **kwargs) if self._is_finite[id(optimizer)] else None
        self._stepped |= {id(optimizer)}
        return loss

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Lowers the scale after a skipped step, and raises it after `growth_interval` good ones in a row."""
        state, were_finite = self._state, all(self._is_finite.values())
        self._is_finite, self._stepped = {}, frozenset()
        if new_scale is not None:
            state["scale"] = float(new_scale)
        elif not were_finite:
            state.update(scale=state["scale"] * state["backoff_factor"], _growth_tracker=0)
        elif state["_growth_tracker"] + 1 < state["growth_interval"]:
            state["_growth_tracker"] += 1
        else:
            grown = state["scale"] * state["growth_factor"]
            state.update(scale=grown if grown <= rushlight.finfo(rushlight.float32).max else state["scale"])
            state["_growth_tracker"] = 0

    def state_dict(self) -> dict[str, Any]:
        return dict(self._state) if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._enabled:
            self._state = {name: state_dict[name] for name in self._state}
