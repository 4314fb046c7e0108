"""Puts a user's function of two elements into the loops of a reduction, a scan or a scatter."""

import struct
from collections.abc import Callable, Hashable
from functools import cache, partial

from rushlight._compiler.casts import bitcast, cast
from rushlight._compiler.ir import Value, splat
from rushlight._compiler.memory import argument
from rushlight._core import Kernel, Kind, dtype, float64
from rushlight._core.errors import bad_call
from rushlight._core.tuning import MAX_PARAMETERS
from rushlight._dispatch.promotion import Argument, can_cast
from rushlight._kernels.following import Pattern, Snapshot

Combine = Callable[[Value, Value], Value]


def _combine(pattern: Pattern, working: dtype, a: Value, b: Value) -> Value:
    """The numbers that vary are the loop's last parameters."""
    numbers = []
    for place, node in enumerate(pattern.varying, MAX_PARAMETERS - len(pattern.varying)):
        word, kind = argument("parameters")[place], node.type.dtype
        numbers.append(bitcast(word, kind) if kind is float64 else cast(word, kind))
    (result,) = pattern.emit(pattern.results, [cast(a, working), cast(b, working), *numbers])
    return splat(cast(result, a.dtype), max(a.lanes, b.lanes))


def combining_kernel(
    snapshot: Snapshot, working: dtype, key: Hashable, make: Callable[[Combine], Kernel], is_on_gpu: bool
) -> Kernel:
    """The kernel that `make` gives for the function as it is now, on elements of `working`. `key` stands for `make`."""
    element = Argument(Kind.DIMENSIONED, working)
    traced = snapshot.traced((("a", element), ("b", element)))
    pattern = traced.fixed() if is_on_gpu else traced.pattern

    def made() -> Kernel:
        if len(pattern.results) != 1:
            raise bad_call(TypeError, f"'combine' must return one result, but returns {len(pattern.results)}")
        if not can_cast(gives := pattern.results[0].type.dtype, working):
            problem = f"'combine' gives {gives._name} for {working._name} elements; convert the input"
            raise bad_call(RuntimeError, problem)
        return make(partial(_combine, pattern, working))

    kernel = pattern.made(key, made)
    if not pattern.varying:
        return kernel
    build = pattern.made((cache, key), lambda: cache(kernel.build))
    words = b"".join(struct.pack("d" if isinstance(each, float) else "q", each) for each in traced.numbers)
    return Kernel(lambda *loop: build(*loop).bound_to(words), kernel.results, kernel.partials)
