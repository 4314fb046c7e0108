"""Gradients of recorded computations."""

from rushlight._autograd.api import backward, grad
from rushlight._autograd.modes import enable_grad, inference_mode, no_grad, set_grad_enabled
from rushlight._moved import give_public_module
from rushlight.autograd import function, functional, graph
from rushlight.autograd._checking import GradcheckError, gradcheck, gradgradcheck
from rushlight.autograd._older import Variable
from rushlight.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from rushlight.autograd.function import Function

__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "function",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]


give_public_module(globals())
