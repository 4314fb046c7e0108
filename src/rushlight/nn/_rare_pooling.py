"""Fractional pooling and unpooling as layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn._making import Sizes, per_dimension, refuse
from rushlight.nn._module import Module


class _FractionalMaxPool(Module):
    _spatial_dims: ClassVar[int]
    _functional_name: ClassVar[str]

    def __init__(
        self,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        if (output_size is None) == (output_ratio is None):
            raise refuse(self, "output_size", "or 'output_ratio' must be given, but not both")
        self.kernel_size, self.return_indices = per_dimension(kernel_size, self._spatial_dims), return_indices
        self.output_size, self.output_ratio = (
            None if each is None else per_dimension(each, self._spatial_dims) for each in (output_size, output_ratio)
        )
        if not all(0 < ratio < 1 for ratio in self.output_ratio or ()):
            raise refuse(self, "output_ratio", f"must be between 0 and 1, but is {output_ratio}")
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: Tensor) -> Any:
        return getattr(F, self._functional_name)(
            input, self.kernel_size, self.output_size, self.output_ratio, self.return_indices, self._random_samples
        )


@public("nn")
class FractionalMaxPool2d(_FractionalMaxPool):
    """The largest element in each of some windows of an image, which start at random steps."""

    _spatial_dims, _functional_name = 2, "fractional_max_pool2d"


@public("nn")
class FractionalMaxPool3d(_FractionalMaxPool):
    """The largest element in each of some windows of a volume, which start at random steps."""

    _spatial_dims, _functional_name = 3, "fractional_max_pool3d"


class _MaxUnpoolNd(Module):
    _repr_attributes = ("kernel_size", "stride", "padding")
    _spatial_dims: ClassVar[int]
    _functional_name: ClassVar[str]

    def __init__(self, kernel_size: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding = (
            per_dimension(each, self._spatial_dims)
            for each in (kernel_size, kernel_size if stride is None else stride, padding)
        )

    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return getattr(F, self._functional_name)(
            input, indices, self.kernel_size, self.stride, self.padding, output_size
        )


@public("nn")
class MaxUnpool1d(_MaxUnpoolNd):
    """Puts the results of `MaxPool1d` back in their places in a sequence of zeros."""

    _spatial_dims, _functional_name = 1, "max_unpool1d"


@public("nn")
class MaxUnpool2d(_MaxUnpoolNd):
    """Puts the results of `MaxPool2d` back in their places in an image of zeros."""

    _spatial_dims, _functional_name = 2, "max_unpool2d"


@public("nn")
class MaxUnpool3d(_MaxUnpoolNd):
    """Puts the results of `MaxPool3d` back in their places in a volume of zeros."""

    _spatial_dims, _functional_name = 3, "max_unpool3d"
