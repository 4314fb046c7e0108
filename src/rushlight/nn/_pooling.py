"""Pooling as layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn._making import Sizes, per_dimension, refuse
from rushlight.nn._module import Module


class _MaxPoolNd(Module):
    _repr_attributes = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")
    _functional_name: ClassVar[str]

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation, self.return_indices, self.ceil_mode = padding, dilation, return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        return getattr(F, self._functional_name)(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


@public("nn")
class MaxPool1d(_MaxPoolNd):
    """The largest element in each window of a sequence."""

    _functional_name = "max_pool1d"


@public("nn")
class MaxPool2d(_MaxPoolNd):
    """The largest element in each window of an image."""

    _functional_name = "max_pool2d"


@public("nn")
class MaxPool3d(_MaxPoolNd):
    """The largest element in each window of a volume."""

    _functional_name = "max_pool3d"


class _AvgPoolNd(Module):
    _repr_attributes = ("kernel_size", "stride", "padding")


@public("nn")
class AvgPool1d(_AvgPoolNd):
    """The mean of each window of a sequence."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__()
        self.kernel_size, self.padding = per_dimension(kernel_size, 1), per_dimension(padding, 1)
        self.stride = self.kernel_size if stride is None else per_dimension(stride, 1)
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad

    def forward(self, input: Tensor) -> Tensor:
        return F.avg_pool1d(input, self.kernel_size, self.stride, self.padding, self.ceil_mode, self.count_include_pad)


class _AvgPool(_AvgPoolNd):
    divisor_override: int | None = None  # for a pickle that lacks it
    _functional_name: ClassVar[str]

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding = kernel_size, kernel_size if stride is None else stride, padding
        self.ceil_mode, self.count_include_pad, self.divisor_override = ceil_mode, count_include_pad, divisor_override

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._functional_name)(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


@public("nn")
class AvgPool2d(_AvgPool):
    """The mean of each window of an image."""

    _functional_name = "avg_pool2d"


@public("nn")
class AvgPool3d(_AvgPool):
    """The mean of each window of a volume."""

    _functional_name = "avg_pool3d"


class _AdaptiveAvgPoolNd(Module):
    _repr_attributes = ("output_size",)
    _functional_name: ClassVar[str]

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._functional_name)(input, self.output_size)


class _AdaptiveMaxPoolNd(Module):
    _repr_attributes = ("output_size",)
    _functional_name: ClassVar[str]

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        return getattr(F, self._functional_name)(input, self.output_size, self.return_indices)


@public("nn")
class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """The mean of each of `output_size` windows that cover a sequence."""

    _functional_name = "adaptive_avg_pool1d"


@public("nn")
class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """The mean of each of `output_size` windows that cover an image."""

    _functional_name = "adaptive_avg_pool2d"


@public("nn")
class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """The mean of each of `output_size` windows that cover a volume."""

    _functional_name = "adaptive_avg_pool3d"


@public("nn")
class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """The largest element in each of `output_size` windows that cover a sequence."""

    _functional_name = "adaptive_max_pool1d"


@public("nn")
class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """The largest element in each of `output_size` windows that cover an image."""

    _functional_name = "adaptive_max_pool2d"


@public("nn")
class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """The largest element in each of `output_size` windows that cover a volume."""

    _functional_name = "adaptive_max_pool3d"


class _LPPoolNd(Module):
    _repr_attributes = ("norm_type", "kernel_size", "stride", "ceil_mode")
    _functional_name: ClassVar[str]

    def __init__(
        self, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size, self.stride, self.ceil_mode = norm_type, kernel_size, stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._functional_name)(
            input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode
        )


@public("nn")
class LPPool1d(_LPPoolNd):
    """The `norm_type`th root of the sum of those powers in each window of a sequence."""

    _functional_name = "lp_pool1d"


@public("nn")
class LPPool2d(_LPPoolNd):
    """The `norm_type`th root of the sum of those powers in each window of an image."""

    _functional_name = "lp_pool2d"


@public("nn")
class LPPool3d(_LPPoolNd):
    """The `norm_type`th root of the sum of those powers in each window of a volume."""

    _functional_name = "lp_pool3d"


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
