"""Dropout as layers, which do nothing outside training. With `inplace`, a layer overwrites its input."""

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn._making import refuse
from rushlight.nn._module import Module


class _DropoutNd(Module):
    _repr_attributes = ("p", "inplace")

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise refuse(self, "p", f"must be between 0 and 1, but is {p}")
        self.p, self.inplace = p, inplace


@public("nn")
class Dropout(_DropoutNd):
    """In training, zeroes each element with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


@public("nn")
class Dropout1d(_DropoutNd):
    """In training, zeroes each whole channel of a sequence with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout1d(input, self.p, self.training, self.inplace)


@public("nn")
class Dropout2d(_DropoutNd):
    """In training, zeroes each whole channel of an image with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.inplace)


@public("nn")
class Dropout3d(_DropoutNd):
    """In training, zeroes each whole channel of a volume with probability `p`, and scales up the rest."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.inplace)


@public("nn")
class AlphaDropout(_DropoutNd):
    """Dropout for `SELU`, which keeps a mean of 0 and a variance of 1."""

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training, self.inplace)


@public("nn")
class FeatureAlphaDropout(_DropoutNd):
    """`AlphaDropout` of whole channels."""

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training, self.inplace)
