"""Schedules for learning rates. Call `step` after the optimiser's.

Most change the rate that a group has at the time, so that several can act on one optimiser together.
"""

import itertools
import math
import warnings
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from rushlight import Tensor
from rushlight._dispatch.explanation import explain_all
from rushlight.optim.optimizer import Optimizer

__all__ = [
    "ChainedScheduler", "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "CyclicLR", "ExponentialLR",
    "LRScheduler", "LambdaLR", "LinearLR", "MultiStepLR", "MultiplicativeLR", "OneCycleLR", "PolynomialLR",
    "ReduceLROnPlateau", "SequentialLR", "StepLR",
]  # fmt: skip


def _between(start: float, end: float, progress: float) -> float:
    """Half a cosine wave, from `start` at 0 to `end` at 1."""
    return end + (start - end) / 2 * (1 + math.cos(math.pi * progress))


def _own(rate: Any) -> Any:
    """A rate may be a tensor, which is updated in place, so whatever is to remember it needs a copy."""
    return rate.clone() if isinstance(rate, Tensor) else rate


def _update_param_group_val(param_group: dict[str, Any], key: str, val: Any) -> None:
    if isinstance(param_group[key], Tensor):
        param_group[key].detach().fill_(float(val))
    else:
        param_group[key] = val


@contextmanager
def _enable_get_lr_call(o: "LRScheduler") -> Iterator[None]:
    o._get_lr_called_within_step = True
    try:
        yield
    finally:
        o._get_lr_called_within_step = False


def _warn_get_lr_called_within_step(lr_scheduler: "LRScheduler") -> None:
    if not lr_scheduler._get_lr_called_within_step:
        warnings.warn("`get_lr` is for `step` to call; `get_last_lr` gives the rate in use", stacklevel=3)


def _set_momentum(group: dict[str, Any], momentum: float, is_beta1: bool) -> None:
    group.update({"betas": (momentum, *group["betas"][1:])} if is_beta1 else {"momentum": momentum})


class LRScheduler:
    """A subclass defines `get_lr`, from `last_epoch` and `base_lrs`. A `last_epoch` other than -1 resumes.

    If it also defines `_get_closed_form_lr`, that gives the rates after a jump, whatever the groups' rates are then.
    """

    _is_initial = _get_lr_called_within_step = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _own(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(f"{type(self).__name__}: cannot resume, since group {number} has no 'initial_lr'")
        self.base_lrs = [_own(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"{type(self).__name__}: needs an Optimizer, not {type(optimizer).__name__}")
        self.optimizer = optimizer

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def _require(self, holds: bool, argument: str, problem: str) -> None:
        if not holds:
            raise ValueError(f"{type(self).__name__}: argument '{argument}' must {problem}")

    def _per_group(self, argument: str, value: Any, optimizer: Optimizer) -> list[Any]:
        self._attach(optimizer)
        count = len(optimizer.param_groups)
        values = [_own(each) for each in (value if isinstance(value, (list, tuple)) else [value] * count)]
        self._require(len(values) == count, argument, f"have one entry for each of {count} groups, not {len(values)}")
        return values

    def _momentum_is_beta1(self, cycle_momentum: bool) -> bool:
        has_momentum = not {"betas", "momentum"}.isdisjoint(self.optimizer.defaults)
        self._require(has_momentum or not cycle_momentum, "cycle_momentum", "be False for an optimizer without one")
        return "betas" in self.optimizer.defaults

    def _current_rates(self) -> list[float]:
        return [_own(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):  # a later group keeps its rate
            _update_param_group_val(group, "lr", rate)
        self._last_lr = self._current_rates()

    def get_lr(self) -> list[float]:
        """The rate of each group for `last_epoch`. Only `step` should call it."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def get_last_lr(self) -> list[float]:
        """The rate that each group was last given."""
        return self._last_lr

    def step(self, epoch: Any = None) -> None:
        """Moves on by one, or jumps to `epoch`."""
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: Any = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        with _enable_get_lr_call(self):
            rates = self.get_lr() if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)()
        self._set_rates(rates)

    def state_dict(self) -> dict[str, Any]:
        """Everything but the optimiser."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes back what `state_dict` gave."""
        vars(self).update(state_dict)


_LRScheduler = LRScheduler  # the older name, which many programs subclass


def _attributes_of(function: Any) -> dict[str, Any] | None:
    return None if function is None or isinstance(function, FunctionType) else dict(getattr(function, "__dict__", {}))


class _ByFunctions(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self.lr_lambdas = self._per_group("lr_lambda", lr_lambda, optimizer)
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Of the functions it holds only the attributes of those that are objects."""
        return super().state_dict() | {"lr_lambdas": list(map(_attributes_of, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, saved in list(zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True)):
            if saved:
                vars(function).update(saved)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_ByFunctions):
    """The first rate times a function of the epoch: one function, or one for each group."""

    def get_lr(self) -> list[float]:
        return [base * function(self.last_epoch) for base, function in zip(self.base_lrs, self.lr_lambdas, strict=True)]


class MultiplicativeLR(_ByFunctions):
    """Multiplies the rate by a function of the epoch: one function, or one for each group."""

    def get_lr(self) -> list[float]:
        if self._is_initial:
            return self._current_rates()
        pairs = zip(self._current_rates(), self.lr_lambdas, strict=False)
        return [rate * function(self.last_epoch) for rate, function in pairs]


class _ByFactor(LRScheduler):
    """A schedule that is the first rate times `_factor_at`. A step multiplies by `_ratio_at`, the change in that."""

    def _factor_at(self, epoch: int) -> float:
        raise NotImplementedError

    def _ratio_at(self, epoch: int) -> float:
        if epoch == 0:
            return self._factor_at(0)
        return (
            1.0 if self._is_initial or not (before := self._factor_at(epoch - 1)) else self._factor_at(epoch) / before
        )

    def get_lr(self) -> list[float]:
        ratio = self._ratio_at(self.last_epoch)
        return [rate * ratio for rate in self._current_rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [base * self._factor_at(self.last_epoch) for base in self.base_lrs]


class StepLR(_ByFactor):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self._require(step_size > 0, "step_size", f"be positive, but is {step_size}")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)

    def _ratio_at(self, epoch: int) -> float:
        return self.gamma if epoch and not epoch % self.step_size else 1.0


class MultiStepLR(_ByFactor):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        return self.gamma ** sum(count for milestone, count in self.milestones.items() if milestone <= epoch)

    def _ratio_at(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)


class ExponentialLR(_ByFactor):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        return self.gamma**epoch

    def _ratio_at(self, epoch: int) -> float:
        return 1.0 if self._is_initial else self.gamma


class ConstantLR(_ByFactor):
    """The rate times `factor` for the first `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        self._require(0 <= factor <= 1, "factor", f"be between 0 and 1, but is {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1.0

    def _ratio_at(self, epoch: int) -> float:
        return 1 / self.factor if 0 < epoch == self.total_iters else super()._ratio_at(epoch)

    def get_lr(self) -> list[float]:
        # No ratio leads up from a rate of zero.
        return (
            self._get_closed_form_lr() if not self.factor and self.last_epoch == self.total_iters else super().get_lr()
        )


class LinearLR(_ByFactor):
    """The rate times a factor that goes from `start_factor` to `end_factor` in `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self._require(0 < start_factor <= 1, "start_factor", f"be above 0 and at most 1, but is {start_factor}")
        self._require(0 <= end_factor <= 1, "end_factor", f"be between 0 and 1, but is {end_factor}")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        if epoch >= self.total_iters:
            return self.end_factor
        return self.start_factor + (self.end_factor - self.start_factor) * epoch / self.total_iters


class PolynomialLR(_ByFactor):
    """The rate times (1 - epoch / `total_iters`) ** `power`, down to zero."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        return max(1 - epoch / self.total_iters, 0.0) ** self.power if self.total_iters > 0 else 1.0


class CosineAnnealingLR(LRScheduler):
    """Follows a cosine wave, which reaches `eta_min` after `T_max` epochs."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _get_closed_form_lr(self) -> list[float]:
        return [_between(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]

    def get_lr(self) -> list[float]:
        if self._is_initial:
            return self._current_rates()
        before, now = (_between(1, 0, epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        if not before:  # no ratio leads up from the bottom
            pairs = zip(self._current_rates(), self.base_lrs, strict=False)
            return [rate + (base - self.eta_min) * now for rate, base in pairs]
        return [self.eta_min + (rate - self.eta_min) * now / before for rate in self._current_rates()]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls along a cosine to `eta_min` in `T_0` epochs, and starts again, each time `T_mult` times as slowly.

    `step` may be given a fractional epoch.
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        for name, value in (("T_0", T_0), ("T_mult", T_mult)):
            self._require(isinstance(value, int) and value > 0, name, f"be a positive integer, but is {value}")
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def _initial_step(self) -> None:
        self.T_cur, self.T_i = self.last_epoch, self.T_0
        super()._initial_step()

    def get_lr(self) -> list[float]:
        return [_between(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: Any = None) -> None:
        if epoch is None:
            self.T_cur, self.last_epoch = self.T_cur + 1, self.last_epoch + 1
        else:
            self._require(epoch >= 0, "epoch", f"not be negative, but is {epoch}")
            self.T_cur, self.T_i, self.last_epoch = epoch, self.T_0, math.floor(epoch)
        if self.T_mult == 1:
            self.T_cur %= self.T_i
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        with _enable_get_lr_call(self):
            self._set_rates(self.get_lr())


class CyclicLR(LRScheduler):
    """Goes up to `max_lr` and back, again and again. With `cycle_momentum`, the momentum moves the other way.

    The height is constant in `mode` "triangular", halves with each cycle in "triangular2", and shrinks by `gamma`
    with each step in "exp_range". Or it is `scale_fn` of the "cycle" or of the "iterations", as `scale_mode` says.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.8,
        max_momentum: float | Sequence[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        bases = self._per_group("base_lr", base_lr, optimizer)
        self.max_lrs = self._per_group("max_lr", max_lr, optimizer)
        self.base_momentums = self._per_group("base_momentum", base_momentum, optimizer)
        self.max_momentums = self._per_group("max_momentum", max_momentum, optimizer)
        modes = ("triangular", "triangular2", "exp_range")
        self._require(mode in modes or scale_fn is not None, "mode", f"be one of {modes}, but is {mode!r}")
        self.use_beta1 = self._momentum_is_beta1(cycle_momentum)
        self.total_size = step_size_up + (step_size_up if step_size_down is None else step_size_down)
        self.step_ratio, self.mode, self.gamma = step_size_up / self.total_size, mode, gamma
        self._scale_fn_custom, self.scale_mode, self.cycle_momentum = scale_fn, scale_mode, cycle_momentum
        self._init_scale_fn()
        if last_epoch == -1:
            self._set_rates(bases)
            for group, low, high in zip(optimizer.param_groups, self.base_momentums, self.max_momentums, strict=True):
                group.update({"max_momentum": high, "base_momentum": low} if cycle_momentum else {})
        super().__init__(optimizer, last_epoch)
        self.base_lrs = bases

    def _init_scale_fn(self) -> None:
        if self._scale_fn_custom is None:
            self.scale_mode = "iterations" if self.mode == "exp_range" else "cycle"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._init_scale_fn()

    def scale_fn(self, x: float) -> float:
        """The height at this cycle, counted from 1, or at this step, as `scale_mode` says."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return self._exp_range_scale_fn(self.gamma, x)
        return self._triangular2_scale_fn(x) if self.mode == "triangular2" else self._triangular_scale_fn(x)

    # A scheduler that PyTorch pickled names one of these.

    @staticmethod
    def _triangular_scale_fn(x: float) -> float:
        return 1.0

    @staticmethod
    def _triangular2_scale_fn(x: float) -> float:
        return 0.5 ** (x - 1)

    @staticmethod
    def _exp_range_scale_fn(gamma: float, x: float) -> float:
        return gamma**x

    def get_lr(self) -> list[float]:
        done, part = divmod(self.last_epoch / self.total_size, 1)
        height = part / self.step_ratio if part <= self.step_ratio else (1 - part) / (1 - self.step_ratio)
        height *= self.scale_fn(int(done) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, low, high in zip(
                self.optimizer.param_groups, self.base_momentums, self.max_momentums, strict=False
            ):
                _set_momentum(group, high - (high - low) * height, self.use_beta1)
        return [base + (top - base) * height for base, top in zip(self.base_lrs, self.max_lrs, strict=True)]

    def state_dict(self) -> dict[str, Any]:
        """Of `scale_fn` it holds only the attributes, if that is an object."""
        state = super().state_dict() | {"_scale_fn_custom": _attributes_of(self._scale_fn_custom)}
        state.pop("_scale_fn_ref", None)
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if saved := state_dict.get("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(saved)
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        self._init_scale_fn()


class OneCycleLR(LRScheduler):
    """Rises to `max_lr` over the share `pct_start` of the steps, and falls to far below where it began.

    It steps with every batch. With `cycle_momentum`, the momentum or the first beta moves the other way.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        peaks = self._per_group("max_lr", max_lr, optimizer)
        lows = self._per_group("base_momentum", base_momentum, optimizer)
        highs = self._per_group("max_momentum", max_momentum, optimizer)
        counts: Any = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        are_positive = all(isinstance(count, int) and count > 0 for count in counts)
        self._require(are_positive, "total_steps", "be a positive integer, or else 'epochs' and 'steps_per_epoch' must")
        self._require(0 <= pct_start <= 1, "pct_start", f"be between 0 and 1, but is {pct_start}")
        self._require(anneal_strategy in ("cos", "linear"), "anneal_strategy", "be 'cos' or 'linear'")
        self.use_beta1 = self._momentum_is_beta1(cycle_momentum)
        self.total_steps, self._anneal_func_type, self.cycle_momentum = (
            math.prod(counts),
            anneal_strategy,
            cycle_momentum,
        )

        # Each turning point: its step, and the settings of a group that hold its rate and its momentum.
        start, peak = ("initial_lr", "max_momentum"), ("max_lr", "base_momentum")
        rise = pct_start * self.total_steps - 1
        turns = [
            (0, *start),
            (rise, *peak),
            *[(2 * rise, *start)] * three_phase,
            (self.total_steps - 1, "min_lr", start[1]),
        ]
        self._schedule_phases: list[dict[str, Any]] = [
            {"end_step": b[0], "start_lr": a[1], "end_lr": b[1], "start_momentum": a[2], "end_momentum": b[2]}
            for a, b in itertools.pairwise(turns)
        ]
        for group, top, low, high in zip(optimizer.param_groups, peaks, lows, highs, strict=True):
            if last_epoch == -1:
                group.update(initial_lr=top / div_factor, max_lr=top, min_lr=top / div_factor / final_div_factor)
                group.update({"max_momentum": high, "base_momentum": low} if cycle_momentum else {})
        super().__init__(optimizer, last_epoch)

    _annealing_cos = staticmethod(_between)

    @staticmethod
    def _annealing_linear(start: float, end: float, pct: float) -> float:
        return start + (end - start) * pct

    def _anneal_func(self, start: float, end: float, pct: float) -> float:
        return (self._annealing_cos if self._anneal_func_type == "cos" else self._annealing_linear)(start, end, pct)

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"OneCycleLR: has been stepped {self.last_epoch} times, but has {self.total_steps} steps")
        start = 0
        for phase in self._schedule_phases:
            if self.last_epoch <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start = phase["end_step"]
        progress = (self.last_epoch - start) / length if (length := phase["end_step"] - start) else 1.0

        def annealed(group: dict[str, Any], what: str) -> float:
            return self._anneal_func(group[phase[f"start_{what}"]], group[phase[f"end_{what}"]], progress)

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            _set_momentum(group, annealed(group, "momentum"), self.use_beta1)
        return [annealed(group, "lr") for group in self.optimizer.param_groups]


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has not improved for more than `patience` steps."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        self._require(factor < 1, "factor", f"be below 1, but is {factor}")
        self.min_lrs = self._per_group("min_lr", min_lr, optimizer)
        self.default_min_lr = None if isinstance(min_lr, (list, tuple)) else min_lr
        self.factor, self.patience, self.cooldown, self.eps, self.last_epoch = factor, patience, cooldown, eps, 0
        self._last_lr = self._current_rates()
        self._init_is_better(mode, threshold, threshold_mode)
        self._reset()

    def _init_is_better(self, mode: str, threshold: float, threshold_mode: str) -> None:
        self._require(mode in ("min", "max"), "mode", f"be 'min' or 'max', but is {mode!r}")
        self._require(threshold_mode in ("rel", "abs"), "threshold_mode", "be 'rel' or 'abs'")
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.mode_worse = math.inf if mode == "min" else -math.inf

    def _reset(self) -> None:
        self.best, self.cooldown_counter, self.num_bad_epochs = self.mode_worse, 0, 0

    @property
    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def _is_better(self, a: float, best: float) -> bool:
        margin = self.threshold if self.mode == "max" else -self.threshold
        bar = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return a > bar if self.mode == "max" else a < bar

    def _reduce_lr(self, epoch: int) -> None:
        rates = list(map(float, self._current_rates()))
        if len(rates) != len(self.min_lrs):  # groups have been added
            if self.default_min_lr is None:
                raise RuntimeError(f"ReduceLROnPlateau: 'min_lrs' must have an entry for each of {len(rates)} groups")
            self.min_lrs = [self.default_min_lr] * len(rates)
        lowered = [max(rate * self.factor, floor) for rate, floor in zip(rates, self.min_lrs, strict=True)]
        self._set_rates([new if old - new > self.eps else old for old, new in zip(rates, lowered, strict=True)])

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Takes the latest value of the metric."""
        metric = float(metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self._is_better(metric, self.best):
            self.best, self.num_bad_epochs = metric, 0
        else:
            self.num_bad_epochs += 1
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = self._current_rates()


class _Combined(LRScheduler):
    def _combine(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        self._require(len(schedulers) > 0, "schedulers", "not be empty")
        for each in schedulers:
            if not hasattr(each, "optimizer"):
                raise TypeError(f"{type(self).__name__}: 'schedulers' holds a {type(each).__name__}")
        self._attach(optimizer or schedulers[0].optimizer)
        self._require(all(each.optimizer is self.optimizer for each in schedulers), "schedulers", "share the optimizer")
        needs_metric = any(isinstance(each, ReduceLROnPlateau) for each in schedulers)
        self._require(not needs_metric, "schedulers", "not hold a ReduceLROnPlateau, which needs a metric")
        self._schedulers = list(schedulers)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [each.state_dict() for each in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        saved, count = state_dict["_schedulers"], len(self._schedulers)
        self._require(len(saved) == count, "state_dict", f"hold {count} schedulers, but holds {len(saved)}")
        for scheduler, each in zip(self._schedulers, saved, strict=True):
            scheduler.load_state_dict(each)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


class SequentialLR(_Combined):
    """Runs one scheduler after another. At each of the `milestones` the next starts from its own beginning."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        self._combine(schedulers, optimizer)
        self._require(len(milestones) == len(schedulers) - 1, "milestones", "have one entry fewer than 'schedulers'")
        self._milestones, self.last_epoch = list(milestones), -1
        self._set_rates([group.get("initial_lr", group["lr"]) for group in optimizer.param_groups])
        for scheduler in self._schedulers:
            self.recursive_undo(scheduler)
        self._initial_step()
        for _ in range(last_epoch + 1):
            self.step()

    def recursive_undo(self, sched: Any = None) -> None:
        """Takes back the step that each scheduler took when it was made."""
        scheduler = self if sched is None else sched
        for each in getattr(scheduler, "_schedulers", ()):
            self.recursive_undo(each)
        if not hasattr(scheduler, "_schedulers"):
            scheduler.last_epoch = max(scheduler.last_epoch - 1, -1)

    def _current(self) -> LRScheduler:
        return self._schedulers[bisect_right(self._milestones, self.last_epoch)]

    def _initial_step(self) -> None:
        self.last_epoch = 0
        self._current()._initial_step()
        self._last_lr = self._current_rates()

    def _update_lr(self, epoch: Any = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.last_epoch in (0, *self._milestones):
            self._current()._update_lr(0)
        else:
            self._current().step()
        self._last_lr = self._current_rates()

    def step(self) -> None:  # type: ignore[override]
        """Moves on by one."""
        self._update_lr()


class ChainedScheduler(_Combined):
    """Steps several schedulers at once, so that their effects multiply."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        self._combine(schedulers, optimizer)
        self._last_lr = self._current_rates()

    def _initial_step(self) -> None:
        for scheduler in self._schedulers:
            scheduler._initial_step()
        self._last_lr = self._current_rates()

    def _update_lr(self, epoch: Any = None) -> None:
        """For a chain that takes its turn in a `SequentialLR`: it starts over, from the first rates."""
        self._set_rates([group["initial_lr"] for group in self.optimizer.param_groups])
        self._initial_step()

    def step(self) -> None:  # type: ignore[override]
        """Moves each on by one."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._current_rates()


explain_all(globals())
