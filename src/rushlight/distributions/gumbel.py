"""Gumbel's distribution."""

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions._family import EULER_GAMMA, Shape, ShiftedAndScaled

__all__ = ["Gumbel"]


class Gumbel(ShiftedAndScaled):
    """The limit of the largest of many draws, with its peak at `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc + EULER_GAMMA * self.scale

    @property
    def variance(self) -> Tensor:
        return (math.pi * self.scale).square() / 6

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        limits = rushlight.finfo(self.loc.dtype)
        return self.icdf(self._blank(self.loc, sample_shape).uniform_(limits.tiny, 1 - limits.eps))

    def log_prob(self, value: Tensor) -> Tensor:
        below = (self.loc - self._checked(value)) / self.scale
        return below - below.exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (-((self.loc - self._checked(value)) / self.scale).exp()).exp()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc - self.scale * (-value.log()).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + EULER_GAMMA)
