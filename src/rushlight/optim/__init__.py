"""Optimisers, which update parameters from their gradients, and schedules for their learning rates."""

from rushlight.optim import lr_scheduler
from rushlight.optim._algorithms import SGD, Adagrad, Adam, AdamW, RMSprop
from rushlight.optim.optimizer import Optimizer

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]

# Pickles name a class by its module, which must not be one that may move.
for _class in (SGD, Adagrad, Adam, AdamW, RMSprop):
    _class.__module__ = __name__
