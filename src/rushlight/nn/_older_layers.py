"""Layers that PyTorch keeps for old programs and the models that they pickled."""

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn._losses import NLLLoss
from rushlight.nn._making import refuse
from rushlight.nn._module import Module
from rushlight.nn._normalization import LocalResponseNorm


@public("nn")
class Container(Module):
    """A module with these children."""

    def __init__(self, **kwargs: Module) -> None:
        super().__init__()
        for name, child in kwargs.items():
            self.add_module(name, child)


@public("nn")
class NLLLoss2d(NLLLoss):
    """`NLLLoss`, which takes images too."""


@public("nn")
class CrossMapLRN2d(LocalResponseNorm):
    """`LocalResponseNorm` of a batch of images."""

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1) -> None:
        super().__init__(size, alpha, beta, k)

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != 4:
            raise refuse(self, "input", f"must have 4 dimensions, but has shape {list(input.shape)}")
        return super().forward(input)
