"""Scaled dot-product attention."""

import math

from rushlight._core import bool_
from rushlight._ops.factories import arange
from rushlight._ops.recording import composite
from rushlight._ops.registry import private
from rushlight._tensor import Tensor


@composite
@private("scaled_dot_product_attention")
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """softmax(query @ key.mT * scale + attn_mask) @ value."""
    if enable_gqa:
        key, value = (
            each.index_select(-3, arange(query.shape[-3]) // (query.shape[-3] // each.shape[-3]))
            for each in (key, value)
        )
    scores = query @ key.mT * (1 / math.sqrt(query.shape[-1]) if scale is None else scale)
    if attn_mask is not None:
        scores = scores.masked_fill(~attn_mask, -math.inf) if attn_mask.dtype is bool_ else scores + attn_mask
    if is_causal:
        scores = scores.masked_fill(arange(query.shape[-2])[:, None] < arange(key.shape[-2]), -math.inf)
    peak = scores.detach().amax(-1, keepdim=True)
    hidden = peak == -math.inf
    weights = (scores - peak.masked_fill(hidden, 0)).exp()
    weights = weights / weights.sum(-1, keepdim=True).masked_fill(hidden, 1)
    if dropout_p > 0:
        weights = weights * weights.new_empty(weights.shape).bernoulli_(1 - dropout_p) / (1 - dropout_p or 1)
    return weights @ value
