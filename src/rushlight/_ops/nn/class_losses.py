"""Losses for a choice among classes, which lie along dimension 1 of the input, or along its only one."""

from rushlight._compiler.casts import computed_in
from rushlight._compiler.control import require
from rushlight._compiler.ir import Value, select
from rushlight._core import check_same_dtype, dtype, int64, uint8
from rushlight._core.errors import bad_argument
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.promotion import promote_types
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.nn.arguments import floating_dtype, per_channel
from rushlight._ops.nn.losses import chosen_reduction, reduced
from rushlight._tensor import Tensor


def _out_of_range(index: int, classes: int) -> IndexError:
    return bad_argument(IndexError, "target", f"holds the class {index}, which is out of range for {classes} classes")


@private_elementwise(promote=lambda arguments: int64, tensors=("target",))
def _checked_classes(target: Value, ignore_index: Value, classes: Value) -> tuple[Value, Value]:
    """An index that is safe to use, and whether it counts."""
    counts = target != ignore_index
    require(~counts | ((target >= 0) & (target < classes)), _out_of_range, target, classes)
    return select(counts, target, 0), counts


@private_elementwise(promote=lambda arguments: computed_in(arguments["input"].dtype), masks=("counts",))
def _counted_loss(input: Value, counts: Value, weight: Value | None = None) -> Value:
    return select(counts, -input if weight is None else -input * weight, 0)


def _class_dim(input: Tensor, weight: Tensor | None) -> int:
    floating_dtype(input.dtype)
    if not input.ndim:
        raise bad_argument(ValueError, "input", "must have a dimension for the classes")
    dim = 1 if input.ndim > 1 else 0
    if weight is not None and weight.shape != (input.size(dim),):
        problem = f"must have one element for each of {input.size(dim)} classes, but has shape {list(weight.shape)}"
        raise bad_argument(RuntimeError, "weight", problem)
    return dim


def _check_indices(input: Tensor, target: Tensor, weight: Tensor | None, dim: int) -> None:
    given, wanted = [*target.shape], [*input.shape]
    del wanted[dim]
    if given != wanted and (dim or given != [1]):
        is_batch_size = target.ndim <= 1 if not dim else given[:1] != wanted[:1]
        raise bad_argument(
            ValueError if is_batch_size else RuntimeError,
            "target",
            f"must have shape {wanted} for an input of shape {list(input.shape)}, but has {given}",
        )
    if target.dtype is not int64 and target.dtype is not uint8:
        problem = f"must have dtype int64 to hold class indices, but has {target.dtype._name}"
        raise bad_argument(RuntimeError, "target", problem)
    if weight is not None:
        check_same_dtype(weight, "weight", input, "input")


def _loss_at_indices(
    logs: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float,
    kind: dtype,
) -> Tensor:
    dim = 1 if logs.ndim > 1 else 0
    classes = logs.size(dim)
    index, counts = _checked_classes(target.unsqueeze(1) if dim else target.view(1), ignore_index, classes)
    weights = None if weight is None else weight.take(index)
    losses = _counted_loss(logs.gather(dim, index), counts, weights)
    if smoothing:
        totals = (logs if weight is None else logs * per_channel(weight, logs.ndim)).sum(dim, True)
        losses = losses * (1 - smoothing) + _counted_loss(totals, counts) * (smoothing / classes)
    if reduction == "mean":
        result = losses.sum() / (counts.sum() if weights is None else weights.where(counts, 0).sum(dtype=losses.dtype))
    else:
        result = losses.sum() if reduction == "sum" else losses.squeeze(dim)
    return result if result.dtype is kind else result.to(kind)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability that the input gives to the class in `target`, times that class's `weight`.

    A target equal to `ignore_index` does not count. The mean is over the total weight of those that do.
    """
    reduction = chosen_reduction(reduction, size_average, reduce)
    _check_indices(input, target, weight, _class_dim(input, weight))
    return _loss_at_indices(input, target, weight, ignore_index, reduction, 0, input.dtype)


@public("nn.functional")
@under_autocast(Policy.FLOAT32)
@composite
@private()
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`nll_loss` of the input's `log_softmax`. A target of the input's shape holds a probability for each class.

    `label_smoothing` is the share of the target that is spread evenly over the classes; below 0 it is none.
    """
    reduction, dim = chosen_reduction(reduction, size_average, reduce), _class_dim(input, weight)
    if not label_smoothing <= 1:
        raise bad_argument(RuntimeError, "label_smoothing", f"must be at most 1, but is {label_smoothing}")
    if label_smoothing < 0:
        label_smoothing = 0
    if target.shape != input.shape:
        _check_indices(input, target, weight, dim)
        logs = input.log_softmax(dim, computed_in(input.dtype))
        return _loss_at_indices(logs, target, weight, ignore_index, reduction, label_smoothing, input.dtype)
    if not target.dtype.is_floating_point:
        problem = f"has the shape of 'input', so it must hold floating probabilities, but is {target.dtype._name}"
        raise bad_argument(RuntimeError, "target", problem)
    if ignore_index >= 0:
        raise bad_argument(RuntimeError, "ignore_index", "has no use with a target of probabilities")
    kind = promote_types(promote_types(input.dtype, target.dtype), input.dtype if weight is None else weight.dtype)
    shares = target.to(computed_in(kind))
    if label_smoothing:
        shares = shares * (1 - label_smoothing) + label_smoothing / max(input.size(dim), 1)
    if weight is not None:
        shares = shares * per_channel(weight, input.ndim)
    return reduced(-(input.log_softmax(dim, computed_in(kind)) * shares).sum(dim), reduction).to(kind)
