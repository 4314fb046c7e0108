"""Activation functions. With `inplace`, each writes its result over the input and returns that."""

from rushlight._core import check_rank, check_same_dtype, dtype, float64, warn
from rushlight._core.errors import bad_argument
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import operator, private, public
from rushlight._dispatch.traits import Policy, Trait, traits, under_autocast
from rushlight._ops.nn import activation_formulas as formulas
from rushlight._ops.nn.activation_formulas import in_place
from rushlight._ops.nn.arguments import floating_dtype, overridable, per_channel, transparent
from rushlight._ops.pointwise import activations, trigonometry
from rushlight._ops.random.generator import Generator
from rushlight._ops.reductions import softmax as rowwise
from rushlight._tensor import Tensor


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """The input where it is positive, else 0."""
    return activations.relu_(input) if inplace else activations.relu(input)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """The input, held between 0 and 6."""
    return (in_place(formulas.relu6) if inplace else formulas.relu6)(input)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """The input, held between `min_val` and `max_val`."""
    if min_val > max_val:
        raise bad_argument(ValueError, "min_val", f"is {min_val}, which is above 'max_val', {max_val}")
    return (in_place(formulas.hardtanh) if inplace else formulas.hardtanh)(input, min_val, max_val)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """The input where it is above `threshold`, else `value`."""
    return (in_place(formulas.threshold) if inplace else formulas.threshold)(input, threshold, value)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """The input where it is positive, else the input times `negative_slope`."""
    return (in_place(formulas.leaky_relu) if inplace else formulas.leaky_relu)(input, negative_slope)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """The input where it is positive, else alpha * (exp(input) - 1)."""
    return (in_place(formulas.elu) if inplace else formulas.elu)(input, alpha)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """The input where it is positive, else alpha * (exp(input / alpha) - 1)."""
    if alpha == 0:
        raise bad_argument(RuntimeError, "alpha", "must not be 0")
    return (in_place(formulas.celu) if inplace else formulas.celu)(input, alpha)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """`elu`, scaled so that inputs of mean 0 and variance 1 give the same."""
    return (in_place(formulas.selu) if inplace else formulas.selu)(input)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """input * sigmoid(input)."""
    return (in_place(formulas.silu) if inplace else formulas.silu)(input)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * tanh(softplus(input))."""
    return (in_place(formulas.mish) if inplace else formulas.mish)(input)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """input / 6 + 1 / 2, held between 0 and 1."""
    return (in_place(formulas.hardsigmoid) if inplace else formulas.hardsigmoid)(input)


@public("nn.functional")
@traits(Trait.MAY_WRITE)
@overridable
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """input * hardsigmoid(input)."""
    return (in_place(formulas.hardswish) if inplace else formulas.hardswish)(input)


@public("nn.functional")
@traits(Trait.BUILT_IN)
@overridable
def logsigmoid(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """log(sigmoid(input)), without its underflow."""
    return formulas.logsigmoid(input.contiguous(), out=out)  # PyTorch's result can always be viewed


@public("nn.functional")
@traits(Trait.BUILT_IN)
@under_autocast(cuda=Policy.FLOAT32)
@overridable
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0, *, out: Tensor | None = None) -> Tensor:
    """log(1 + exp(beta * input)) / beta, or the input itself where beta * input is above `threshold`."""
    return formulas.softplus(input, beta, threshold, out=out)


@public("nn.functional")
@transparent
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return trigonometry.tanh(input)


@public("nn.functional")
@transparent
def sigmoid(input: Tensor) -> Tensor:
    """The logistic function, 1 / (1 + exp(-input))."""
    return activations.sigmoid(input)


@public("nn.functional")
@under_autocast(Policy.LOWER)
@composite
@operator()
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` with a slope that is learnt: one in all, or one for each channel (dimension 1)."""
    check_same_dtype(weight, "weight", input, "input")
    check_rank(weight, "weight", 0, 1)
    if weight.numel() == 1:
        return formulas.prelu(input, weight if input.ndim else weight.view(()))
    channels = input.size(1) if input.ndim > 1 else 1
    if len(weight) != channels:
        raise bad_argument(
            RuntimeError, "weight", f"must have 1 element or one for each of {channels} channels, but has {len(weight)}"
        )
    return formulas.prelu(input, per_channel(weight, input.ndim))


@public("nn.functional")
@composite
@private()
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half of the input along `dim`, times the sigmoid of the second half."""
    size = input.size(dim) if input.ndim else 1
    if size % 2:
        raise bad_argument(RuntimeError, "input", f"must have an even size in dimension {dim}, but has {size}")
    return formulas.glu(*input.split([size // 2] * 2, dim))


@public("nn.functional")
@composite
@operator()
def hardshrink(input: Tensor, lambd: float = 0.5, *, out: Tensor | None = None) -> Tensor:
    """0 where the input is within `lambd` of it, else the input."""
    return formulas.hardshrink(input, lambd, out=out)


@public("nn.functional")
@traits(Trait.BUILT_IN)
@composite
@private()
def softshrink(input: Tensor, lambd: float = 0.5, *, out: Tensor | None = None) -> Tensor:
    """The input moved toward 0 by `lambd`, but not past it."""
    if not lambd >= 0:
        raise bad_argument(RuntimeError, "lambd", f"must not be negative, but is {lambd}")
    return formulas.softshrink(input, lambd, out=out)


def randomly_rectified(
    input: Tensor, lower: float, upper: float, training: bool, inplace: bool, generator: Generator | None = None
) -> Tensor:
    if lower > upper:
        raise bad_argument(RuntimeError, "lower", f"is {lower}, which is above 'upper', {upper}")
    if not training or input.is_meta:
        return leaky_relu(input, (lower + upper) / 2, inplace)
    floating_dtype(input.dtype)
    leaks = input <= 0  # only these draw, so that the stream moves on as PyTorch's does
    drawn = input.new_empty(int(leaks.sum()), dtype=float64).uniform_(lower, upper, generator=generator)
    slopes = input.new_ones(input.shape).masked_scatter_(leaks, drawn.to(input.dtype))
    return input.mul_(slopes) if inplace else slopes * input


@public("nn.functional")
@traits(Trait.RANDOM, Trait.MAY_WRITE)
@composite
@private()
def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, inplace: bool = False
) -> Tensor:
    """`leaky_relu` with slopes drawn between `lower` and `upper` in `training`, and otherwise with their mean."""
    return randomly_rectified(input, lower, upper, training, inplace)


@public("nn.functional")
@traits(Trait.RANDOM)
@under_autocast(cuda=Policy.FLOAT32)
@composite
@private()
def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1) -> Tensor:
    """A differentiable draw of a class, which a low `tau` brings close to a one-hot vector.

    A `hard` draw is one-hot, and has the gradient of the soft one. `eps` is deprecated.
    """
    if eps != 1e-10:
        warn("gumbel_softmax: 'eps' is deprecated, and has no effect", UserWarning, 2)
    soft = ((logits - logits.new_empty(logits.shape).exponential_().log()) / tau).softmax(dim)
    if not hard:
        return soft
    return soft.new_zeros(soft.shape).scatter_(dim, soft.argmax(dim, True), 1) - soft.detach() + soft


def _implicit_dim(name: str, input: Tensor, stacklevel: int) -> int:
    warn(f"{name}: leaving out 'dim' is deprecated; name the dimension", UserWarning, stacklevel)
    return 0 if input.ndim in (0, 1, 3) else 1


@public("nn.functional")
@under_autocast(cuda=Policy.FLOAT32)
@overridable
def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """exp(input), scaled to sum to 1 along `dim`."""
    return rowwise.softmax(input, _implicit_dim("softmax", input, _stacklevel) if dim is None else dim, dtype)


@public("nn.functional")
@under_autocast(cuda=Policy.FLOAT32)
@overridable
def softmin(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """softmax(-input)."""
    return rowwise.softmax(-input, _implicit_dim("softmin", input, _stacklevel) if dim is None else dim, dtype)


@public("nn.functional")
@under_autocast(cuda=Policy.FLOAT32)
@overridable
def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return rowwise.log_softmax(input, _implicit_dim("log_softmax", input, _stacklevel) if dim is None else dim, dtype)


@public("nn.functional")
@traits(Trait.IN_PLACE, Trait.BUILT_IN)
@overridable
def elu_(input: Tensor, alpha: float = 1.0, scale: float = 1, input_scale: float = 1) -> Tensor:
    """`elu` in place, times `scale`. `input_scale` multiplies the exponent."""
    if scale == input_scale == 1:
        return elu(input, alpha, True)
    return in_place(formulas.scaled_elu)(input, alpha, scale, input_scale)


@public("nn.functional")
@traits(Trait.IN_PLACE, Trait.BUILT_IN)
@overridable
def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`hardtanh` in place."""
    return hardtanh(input, min(min_val, max_val), max_val, True)


@public("nn.functional")
@traits(Trait.IN_PLACE, Trait.BUILT_IN)
@overridable
def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu` in place."""
    return leaky_relu(input, negative_slope, True)
