"""An optimiser whose step is one kernel for each parameter, which updates it and its state in place."""

from collections.abc import Callable
from typing import Any, ClassVar

import rushlight
from rushlight import Tensor
from rushlight._autograd.graph import NOT_STRIDED, as_pairs, with_recording
from rushlight.optim.optimizer import Group, Optimizer, Parameters

# Switches that a group saved by an earlier PyTorch may lack.
_LATER_SETTINGS = ("maximize", "foreach", "fused", "capturable", "differentiable", "decoupled_weight_decay")
_NOT_NEGATIVE = (
    "lr",
    "eps",
    "weight_decay",
    "momentum",
    "alpha",
    "lr_decay",
    "initial_accumulator_value",
    "rho",
    "momentum_decay",
)
_Copy = tuple[Tensor, tuple[Tensor, ...], Tensor]  # a tensor, places in it, and a copy of its elements there


def coupled_decay(group: Group) -> float | None:
    """The weight decay that joins the gradient, or None for a kernel that leaves that step out."""
    return float(group["weight_decay"]) or None


def both_decays(group: Group, is_decoupled: bool = False) -> tuple[float | None, float | None]:
    """`coupled_decay`, or in its place the factor that shrinks the parameter."""
    decay = float(group["weight_decay"]) or None
    if decay and (is_decoupled or group["decoupled_weight_decay"]):
        return None, 1 - float(group["lr"]) * decay
    return decay, None


def _as_real(value: Any) -> Any:
    """The two parts of a complex number are optimised as two parameters."""
    return as_pairs(value.detach()) if isinstance(value, Tensor) else value


def _coalesced(sparse: Tensor) -> Tensor:
    return sparse.detach().coalesce() if sparse.is_sparse else sparse.detach()


def _at_entries(copies: list[_Copy], parameter: Tensor, grad: Tensor, *others: Any) -> tuple[Any, ...]:
    """A call on copies of the elements that a sparse gradient has entries for. They are added to `copies`."""
    grad = _coalesced(grad.to_sparse_coo())
    places = grad.indices().unbind()

    def part_of(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        copies.append((whole := value.detach(), places, part := whole[places]))
        return part

    return part_of(parameter), grad.values(), *map(part_of, others)


class FusedOptimizer(Optimizer):
    _kernel: ClassVar[Any]
    _counts_steps: ClassVar[bool] = True
    _numbers: ClassVar[tuple[str, ...]] = ()  # in a parameter's state besides "step"

    def _state_names(self, group: Group) -> tuple[str | None, ...]:
        """For each of the kernel's state parameters: its name if this group uses it, or else None."""
        raise NotImplementedError

    def _settings(self, group: Group, step: float) -> tuple[float | None, ...]:
        """The kernel's arguments from `weight_decay` up to its state. `step` counts from 1."""
        raise NotImplementedError

    def _first_value(self, group: Group, name: str) -> float:
        """What one of a parameter's `_numbers` starts as, or each element of a tensor of its state."""
        return 0.0

    def _steps_only_entries(self, group: Group) -> bool:
        """Whether a sparse gradient updates the elements that it has entries for. If not, it is made dense."""
        raise RuntimeError(f"{type(self).__name__}.step: a gradient is sparse; use SparseAdam, Adagrad or SGD")

    def _advanced(self, group: Group, step: float, *numbers: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The next values of a parameter's `_numbers`, and the kernel's last settings, which depend on them."""
        raise NotImplementedError

    def __init__(self, params: Parameters, defaults: Group) -> None:
        self._check(defaults)
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        owner = type(self).__name__
        for name in _NOT_NEGATIVE:
            if name in group and not 0 <= group[name]:
                raise ValueError(f"{owner}: argument '{name}' must not be negative, but is {group[name]}")
        if "betas" in group and (len(group["betas"]) != 2 or not all(0 <= beta < 1 for beta in group["betas"])):
            raise ValueError(f"{owner}: argument 'betas' must be two numbers in [0, 1), but is {group['betas']}")
        for name in ("capturable", "differentiable"):
            if group.get(name):
                raise NotImplementedError(f"{owner}: {name}=True is not supported")

    def add_param_group(self, param_group: Group) -> None:
        if isinstance(param_group, dict):
            self._check({name: value for name, value in param_group.items() if name in self.defaults})
        super().add_param_group(param_group)

    def _completed(self, parameter: Tensor, group: Group, state: dict[str, Any]) -> dict[str, Any]:
        """A copy of a parameter's state, with whatever is missing at its starting value."""
        state = dict(state)
        if self._counts_steps and not isinstance(step := state.get("step", 0), Tensor):
            kind = rushlight.promote_types(rushlight.get_default_dtype(), rushlight.float32)
            state["step"] = rushlight.tensor(step, dtype=kind)
        for number in self._numbers:
            state.setdefault(number, state["step"].new_full((), self._first_value(group, number)))
        for name in self._state_names(group):
            if name is not None and state.get(name) is None:
                is_sparse = parameter._flags & NOT_STRIDED
                own = _coalesced(parameter).clone() if is_sparse else rushlight.empty_like(parameter.detach())
                as_pairs(own.values() if is_sparse else own).fill_(self._first_value(group, name))
                state[name] = own
        return state

    def _made_dense(
        self, group: Group, copies: list[_Copy], parameter: Tensor, grad: Tensor, *others: Any
    ) -> tuple[Any, ...]:
        """What stands in for a call with a sparse gradient."""
        is_partial = self._steps_only_entries(group)
        if not parameter._flags & NOT_STRIDED:
            return (
                _at_entries(copies, parameter, grad, *others) if is_partial else (parameter, grad.to_dense(), *others)
            )
        if parameter.is_sparse and not parameter.is_coalesced():
            with_recording(parameter.copy_, _coalesced(parameter), enabled=False)
        call = [_coalesced(each) if isinstance(each, Tensor) else each for each in (parameter, grad, *others)]
        first, *rest = (each.to_sparse_coo().indices() for each in call if isinstance(each, Tensor))
        if not all(map(first.equal, rest)):
            raise RuntimeError(f"{type(self).__name__}.step: a sparse parameter and its gradient differ in positions")
        return tuple(each.values() if isinstance(each, Tensor) else each for each in call)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient. Nothing changes if one cannot be updated.

        A `closure` computes the loss and its gradients first; the loss is returned.
        """
        loss = None if closure is None else with_recording(closure)
        calls, started, counters, copies = [], [], [], list[_Copy]()
        for group in self.param_groups:
            names, sign = self._state_names(group), -1.0 if group["maximize"] else None
            unused, settings_step = names.count(None), None
            for parameter in group["params"]:
                if (grad := parameter.grad) is None:
                    continue
                state: Any = self.state.get(parameter, {})
                tensors = list(map(state.get, names))
                is_new = sum([tensor is None for tensor in tensors]) > unused
                if is_new or (self._counts_steps and not isinstance(state.get("step"), Tensor)):
                    state = self._completed(parameter, group, state)
                    tensors = list(map(state.get, names))
                    started.append((parameter, state))
                if self._counts_steps:
                    step = state["step"].item() + 1
                    counters.append((state["step"], step))
                else:
                    step = 1 if is_new else 2
                if step != settings_step:
                    settings, settings_step = self._settings(group, step), step
                if self._numbers:
                    kept = [state[name] for name in self._numbers]
                    numbers, own_settings = self._advanced(group, step, *map(float, kept))
                    counters.extend(zip(kept, numbers, strict=True))
                    tensors[:0] = own_settings
                call: tuple[Any, ...] = (parameter, grad, sign, *settings, *tensors)
                if grad._flags & NOT_STRIDED:
                    call = self._made_dense(group, copies, *call)
                calls.append(tuple(map(_as_real, call)) if parameter.dtype.is_complex else call)
        try:
            self._kernel.update(("param", *self._kernel.state), calls)
        except (RuntimeError, TypeError) as error:
            error.args = (f"{type(self).__name__}.step: {error}",)
            raise
        for whole, places, part in copies:
            whole[places] = part
        for parameter, state in started:
            self.state[parameter].update(state)
        for counter, step in counters:
            counter.fill_(step)
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group.update({name: value for name, value in self.defaults.items() if name not in group})

    def _problem_with_saved(self, group: Group, state: dict[Any, Any]) -> str | None:
        if missing := [name for name in self.defaults if name not in group and name not in _LATER_SETTINGS]:
            return f"the settings {missing} are missing"
        numbers = [*["step"] * self._counts_steps, *self._numbers]
        wanted = [name for name in self._state_names(group) if name is not None] + numbers
        for number, parameter in enumerate(group["params"]):
            own = state.get(parameter, {})
            for name in wanted if own else ():
                if name not in own:
                    return f"parameter {number} has no '{name}'"
                value, shape = own[name], () if name in numbers else parameter.shape
                if isinstance(value, Tensor):
                    if value.shape != shape:
                        return f"'{name}' of parameter {number} has shape {list(value.shape)}, not {list(shape)}"
                elif not (isinstance(value, (int, float)) if name in numbers else value is None):
                    return f"'{name}' of parameter {number} must be a Tensor, not {type(value).__name__}"
        return None
