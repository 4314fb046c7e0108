"""New tensors of a given shape."""

import math
import struct
from collections.abc import Callable
from functools import cache
from typing import Any

from rushlight import _core
from rushlight._compiler.arithmetic import maximum, multiply_add
from rushlight._compiler.casts import bitcast, cast, real_of
from rushlight._compiler.ir import Value, select
from rushlight._core import Kernel, bool_, dtype, float32, float64, get_default_dtype, int64
from rushlight._core.errors import bad_argument, bad_call
from rushlight._core.memory_formats import memory_format
from rushlight._devices import DeviceLike, check_placement, layout
from rushlight._dispatch.arguments import as_count, as_number, either
from rushlight._dispatch.outputs import write_out
from rushlight._dispatch.promotion import Number, category_of, check_real, default_for
from rushlight._dispatch.recording import without_gradient
from rushlight._dispatch.registry import function, method
from rushlight._loops.cpu.counting import CHUNK, fill_by_position
from rushlight._loops.cpu.frame import Frame, kernel
from rushlight._ops.creation.copies import allocate, allocate_like
from rushlight._ops.views.reshaping import Sizes
from rushlight._tensor import Tensor


def made(
    result: Tensor,
    out: Tensor | None,
    layout: layout | None,
    device: DeviceLike | None,
    requires_grad: bool,
    pin_memory: bool = False,
) -> Tensor:
    """Applies the options that every factory takes."""
    if layout is not None or device is not None or pin_memory:
        check_placement(layout, device)
        result = result.pin_memory() if pin_memory else result
    if requires_grad:
        result.requires_grad_()
        if out is not None:
            return write_out(result.detach(), out).requires_grad_()
    return result if out is None else write_out(result, out)


def dtype_for(wanted: dtype | None, out: Tensor | None, default: dtype) -> dtype:
    return wanted or (default if out is None else out.dtype)


@function()
def empty(
    *sizes: Sizes,
    size: Sizes | None = None,
    out: Tensor | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """A tensor whose elements are not initialised."""
    result = allocate(either(sizes, size, "size"), dtype_for(dtype, out, get_default_dtype()), memory_format)
    return made(result, out, layout, device, requires_grad, pin_memory)


@function()
def empty_strided(
    size: Sizes,
    stride: Sizes,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An uninitialised tensor with these strides."""
    result = _core.place(None, _core.Storage(0), dtype or get_default_dtype(), size, stride, 0, True)
    return made(result, None, layout, device, requires_grad, pin_memory)


@function()
def full(
    size: Sizes,
    fill_value: Number,
    *,
    out: Tensor | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor filled with one number, whose type decides the dtype unless one is given."""
    number = as_number(fill_value, "fill_value")
    result = _core.full(size, number, dtype_for(dtype, out, default_for(category_of(number))))
    return made(result, out, layout, device, requires_grad, pin_memory)


@function()
def empty_like(
    input: Tensor,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """An uninitialised tensor with the shape, dtype and order in memory of the input."""
    return made(
        allocate_like(input, dtype or input.dtype, memory_format), None, layout, device, requires_grad, pin_memory
    )


@function()
def full_like(
    input: Tensor,
    fill_value: Number,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`empty_like`, filled with one number."""
    result = _core.fill(allocate_like(input, dtype or input.dtype, memory_format), as_number(fill_value, "fill_value"))
    return made(result, None, layout, device, requires_grad, pin_memory)


@method()
def new_empty(
    input: Tensor,
    *sizes: Sizes,
    size: Sizes | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty`, by default in this tensor's dtype."""
    return made(
        _core.empty(either(sizes, size, "size"), dtype or input.dtype), None, layout, device, requires_grad, pin_memory
    )


@method()
def new_empty_strided(
    input: Tensor,
    size: Sizes,
    stride: Sizes,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty_strided`, by default in this tensor's dtype."""
    result = _core.place(None, _core.Storage(0), dtype or input.dtype, size, stride, 0, True)
    return made(result, None, layout, device, requires_grad, pin_memory)


@method()
def new_full(
    input: Tensor,
    size: Sizes,
    fill_value: Number,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`full`, by default in this tensor's dtype."""
    return made(
        _core.full(size, as_number(fill_value, "fill_value"), dtype or input.dtype),
        None,
        layout,
        device,
        requires_grad,
        pin_memory,
    )


def _define_constant(name: str, number: int) -> tuple[Callable[..., Tensor], ...]:
    """`zeros`, `zeros_like` and `new_zeros`, or the same for ones."""

    def sized(
        *sizes: Sizes,
        size: Sizes | None = None,
        out: Tensor | None = None,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        result = _core.full(either(sizes, size, "size"), number, dtype_for(dtype, out, get_default_dtype()))
        return made(result, out, layout, device, requires_grad, pin_memory)

    def like(
        input: Tensor,
        *,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
        memory_format: memory_format | None = None,
    ) -> Tensor:
        result = _core.fill(allocate_like(input, dtype or input.dtype, memory_format), number)
        return made(result, None, layout, device, requires_grad, pin_memory)

    def new(
        input: Tensor,
        *sizes: Sizes,
        size: Sizes | None = None,
        dtype: dtype | None = None,
        layout: layout | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        return made(
            _core.full(either(sizes, size, "size"), number, dtype or input.dtype),
            None,
            layout,
            device,
            requires_grad,
            pin_memory,
        )

    sized.__doc__ = f"A tensor of {name}."
    like.__doc__ = f"`empty_like`, filled with {name}."
    new.__doc__ = f"`{name}`, by default in this tensor's dtype."
    return function(name)(sized), function(f"{name}_like")(like), method(f"new_{name}")(new)


zeros, zeros_like, new_zeros = _define_constant("zeros", 0)
ones, ones_like, new_ones = _define_constant("ones", 1)
_core.add_shortcut(zeros, "zeros")


@function()
def eye(
    n: int,
    m: int | None = None,
    *,
    out: Tensor | None = None,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An `n` by `m` matrix with ones on its diagonal."""
    result = _core.full((n, n if m is None else m), 0, dtype_for(dtype, out, get_default_dtype()))
    _core.fill(result.diagonal(), 1)
    return made(result, out, layout, device, requires_grad, pin_memory)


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


for _op in (empty, zeros, ones, full, eye, arange, linspace, empty_like, zeros_like, ones_like, full_like):
    without_gradient(_op)
for _op in (new_empty, new_empty_strided, new_zeros, new_ones, new_full):
    without_gradient(_op)
