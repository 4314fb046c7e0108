"""Random tensors for tests."""

import math
from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import Tensor, dtype, memory_format
from rushlight._devices import DeviceLike
from rushlight._dispatch.explanation import explained


def _integers(shape: Any, kind: dtype, device: DeviceLike, low: float, high: float) -> Tensor:
    least, most = (0, 1) if kind is rushlight.bool else (rushlight.iinfo(kind).min, rushlight.iinfo(kind).max)
    start, stop = math.ceil(min(max(low, least), most + 1)), math.ceil(max(min(high, most + 1), least))
    if start >= stop:
        raise ValueError(f"make_tensor: no {kind._name} is at least {low} and below {high}")
    return rushlight.randint(start, min(stop, 2**63 - 1), shape, dtype=kind, device=device)


def _floats(shape: Any, kind: dtype, device: DeviceLike, low: float, high: float) -> Tensor:
    result = rushlight.empty(shape, dtype=kind, device=device)
    parts, most = rushlight.view_as_real(result) if kind.is_complex else result, rushlight.finfo(kind).max
    if low > most or high < -most:
        raise ValueError(f"make_tensor: no {kind._name} is at least {low} and below {high}")
    low, high = max(low, -most), min(high, most)
    if high - low >= most:  # wider than `uniform_` allows
        parts.uniform_(low / 2, high / 2).mul_(2)
    else:
        parts.uniform_(low, high)
    return result


@explained
def make_tensor(
    *shape: int | Sequence[int],
    dtype: dtype,
    device: DeviceLike,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """Uniform numbers from `low` up to `high`: by default from -9 to 9, as far as the dtype goes.

    `noncontiguous` leaves a gap after each element. `exclude_zero` puts the smallest positive number for 0.
    """
    sizes: list[Any] = list(shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape)
    is_inexact = dtype.is_floating_point or dtype.is_complex
    low, high = -9 if low is None else low, (9 if is_inexact else 10) if high is None else high
    if not low <= high:
        raise ValueError(f"make_tensor: 'low' must be less than 'high', but they are {low} and {high}")
    if requires_grad and not is_inexact:
        raise ValueError(f"make_tensor: 'requires_grad' needs a floating or complex dtype, not {dtype._name}")
    if noncontiguous and memory_format is not None:
        raise ValueError("make_tensor: 'noncontiguous' cannot go with 'memory_format'")
    if has_gaps := noncontiguous and math.prod(sizes) > 1:
        sizes[-1] *= 2
    result = (_floats if is_inexact else _integers)(sizes, dtype, device, low, high)
    if exclude_zero:
        result[result == 0] = rushlight.finfo(dtype).tiny if is_inexact else 1
    result = result[..., 1::2] if has_gaps else result.clone(memory_format=memory_format) if memory_format else result
    return result.requires_grad_(requires_grad)
