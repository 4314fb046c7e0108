"""Turns the hooks of `weight_norm` and `spectral_norm` that format 1 stored into today's. `_moved.py` leads here."""

from typing import Any

from rushlight.nn.utils.spectral_norm import SpectralNorm
from rushlight.nn.utils.weight_norm import WeightNorm


class PowerIteration:
    """Holds `steps`, `eps` and `dim`."""


class WeightNormHook:
    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(name=state["name"], dim=state["method"].dim)
        self.__class__ = WeightNorm  # type: ignore[assignment]


class SpectralNormHook:
    def __setstate__(self, state: dict[str, Any]) -> None:
        method = state["method"]
        vars(self).update(name=state["name"], n_power_iterations=method.steps, dim=method.dim, eps=method.eps)
        self.__class__ = SpectralNorm  # type: ignore[assignment]
