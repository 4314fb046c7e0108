"""Poisson's distribution."""

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._family import Family, Parameter, Shape
from rushlight.distributions.exp_family import ExponentialFamily

__all__ = ["Poisson"]


class Poisson(Family, ExponentialFamily):
    """The count of independent events, of which `rate` are expected."""

    arg_constraints = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer
    rate: Tensor

    def __init__(self, rate: Parameter, validate_args: bool | None = None) -> None:
        self._set_scalars(validate_args, rate=rate)

    @property
    def mean(self) -> Tensor:
        return self.rate

    variance = mean

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return rushlight.poisson(self.rate.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        count = self._checked(value).type_as(self.rate)
        return count.xlogy(self.rate) - self.rate - (count + 1).lgamma()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.rate.log(),)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.exp()
