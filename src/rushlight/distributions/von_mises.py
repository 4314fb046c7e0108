"""Von Mises's distribution."""

import math

import rushlight
from rushlight import Tensor, no_grad
from rushlight.distributions import constraints
from rushlight.distributions._family import Family, Parameter, Shape

__all__ = ["VonMises"]

_NORMAL_FROM = 1e10  # the concentration from which it is normal to rounding, and rejection would cancel


class VonMises(Family):
    """Angles around `loc`, as tightly as `concentration` says. Samples lie from -pi up to pi."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real
    loc: Tensor
    concentration: Tensor

    def __init__(self, loc: Parameter, concentration: Parameter, validate_args: bool | None = None) -> None:
        self._set_scalars(validate_args, loc=loc, concentration=concentration)

    @property
    def mean(self) -> Tensor:
        """The circular mean."""
        return self.loc

    mode = mean

    @property
    def variance(self) -> Tensor:
        """The circular variance, from 0 to 1."""
        return 1 - rushlight.special.i1e(self.concentration) / rushlight.special.i0e(self.concentration)

    def log_prob(self, value: Tensor) -> Tensor:
        height = self.concentration * ((self._checked(value) - self.loc).cos() - 1)
        return height - (2 * math.pi * rushlight.special.i0e(self.concentration)).log()

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """By rejection from a wrapped Cauchy distribution (Best and Fisher, 1979), in double precision."""
        kappa = self.concentration.double()
        middle = (1 + (1 + 4 * kappa.square()).sqrt()) / (2 * kappa)  # their r, in a form that does not cancel
        angles = self._blank(kappa, sample_shape).fill_(math.nan)
        if (kappa >= _NORMAL_FROM).any():
            angles = angles.normal_() * kappa.rsqrt()
        waiting = (middle.isfinite() & (kappa > 0) & (kappa < _NORMAL_FROM)).expand(angles.shape)
        while waiting.any():
            turn, chance, side = angles.new_empty(3, *angles.shape).uniform_()
            cosine = (1 + middle * (math.pi * turn).cos()) / (middle + (math.pi * turn).cos())
            gap = kappa * (middle - cosine)
            is_accepted = (gap * (2 - gap) > chance) | ((gap / chance).log() + 1 >= gap)
            angles = ((side - 0.5).sign() * cosine.clamp(-1, 1).acos()).where(is_accepted, angles)
            waiting = waiting & ~is_accepted
        return ((angles + self.loc + math.pi) % (2 * math.pi) - math.pi).to(self.loc.dtype)
