"""Evenly spaced numbers."""

import math
import struct
from functools import cache
from typing import Any

from rushlight import _core
from rushlight._compiler.arithmetic import maximum, multiply_add
from rushlight._compiler.casts import bitcast, cast, real_of
from rushlight._compiler.ir import Value, select
from rushlight._core import Kernel, bool_, complex128, dtype, float32, float64, get_default_dtype, int64
from rushlight._core.errors import bad_argument, bad_call
from rushlight._devices import DeviceLike, layout
from rushlight._dispatch.arguments import as_count, as_number
from rushlight._dispatch.promotion import Number, category_of, check_real, default_for
from rushlight._dispatch.recording import without_gradient
from rushlight._dispatch.registry import function
from rushlight._loops.cpu.counting import CHUNK, fill_by_position
from rushlight._loops.cpu.frame import Frame, kernel
from rushlight._ops.creation.factories import dtype_for, made
from rushlight._tensor import Tensor


def _as_float(position: Value) -> Value:
    """A position fits the fraction of 2**52. Most processors cannot convert a vector of int64 otherwise."""
    return bitcast(cast(position, int64) | 0x433 << 52, float64) - 2.0**52


@cache
def _sequence_kernel(working: dtype) -> Kernel:
    def skeleton(frame: Frame) -> int:
        start, step = (bitcast(frame.parameter(n), working) for n in (1, 2))

        def term(position: Value) -> Value:
            return start + step * (cast(position, int64) if working is int64 else _as_float(position))

        return fill_by_position(frame, term)

    return kernel(skeleton)


@cache
def _spacing_kernel(working: dtype) -> Kernel:
    """Rounds as PyTorch does, since the last bit of an edge decides the bin of a value that lies on it."""

    def skeleton(frame: Frame) -> int:
        count = frame.parameter(0)
        first, last = (cast(bitcast(frame.parameter(n), float64), working) for n in (1, 2))
        step = (last - first) / cast(maximum(count - 1, 1), working)

        def term(position: Value) -> Value:  # each half counts from its own end, so that both ends are exact
            is_lower = position < (count >> 1)
            steps = select(is_lower, _as_float(position), -_as_float(count - 1 - position))
            return multiply_add(step, cast(steps, working), select(is_lower, first, last))

        return fill_by_position(frame, term)

    return kernel(skeleton)


def _by_position(filler: Kernel, length: int, numbers: tuple[float, float], kind: dtype) -> Tensor:
    check_real(kind, "dtype")
    result = _core.empty(length, kind)
    bits = numbers if isinstance(numbers[0] + numbers[1], int) else struct.unpack("qq", struct.pack("dd", *numbers))
    _core.launch(filler, (result,), (length, *bits), -(-length // CHUNK), min(length, CHUNK))
    return result


def sequence(length: int, start: float, step: float, kind: dtype) -> Tensor:
    """start, start + step... computed in float64, or exactly if both are ints."""
    working = int64 if isinstance(start + step, int) else float64
    return _by_position(_sequence_kernel(working), length, (start, step), kind)


@without_gradient
@function()
def arange(
    start: Number | None = None,
    end: Number | None = None,
    step: Number = 1,
    *,
    out: Tensor | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The numbers from `start` up to but not including `end`, `step` apart. One argument is the end."""
    if end is None:
        start, end = None, start
    bounds: list[Any] = [
        as_number(0 if start is None else start, "start"),
        as_number(end, "end"),
        as_number(step, "step"),
    ]
    first, stop, stride = bounds
    is_whole = isinstance(first + stop + stride, int)
    kind = dtype_for(dtype, out, int64 if is_whole else get_default_dtype())
    if kind is bool_:
        raise bad_argument(NotImplementedError, "dtype", "must not be bool")
    if not stride or not math.isfinite(first) or not math.isfinite(stop) or not (stop - first) * stride >= 0:
        raise bad_call(RuntimeError, f"cannot count from {first} to {stop} in steps of {stride}")
    if not is_whole and not kind.is_floating_point and not int(stride):
        raise bad_argument(ValueError, "step", f"is {stride}, which is 0 as {kind._name}")
    length = -((first - stop) // stride) if is_whole else math.ceil(min((stop - first) / stride, 2.0**63))
    if not kind.is_floating_point:
        first, stride = int(first), int(stride)
        if not is_whole and kind is int64:
            length = -((first - int(stop)) // stride)
    return made(sequence(length, first, stride, kind), out, layout, device, requires_grad, pin_memory)


@without_gradient
@function()
def linspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    *,
    out: Tensor | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    first, last = as_number(start, "start"), as_number(end, "end")
    count = as_count(steps, "steps")
    natural = default_for(category_of(first + last + 0.0))
    kind = dtype_for(dtype, out, natural)
    if natural.is_complex and not kind.is_complex:
        raise bad_argument(RuntimeError, "dtype", f"must be complex, like 'start' or 'end', but is {kind._name}")
    if kind.is_complex:
        result = _core.empty(count, kind)
        result.real = linspace(first.real, last.real, count, dtype=real_of(kind))
        result.imag = linspace(first.imag, last.imag, count, dtype=real_of(kind))
        return made(result, out, layout, device, requires_grad, pin_memory)
    if not kind.is_floating_point:
        _core.check_fits(first, kind, "start")
        _core.check_fits(last, kind, "end")
        first, last = int(first), int(last)
    working = float32 if kind is float32 and abs(first) + abs(last) < 3e38 else float64
    result = _by_position(_spacing_kernel(working), count, (float(first), float(last if count > 1 else first)), kind)
    return made(result, out, layout, device, requires_grad, pin_memory)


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
