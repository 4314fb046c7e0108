"""A linear layer and its loss as one layer."""

import math

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight._ops.nn.linear_loss import LinearCrossEntropyOptions as LinearCrossEntropyOptions
from rushlight.nn import functional as F
from rushlight.nn._linear import Linear
from rushlight.nn._losses import _WeightedLoss
from rushlight.nn._making import Device, Dtype


@public("nn")
class LinearCrossEntropyLoss(_WeightedLoss):
    """A `Linear` layer and `CrossEntropyLoss` in one. With `options`, it never holds all the logits."""

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        *,
        out_features: tuple[int, ...] = (),
        bias: bool = False,
        device: Device = None,
        dtype: Dtype = None,
        reduction: str = "mean",
        weight: Tensor | None = None,
        ignore_index: int | None = None,
        label_smoothing: float = 0.0,
        options: LinearCrossEntropyOptions | None = None,
    ) -> None:
        super().__init__(weight, reduction=reduction)
        self.num_classes, self.out_features = num_classes, tuple(out_features)
        self.ignore_index, self.label_smoothing, self.options = ignore_index, label_smoothing, options
        self.linear = Linear(in_features, num_classes * math.prod(out_features), bias, device, dtype)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        outputs, bias = (self.num_classes, *self.out_features), self.linear.bias
        return F.linear_cross_entropy(
            input,
            self.linear.weight.unflatten(0, outputs),
            target,
            linear_bias=None if bias is None else bias.view(outputs),
            weight=self.weight,
            reduction=self.reduction,
            ignore_index=self.ignore_index,
            label_smoothing=self.label_smoothing,
            options=self.options,
        )

    def extra_repr(self) -> str:
        sizes = (
            f"in_features={self.linear.in_features}, num_classes={self.num_classes}, out_features={self.out_features}"
        )
        settings = [
            f"{name}={getattr(self, name)}" for name in ("reduction", "ignore_index", "label_smoothing", "options")
        ]
        return ", ".join([sizes, f"bias={self.linear.bias is not None}", *settings])
