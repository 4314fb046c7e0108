"""A differentiable stand-in for Bernoulli's distribution."""

from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._family import Chances, Parameter, Shape
from rushlight.distributions._transformed_family import TransformedFamily
from rushlight.distributions.transforms import SigmoidTransform
from rushlight.distributions.utils import lazy_property, probs_to_logits
from rushlight.nn.functional import logsigmoid

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class _Relaxed(Chances):
    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    has_rsample = True

    def __init__(
        self,
        temperature: Parameter,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._set_scalars(validate_args, **self._only_one(probs=probs, logits=logits))


class LogitRelaxedBernoulli(_Relaxed):
    """The log-odds of a `RelaxedBernoulli`."""

    support = constraints.real

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = probs_to_logits(self._blank(self.logits, sample_shape).uniform_(), is_binary=True)
        return (self.logits + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        noise = self._checked(value) * self.temperature - self.logits
        return logsigmoid(noise) + logsigmoid(-noise) + rushlight.as_tensor(self.temperature, dtype=noise.dtype).log()


class RelaxedBernoulli(_Relaxed, TransformedFamily):
    """Numbers between 0 and 1, which become those of `Bernoulli(probs, logits)` as `temperature` falls to 0."""

    support = constraints.unit_interval

    @lazy_property
    def base_dist(self) -> LogitRelaxedBernoulli:
        return LogitRelaxedBernoulli(self.temperature, logits=self.logits, validate_args=False)

    @lazy_property
    def transforms(self) -> list[Any]:
        return [SigmoidTransform()]
