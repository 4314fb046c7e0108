"""Activation functions as layers. With `inplace`, a layer overwrites its input."""

from typing import ClassVar

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn._making import Device, Dtype, add_parameter, refuse
from rushlight.nn._module import Module


class _Activation(Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def extra_repr(self) -> str:
        return ", ".join(filter(None, [super().extra_repr(), *self._changed_settings(inplace=False)]))


@public("nn")
class ReLU(_Activation):
    """max(input, 0)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.relu(input, self.inplace)


@public("nn")
class LeakyReLU(_Activation):
    """The input, times `negative_slope` where it is negative."""

    _repr_attributes = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.negative_slope = negative_slope

    def forward(self, input: Tensor) -> Tensor:
        return F.leaky_relu(input, self.negative_slope, self.inplace)


@public("nn")
class ELU(_Activation):
    """The input, or alpha * (exp(input) - 1) where it is negative."""

    _repr_attributes = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def forward(self, input: Tensor) -> Tensor:
        return F.elu(input, self.alpha, self.inplace)


@public("nn")
class CELU(_Activation):
    """The input, or alpha * (exp(input / alpha) - 1) where it is negative."""

    _repr_attributes = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def forward(self, input: Tensor) -> Tensor:
        return F.celu(input, self.alpha, self.inplace)


@public("nn")
class SELU(_Activation):
    """ELU with the constants that keep the mean at 0 and the variance at 1."""

    def forward(self, input: Tensor) -> Tensor:
        return F.selu(input, self.inplace)


@public("nn")
class SiLU(_Activation):
    """input * sigmoid(input)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.silu(input, self.inplace)


@public("nn")
class Mish(_Activation):
    """input * tanh(softplus(input))."""

    def forward(self, input: Tensor) -> Tensor:
        return F.mish(input, self.inplace)


@public("nn")
class Hardtanh(_Activation):
    """The input clamped to [`min_val`, `max_val`]."""

    _repr_attributes: ClassVar[tuple[str, ...]] = ("min_val", "max_val")

    def __init__(
        self,
        min_val: float = -1.0,
        max_val: float = 1.0,
        inplace: bool = False,
        min_value: float | None = None,  # the older names
        max_value: float | None = None,
    ) -> None:
        super().__init__(inplace)
        self.min_val = min_val if min_value is None else min_value
        self.max_val = max_val if max_value is None else max_value

    def forward(self, input: Tensor) -> Tensor:
        return F.hardtanh(input, self.min_val, self.max_val, self.inplace)


@public("nn")
class ReLU6(Hardtanh):
    """The input clamped to [0, 6]."""

    _repr_attributes = ()
    min_val, max_val = 0.0, 6.0  # for a pickle that lacks them

    def __init__(self, inplace: bool = False) -> None:
        super().__init__(0.0, 6.0, inplace)


@public("nn")
class Hardsigmoid(_Activation):
    """input / 6 + 1 / 2, clamped to [0, 1]."""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardsigmoid(input, self.inplace)


@public("nn")
class Hardswish(_Activation):
    """input * hardsigmoid(input)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.hardswish(input, self.inplace)


@public("nn")
class Threshold(_Activation):
    """The input where it is above `threshold`, and `value` elsewhere."""

    _repr_attributes = ("threshold", "value")

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.threshold, self.value = threshold, value

    def forward(self, input: Tensor) -> Tensor:
        return F.threshold(input, self.threshold, self.value, self.inplace)


@public("nn")
class GELU(Module):
    """The input times the normal distribution function of it. `approximate` is "none" or "tanh"."""

    _repr_attributes = ("approximate",)
    approximate = "none"  # for a pickle that lacks it

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return F.gelu(input, approximate=self.approximate)


@public("nn")
class Sigmoid(Module):
    """1 / (1 + exp(-input))."""

    def forward(self, input: Tensor) -> Tensor:
        return input.sigmoid()


@public("nn")
class Tanh(Module):
    """The hyperbolic tangent."""

    def forward(self, input: Tensor) -> Tensor:
        return input.tanh()


@public("nn")
class LogSigmoid(Module):
    """log(sigmoid(input))."""

    def forward(self, input: Tensor) -> Tensor:
        return F.logsigmoid(input)


@public("nn")
class Softplus(Module):
    """log(1 + exp(beta * input)) / beta, or the input where beta * input is above `threshold`."""

    _repr_attributes = ("beta", "threshold")

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__()
        self.beta, self.threshold = beta, threshold

    def forward(self, input: Tensor) -> Tensor:
        return F.softplus(input, self.beta, self.threshold)


@public("nn")
class Softsign(Module):
    """input / (1 + abs(input))."""

    def forward(self, input: Tensor) -> Tensor:
        return F.softsign(input)


@public("nn")
class GLU(Module):
    """The first half of the input along `dim`, times the sigmoid of the second."""

    _repr_attributes = ("dim",)

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.glu(input, self.dim)


@public("nn")
class Softmax(Module):
    """Exponentials that sum to 1 along `dim`."""

    _repr_attributes = ("dim",)

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.softmax(input, self.dim)


@public("nn")
class LogSoftmax(Module):
    """The logarithm of the softmax along `dim`."""

    _repr_attributes = ("dim",)

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.log_softmax(input, self.dim)


@public("nn")
class Softmin(Module):
    """The softmax of minus the input along `dim`."""

    _repr_attributes = ("dim",)

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return F.softmin(input, self.dim)


@public("nn")
class PReLU(Module):
    """A leaky rectifier that learns its slope: one in all, or one for each channel."""

    _repr_attributes = ("num_parameters",)

    def __init__(self, num_parameters: int = 1, init: float = 0.25, device: Device = None, dtype: Dtype = None) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        add_parameter(self, "weight", (num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)


@public("nn")
class RReLU(_Activation):
    """A leaky rectifier whose slopes are random in training."""

    _repr_attributes = ("lower", "upper")

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.lower, self.upper = lower, upper

    def forward(self, input: Tensor) -> Tensor:
        return F.rrelu(input, self.lower, self.upper, self.training, self.inplace)


@public("nn")
class Hardshrink(Module):
    """0 where the input is within `lambd` of it, else the input."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def forward(self, input: Tensor) -> Tensor:
        return F.hardshrink(input, self.lambd)

    def extra_repr(self) -> str:
        return str(self.lambd)


@public("nn")
class Softshrink(Module):
    """The input moved toward 0 by `lambd`, but not past it."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def forward(self, input: Tensor) -> Tensor:
        return F.softshrink(input, self.lambd)

    def extra_repr(self) -> str:
        return str(self.lambd)


@public("nn")
class Tanhshrink(Module):
    """input - tanh(input)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.tanhshrink(input)


@public("nn")
class Softmax2d(Module):
    """The softmax over the channels of each pixel."""

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in (3, 4):
            raise refuse(self, "input", f"must have 3 or 4 dimensions, but has shape {list(input.shape)}")
        return F.softmax(input, -3)
