"""Weight norm (Salimans and Kingma, 2016) and spectral norm (Miyato et al., 2018).

Each comes as a parametrization, and in an older form: a hook that sets the weight before every call.
"""

from typing import Any

from rushlight import Tensor, no_grad
from rushlight._nn.hook_tables import hooks_for
from rushlight.nn._module import Module
from rushlight.nn.functional import normalize
from rushlight.nn.parameter import Parameter


class WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = dim

    def _lengths(self, weight: Tensor) -> Tensor:
        if self.dim in (None, -1):  # as in PyTorch, -1 means none
            return weight.norm()
        others = [dim for dim in range(weight.ndim) if dim != self.dim % weight.ndim]
        return weight.norm(2, others, True) if others else weight.abs()

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return weight_v * (weight_g / self._lengths(weight_v))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return self._lengths(weight), weight.detach()


class PowerIteration:
    """Keeps estimates `u` and `v` of the first singular vectors of a weight, whose rows run along `dim`."""

    def __init__(self, module: Module, steps: int, eps: float, dim: int | None) -> None:
        if steps <= 0:
            raise ValueError(f"spectral_norm: argument 'n_power_iterations' must be positive, but is {steps}")
        self.steps, self.eps, self.dim = steps, eps, int(getattr(module, "transposed", False)) if dim is None else dim

    def _matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.size(self.dim), -1)

    def first_guess(self, weight: Tensor) -> list[Tensor]:
        return [normalize(weight.new_empty(n).normal_(), 2, 0, self.eps) for n in self._matrix(weight).shape]

    @no_grad()
    def improve(self, weight: Tensor, u: Tensor, v: Tensor, steps: int, v_first: bool) -> None:
        matrix = self._matrix(weight)
        halves = [(matrix, v, u), (matrix.mT, u, v)]
        for factor, known, found in (halves[::-1] if v_first else halves) * steps:
            normalize(factor @ known, 2, 0, self.eps, out=found)

    def divided(self, weight: Tensor, u: Tensor, v: Tensor) -> Tensor:
        """The vectors are copied, since another call may improve them before this one's backward pass."""
        return weight / (u.clone() @ (self._matrix(weight) @ v.clone()))


def weight_of(module: Module, name: str, caller: str) -> Any:
    if not isinstance(weight := getattr(module, name, None), Tensor):
        raise ValueError(f"{caller}: {type(module).__name__} has no tensor {name!r}")
    return weight


class _Recomputing:
    """A hook that sets the attribute `name` from the tensors whose names add these `suffixes`."""

    suffixes: tuple[str, ...]

    def __init__(self, module: Module, name: str, method: Any, tensors: list[Tensor]) -> None:
        self.name, self.method = name, method
        delattr(module, name)
        for suffix, tensor in zip(self.suffixes, tensors, strict=True):
            if isinstance(tensor, Parameter):
                module.register_parameter(name + suffix, tensor)
            else:
                module.register_buffer(name + suffix, tensor)
        with no_grad():  # so that the module can be copied
            setattr(module, name, self.weight(module, False))
        self.handle = module.register_forward_pre_hook(self)

    def tensors(self, module: Module) -> list[Tensor]:
        return [getattr(module, self.name + suffix) for suffix in self.suffixes]

    def weight(self, module: Module, training: bool) -> Tensor:
        raise NotImplementedError

    def __call__(self, module: Module, args: Any) -> None:
        setattr(module, self.name, self.weight(module, module.training))

    @classmethod
    def remove(cls, module: Module, name: str, caller: str) -> Module:
        for hook, _ in hooks_for(module._hooks_on_call, "pre forward"):
            if isinstance(hook, cls) and hook.name == name:
                weight = hook.weight(module, False)
                for suffix in ("", *cls.suffixes):
                    delattr(module, name + suffix)
                hook.handle.remove()
                module.register_parameter(name, Parameter(weight.detach()))
                return module
        raise ValueError(f"{caller}: {name!r} of {type(module).__name__} has no such norm")


class _WeightNormHook(_Recomputing):
    suffixes = ("_g", "_v")

    def weight(self, module: Module, training: bool) -> Tensor:
        return self.method(*self.tensors(module))


class _SpectralNormHook(_Recomputing):
    suffixes = ("_orig", "_u", "_v")

    def weight(self, module: Module, training: bool) -> Tensor:
        if training:
            self.method.improve(*self.tensors(module), self.method.steps, v_first=True)
        return self.method.divided(*self.tensors(module))


def _parameter_of(module: Module, name: str, caller: str) -> Parameter:
    if not isinstance(weight := weight_of(module, name, caller), Parameter):
        raise RuntimeError(
            f"{caller}: {name!r} of {type(module).__name__} is not a parameter; it may have a norm already"
        )
    return weight


def weight_norm(module: Module, name: str = "weight", dim: int | None = 0) -> Module:
    """Replaces a parameter by a length `<name>_g` and a direction `<name>_v` for each index along `dim`."""
    method = WeightNorm(dim)
    parts = method.right_inverse(_parameter_of(module, name, "weight_norm").detach())
    _WeightNormHook(module, name, method, [Parameter(each) for each in parts])
    return module


def remove_weight_norm(module: Module, name: str = "weight") -> Module:
    """Undoes `weight_norm`, and keeps the present weight."""
    return _WeightNormHook.remove(module, name, "remove_weight_norm")


def spectral_norm(
    module: Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Module:
    """Replaces a parameter by `<name>_orig` over its largest singular value, as estimated in training."""
    method, weight = PowerIteration(module, n_power_iterations, eps, dim), _parameter_of(module, name, "spectral_norm")
    _SpectralNormHook(module, name, method, [weight, *method.first_guess(weight)])
    return module


def remove_spectral_norm(module: Module, name: str = "weight") -> Module:
    """Undoes `spectral_norm`, and keeps the present weight."""
    return _SpectralNormHook.remove(module, name, "remove_spectral_norm")
