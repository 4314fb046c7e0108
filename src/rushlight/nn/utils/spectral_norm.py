"""Spectral norm in its older form: a hook that sets the weight before every call."""

from typing import Any

import rushlight
from rushlight import Tensor, no_grad
from rushlight.nn._hook_tables import Recomputing
from rushlight.nn._module import Module
from rushlight.nn.parameter import Parameter
from rushlight.nn.utils import _weight_norms as norms

__all__ = [
    "SpectralNorm", "SpectralNormLoadStateDictPreHook", "SpectralNormStateDictHook", "remove_spectral_norm",
    "spectral_norm",
]  # fmt: skip

_SUFFIXES = ("_orig", "_u", "_v")


class SpectralNorm(Recomputing):
    """The forward pre-hook that sets the attribute `name` from `<name>_orig`, `<name>_u` and `<name>_v`."""

    _version = 1  # which added `<name>_v` to the state dict, in place of the weight

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    @staticmethod
    def apply(module: Module, name: str, n_power_iterations: int, dim: int | None, eps: float) -> "SpectralNorm":
        """Does what `spectral_norm` does, and returns the hook."""
        hook = SpectralNorm(name, n_power_iterations, norms.rows_dimension(module, n_power_iterations, dim), eps)
        weight = norms.parameter_of(module, name, "spectral_norm")
        u, v = norms.first_guess(hook.reshape_weight_to_matrix(weight.detach()), eps)
        delattr(module, name)
        module.register_parameter(f"{name}_orig", weight)
        setattr(module, name, weight.data)  # so that initialising it, before the first call, reaches the parameter
        module.register_buffer(f"{name}_u", u)
        module.register_buffer(f"{name}_v", v)
        module.register_forward_pre_hook(hook)
        module._register_state_dict_hook(SpectralNormStateDictHook(hook))
        module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
        return hook

    def reshape_weight_to_matrix(self, weight: Tensor) -> Tensor:
        """A row for each index along `dim`."""
        return norms.as_matrix(weight, self.dim)

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        """The parameter over its largest singular value, whose estimate may be refined first."""
        weight, u, v = (getattr(module, self.name + suffix) for suffix in _SUFFIXES)
        matrix = self.reshape_weight_to_matrix(weight)
        if do_power_iteration:
            norms.improve(matrix, u, v, self.n_power_iterations, self.eps, v_first=True)
        return weight / norms.largest_singular_value(matrix, u, v)

    def remove(self, module: Module) -> None:
        """Makes the weight a parameter again. The hooks are left for the caller to unregister."""
        with no_grad():
            weight = self.compute_weight(module, do_power_iteration=False)
        for suffix in ("", *_SUFFIXES):
            delattr(module, self.name + suffix)
        module.register_parameter(self.name, Parameter(weight))

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, do_power_iteration=module.training))


class _OnState:
    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn


class SpectralNormStateDictHook(_OnState):
    """Notes the version of the entries."""

    def __call__(self, module: Module, state_dict: Any, prefix: str, local_metadata: dict[str, Any]) -> None:
        local_metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = self.fn._version


class SpectralNormLoadStateDictPreHook(_OnState):
    """Finds the `v` that the earliest checkpoints lack, from the weight that they have in its place."""

    @no_grad()
    def __call__(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        key = prefix + self.fn.name
        if f"{key}_v" not in state_dict and all(key + suffix in state_dict for suffix in ("", "_orig", "_u")):
            original, u = state_dict[f"{key}_orig"], state_dict[f"{key}_u"]
            matrix, value = self.fn.reshape_weight_to_matrix(original), original.norm() / state_dict.pop(key).norm()
            v = rushlight.linalg.pinv(matrix).mv(u)
            state_dict[f"{key}_v"] = v * (value / norms.largest_singular_value(matrix, u, v))


def spectral_norm(
    module: Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Module:
    """Replaces a parameter by `<name>_orig` over its largest singular value, as estimated in training."""
    SpectralNorm.apply(module, name, n_power_iterations, dim, eps)
    return module


def remove_spectral_norm(module: Module, name: str = "weight") -> Module:
    """Undoes `spectral_norm`, and keeps the present weight."""
    (removed := norms.taken_from_hooks(module, SpectralNorm, name, "remove_spectral_norm")).remove(module)
    for table in module._state_dict_hooks, module._load_state_dict_pre_hooks:
        for key, hook in list(table.items()):
            if getattr(getattr(hook, "hook", hook), "fn", None) is removed:
                del table[key]
    return module
