"""Transforms that turn a function into another: its derivatives, or its form for a batch. They nest in any order."""

from rushlight._moved import give_public_module
from rushlight.func._batching import vmap
from rushlight.func._derivatives import grad, grad_and_value, hessian, jacfwd, jacrev, jvp, vjp
from rushlight.func._modules import functional_call, stack_module_state

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "vjp",
    "vmap",
]


give_public_module(globals())
