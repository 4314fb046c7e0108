"""Which GPUs there are, and which one each thread is using. Asking starts none of them."""

import os
import threading
import warnings
from functools import cache
from typing import TYPE_CHECKING

from rushlight._core import hooks
from rushlight._core.errors import bad_argument
from rushlight._cuda.runtime import Runtime
from rushlight._devices import DeviceLike, device

if TYPE_CHECKING:
    from rushlight._cuda.backend import Gpu

_MOST_EMULATED = 8


class _Thread(threading.local):
    index = 0


current = _Thread()
started: dict[int, "Gpu"] = {}
_starting = threading.RLock()


def _emulated_count() -> int:
    text = os.environ.get("RUSHLIGHT_CUDA_EMULATE") or "0"
    if not text.isdecimal() or int(text) > _MOST_EMULATED:
        raise ValueError(f"RUSHLIGHT_CUDA_EMULATE must be a number of devices up to {_MOST_EMULATED}, but is {text!r}")
    return int(text)


@cache
def _real_refusals() -> tuple[list[str], str]:
    """Why each GPU cannot be used, or "", and the reason if there are none."""
    from rushlight._cuda.driver import refusals

    try:
        found = refusals()
    except RuntimeError as error:
        return [], str(error)
    for index, reason in enumerate(found):
        if reason:
            advice = "; hide it with CUDA_VISIBLE_DEVICES" if not all(found[index:]) else ""
            warnings.warn(f"rushlight cannot use cuda:{index}: {reason}{advice}", stacklevel=1)
    return found, "the driver finds no GPU"


def _refusals() -> list[str]:
    return [""] * _emulated_count() or _real_refusals()[0]


def device_count() -> int:
    """How many CUDA devices rushlight can use. They keep the driver's numbers, so it stops at one that it cannot."""
    refusals = _refusals()
    return next((index for index, reason in enumerate(refusals) if reason), len(refusals))


def _why_not(index: int) -> str:
    if index < (count := len(refusals := _refusals())):
        return refusals[index]
    return f"there {'is one GPU' if count == 1 else f'are {count} GPUs'}" if count else _real_refusals()[1]


def _new_runtime(index: int) -> Runtime:
    if _emulated_count():
        from rushlight._cuda.emulator import Emulator

        return Emulator(index)
    from rushlight._cuda.driver import Driver

    return Driver(index)


def index_of(wanted: DeviceLike | None) -> int:
    """None, and a CUDA device with no index, are the current one."""
    named = device("cuda" if wanted is None else wanted)
    if named.type != "cuda":
        raise ValueError(f"expected a CUDA device, but got '{named}'")
    return current.index if named.index is None else named.index


def gpu_for(wanted: DeviceLike | None = None) -> "Gpu":
    """The back end of a device, which is started if need be."""
    index = current.index if wanted is None else index_of(wanted)
    if index not in started:
        with _starting:
            if reason := _why_not(index):
                named = device("cuda" if wanted is None else wanted)
                raise bad_argument(RuntimeError, "device", f"is '{named}', which is not available: {reason}")
            if index not in started:
                from rushlight._cuda.backend import Gpu

                started[index] = Gpu(index, _new_runtime(index))
    return started[index]


hooks.provide(gpu_for=gpu_for, gpu_index=index_of)
