"""Connectionist temporal classification (Graves et al., 2006).

A target becomes a chain of states: its labels, with a blank before, between and after them.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from rushlight import _core
from rushlight._compiler.functions import exp
from rushlight._compiler.ir import Value, select
from rushlight._core import Kernel, check_rank, float32, float64, int64
from rushlight._core.errors import bad_argument
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._dispatch.recording import composite, derivative
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._loops.cpu.alignments import MARGIN, WIDEST, sum_paths
from rushlight._loops.cpu.frame import kernel
from rushlight._ops.arranging.joins import stack
from rushlight._ops.creation.construction import as_tensor
from rushlight._ops.creation.sequences import arange
from rushlight._ops.indexing.indexed_loops import Indexing
from rushlight._ops.nn.losses import chosen_reduction, reduced
from rushlight._tensor import Tensor

Lengths = Tensor | Sequence[int] | int
_LABELS = Indexing(RuntimeError, wraps=False, argument="targets")


class _Chains(NamedTuple):
    labels: Tensor  # (samples, row): the class of each state, with blanks in the margins
    steps: Tensor
    states: Tensor


@cache
def _kernel(backward: bool) -> Kernel:
    return kernel(partial(sum_paths, backward=backward))


def _by_state(log_probs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """An index that picks each state's class from (samples, steps, classes), and the emissions that it picks."""
    index = labels.unsqueeze(1).expand(-1, len(log_probs), -1)
    return index, log_probs.transpose(0, 1).gather(2, index).contiguous()


def _path_sums(emissions: Tensor, labels: Tensor, steps: Tensor, states: Tensor, backward: bool) -> Tensor:
    samples, most, width = emissions.shape
    skips = _core.full((samples, width), -math.inf, emissions.dtype)
    skips[:, 2:].masked_fill_(labels[:, 2:] != labels[:, :-2], 0)
    sums = _core.full((samples, most + 1, width), -math.inf, emissions.dtype)
    if backward:
        sums[arange(samples), steps, states + (MARGIN - 1)] = 0
    else:
        sums[:, 0, MARGIN] = 0
    _core.launch(_kernel(backward), (emissions, skips, steps, states, sums), (most, width), samples, 30 * most * width)
    return sums


@private("ctc_loss")
def _negative_logs(
    log_probs: Tensor, sums: Tensor, labels: Tensor, steps: Tensor, states: Tensor, zero_infinity: bool
) -> Tensor:
    """A path ends on the last label or on the blank after it."""
    samples = arange(len(sums))
    return -stack([sums[samples, steps, states + (MARGIN - back)] for back in (1, 2)]).logsumexp(0)


@private_elementwise()
def _share(input: Value, backward: Value, emission: Value, loss: Value) -> Value:
    """Of all paths, the part that is in one state at one step."""
    return select((input == -math.inf) | (backward == -math.inf), 0, exp(input + backward + loss - emission))


@private_elementwise(masks=("counts",))
def _surplus(input: Value, share: Value, grad: Value, loss: Value, counts: Value) -> Value:
    return select(counts, select(loss == math.inf, math.nan, (exp(input) - share) * grad), 0)


@private("ctc_loss_backward")
def _slopes(
    scale: Tensor, log_probs: Tensor, sums: Tensor, chains: _Chains, losses: Tensor, zero_infinity: bool
) -> Tensor:
    (index, emissions), most = _by_state(log_probs, chains.labels), len(log_probs)
    later = _path_sums(emissions, *chains, backward=True)
    by_state = _share(sums[:, 1:], later[:, :-1], emissions, losses.view(-1, 1, 1))
    shares = _core.full(log_probs.shape, 0, log_probs.dtype)
    shares.transpose(0, 1).scatter_add_(2, index, by_state)
    counts = arange(most).unsqueeze(1) < (chains.steps * (losses != math.inf) if zero_infinity else chains.steps)
    return _surplus(log_probs, shares, scale.unsqueeze(1), losses.unsqueeze(1), counts.unsqueeze(2))


@derivative(_slopes, "scale", "log_probs")
def _refuse_second_derivative(grad: Tensor) -> tuple[Tensor, Tensor]:
    raise NotImplementedError("ctc_loss: has no second derivative")


@derivative(_negative_logs, "log_probs")
def _loss_gradient(
    grad: Tensor,
    log_probs: Tensor,
    sums: Tensor,
    labels: Tensor,
    steps: Tensor,
    states: Tensor,
    result: Tensor,
    zero_infinity: bool,
) -> Tensor:
    """As in PyTorch, this is the gradient by the logits whose `log_softmax` the input is."""
    return _slopes(grad, log_probs, sums, _Chains(labels, steps, states), result, zero_infinity)


def _lengths(given: Lengths, name: str, samples: int, most: int) -> Tensor:
    lengths = as_tensor(given).reshape(-1)
    if len(lengths) != samples or lengths.dtype.is_floating_point:
        raise bad_argument(RuntimeError, name, f"must be {samples} integers, but is {lengths.tolist()}")
    lengths = _core.contiguous_copy(lengths, int64)  # the loop trusts them, so nobody else may write to them
    if ((lengths < 0) | (lengths > most)).any():
        raise bad_argument(RuntimeError, name, f"must be between 0 and {most}, but is {lengths.tolist()}")
    return lengths


def _state_labels(targets: Tensor, lengths: Tensor, blank: int) -> Tensor:
    samples, longest = len(lengths), int(lengths.amax())
    is_label = arange(longest) < lengths.unsqueeze(1)
    listed = targets[:, :longest][is_label] if targets.ndim == 2 and len(targets) == samples else targets
    if listed.shape != (int(lengths.sum()),):
        problem = f"must have a row for each sample, or all {int(lengths.sum())} labels in one, but has shape"
        raise bad_argument(RuntimeError, "targets", f"{problem} {list(targets.shape)}")
    labels = _core.full((samples, 2 * longest + 1 + 2 * MARGIN + WIDEST), blank, int64)
    labels[:, MARGIN + 1 : MARGIN + 2 * longest : 2].masked_scatter_(is_label, listed.to(int64))
    return labels


@public("nn.functional")
@under_autocast(cpu=Policy.FLOAT32)
@composite
@private()
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Minus the log-probability of all the ways to spell each target with repeats and blanks.

    `log_probs` is the `log_softmax` of (steps, samples, classes). `targets` has a padded row for each sample,
    or all of them one after another. The mean first divides each loss by the length of its target.
    `zero_infinity` ignores a target that cannot be spelled.
    """
    reduction = chosen_reduction(reduction)
    check_rank(log_probs, "log_probs", 2, 3)
    check_rank(targets, "targets", 1, 2)
    if log_probs.dtype not in (float32, float64):
        raise bad_argument(NotImplementedError, "log_probs", f"must be float32 or float64, not {log_probs.dtype._name}")
    if not log_probs.numel():
        raise bad_argument(RuntimeError, "log_probs", f"must not be empty, but has shape {list(log_probs.shape)}")
    batch = log_probs if log_probs.ndim == 3 else log_probs.unsqueeze(1)
    most, samples, classes = batch.shape
    if not 0 <= blank < classes:
        raise bad_argument(RuntimeError, "blank", f"must be one of {classes} classes, but is {blank}")
    steps = _lengths(input_lengths, "input_lengths", samples, most)
    lengths = _lengths(target_lengths, "target_lengths", samples, targets.size(-1))
    labels, states = _state_labels(targets, lengths, blank), 2 * lengths + 1
    _LABELS.check(labels, classes)
    sums = _path_sums(_by_state(batch.detach(), labels)[1], labels, steps, states, backward=False)
    losses = _negative_logs(batch, sums, labels, steps, states, bool(zero_infinity))
    if zero_infinity:
        losses = losses.masked_fill(losses == math.inf, 0)
    if reduction == "mean":
        losses = losses / lengths.clamp_min(1)
    return reduced(losses.view(log_probs.shape[1:-1]), reduction)
