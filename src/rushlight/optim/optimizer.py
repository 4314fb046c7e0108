"""The base class of optimisers: parameter groups, and state that can be saved."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

from rushlight import Tensor
from rushlight._nn.clearing import clear_gradients
from rushlight._nn.hook_tables import add_hook, hooks_for
from rushlight._ops.gradients import RemovableHandle

__all__ = ["Optimizer"]

Group: TypeAlias = dict[str, Any]
Parameters: TypeAlias = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _Required()  # the default of a setting that every group must be given


def _copied(value: Any, parameter: Tensor, name: object = None) -> Any:
    """Saved state as the optimiser's own, in the dtype and on the device of its parameter."""
    if isinstance(value, Tensor):
        follows = name != "step" and value.dtype.is_floating_point and parameter.dtype.is_floating_point
        place = value.device if name == "step" else parameter.device
        return value.detach().to(place, parameter.dtype if follows else value.dtype, copy=True)
    if isinstance(value, dict):
        return {key: _copied(item, parameter, key) for key, item in value.items()}
    return type(value)(_copied(item, parameter) for item in value) if type(value) in (list, tuple) else value


def _step_with_hooks(optimizer: "Optimizer", step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    args = (optimizer, *args)
    for hook in optimizer._hooks_at("pre step"):
        if (changed := hook(optimizer, args, kwargs)) is not None:
            if not isinstance(changed, tuple) or len(changed) != 2:
                raise RuntimeError(f"{type(optimizer).__name__}: a step pre-hook must return None or (args, kwargs)")
            args, kwargs = changed
    loss = step(*args[1:], **kwargs)
    for hook in optimizer._hooks_at("step"):
        hook(optimizer, args, kwargs)
    return loss


class Optimizer:
    """A subclass passes its default settings here, and defines `step`.

    `params` are tensors, pairs of a name and a tensor, or groups: dicts with "params" and any settings of their own.
    """

    def __init__(self, params: Parameters, defaults: Group) -> None:
        if isinstance(params, Tensor):
            raise TypeError(f"{type(self).__name__}: 'params' must be an iterable of tensors or dicts, not a Tensor")
        self.defaults = defaults
        self.state: defaultdict[Any, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError(f"{type(self).__name__}: got an empty parameter list")
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no hooks."""
        return {name: value for name, value in vars(self).items() if name not in ("_hooks_by_moment", "step")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Subclasses extend this to fill in settings that older state dicts lack."""
        vars(self).update(state)

    def add_param_group(self, param_group: Group) -> None:
        """Adds parameters. The settings that the group leaves out take their defaults."""
        owner = type(self).__name__
        if not isinstance(param_group, dict):
            raise TypeError(f"{owner}: a parameter group must be a dict, not {type(param_group).__name__}")
        if isinstance(given := param_group["params"], set):
            raise TypeError(f"{owner}: parameters must not come in a set, whose order changes between runs")
        entries = [given] if isinstance(given, Tensor) else list(given)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        parameters = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(f"{owner}: can optimize only tensors, but got a {type(parameter).__name__}")
            if not (parameter.is_leaf or parameter.retains_grad):
                raise ValueError(f"{owner}: can't optimize a non-leaf Tensor")
        named = [bool(names), *("param_names" in group for group in self.param_groups if group["params"])]
        if entries and (0 < len(names) < len(entries) or len(set(named)) > 1):
            raise ValueError(f"{owner}: either all parameters must have names, or none")
        if not set(parameters).isdisjoint(each for group in self.param_groups for each in group["params"]):
            raise ValueError(f"{owner}: some parameters appear in more than one parameter group")
        if len(set(parameters)) < len(parameters):
            import warnings

            warnings.warn(f"{owner}: a parameter is in a group twice, so each step updates it twice", stacklevel=3)
        for name, default in self.defaults.items():
            if default is required and name not in param_group:
                raise ValueError(f"{owner}: a parameter group lacks the required setting {name!r}")
        param_group["params"] = parameters
        if names:
            param_group["param_names"] = names
        for name, default in self.defaults.items():
            param_group.setdefault(name, default)
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradient of every parameter, or fills it with zeros."""
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters once. A `closure` computes the loss and its gradients first; the loss is returned."""
        raise NotImplementedError(f"{type(self).__name__} does not define step")

    def _add_hook(self, moment: str, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        if "_hooks_by_moment" not in vars(self):  # only now, so that a step without hooks pays nothing
            vars(self).update(_hooks_by_moment=OrderedDict(), step=partial(_step_with_hooks, self, self.step))
        return add_hook(vars(self)["_hooks_by_moment"], moment, hook, prepend)

    def _hooks_at(self, moment: str) -> list[Callable[..., Any]]:
        return [hook for hook, _ in hooks_for(vars(self).get("_hooks_by_moment", {}), moment)]

    def _through_hooks(self, moment: str, state_dict: dict[str, Any]) -> dict[str, Any]:
        for hook in self._hooks_at(moment):
            state_dict = state_dict if (changed := hook(self, state_dict)) is None else changed
        return state_dict

    def register_step_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(optimizer, args, kwargs)` before each step. It may return other `(args, kwargs)`."""
        return self._add_hook("pre step", hook)

    def register_step_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(optimizer, args, kwargs)` after each step. `args` starts with the optimiser."""
        return self._add_hook("step", hook)

    def register_state_dict_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Calls `hook(optimizer)` before a state dict is made."""
        return self._add_hook("pre save", hook, prepend)

    def register_state_dict_post_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Calls `hook(optimizer, state_dict)` after a state dict is made. It may return another."""
        return self._add_hook("save", hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Calls `hook(optimizer, state_dict)` on a shallow copy of what is to be loaded. It may return another."""
        return self._add_hook("pre load", hook, prepend)

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Calls `hook(optimizer)` after a state dict has been loaded."""
        return self._add_hook("load", hook, prepend)

    def state_dict(self) -> dict[str, Any]:
        """The "state" and the "param_groups", with parameters as numbers. The tensors are the optimiser's own."""
        for hook in self._hooks_at("pre save"):
            hook(self)
        numbers: dict[Tensor, int] = {}
        groups, count = [], 0
        for group in self.param_groups:
            numbered = [numbers.setdefault(each, number) for number, each in enumerate(group["params"], count)]
            groups.append({name: value for name, value in group.items() if name != "params"} | {"params": numbered})
            count += len(numbered)
        state = {numbers[key] if isinstance(key, Tensor) else key: value for key, value in self.state.items()}
        return self._through_hooks("save", {"state": state, "param_groups": groups})

    def _problem_with_saved(self, group: Group, state: dict[Any, Any]) -> str | None:
        """Why a group and its parameters' state cannot be loaded, if there is a reason."""
        return None

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes a copy of what `state_dict` gave. Nothing changes if it does not fit."""
        from copy import deepcopy

        def refuse(problem: str) -> ValueError:
            return ValueError(f"{type(self).__name__}.load_state_dict: {problem}")

        state_dict = self._through_hooks("pre load", dict(state_dict))
        saved_state, saved_groups = state_dict["state"], state_dict["param_groups"]
        sizes, saved_sizes = ([len(group["params"]) for group in each] for each in (self.param_groups, saved_groups))
        if sizes != saved_sizes:
            raise refuse(f"the saved parameter groups have sizes {saved_sizes}, but the optimizer's have {sizes}")
        groups, parameters = [], dict[Any, Tensor]()
        for own, saved in zip(self.param_groups, saved_groups, strict=True):
            parameters.update(zip(saved["params"], own["params"], strict=True))
            names = {"param_names": own["param_names"]} if "param_names" in own else {}
            groups.append(names | deepcopy(dict(saved)) | {"params": own["params"]})
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in saved_state.items():
            if key in parameters:
                state[parameters[key]] = _copied(value, parameters[key])
            elif isinstance(key, int):
                raise refuse(f"there is state for parameter {key}, which is in no group")
            else:
                state[key] = deepcopy(value)
        for number, group in enumerate(groups):
            if problem := self._problem_with_saved(group, state):
                raise refuse(f"in group {number}, {problem}")
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._hooks_at("load"):
            hook(self)

    def __repr__(self) -> str:
        groups = [
            f"\nParameter Group {number}\n"
            + "".join(f"    {name}: {group[name]}\n" for name in sorted(group) if name != "params")
            for number, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} ({''.join(groups)})"
