"""Convolutions as layers."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn._making import (
    Device,
    Dtype,
    Sizes,
    add_parameter,
    constructor,
    fill_weight_and_bias,
    per_dimension,
    refuse,
)
from rushlight.nn._module import Module

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _reaches(kernel_size: Sequence[int], dilation: Sequence[int]) -> list[int]:
    """How far the last tap of the kernel lies from the first, in each dimension."""
    return [step * (size - 1) for step, size in zip(dilation, kernel_size, strict=True)]


class _ConvNd(Module):
    """Under PyTorch's name and with its arguments, since programs make convolutions of their own from it."""

    transposed = False
    _spatial_dims: ClassVar[int]
    _functional_name: ClassVar[str]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        if groups <= 0 or in_channels % groups or out_channels % groups:
            raise refuse(self, "groups", f"must divide both {in_channels} and {out_channels} channels, but is {groups}")
        if padding_mode not in (modes := _PADDING_MODES[:1] if transposed else _PADDING_MODES):
            raise refuse(self, "padding_mode", f"must be one of {modes}, but is {padding_mode!r}")
        self.in_channels, self.out_channels, self.groups, self.padding_mode = (
            in_channels,
            out_channels,
            groups,
            padding_mode,
        )
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding: Any = padding
        self.transposed, self.output_padding = transposed, output_padding
        if isinstance(padding, str) and (self.transposed or padding not in ("same", "valid")):
            raise refuse(self, "padding", f"cannot be {padding!r}")
        if padding == "same" and set(self.stride) != {1}:
            raise refuse(self, "padding", f"can be 'same' only with a stride of 1, not {self.stride}")
        self._reversed_padding_repeated_twice = self._widths_to_pad()
        rows, columns = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        add_parameter(self, "weight", (rows, columns // groups, *self.kernel_size), device, dtype)
        add_parameter(self, "bias", (out_channels,), device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fill_weight_and_bias(self.weight, self.bias)

    def _widths_to_pad(self) -> Sequence[int]:
        """`padding` as `functional.pad` takes it."""
        if isinstance(self.padding, str):
            totals = (
                _reaches(self.kernel_size, self.dilation) if self.padding == "same" else [0] * len(self.kernel_size)
            )
            return [width for total in reversed(totals) for width in (total // 2, total - total // 2)]
        return tuple(width for width in reversed(self.padding) for _ in range(2))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"padding_mode": "zeros", **state})
        if "_reversed_padding_repeated_twice" not in state:
            self._reversed_padding_repeated_twice = self._widths_to_pad()

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        return ", ".join(
            [
                f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}",
                *self._changed_settings(padding=zeros, dilation=ones, output_padding=zeros, groups=1),
                *(["bias=False"] if self.bias is None else []),
                *self._changed_settings(padding_mode="zeros"),
            ]
        )


class _Conv(_ConvNd):
    @constructor
    def _set_up(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        each = partial(per_dimension, rank=self._spatial_dims)
        super().__init__(
            in_channels, out_channels, each(kernel_size), each(stride),
            padding if isinstance(padding, str) else each(padding), each(dilation), False, each(0), groups, bias,
            padding_mode, device, dtype,
        )  # fmt: skip

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Under PyTorch's name, since subclasses call it with weights of their own."""
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        return getattr(F, self._functional_name)(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


@public("nn")
class Conv1d(_Conv):
    """A convolution over sequences of shape (batch, channels, length)."""

    __init__ = _Conv._set_up
    _spatial_dims, _functional_name = 1, "conv1d"


@public("nn")
class Conv2d(_Conv):
    """A convolution over images of shape (batch, channels, height, width)."""

    __init__ = _Conv._set_up
    _spatial_dims, _functional_name = 2, "conv2d"


@public("nn")
class Conv3d(_Conv):
    """A convolution over volumes of shape (batch, channels, depth, height, width)."""

    __init__ = _Conv._set_up
    _spatial_dims, _functional_name = 3, "conv3d"


class _ConvTransposeNd(_ConvNd):
    transposed = True

    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """What gives a result of `output_size`."""
        if output_size is None:
            return self.output_padding
        if len(output_size) not in (num_spatial_dims, input.ndim):
            problem = f"must have {num_spatial_dims} or {input.ndim} entries, but is {output_size}"
            raise refuse(self, "output_size", problem)
        extra = []
        for d, reach in enumerate(_reaches(kernel_size, dilation or [1] * num_spatial_dims), -num_spatial_dims):
            least = (input.shape[d] - 1) * stride[d] - 2 * padding[d] + reach + 1
            most = least + stride[d] - 1
            if not least <= output_size[d] <= most:
                raise refuse(self, "output_size", f"has {output_size[d]} where only {least} to {most} are possible")
            extra.append(output_size[d] - least)
        return extra


class _ConvTranspose(_ConvTransposeNd):
    @constructor
    def _set_up(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        each = partial(per_dimension, rank=self._spatial_dims)
        super().__init__(
            in_channels, out_channels, each(kernel_size), each(stride),
            padding if isinstance(padding, str) else each(padding), each(dilation), True, each(output_padding), groups,
            bias, padding_mode, device, dtype,
        )  # fmt: skip

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        if self.padding_mode != "zeros":
            raise refuse(self, "padding_mode", f"must be 'zeros', but is {self.padding_mode!r}")
        stride, padding, dilation = self.stride, self.padding, self.dilation
        extra = self._output_padding(
            input, output_size, stride, padding, self.kernel_size, self._spatial_dims, dilation
        )
        function = getattr(F, self._functional_name)
        return function(input, self.weight, self.bias, stride, padding, extra, self.groups, dilation)


@public("nn")
class ConvTranspose1d(_ConvTranspose):
    """The transpose of `Conv1d`, which a stride makes lengthen its input."""

    __init__ = _ConvTranspose._set_up
    _spatial_dims, _functional_name = 1, "conv_transpose1d"


@public("nn")
class ConvTranspose2d(_ConvTranspose):
    """The transpose of `Conv2d`, which a stride makes enlarge its input."""

    __init__ = _ConvTranspose._set_up
    _spatial_dims, _functional_name = 2, "conv_transpose2d"


@public("nn")
class ConvTranspose3d(_ConvTranspose):
    """The transpose of `Conv3d`, which a stride makes enlarge its input."""

    __init__ = _ConvTranspose._set_up
    _spatial_dims, _functional_name = 3, "conv_transpose3d"
