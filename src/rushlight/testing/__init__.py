"""Helpers for the tests of programs that use tensors."""

from rushlight._moved import give_public_module as _give_public_module
from rushlight.testing._comparison import assert_close
from rushlight.testing._creation import make_tensor

__all__ = ["assert_close", "make_tensor"]

_give_public_module(globals())
