"""A differentiable stand-in for the one-hot categorical distribution."""

import math
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._counting import CountsOfCategories
from rushlight.distributions._family import Parameter, Shape
from rushlight.distributions._transformed_family import TransformedFamily
from rushlight.distributions.transforms import ExpTransform
from rushlight.distributions.utils import clamp_probs, lazy_property

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class _Relaxed(CountsOfCategories):
    has_rsample = True

    def __init__(
        self,
        temperature: Parameter,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)


class ExpRelaxedCategorical(_Relaxed):
    """The logarithms of a `RelaxedOneHotCategorical`."""

    support = constraints.real_vector

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        waits = -clamp_probs(self._blank(self.logits, sample_shape).uniform_()).log()
        return ((self.logits - waits.log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        value, count = self._checked(value), self.event_shape[0]
        scale = math.lgamma(count) + (count - 1) * rushlight.as_tensor(self.temperature, dtype=value.dtype).log()
        return (self.logits - self.temperature * value).log_softmax(-1).sum(-1) + scale


class RelaxedOneHotCategorical(_Relaxed, TransformedFamily):
    """The Gumbel softmax: shares that become those of `OneHotCategorical` as `temperature` falls to 0."""

    support = constraints.simplex

    @lazy_property
    def base_dist(self) -> ExpRelaxedCategorical:
        return ExpRelaxedCategorical(self.temperature, logits=self.logits, validate_args=False)

    @lazy_property
    def transforms(self) -> list[Any]:
        return [ExpTransform()]
