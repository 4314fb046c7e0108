"""The layers and losses of `rushlight.nn`, as functions."""

from rushlight._late import defer as _defer

__all__ = _defer(__name__)
