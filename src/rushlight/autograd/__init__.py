"""Gradients of recorded computations."""

from rushlight._autograd.api import backward, grad
from rushlight._autograd.modes import enable_grad, inference_mode, no_grad, set_grad_enabled

__all__ = ["backward", "enable_grad", "grad", "inference_mode", "no_grad", "set_grad_enabled"]
