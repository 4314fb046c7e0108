"""Optimisers, which update parameters from their gradients, and schedules for their learning rates."""

from rushlight._late import defer as _defer

__all__ = [*_defer(__name__), "lr_scheduler", "swa_utils"]
