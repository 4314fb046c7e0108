"""A linear layer and the cross entropy of its logits in one step, so that they need not all be held at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from rushlight._autograd.api import grad as gradients_of
from rushlight._autograd.modes import enable_grad
from rushlight._compiler.casts import computed_in
from rushlight._core import check_rank, check_same_dtype, dtype, is_grad_enabled
from rushlight._core.errors import bad_argument
from rushlight._dispatch.arguments import check_shape
from rushlight._dispatch.promotion import promote_types
from rushlight._dispatch.recording import composite, derivative, steps_outlive_writes
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Getter, Policy, float32_if, under_autocast
from rushlight._ops.arranging.joins import cat
from rushlight._ops.nn.arguments import floating_dtype
from rushlight._ops.nn.class_losses import cross_entropy
from rushlight._ops.nn.linear import linear
from rushlight._ops.nn.losses import chosen_reduction, reduced
from rushlight._tensor import Tensor

_CHUNK = 1 << 22  # logits, unless the options say otherwise


@public("nn")
@dataclass(frozen=True, slots=True, init=False)
class LinearCrossEntropyOptions:
    """Has `linear_cross_entropy` take `batch_chunk_size` samples at a time, and compute in at least `acc_dtype`.

    The other fields choose among implementations, of which there is one.
    """

    allow_retain_graph: bool
    batch_chunk_size: int | None
    chunking_method: str | None
    acc_policy: str
    acc_dtype: dtype | None

    # Not `__init__`: format 1 pickled the fields as arguments of this. PyTorch pickles them as the state.
    def __new__(
        cls,
        allow_retain_graph: bool = False,
        batch_chunk_size: int | None = None,
        chunking_method: str | None = "auto",
        acc_policy: str = "auto",
        acc_dtype: dtype | None = None,
    ) -> Self:
        options: Any = object.__new__(cls)
        options.__setstate__([allow_retain_graph, batch_chunk_size, chunking_method, acc_policy, acc_dtype])
        return options


@private("linear_cross_entropy")
def _unsaved(function: Callable[..., Tensor], tensors: list[Tensor | None]) -> Tensor:
    """`function(*tensors)`, which the backward pass computes again."""
    return function(*tensors)


@derivative(_unsaved, "tensors")
def _recomputed_gradients(
    grad: Tensor, function: Callable[..., Tensor], tensors: Sequence[Tensor | None]
) -> list[Tensor | None]:
    records = is_grad_enabled()
    with enable_grad():
        # Aliases keep apart the gradients of a tensor that is given twice, and keep its hooks from running here.
        aliases = [each if each is None else each.view(each.shape) for each in tensors]
        wanted = [each for each in aliases if each is not None and each.requires_grad]
        found = iter(gradients_of(function(*aliases), wanted, grad, create_graph=records))
    return [next(found) if each is not None and each.requires_grad else None for each in aliases]


def _check_layer(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    check_rank(input, "input", 1, 2)
    check_rank(weight, "linear_weight", 2, 2 if input.ndim == 1 else 64)
    if weight.size(-1) != input.size(-1):
        problem = f"has shape {list(weight.shape)}, but 'input' has {input.size(-1)} features"
        raise bad_argument(RuntimeError, "linear_weight", problem)
    if bias is not None:
        check_shape(bias, "linear_bias", weight.shape[:-1])


def _loss_policy(get: Getter) -> Policy | None:
    """Only the calls that PyTorch takes in chunks keep their dtype."""
    if get(3, "options") is None:
        return Policy.STEPS
    is_plain = get(1, "linear_weight").ndim == 2 and not get(2, "target").dtype.is_floating_point
    return float32_if(not is_plain or get(3, "label_smoothing"))


@public("nn.functional")
@under_autocast(cpu=_loss_policy, cuda=Policy.STEPS)
@composite
@private()
@steps_outlive_writes
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """`cross_entropy` of `linear(input, linear_weight, linear_bias)`. The weight is (classes, ..., features).

    With `options`, only the logits of some samples are held at a time, forward and backward.
    """
    _check_layer(input, linear_weight, linear_bias)
    reduction, outputs = chosen_reduction(reduction), linear_weight.shape[:-1]
    has_classes = target.shape != (*input.shape[:-1], *outputs)
    if ignore_index is not None and not has_classes:
        raise bad_argument(RuntimeError, "ignore_index", "has no use with a target of probabilities")
    ignored = -100 if ignore_index is None else ignore_index

    def loss(
        reduction: str, rows: Tensor, matrix: Tensor, bias: Tensor | None, wanted: Tensor, scales: Tensor | None
    ) -> Tensor:
        logits = linear(rows, matrix, bias).view((*rows.shape[:-1], *outputs))
        return cross_entropy(logits, wanted, scales, None, ignored, None, reduction, label_smoothing)

    matrix, bias = linear_weight.flatten(0, -2), None if linear_bias is None else linear_bias.flatten()
    if options is None:
        return loss(reduction, input, matrix, bias, target, weight)
    kind = promote_types(computed_in(floating_dtype(input.dtype)), options.acc_dtype or input.dtype)
    if linear_weight.dtype is not kind:  # under autocast, a float32 weight meets a lowered input
        check_same_dtype(linear_weight, "linear_weight", input, "input")
    matrix, bias, weight = matrix.to(kind), *(None if each is None else each.to(kind) for each in (bias, weight))
    if input.ndim == 1 or not len(input) or target.shape[:1] != input.shape[:1]:
        return loss(reduction, input.to(kind), matrix, bias, target, weight).to(input.dtype)
    size = options.batch_chunk_size or _CHUNK // max(outputs.numel(), 1) + 64
    chunks = zip(input.to(kind).split(size), target.split(size), strict=True)
    losses = cat([_unsaved(partial(loss, "none"), [rows, matrix, bias, wanted, weight]) for rows, wanted in chunks])
    if reduction == "mean" and has_classes:
        counted = target[target != ignored]
        return (losses.sum() / (len(counted) if weight is None else weight[counted.long()].sum())).to(input.dtype)
    return reduced(losses, reduction).to(input.dtype)
