"""The continuous Bernoulli distribution (Loaiza-Ganem and Cunningham, 2019)."""

from collections.abc import Callable

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._family import Chances, Parameter, Shape
from rushlight.distributions.exp_family import ExponentialFamily
from rushlight.distributions.utils import clamp_probs, lazy_property

__all__ = ["ContinuousBernoulli"]


class ContinuousBernoulli(Chances, ExponentialFamily):
    """Numbers from 0 to 1, with a density in proportion to exp(logits * x).

    Its formulas are 0 / 0 at `probs` of a half, so between the `lims` it uses their series.
    """

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support, has_rsample, _mean_carrier_measure = constraints.unit_interval, True, 0

    def __init__(
        self,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._set_scalars(validate_args, **self._only_one(probs=probs, logits=logits))
        self._lims = lims
        if probs is not None:
            self.probs = clamp_probs(self.probs)

    @lazy_property
    def probs(self) -> Tensor:
        """The sigmoid of `logits`, held just inside 0 and 1."""
        return clamp_probs(self.logits.sigmoid())

    def _either(self, slope: Tensor, formula: Callable[[Tensor], Tensor], series: Tensor) -> Tensor:
        """The formula is computed in double precision, since it cancels near the limits."""
        is_flat = (slope.sigmoid() > self._lims[0]) & (slope.sigmoid() <= self._lims[1])
        return series.where(is_flat, formula(slope.where(~is_flat, 1).double()).to(series.dtype))

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return self._either(x, lambda x: x.clamp_min(0) + (-(-x.abs()).expm1() / x.abs()).log(), x / 2 + x * x / 24)

    @property
    def mean(self) -> Tensor:
        return self._either(self.logits, lambda x: 0.5 + 0.5 / (x / 2).tanh() - 1 / x, 0.5 + self.logits / 12)

    @property
    def variance(self) -> Tensor:
        series = 1 / 12 - self.logits.square() / 240
        return self._either(self.logits, lambda x: x.pow(-2) - (2 * (x / 2).sinh()).pow(-2), series)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank(self.logits, sample_shape).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        return self.logits * self._checked(value) - self._log_normalizer(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        value = self._checked(value).clamp(0, 1)
        series = value + self.logits * value * (value - 1) / 2
        return self._either(self.logits, lambda x: (x * value).expm1() / x.expm1(), series)

    def icdf(self, value: Tensor) -> Tensor:
        value = rushlight.as_tensor(value)
        series = value - self.logits * value * (value - 1) / 2
        return self._either(self.logits, lambda x: (value * x.expm1()).log1p() / x, series)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean
