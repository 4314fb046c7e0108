"""The F distribution."""

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._family import Family, Parameter, Shape
from rushlight.distributions.gamma import Gamma

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Family):
    """The ratio of two chi-squared draws, each divided by its degrees of freedom."""

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support, has_rsample = constraints.positive, True
    df1: Tensor
    df2: Tensor

    def __init__(self, df1: Parameter, df2: Parameter, validate_args: bool | None = None) -> None:
        self._set_scalars(validate_args, df1=df1, df2=df2)

    @property
    def mean(self) -> Tensor:
        return self.df2 / (self.df2 - 2).where(self.df2 > 2, math.nan)

    @property
    def mode(self) -> Tensor:
        return ((self.df1 - 2) / self.df1 * self.df2 / (self.df2 + 2)).where(self.df1 > 2, math.nan)

    @property
    def variance(self) -> Tensor:
        spread = 2 * (self.df1 + self.df2 - 2) / (self.df1 * (self.df2 - 4).where(self.df2 > 4, math.nan))
        return self.mean.square() * spread

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        above, below = (Gamma(df / 2, df, validate_args=False).rsample(sample_shape) for df in (self.df1, self.df2))
        return (above / below).clamp_min(rushlight.finfo(above.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        value, a, b = self._checked(value), self.df1 / 2, self.df2 / 2
        log_area = a.lgamma() + b.lgamma() - (a + b).lgamma()
        return a * (a / b).log() + (a - 1) * value.log() - (a + b) * (a / b * value).log1p() - log_area
