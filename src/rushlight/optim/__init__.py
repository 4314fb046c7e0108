"""Optimisers, which update parameters from their gradients, and schedules for their learning rates."""

import typing as _typing

from rushlight._dispatch.explanation import explain_all as _explain_all
from rushlight.optim import lr_scheduler
from rushlight.optim._algorithms import SGD, Adagrad, Adam, AdamW, RMSprop
from rushlight.optim._lbfgs import LBFGS
from rushlight.optim._matrices import Adafactor, Muon
from rushlight.optim._variants import ASGD, Adadelta, Adamax, NAdam, RAdam, Rprop, SparseAdam
from rushlight.optim.optimizer import Optimizer

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
]

if _typing.TYPE_CHECKING:
    from rushlight.optim import swa_utils


def __getattr__(name: str) -> object:
    if name != "swa_utils":  # which would import all of `nn`
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return __import__(f"{__name__}.{name}", fromlist=[name])


# Pickles name a class by its module, which must not be one that may move.
for _class in map(globals().get, __all__):
    if isinstance(_class, type) and _class is not Optimizer:
        _class.__module__ = __name__

_explain_all(globals())
