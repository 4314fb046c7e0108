"""The scaling of a loss that keeps float16 gradients from vanishing.

Training frameworks read and override the private names here, so they are PyTorch's.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._dispatch.explanation import explained
from rushlight._dispatch.registry import export

__all__ = ["GradScaler", "OptState"]

Overflows = dict[rushlight.device, Tensor]  # 1 for a device that has a gradient which is not finite, and else 0


class OptState(Enum):
    """How far an optimiser has come since the last `update`."""

    READY = 0
    UNSCALED = 1
    STEPPED = 2


def _refresh_per_optimizer_state() -> dict[str, Any]:
    return {"stage": OptState.READY, "found_inf_per_device": {}}


@export
@explained
class GradScaler:
    """Multiplies a loss before `backward`, divides the gradients again, and skips a step where they overflowed."""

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
        if enabled and not backoff_factor < 1 < growth_factor:
            raise AssertionError("GradScaler: needs backoff_factor < 1 < growth_factor")
        self._device, self._enabled = device, enabled
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        # The scale and the count of good steps become tensors beside the first loss.
        self._init_scale, self._init_growth_tracker = init_scale, 0
        self._scale: Tensor | None = None
        self._growth_tracker: Tensor | None = None
        self._per_optimizer_states: dict[int, dict[str, Any]] = defaultdict(_refresh_per_optimizer_state)

    def _lazy_init_scale_growth_tracker(self, dev: rushlight.device) -> None:
        self._scale = rushlight.full((), self._init_scale, dtype=rushlight.float32, device=dev)
        self._growth_tracker = rushlight.full((), self._init_growth_tracker, dtype=rushlight.int32, device=dev)

    def _check_scale_growth_tracker(self, funcname: str) -> tuple[Tensor, Tensor]:
        if self._scale is None or self._growth_tracker is None:
            raise AssertionError(f"{funcname}: no loss has gone through scale() yet")
        return self._scale, self._growth_tracker

    def scale(self, outputs: Any) -> Any:
        """A tensor, or each of several, times the scale. A loss of one number comes out in at least float32."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            if self._scale is None:
                self._lazy_init_scale_growth_tracker(outputs.device)
            return outputs * self._check_scale_growth_tracker("scale")[0].to(outputs.device)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"scale: argument 'outputs' must hold only tensors, not {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    @rushlight.no_grad()
    def _unscale_grads_(self, optimizer: Any, inv_scale: Tensor, found_inf: Tensor, allow_fp16: bool) -> Overflows:
        grads = [each.grad for group in optimizer.param_groups for each in group["params"] if each.grad is not None]
        if not allow_fp16 and any(each.dtype is rushlight.float16 for each in grads):
            raise ValueError("GradScaler: float16 gradients would vanish when unscaled; keep the weights in float32")
        factor, found = inv_scale.item(), {}
        for grad in grads:
            grad.mul_(factor)
            is_finite = (grad.coalesce().values() if grad.is_sparse else grad).isfinite().all()
            if grad.device not in found:
                found[grad.device] = found_inf.to(grad.device, copy=True)
            found[grad.device].masked_fill_(~is_finite, 1)
        return found

    def _look_for_overflows(self, optimizer: Any, inv_scale: Tensor, allow_fp16: bool) -> Overflows:
        found = self._unscale_grads_(optimizer, inv_scale, inv_scale.new_zeros(()), allow_fp16)
        self._per_optimizer_states[id(optimizer)]["found_inf_per_device"] = found
        return found

    def _check_inf_per_device(self, optimizer: Any) -> Overflows:
        return self._look_for_overflows(optimizer, self._check_scale_growth_tracker("step")[0].new_ones(()), True)

    def _found_inf_per_device(self, optimizer: Any) -> Overflows:
        return self._per_optimizer_states[id(optimizer)]["found_inf_per_device"]

    def unscale_(self, optimizer: Any) -> None:
        """Divides the gradients now, so that they can be clipped before `step`."""
        if not self._enabled:
            return
        scale, state = self._check_scale_growth_tracker("unscale_")[0], self._per_optimizer_states[id(optimizer)]
        if state["stage"] is not OptState.READY:
            raise RuntimeError("unscale_: this optimiser's gradients have been unscaled since the last update()")
        self._look_for_overflows(optimizer, scale.reciprocal(), False)
        state["stage"] = OptState.UNSCALED

    def _maybe_opt_step(self, optimizer: Any, optimizer_state: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return None if any(optimizer_state["found_inf_per_device"].values()) else optimizer.step(*args, **kwargs)

    def _leave_scaling_to(self, optimizer: Any, state: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        """For an optimiser that divides and skips by itself, as its `grad_scale` and `found_inf` tell it to."""
        scale, is_scaled = self._check_scale_growth_tracker("step")[0], state["stage"] is OptState.READY
        found = self._check_inf_per_device(optimizer) if is_scaled else state["found_inf_per_device"]
        optimizer.found_inf = scale.new_full((), any(found.values()))
        optimizer.grad_scale = scale if is_scaled else None
        try:
            return optimizer.step(*args, **kwargs)
        finally:
            del optimizer.found_inf, optimizer.grad_scale

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscales if that has not been done, and steps unless a gradient is infinite or NaN."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("step: takes no 'closure', whose gradients would not be unscaled")
        self._check_scale_growth_tracker("step")
        state = self._per_optimizer_states[id(optimizer)]
        if state["stage"] is OptState.STEPPED:
            raise RuntimeError("step: this optimiser has been stepped since the last update()")
        if getattr(optimizer, "_step_supports_amp_scaling", False):
            loss = self._leave_scaling_to(optimizer, state, *args, **kwargs)
        else:
            if state["stage"] is OptState.READY:
                self.unscale_(optimizer)
            loss = self._maybe_opt_step(optimizer, state, *args, **kwargs)
        state["stage"] = OptState.STEPPED
        return loss

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Lowers the scale after a skipped step, and raises it after `growth_interval` good ones in a row."""
        if not self._enabled:
            return
        scale, good_steps = self._check_scale_growth_tracker("update")
        found = [any(state["found_inf_per_device"].values()) for state in self._per_optimizer_states.values()]
        if new_scale is not None:
            scale.fill_(float(new_scale))
        elif not found:
            raise AssertionError("update: no optimiser has gone through step() or unscale_() since the last update()")
        elif any(found):
            scale.mul_(self._backoff_factor)
            good_steps.zero_()
        elif good_steps.add_(1) >= self._growth_interval:
            grown = scale * self._growth_factor
            scale.copy_(grown.where(grown.isfinite(), scale))
            good_steps.zero_()
        self._per_optimizer_states = defaultdict(_refresh_per_optimizer_state)

    def is_enabled(self) -> bool:
        return self._enabled

    def _get_scale_async(self) -> Tensor | None:
        return self._scale

    def get_scale(self) -> float:
        if not self._enabled:
            return 1.0
        return self._init_scale if self._scale is None else float(self._scale)

    def _get_growth_tracker(self) -> int:
        return self._init_growth_tracker if self._growth_tracker is None else int(self._growth_tracker)

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        state = {
            "scale": self.get_scale(),
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": self._get_growth_tracker(),
        }
        return state if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("load_state_dict: the state is empty, as that of a disabled GradScaler is")
        self._init_scale, self._growth_factor, self._backoff_factor, self._growth_interval, good_steps = [
            state_dict[name] for name in GradScaler.state_dict(self)
        ]
        self._init_growth_tracker = good_steps
        if self._scale is not None:
            self._lazy_init_scale_growth_tracker(self._scale.device)

    def __getstate__(self) -> dict[str, Any]:
        """Without tensors, which would tie it to a device, and without the optimisers' ids."""
        numbers = {"_init_scale": self.get_scale(), "_init_growth_tracker": self._get_growth_tracker()}
        state = vars(self) | numbers | {"_scale": None, "_growth_tracker": None}
        del state["_per_optimizer_states"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        GradScaler.__init__(self, "cpu")
        if "_state" in state:  # as the first release pickled it
            self.load_state_dict(state["_state"])
            state = {"_enabled": state["_enabled"]}
        vars(self).update(state)
