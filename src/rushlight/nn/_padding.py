"""Padding as layers."""

from typing import ClassVar

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn._making import Sizes, per_dimension
from rushlight.nn._module import Module


class _Pad(Module):
    """`padding` is one width for every side, or a pair for each dimension, starting from the last."""

    _spatial_dims: ClassVar[int]
    _padding_mode: ClassVar[str]

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = per_dimension(padding, 2 * self._spatial_dims)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._padding_mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_Pad):
    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


@public("nn")
class ConstantPad1d(_ConstantPadNd):
    """Pads a sequence with `value`."""

    _spatial_dims = 1


@public("nn")
class ConstantPad2d(_ConstantPadNd):
    """Pads an image with `value`."""

    _spatial_dims = 2


@public("nn")
class ConstantPad3d(_ConstantPadNd):
    """Pads a volume with `value`."""

    _spatial_dims = 3


class _ZeroPad(_ConstantPadNd):
    value = 0.0  # for a pickle that lacks it
    extra_repr = _Pad.extra_repr

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)


@public("nn")
class ZeroPad1d(_ZeroPad, ConstantPad1d):
    """Pads a sequence with zeros."""


@public("nn")
class ZeroPad2d(_ZeroPad, ConstantPad2d):
    """Pads an image with zeros."""


@public("nn")
class ZeroPad3d(_ZeroPad, ConstantPad3d):
    """Pads a volume with zeros."""


class _ReflectionPadNd(_Pad):
    _padding_mode = "reflect"


@public("nn")
class ReflectionPad1d(_ReflectionPadNd):
    """Pads a sequence with its mirror image."""

    _spatial_dims = 1


@public("nn")
class ReflectionPad2d(_ReflectionPadNd):
    """Pads an image with its mirror image."""

    _spatial_dims = 2


@public("nn")
class ReflectionPad3d(_ReflectionPadNd):
    """Pads a volume with its mirror image."""

    _spatial_dims = 3


class _ReplicationPadNd(_Pad):
    _padding_mode = "replicate"


@public("nn")
class ReplicationPad1d(_ReplicationPadNd):
    """Pads a sequence by repeating its edges."""

    _spatial_dims = 1


@public("nn")
class ReplicationPad2d(_ReplicationPadNd):
    """Pads an image by repeating its edges."""

    _spatial_dims = 2


@public("nn")
class ReplicationPad3d(_ReplicationPadNd):
    """Pads a volume by repeating its edges."""

    _spatial_dims = 3


class _CircularPadNd(_Pad):
    _padding_mode = "circular"


@public("nn")
class CircularPad1d(_CircularPadNd):
    """Pads a sequence by wrapping around."""

    _spatial_dims = 1


@public("nn")
class CircularPad2d(_CircularPadNd):
    """Pads an image by wrapping around."""

    _spatial_dims = 2


@public("nn")
class CircularPad3d(_CircularPadNd):
    """Pads a volume by wrapping around."""

    _spatial_dims = 3
