"""Pooling and padding as layers."""

from typing import Any, ClassVar

from rushlight import Tensor
from rushlight.nn import functional as F
from rushlight.nn._making import Sizes, per_dimension
from rushlight.nn._module import Module


class _MaxPool(Module):
    _repr_attributes = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")
    _function: ClassVar[Any]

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
        return self._function(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class MaxPool1d(_MaxPool):
    """The largest element in each window of a sequence."""

    _function = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPool):
    """The largest element in each window of an image."""

    _function = staticmethod(F.max_pool2d)


class AvgPool1d(Module):
    """The mean of each window of a sequence."""

    _repr_attributes = ("kernel_size", "stride", "padding")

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


class AvgPool2d(Module):
    """The mean of each window of an image."""

    _repr_attributes = ("kernel_size", "stride", "padding")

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
        return F.avg_pool2d(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


class _AdaptiveAvgPool(Module):
    _repr_attributes = ("output_size",)
    _function: ClassVar[Any]

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return self._function(input, self.output_size)


class _AdaptiveMaxPool(Module):
    _repr_attributes = ("output_size",)
    _function: ClassVar[Any]

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        return self._function(input, self.output_size, self.return_indices)


class AdaptiveAvgPool1d(_AdaptiveAvgPool):
    """The mean of each of `output_size` windows that cover a sequence."""

    _function = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPool):
    """The mean of each of `output_size` windows that cover an image."""

    _function = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    """The largest element in each of `output_size` windows that cover a sequence."""

    _function = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """The largest element in each of `output_size` windows that cover an image."""

    _function = staticmethod(F.adaptive_max_pool2d)


class _Pad(Module):
    """`padding` is one width for every side, or a pair for each dimension, starting from the last."""

    _rank: ClassVar[int]
    _mode: ClassVar[str] = "constant"

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = per_dimension(padding, 2 * self._rank)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPad(_Pad):
    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class ConstantPad1d(_ConstantPad):
    """Pads a sequence with `value`."""

    _rank = 1


class ConstantPad2d(_ConstantPad):
    """Pads an image with `value`."""

    _rank = 2


class ZeroPad1d(_Pad):
    """Pads a sequence with zeros."""

    _rank = 1


class ZeroPad2d(_Pad):
    """Pads an image with zeros."""

    _rank = 2


class ReflectionPad1d(_Pad):
    """Pads a sequence with its mirror image."""

    _rank, _mode = 1, "reflect"


class ReflectionPad2d(_Pad):
    """Pads an image with its mirror image."""

    _rank, _mode = 2, "reflect"


class ReplicationPad1d(_Pad):
    """Pads a sequence by repeating its edges."""

    _rank, _mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    """Pads an image by repeating its edges."""

    _rank, _mode = 2, "replicate"


class CircularPad1d(_Pad):
    """Pads a sequence by wrapping around."""

    _rank, _mode = 1, "circular"


class CircularPad2d(_Pad):
    """Pads an image by wrapping around."""

    _rank, _mode = 2, "circular"
