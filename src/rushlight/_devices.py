"""Where a tensor lives and how it is laid out."""

import re
from typing import Any, TypeAlias

from rushlight._core import hooks
from rushlight._core.errors import bad_argument

DEVICE_TYPES = {"cpu", "cuda", "meta", "mps", "xpu", "xla"}  # each back end adds its own


def _bad_device(kind: type[Exception], problem: str) -> Exception:
    """The argument is 'type' to `device` itself, and 'device' to an operator that was given it."""
    error = bad_argument(kind, "device", problem)
    error.args = (f"device: argument 'type' {problem}",)
    return error


class device:
    """A place for tensors, such as `device("cpu")` or `device("cuda:1")`."""

    __slots__ = ("_index", "_text", "_type")
    __module__ = "rushlight"

    def __init__(self, type: "str | int | device", index: int | None = None) -> None:
        text = f"cuda:{type}" if isinstance(type, int) else str(type) if isinstance(type, (str, device)) else None
        if text is None:
            raise _bad_device(TypeError, f"must be a string, an int or a device, but is {type!r}")
        if index is not None:
            text += f":{index}"
        name, _, number = text.partition(":")
        if name not in DEVICE_TYPES or not re.fullmatch(r"\w+(:\d+)?", text):
            types = ", ".join(sorted(DEVICE_TYPES))
            raise _bad_device(RuntimeError, f"is {text!r}, which is not one of {types} with an optional index")
        self._type, self._index = name, int(number) if number else None
        self._text = f"{name}:{self._index}" if number else name

    @property
    def type(self) -> str:
        return self._type

    @property
    def index(self) -> int | None:
        return self._index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"device(type={self._type!r}{'' if self._index is None else f', index={self._index}'})"

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (str(self),)

    def __enter__(self) -> "device":
        """Inside a `with` block, this thread's factories make their tensors here unless told otherwise."""
        hooks.enter_device_block(self)
        return self

    def __exit__(self, *exception: object) -> None:
        hooks.leave_device_block()


class layout:
    """How a tensor's elements are stored: `strided`, or in one of the sparse layouts."""

    __slots__ = ("_name",)
    __module__ = "rushlight"

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"{hooks.package_name}.{self._name}"

    def __reduce__(self) -> str:
        return self._name


CPU = device("cpu")
strided = layout("strided")
sparse_coo, sparse_csr, sparse_csc = SPARSE_LAYOUTS = layout("sparse_coo"), layout("sparse_csr"), layout("sparse_csc")
hooks.device = device
DeviceLike: TypeAlias = device | str | int


def check_device(wanted: DeviceLike | None) -> None:
    """Dispatch deals with other devices first. Only an operator that runs on meta or CUDA brings one here."""
    if wanted is None or (wanted._text if type(wanted) is device else wanted) == "cpu":
        return
    if type(wanted) is int or device(wanted).type not in ("cpu", "meta", "cuda"):
        raise bad_argument(RuntimeError, "device", f"is {wanted!r}, which is not supported here")


def check_placement(wanted_layout: layout | None, wanted_device: DeviceLike | None, pin_memory: bool = False) -> None:
    """Checks the options that every factory takes."""
    check_device(wanted_device)
    if wanted_layout is not None and wanted_layout is not strided:
        raise bad_argument(TypeError, "layout", f"must be rushlight.strided, but is {wanted_layout!r}")
    if pin_memory:
        raise bad_argument(RuntimeError, "pin_memory", "is supported only for strided tensors")
