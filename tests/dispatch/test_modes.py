"""Modes of one's own."""

import rushlight as rl
from rushlight.overrides import TorchFunctionMode


def test_modes_see_each_call_once_innermost_first():
    calls = []

    class Noting(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            calls.append((self, func))
            return func(*args, **kwargs)

    x = rl.ones(3)
    with Noting() as outer, Noting() as inner:
        x.std()
    x.sum()
    assert calls == [(inner, rl.std), (outer, rl.std)]
