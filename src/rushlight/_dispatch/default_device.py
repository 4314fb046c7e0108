"""The device on which factories make their tensors unless they are told otherwise."""

import threading
from typing import Any

from rushlight._core import hooks
from rushlight._devices import CPU, DeviceLike, device
from rushlight._dispatch.explanation import explained
from rushlight._dispatch.modes import add_mode, remove_mode
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight._dispatch.registry import export
from rushlight._dispatch.traits import Trait


class _Thread(threading.local):
    devices: tuple[device, ...] = (CPU,)  # what `set_default_device` said, then each open `with` block


_thread = _Thread()


def _on_default_device(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if op.takes_device and kwargs.get("device") is None and Trait.BORROWS not in op.traits:
        if len(args) < 3 if Trait.FROM_DATA in op.traits else next(tensors_in((args, kwargs)), None) is None:
            kwargs = kwargs | {"device": _thread.devices[-1]}
    return op(*args, **kwargs)


def _change(devices: tuple[device, ...]) -> None:
    """The mode is on only while the default is not the CPU, so that naming the CPU costs nothing."""
    was_on, is_on = (each[-1].type != "cpu" for each in (_thread.devices, devices))
    _thread.devices = devices
    if is_on != was_on:
        (add_mode if is_on else remove_mode)(_on_default_device)


def _enter_block(wanted: device) -> None:
    _change((*_thread.devices, wanted))


def _leave_block() -> None:
    _change(_thread.devices[:-1])


@export
def get_default_device() -> device:
    """Where this thread's factories make their tensors unless told otherwise."""
    return _thread.devices[-1]


@export
@explained
def set_default_device(device: DeviceLike | None) -> None:
    """Makes this thread's factories use a device, outside any `with device(...)`. None is the CPU."""
    _change((CPU if device is None else type(CPU)(device), *_thread.devices[1:]))


hooks.provide(enter_device_block=_enter_block, leave_device_block=_leave_block)
