"""Weight norm in its older form: a hook that sets the weight before every call."""

from typing import Any

from rushlight import Tensor
from rushlight.nn._hook_tables import Recomputing
from rushlight.nn._module import Module
from rushlight.nn.parameter import Parameter
from rushlight.nn.utils._weight_norms import lengths_of, parameter_of, taken_from_hooks, with_lengths

__all__ = ["WeightNorm", "remove_weight_norm", "weight_norm"]


class WeightNorm(Recomputing):
    """The forward pre-hook that sets the attribute `name` from `<name>_g` and `<name>_v`."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> "WeightNorm":
        """Does what `weight_norm` does, and returns the hook."""
        hook, weight = WeightNorm(name, dim), parameter_of(module, name, "weight_norm").data
        lengths = lengths_of(weight, dim)
        delattr(module, name)
        module.register_parameter(f"{name}_g", Parameter(lengths))
        module.register_parameter(f"{name}_v", Parameter(weight))
        hook(module, ())
        module.register_forward_pre_hook(hook)
        return hook

    def compute_weight(self, module: Module) -> Tensor:
        """The direction, with the length."""
        return with_lengths(getattr(module, f"{self.name}_v"), getattr(module, f"{self.name}_g"), self.dim)

    def remove(self, module: Module) -> None:
        """Makes the weight a parameter again. The hook is left for the caller to unregister."""
        weight = self.compute_weight(module)
        for suffix in ("", "_g", "_v"):
            delattr(module, self.name + suffix)
        module.register_parameter(self.name, Parameter(weight.detach()))

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))


def weight_norm(module: Module, name: str = "weight", dim: int | None = 0) -> Module:
    """Replaces a parameter by a length `<name>_g` and a direction `<name>_v` for each index along `dim`."""
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: Module, name: str = "weight") -> Module:
    """Undoes `weight_norm`, and keeps the present weight."""
    taken_from_hooks(module, WeightNorm, name, "remove_weight_norm").remove(module)
    return module
