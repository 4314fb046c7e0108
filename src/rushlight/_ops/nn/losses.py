"""Losses that compare two tensors element by element, and how every loss is reduced.

`reduction` is "mean", "sum" or "none". `size_average` and `reduce` are an older way to say the same.
Where a formula takes the target first, it is so that the result has the target's strides, as in PyTorch.
"""

import math

from rushlight._compiler.control import require
from rushlight._compiler.derivatives import with_derivative
from rushlight._compiler.functions import exp, log
from rushlight._compiler.ir import Value, select
from rushlight._compiler.special import log1p, log1p_exp
from rushlight._core import check_same_dtype, dtype, warn
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import check_broadcasts_to
from rushlight._dispatch.element_functions import Arguments, to_common, to_float, to_number
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.promotion import check_floating
from rushlight._dispatch.recording import composite, outlives_writes, steps_outlive_writes
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.nn.arguments import floating_dtype
from rushlight._tensor import Tensor

_LOG_TAU = math.log(math.tau)


def older_reduction(size_average: bool | None, reduce: bool | None) -> str:
    reduces, averages = reduce is None or reduce, size_average is None or size_average
    return "none" if not reduces else "mean" if averages else "sum"


def chosen_reduction(reduction: str, size_average: bool | None = None, reduce: bool | None = None) -> str:
    if size_average is not None or reduce is not None:
        reduction = older_reduction(size_average, reduce)
        warn(f"'size_average' and 'reduce' are deprecated; use reduction={reduction!r}", UserWarning, 3)
    if reduction == "elementwise_mean":
        warn("reduction='elementwise_mean' is deprecated; use 'mean'", UserWarning, 3)
        return "mean"
    if reduction not in ("mean", "sum", "none"):
        raise bad_argument(ValueError, "reduction", f"must be 'mean', 'sum' or 'none', but is {reduction!r}")
    return reduction


def reduced(losses: Tensor, reduction: str) -> Tensor:
    return losses.mean() if reduction == "mean" else losses.sum() if reduction == "sum" else losses


def _shape_problem(tensor: Tensor, input: Tensor) -> str:
    return f"has shape {list(tensor.shape)}, but 'input' has shape {list(input.shape)}"


def _check_like_input(tensor: Tensor, name: str, input: Tensor) -> None:
    if tensor.shape != input.shape:
        raise bad_argument(ValueError, name, _shape_problem(tensor, input))


def _warn_of_broadcast(target: Tensor, input: Tensor) -> None:
    if target.shape != input.shape:
        warn(f"'target' {_shape_problem(target, input)}; broadcasting is rarely meant here", UserWarning, 3)


def _weighted(losses: Tensor, weight: Tensor | None, reduction: str, input: Tensor) -> Tensor:
    """The mean is over the total weight."""
    if weight is None:
        return reduced(losses, reduction)
    _check_like_input(weight, "weight", input)
    return (losses * weight).sum() / weight.sum() if reduction == "mean" else reduced(losses * weight, reduction)


def _to_floating(arguments: Arguments) -> dtype:
    return floating_dtype(to_common({name: arguments[name] for name in ("input", "target")}))


@private_elementwise(promote=_to_floating, tensors=("input", "target"))
def _squared_error(input: Value, target: Value) -> Value:
    return (input - target) * (input - target)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """(input - target) ** 2."""
    _warn_of_broadcast(target, input)
    return _weighted(_squared_error(input, target), weight, chosen_reduction(reduction, size_average, reduce), input)


@outlives_writes
@private_elementwise(promote=to_number, tensors=("input", "target"), takes_complex=True)
def _absolute_error(input: Value, target: Value) -> Value:
    return abs(input - target)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """|input - target|."""
    _warn_of_broadcast(target, input)
    return _weighted(_absolute_error(input, target), weight, chosen_reduction(reduction, size_average, reduce), input)


@private_elementwise(promote=_to_floating, tensors=("input", "target"), coefficients=("width", "slope"))
def _rounded_error(input: Value, target: Value, width: Value, slope: Value) -> Value:
    """A parabola within `width` of the target, and straight lines of `slope` beyond."""
    error = input - target
    return slope * select(abs(error) < width, 0.5 * error * error / width, abs(error) - 0.5 * width)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """`l1_loss`, rounded off to a parabola where the error is below `beta`."""
    if beta < 0:
        raise bad_argument(RuntimeError, "beta", f"must not be negative, but is {beta}")
    _warn_of_broadcast(target, input)
    losses = _rounded_error(input, target, beta, 1) if beta else _absolute_error(input, target)
    return reduced(losses, chosen_reduction(reduction, size_average, reduce))


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared error where the error is below `delta`, and straight lines from there on."""
    if delta <= 0:
        raise bad_argument(RuntimeError, "delta", f"must be positive, but is {delta}")
    _warn_of_broadcast(target, input)
    if weight is not None:
        _check_like_input(weight, "weight", input)
    losses = _rounded_error(input, target, delta, delta)
    if losses.dtype is not input.dtype and input.dtype.is_floating_point:
        losses = losses.to(input.dtype)
    return reduced(losses if weight is None else losses * weight, chosen_reduction(reduction))


def _require_chance(value: Value, name: str) -> None:
    problem = "must have every element between 0 and 1"
    require((value >= 0) & (value <= 1), lambda *_: bad_argument(RuntimeError, name, problem))


@private_elementwise(promote=_to_floating)
def _surprise(input: Value, target: Value, weight: Value | None = None) -> Value:
    _require_chance(input, "input")
    _require_chance(target, "target")
    # The floors keep a sure and wrong prediction finite, and its gradient too.
    yes, no = (select(each < -100, -100, each) for each in (log(input), log1p(-input)))
    variance = input * (1 - input)
    loss = with_derivative(
        (target - 1) * no - target * yes,
        (input, lambda change, _: change * (input - target) / select(variance < 1e-12, 1e-12, variance)),
        (target, lambda change, _: change * (no - yes)),
    )
    return loss if weight is None else loss * weight


@public("nn.functional")
@under_autocast(cpu=Policy.FLOAT32, cuda=Policy.REFUSE)
@composite
@private()
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """-target * log(input) - (1 - target) * log(1 - input), where no logarithm goes below -100."""
    _check_like_input(target, "target", input)
    check_same_dtype(target, "target", input, "input")
    if weight is not None:
        check_broadcasts_to(weight, "weight", input.shape)
    return reduced(_surprise(input, target, weight), chosen_reduction(reduction, size_average, reduce))


@private_elementwise(promote=_to_floating)
def _logit_surprise(target: Value, input: Value, weight: Value | None = None, pos_weight: Value | None = None) -> Value:
    positive = target if pos_weight is None else target * pos_weight
    loss = (1 - target) * log1p_exp(input) + positive * log1p_exp(-input)
    return loss if weight is None else loss * weight


def _check_floating(input: Tensor, target: Tensor) -> None:
    for name, tensor in (("input", input), ("target", target)):
        check_floating(tensor.dtype, name)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of sigmoid(input), without its rounding. `pos_weight` scales the term of `target`."""
    _check_like_input(target, "target", input)
    _check_floating(input, target)
    if weight is not None:
        check_broadcasts_to(weight, "weight", input.shape)
    if pos_weight is not None:
        check_broadcasts_to(pos_weight, "pos_weight", input.shape)
    losses = _logit_surprise(target, input, weight, pos_weight)
    loss = reduced(losses, chosen_reduction(reduction, size_average, reduce))
    return loss if loss.dtype is target.dtype else loss.to(target.dtype)


@private_elementwise(promote=_to_floating)
def _divergence(target: Value, input: Value) -> Value:
    return select(target == 0, 0, target * log(target)) - target * input


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """target * (log(target) - input), for an input of log-probabilities.

    The reduction "batchmean", the sum over the size of the first dimension, gives the Kullback-Leibler divergence.
    """
    _check_floating(input, target)
    losses = target.exp() * (target - input) if log_target else _divergence(target, input)
    if reduction == "batchmean" and size_average is None and reduce is None:
        return losses.sum() / (len(input) if input.ndim else 1)
    return reduced(losses, chosen_reduction(reduction, size_average, reduce))


@public("nn.functional")
@under_autocast(cuda=Policy.FLOAT32)
@composite
@private()
@steps_outlive_writes
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """For each sample, the mean of `binary_cross_entropy_with_logits` over its classes."""
    reduction = chosen_reduction(reduction, size_average, reduce)
    return reduced(_logit_surprise(target, input, weight).mean(-1), reduction)


@private_elementwise(promote=lambda arguments: floating_dtype(arguments["input"].dtype))
def _soft_margin(input: Value, target: Value) -> Value:
    return log1p_exp(-input * target)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """log(1 + exp(-input * target)), for a target of 1 and -1."""
    reduction = chosen_reduction(reduction, size_average, reduce)
    check_broadcasts_to(target, "target", input.shape)
    return reduced(_soft_margin(input, target), reduction)


@outlives_writes
@private_elementwise(
    promote=lambda arguments, **_: to_float(arguments),
    coefficients=("eps",),
    choices=("log", "rate", "full log", "full rate"),
)
def _poisson_surprise(input: Value, target: Value, eps: Value, form: str = "log") -> Value:
    loss = exp(input) - target * input if form.endswith("log") else input - target * log(input + eps)
    if form.startswith("full"):  # Stirling's formula for log(target!)
        loss += select(target <= 1, 0, (target + 0.5) * log(target) - target + 0.5 * _LOG_TAU)
    return loss


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-08,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-likelihood of counts, given rates or their logarithms. `full` adds the term of `target` alone."""
    reduction, form = (
        chosen_reduction(reduction, size_average, reduce),
        ("full " if full else "") + ("log" if log_input else "rate"),
    )
    return reduced(_poisson_surprise(input, target, eps, form), reduction)


@outlives_writes
@private_elementwise(promote=to_float, coefficients=("eps", "constant"))
def _gaussian_surprise(input: Value, target: Value, var: Value, eps: Value, constant: Value) -> Value:
    require(~(var < 0), lambda *_: bad_argument(ValueError, "var", "must not be negative"))
    floored = with_derivative(select(var < eps, eps, var), (var, lambda change, _: change))
    return 0.5 * (log(floored) + (input - target) * (input - target) / floored) + constant


@public("nn.functional")
@under_autocast(cuda=Policy.FLOAT32)
@composite
@private()
def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-06, reduction: str = "mean"
) -> Tensor:
    """Minus the log-likelihood of `target`, given means and variances of at least `eps`. `full` adds the constant.

    `var` may lack the input's last dimension, or have size 1 in any one.
    """
    reduction = chosen_reduction(reduction)
    if isinstance(var, Tensor) and var.shape != input.shape:
        if var.shape == input.shape[:-1]:
            var = var.unsqueeze(-1)
        elif var.ndim != input.ndim or [a for a, b in zip(var.shape, input.shape, strict=True) if a != b] != [1]:
            raise bad_argument(ValueError, "var", _shape_problem(var, input))
    return reduced(_gaussian_surprise(input, target, var, eps, 0.5 * _LOG_TAU if full else 0.0), reduction)
