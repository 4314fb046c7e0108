"""Normalisations as layers."""

from typing import Any, ClassVar

import rushlight
from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn._making import Device, Dtype, Sizes, add_parameter, per_dimension, refuse
from rushlight.nn._module import Module


class _Affine(Module):
    """Has a scale, which starts at 1, and a shift, which starts at 0. Either may be None."""

    def _set_up(self, shape: tuple[int, ...], affine: bool, bias: bool, device: Device, dtype: Dtype) -> None:
        super().__init__()
        add_parameter(self, "weight", shape, device, dtype, affine)
        add_parameter(self, "bias", shape, device, dtype, affine and bias)

    def reset_parameters(self) -> None:
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)


@public("nn")
class LayerNorm(_Affine):
    """Brings the last dimensions, of shape `normalized_shape`, to mean 0 and variance 1."""

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        shape = per_dimension(normalized_shape, 1)
        self._set_up(shape, elementwise_affine, bias, device, dtype)
        self.normalized_shape, self.eps, self.elementwise_affine = shape, eps, elementwise_affine
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = f"eps={self.eps}, elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, {settings}"


@public("nn")
class RMSNorm(Module):
    """Brings the last dimensions, of shape `normalized_shape`, to a root mean square of 1."""

    _repr_attributes = ("eps", "elementwise_affine")

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = per_dimension(normalized_shape, 1)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        add_parameter(self, "weight", self.normalized_shape, device, dtype, elementwise_affine)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self.weight is not None:
            init.ones_(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {super().extra_repr()}"


@public("nn")
class GroupNorm(_Affine):
    """Brings each of `num_groups` groups of channels of each sample to mean 0 and variance 1."""

    _repr_attributes = ("eps", "affine")

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Device = None,
        dtype: Dtype = None,
        *,
        bias: bool = True,
    ) -> None:
        if num_groups <= 0 or num_channels % num_groups:
            raise refuse(self, "num_groups", f"must divide the {num_channels} channels, but is {num_groups}")
        self._set_up((num_channels,), affine, bias, device, dtype)
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, {super().extra_repr()}, bias={self.bias is not None}"


class _NormBase(_Affine):
    """May keep running statistics. Programs find batch norms by their base, so an instance norm must not be one."""

    _version = 2  # which added `num_batches_tracked`
    _repr_attributes = ("eps", "momentum", "affine")
    _input_ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: Dtype = None,
        *,
        bias: bool = True,
    ) -> None:
        self._set_up((num_features,), affine, bias, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        for name in ("running_mean", "running_var"):
            self.register_buffer(
                name, rushlight.empty(num_features, device=device, dtype=dtype) if track_running_stats else None
            )
        self.register_buffer("num_batches_tracked", rushlight.tensor(0, device=device) if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_ranks:
            wanted = " or ".join(map(str, self._input_ranks))
            raise refuse(self, "input", f"must have {wanted} dimensions, but has shape {list(input.shape)}")

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *args: Any, **kwargs: Any
    ) -> None:
        if (local_metadata.get("version") or 1) < 2 and (count := self._buffers.get("num_batches_tracked")) is not None:
            state_dict.setdefault(prefix + "num_batches_tracked", rushlight.tensor(0) if count.is_meta else count)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def extra_repr(self) -> str:
        tracks = f"track_running_stats={self.track_running_stats}"
        return f"{self.num_features}, {super().extra_repr()}, bias={self.bias is not None}, {tracks}"


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, count = self.running_mean, self.running_var, self.num_batches_tracked
        if not self.training:
            return F.batch_norm(input, mean, variance, self.weight, self.bias, mean is None, 0.0, self.eps)
        if not self.track_running_stats:
            mean = variance = count = None
        momentum = self.momentum
        if momentum is None:  # the plain average of all batches so far
            momentum = 0.0 if count is None else 1 / (count.item() + 1)
        result = F.batch_norm(input, mean, variance, self.weight, self.bias, True, momentum, self.eps)
        if count is not None:
            count.add_(1)
        return result


@public("nn")
class BatchNorm1d(_BatchNorm):
    """Brings each channel to mean 0 and variance 1: over the batch in training, and by running averages after."""

    _input_ranks = (2, 3)


@public("nn")
class BatchNorm2d(_BatchNorm):
    """`BatchNorm1d` for images."""

    _input_ranks = (4,)


@public("nn")
class BatchNorm3d(_BatchNorm):
    """`BatchNorm1d` for volumes."""

    _input_ranks = (5,)


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Device = None,
        dtype: Dtype = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _get_no_batch_dim(self) -> int:
        return self._input_ranks[0]

    def _apply_instance_norm(self, input: Tensor) -> Tensor:
        from_input, momentum = self.training or not self.track_running_stats, self.momentum or 0.0
        return F.instance_norm(
            input, self.running_mean, self.running_var, self.weight, self.bias, from_input, momentum, self.eps
        )

    def _handle_no_batch_input(self, input: Tensor) -> Tensor:
        return self._apply_instance_norm(input.unsqueeze(0)).squeeze(0)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        rank = self._get_no_batch_dim()
        if self.affine and input.shape[-rank] != self.num_features:
            raise refuse(self, "input", f"must have {self.num_features} channels, but has {input.shape[-rank]}")
        return self._handle_no_batch_input(input) if input.ndim == rank else self._apply_instance_norm(input)


@public("nn")
class InstanceNorm1d(_InstanceNorm):
    """Brings each channel of each sequence to mean 0 and variance 1."""

    _input_ranks = (2, 3)


@public("nn")
class InstanceNorm2d(_InstanceNorm):
    """Brings each channel of each image to mean 0 and variance 1."""

    _input_ranks = (3, 4)


@public("nn")
class InstanceNorm3d(_InstanceNorm):
    """Brings each channel of each volume to mean 0 and variance 1."""

    _input_ranks = (4, 5)


@public("nn")
class LocalResponseNorm(Module):
    """Damps each element by the mean square over `size` neighbouring channels."""

    _repr_attributes = ("alpha", "beta", "k")

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)

    def extra_repr(self) -> str:
        return f"{self.size}, {super().extra_repr()}"
