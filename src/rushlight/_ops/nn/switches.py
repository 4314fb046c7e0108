"""The switches of attention, which `backends` and `nn` share. They hold for the whole process, as in PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager

# The first four choose among implementations of attention, of which there is one.
ENABLED = dict.fromkeys(("flash", "mem_efficient", "math", "cudnn", "fastpath"), True)


@contextmanager
def switched(**settings: bool) -> Iterator[None]:
    before = {name: ENABLED[name] for name in settings}
    ENABLED.update(settings)
    try:
        yield
    finally:
        ENABLED.update(before)
