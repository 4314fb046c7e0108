"""The distribution of Lewandowski, Kurowicka and Joe (2009), over Cholesky factors."""

import math

import rushlight
from rushlight import Tensor
from rushlight.distributions import constraints
from rushlight.distributions._family import Family, Parameter, Shape
from rushlight.distributions.beta import Beta
from rushlight.distributions.utils import broadcast_all

__all__ = ["LKJCholesky"]


class LKJCholesky(Family):
    """The lower factors of correlation matrices of size `dim`, whose density goes as det ** (concentration - 1)."""

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(self, dim: int, concentration: Parameter = 1.0, validate_args: bool | None = None) -> None:
        if dim < 2:
            raise ValueError(f"LKJCholesky: argument 'dim' must be at least 2, but is {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _row_concentrations(self) -> tuple[Tensor, Tensor]:
        """The squared length of a row left of the diagonal has the beta distribution of these two."""
        before = rushlight.arange(self.dim, dtype=self.concentration.dtype, device=self.concentration.device)
        half = before.clamp_min(1) / 2  # the first row has nothing there, and takes the second's values
        return half, self.concentration.unsqueeze(-1) + (self.dim - 1) / 2 - half

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Each row is a length and a direction: the onion method."""
        lengths = Beta(*self._row_concentrations(), validate_args=False).sample(sample_shape).sqrt().unsqueeze(-1)
        normal, tiny = self._blank(lengths, sample_shape).normal_().tril(-1), rushlight.finfo(lengths.dtype).tiny
        below = lengths * (normal / normal.norm(dim=-1, keepdim=True).clamp_min(tiny))
        return below + (1 - below.square().sum(-1)).clamp_min(tiny).sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        diagonal = self._checked(value).diagonal(0, -2, -1)[..., 1:]
        half, other = (each[..., 1:] for each in self._row_concentrations())
        log_volumes = half * math.log(math.pi) + other.lgamma() - (other + half).lgamma()
        return (2 * (other - 1) * diagonal.log() - log_volumes).sum(-1)
