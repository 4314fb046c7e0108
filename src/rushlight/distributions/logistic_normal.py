"""The logistic-normal distribution."""

from typing import Any, Self

from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._family import Parameter, Shape
from rushlight.distributions.normal import Normal
from rushlight.distributions.transformed_distribution import TransformedDistribution
from rushlight.distributions.transforms import StickBreakingTransform

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """Shares that sum to 1, broken off by vectors of `Normal(loc, scale)`, which are one shorter."""

    arg_constraints = Normal.arg_constraints
    support, has_rsample = constraints.simplex, True

    def __init__(self, loc: Parameter, scale: Parameter, validate_args: bool | None = None) -> None:
        normal = Normal(loc, scale, validate_args)
        super().__init__(normal if normal.batch_shape else normal.expand([1]), StickBreakingTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        """The means of the normal vectors."""
        return self.base_dist.base_dist.loc

    @property
    def scale(self) -> Tensor:
        """Their standard deviations."""
        return self.base_dist.base_dist.scale

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        return super().expand(batch_shape, self._get_checked_instance(LogisticNormal, _instance))
