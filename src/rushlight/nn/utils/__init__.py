"""Gradient clipping, and batches of sequences."""

from rushlight.nn.utils import rnn
from rushlight.nn.utils._clipping import clip_grad_norm_, clip_grad_value_

__all__ = ["clip_grad_norm_", "clip_grad_value_", "rnn"]
