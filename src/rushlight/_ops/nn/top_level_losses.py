"""Losses as the package itself has them. `reduction` is a number: 0 for none, 1 for the mean and 2 for the sum."""

from collections.abc import Sequence

from rushlight._dispatch.arguments import check_choice
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.nn import ctc, losses, margin_losses
from rushlight._tensor import Tensor


def _named(reduction: int) -> str:
    check_choice("reduction", reduction, (0, 1, 2))
    return ("none", "mean", "sum")[reduction]


@under_autocast(Policy.FLOAT32)
@composite
@function()
def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None = None, pos_weight: Tensor | None = None, reduction: int = 1
) -> Tensor:
    """`nn.functional.binary_cross_entropy_with_logits`, with a numbered reduction."""
    return losses.binary_cross_entropy_with_logits(input, target, weight, None, None, _named(reduction), pos_weight)


@under_autocast(Policy.FLOAT32)
@composite
@function()
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    """`nn.functional.cosine_embedding_loss`, with a numbered reduction."""
    return margin_losses.cosine_embedding_loss(input1, input2, target, margin, reduction=_named(reduction))


@under_autocast(cpu=Policy.FLOAT32)
@composite
@function()
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Tensor:
    """`nn.functional.ctc_loss`, with a numbered reduction."""
    return ctc.ctc_loss(log_probs, targets, input_lengths, target_lengths, blank, _named(reduction), zero_infinity)


@under_autocast(Policy.FLOAT32)
@composite
@function()
def hinge_embedding_loss(input: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 1) -> Tensor:
    """`nn.functional.hinge_embedding_loss`, with a numbered reduction."""
    return margin_losses.hinge_embedding_loss(input, target, margin, reduction=_named(reduction))


@under_autocast(Policy.FLOAT32)
@composite
@function()
def kl_div(input: Tensor, target: Tensor, reduction: int = 1, *, log_target: bool = False) -> Tensor:
    """`nn.functional.kl_div`, with a numbered reduction."""
    return losses.kl_div(input, target, reduction=_named(reduction), log_target=log_target)


@under_autocast(Policy.FLOAT32)
@composite
@function()
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    """`nn.functional.margin_ranking_loss`, with a numbered reduction."""
    return margin_losses.margin_ranking_loss(input1, input2, target, margin, reduction=_named(reduction))


@under_autocast(Policy.FLOAT32)
@composite
@function()
def poisson_nll_loss(input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int) -> Tensor:
    """`nn.functional.poisson_nll_loss`, with a numbered reduction."""
    return losses.poisson_nll_loss(input, target, log_input, full, eps=eps, reduction=_named(reduction))


@under_autocast(Policy.FLOAT32)
@composite
@function()
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-06,
    swap: bool = False,
    reduction: int = 1,
) -> Tensor:
    """`nn.functional.triplet_margin_loss`, with a numbered reduction."""
    return margin_losses.triplet_margin_loss(
        anchor, positive, negative, margin, p, eps, swap, reduction=_named(reduction)
    )
