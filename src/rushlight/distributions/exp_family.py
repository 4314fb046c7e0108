"""The base class of exponential families."""

from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions.distribution import Distribution
from rushlight.distributions.utils import _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """Has a density exp(statistics(x) . `_natural_params` - `_log_normalizer` + carrier(x)).

    A subclass that defines those two, and the carrier's mean `_mean_carrier_measure`, gets `entropy`, and
    `kl_divergence` within its class, by differentiating the normaliser.
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        self._lacks("_natural_params")

    def _log_normalizer(self, *natural_params: Any) -> Tensor:
        self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Any:
        self._lacks("_mean_carrier_measure")

    def _normaliser_less_mean_exponent(self, other: "ExponentialFamily") -> Tensor:
        """Minus the mean, under this distribution, of the other's log-density without its carrier."""
        with rushlight.enable_grad():
            own = [
                each.clone() if each.requires_grad else each.detach().requires_grad_() for each in self._natural_params
            ]
            means = rushlight.autograd.grad(self._log_normalizer(*own).sum(), own, create_graph=True)
        if not any(each.requires_grad for each in self._natural_params):
            means = tuple(each.detach() for each in means)
        result = other._log_normalizer(*other._natural_params)
        for parameter, mean in zip(other._natural_params, means, strict=True):
            result = result - _sum_rightmost(parameter * mean, mean.ndim - len(self.batch_shape))
        return result

    def entropy(self) -> Tensor:
        return -self._mean_carrier_measure + self._normaliser_less_mean_exponent(self)
