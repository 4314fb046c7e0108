"""Layers, and the modules that hold their parameters."""

from rushlight._late import defer as _defer

__all__ = [*_defer(__name__), "functional", "init", "parameter", "utils"]
