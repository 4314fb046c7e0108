"""Dirichlet's distribution."""

import rushlight
from rushlight import Tensor
from rushlight._ops.random.rejection import sample_dirichlet
from rushlight.distributions import constraints
from rushlight.distributions._family import Family, Shape
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["Dirichlet"]


class Dirichlet(Family, ExponentialFamily):
    """Shares that sum to 1 along the last dimension, on average in proportion to `concentration`."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support, has_rsample = constraints.simplex, True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not concentration.ndim:
            raise ValueError("Dirichlet: parameter 'concentration' must have at least 1 dimension")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        """If every concentration is below 1, each corner is a mode, and this is the first."""
        excess = (self.concentration - 1).clamp_min(0)
        corner = rushlight.arange(excess.size(-1), device=excess.device) == 0
        return (excess / excess.sum(-1, True)).where((self.concentration >= 1).any(-1, True), corner)

    @property
    def variance(self) -> Tensor:
        total = self.concentration.sum(-1, True)
        return self.mean * (total - self.concentration) / (total * (total + 1))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return sample_dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return (self.concentration - 1).xlogy(self._checked(value)).sum(-1) - self._log_volume()

    def entropy(self) -> Tensor:
        return self._log_volume() - ((self.concentration - 1) * self._mean_log()).sum(-1)

    def _log_volume(self) -> Tensor:
        return self._log_normalizer(self.concentration)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.lgamma().sum(-1) - x.sum(-1).lgamma()
