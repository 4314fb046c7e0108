"""`assert_close`, and the report that it raises."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import rushlight
from rushlight import Tensor, dtype

# Relative and absolute. Any other dtype must match exactly.
_TOLERANCES = {
    rushlight.float16: (1e-3, 1e-5),
    rushlight.bfloat16: (1.6e-2, 1e-5),
    rushlight.float32: (1.3e-6, 1e-5),
    rushlight.float64: (1e-7, 1e-7),
    rushlight.complex32: (1e-3, 1e-5),
    rushlight.complex64: (1.3e-6, 1e-5),
    rushlight.complex128: (1e-7, 1e-7),
}
_NUMBERS = {bool: rushlight.bool, int: rushlight.int64, float: rushlight.float64, complex: rushlight.complex128}


def _is_numpy(value: object, kind: str) -> bool:
    return "numpy" in sys.modules and isinstance(value, getattr(sys.modules["numpy"], kind))


def _number_dtype(value: object) -> dtype | None:
    return next((kind for cls, kind in _NUMBERS.items() if isinstance(value, cls)), None)


def _as_tensors(pair: Sequence[Any], allow_subclasses: bool) -> list[Tensor]:
    pair = [each.item() if _is_numpy(each, "generic") else each for each in pair]
    if all(map(_number_dtype, pair)):
        return [rushlight.tensor(each, dtype=_number_dtype(each), device="cpu") for each in pair]
    first, second = map(type, pair)
    if first is second or (allow_subclasses and (issubclass(first, second) or issubclass(second, first))):
        if all(isinstance(each, Tensor) for each in pair):
            return [each.detach() for each in pair]
        if all(_is_numpy(each, "ndarray") for each in pair):
            return [rushlight.tensor(each, device="cpu") for each in pair]
    raise TypeError(f"assert_close: cannot compare a {first.__name__} with a {second.__name__}")


def _leaves(actual: Any, expected: Any, path: str) -> Iterator[tuple[Any, Any, str]]:
    """The pairs inside two containers, with the way to each."""
    keys: Any
    if all(isinstance(each, Sequence) and not isinstance(each, str) for each in (actual, expected)):
        if len(actual) != len(expected):
            raise AssertionError(_located(f"The lengths differ: {len(actual)} != {len(expected)}", path))
        keys = range(len(actual))
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if odd := [key for key in (*actual, *expected) if (key in actual) != (key in expected)]:
            raise AssertionError(_located(f"The keys differ: only one mapping has each of {odd}", path))
        keys = actual
    else:
        yield actual, expected, path
        return
    for key in keys:
        yield from _leaves(actual[key], expected[key], f"{path}[{key!r}]")


def _located(problem: str, path: str) -> str:
    return f"{problem}\nIn item {path}" if path else problem


def _report(actual: Tensor, expected: Tensor, is_close: Tensor, rtol: float, atol: float) -> str:
    wide = rushlight.complex128 if actual.is_complex() else rushlight.float64
    gaps = (actual.to(wide) - expected.to(wide)).abs()
    wrong, total = int((~is_close).sum()), is_close.numel()
    lines = [f"The values are not {'close' if rtol or atol else 'equal'}: {wrong} of {total} elements differ."]
    for name, sizes, allowed in (("absolute", gaps, atol), ("relative", gaps / expected.to(wide).abs(), rtol)):
        worst = rushlight.unravel_index(sizes.masked_fill(is_close, -1).argmax(), sizes.shape) if sizes.ndim else ()
        at = tuple(map(int, worst))
        lines.append(
            f"The largest {name} difference is {sizes[at].item()} ({allowed} is allowed), at index {at}: "
            f"{actual[at].item()}, but expected {expected[at].item()}."
        )
    return "\n".join(lines)


def _values_problem(
    actual: Tensor, expected: Tensor, rtol: float | None, atol: float | None, equal_nan: bool
) -> str | None:
    if actual.is_meta or expected.is_meta:
        return None
    if rtol is None or atol is None:
        rtol, atol = map(max, *(_TOLERANCES.get(each.dtype, (0, 0)) for each in (actual, expected)))
    common = rushlight.promote_types(actual.dtype, expected.dtype)
    actual, expected = (each.to_dense().to("cpu", common) for each in (actual, expected))
    is_exact = not rtol and not atol and common not in _TOLERANCES  # `isclose` would round large integers
    is_close = actual == expected if is_exact else actual.isclose(expected, rtol, atol, equal_nan)
    return None if is_close.all() else _report(actual, expected, is_close, rtol, atol)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises AssertionError unless |actual - expected| <= atol + rtol * |expected| everywhere.

    The two are tensors, arrays or numbers, or sequences or mappings of them. The default tolerances go by
    the dtype. `msg` replaces the report, or is a function that rewrites it.
    """
    __tracebackhide__ = True  # for pytest
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close: 'rtol' and 'atol' must be given together")
    checks = {"shape": True, "device": check_device, "dtype": check_dtype, "layout": check_layout}

    def problem_with(first: Any, second: Any) -> str | None:
        if first is None or second is None:
            return None if first is second else "Only one of the two is None."
        first, second = _as_tensors((first, second), allow_subclasses)
        for name in filter(checks.get, checks):
            if getattr(first, name) != getattr(second, name):
                return f"The {name}s differ: {getattr(first, name)} != {getattr(second, name)}."
        if check_stride and first.layout is second.layout is rushlight.strided and first.stride() != second.stride():
            return f"The strides differ: {first.stride()} != {second.stride()}."
        return _values_problem(first, second, rtol, atol, equal_nan)

    for first, second, path in _leaves(actual, expected, ""):
        if problem := problem_with(first, second):
            report = _located(problem, path)
            raise AssertionError(report if msg is None else msg(report) if callable(msg) else msg)
