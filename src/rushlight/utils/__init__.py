"""Data loading, activation checkpointing and other helpers. Each submodule is imported on first use."""

from rushlight._late import defer as _defer

_defer(__name__)
