"""The factories that few programs use."""

import os
from collections.abc import Sequence
from typing import Any

from rushlight import _core
from rushlight._core import bool_, complex128, dtype, float64, get_default_dtype, integers
from rushlight._core.errors import bad_argument
from rushlight._devices import DeviceLike, layout
from rushlight._dispatch.arguments import as_number
from rushlight._dispatch.explanation import explained
from rushlight._dispatch.promotion import Number, category_of, default_for
from rushlight._dispatch.recording import without_gradient
from rushlight._dispatch.registry import FUNCTIONS, export, function
from rushlight._ops.creation.arrays import frombuffer, shared
from rushlight._ops.creation.construction import tensor
from rushlight._ops.creation.factories import dtype_for, linspace, made
from rushlight._storage import UntypedStorage
from rushlight._tensor import Tensor


@without_gradient
@function()
def logspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    base: float = 10.0,
    *,
    out: Tensor | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`base` to each of `steps` evenly spaced powers, from `start` to `end`."""
    first, last = as_number(start, "start"), as_number(end, "end")
    natural = default_for(category_of(first + last + 0.0))
    kind = dtype_for(dtype, out, natural)
    if natural.is_complex and not kind.is_complex:
        raise bad_argument(RuntimeError, "dtype", f"must be complex, like 'start' or 'end', but is {kind._name}")
    if kind is bool_ and steps > 1:
        raise bad_argument(NotImplementedError, "dtype", "must not be bool")
    if not kind.is_floating_point and not kind.is_complex and steps > 1:
        first, last = int(first), int(last)
    powers = linspace(first, last, steps, dtype=complex128 if kind.is_complex else float64)
    return made((float(base) ** powers).to(kind), out, layout, device, requires_grad, pin_memory)


@without_gradient
@function()
def scalar_tensor(
    s: Number,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of no dimensions, in the default floating dtype whatever the number's type."""
    result = _core.full((), as_number(s, "s"), dtype or get_default_dtype())
    return made(result, None, layout, device, requires_grad, pin_memory)


@without_gradient
@function()
def empty_permuted(
    size: Sequence[int],
    physical_layout: Sequence[int],
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An uninitialised dense tensor whose dimensions lie in memory in the order given, the outermost first."""
    shape, order = integers(size, "size"), integers(physical_layout, "physical_layout")
    if sorted(order) != list(range(len(shape))):
        problem = f"must hold each of the {len(shape)} dimensions once, counted from 0, but is {list(order)}"
        raise bad_argument(RuntimeError, "physical_layout", problem)
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim], step = step, step * (shape[dim] or 1)
    result = _core.place(None, _core.Storage(0), dtype or get_default_dtype(), shape, strides, 0, True)
    return made(result, None, layout, device, requires_grad, pin_memory)


@export
@explained
def from_file(
    filename: str | os.PathLike[str], shared: bool | None = None, size: int | None = 0, *, dtype: dtype | None = None
) -> Tensor:
    """A vector over a file's first `size` elements, which are mapped. Writes reach the file only if `shared`."""
    kind = dtype or get_default_dtype()
    storage = UntypedStorage.from_file(filename, bool(shared), (size or 0) * kind.itemsize)
    return _core.empty(0, kind).set_(storage)


def _shared(obj: Any, kind: dtype | None) -> Tensor | None:
    """A tensor over the object's own memory, if it has any that one can describe."""
    if isinstance(obj, Tensor):
        return obj
    if isinstance(obj, UntypedStorage):
        return obj._bytes().view(kind or get_default_dtype())
    if hasattr(obj, "__array_interface__"):
        return shared(obj)
    if hasattr(obj, "__dlpack__") or type(obj).__name__ == "PyCapsule":
        return FUNCTIONS["from_dlpack"](obj)
    try:
        memoryview(obj)
    except TypeError:
        return None
    return frombuffer(obj, dtype=kind or get_default_dtype())


@export
def asarray(
    obj: Any,
    *,
    dtype: dtype | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """A tensor of a tensor, an array, a DLPack capsule, a buffer of raw bytes, a number or nested sequences.

    It shares the memory where it can. `copy=True` forbids that, and `copy=False` insists on it.
    """
    shared = _shared(obj, dtype)
    if shared is None:
        result = tensor(obj, dtype=dtype, device=device)
    else:
        result = shared.to(device=device, dtype=dtype, copy=bool(copy))
    if copy is False and result is not shared:
        raise ValueError("asarray: argument 'copy' is False, but 'obj' cannot be shared in this dtype, on this device")
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()
