"""`out=` for operators that compute a new tensor first.

A recorder refuses `out` for the operator that it records. A `composite` has none, so it ends with `delivered`.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from rushlight import _core
from rushlight._core import check_dtype
from rushlight._core.errors import bad_argument
from rushlight._dispatch.promotion import check_castable
from rushlight._tensor import Tensor

Results = TypeVar("Results", bound=tuple[Any, ...])
Outs = Sequence[Tensor] | None


def write_out(result: Tensor, out: Tensor, *, casts: bool = False, **inputs: Any) -> Tensor:
    """Copies the result to `out`, which must have its dtype unless the operator `casts`.

    `inputs` are the arguments, by name, that PyTorch does not let `out` share memory with.
    """
    if casts:
        check_castable(result.dtype, out.dtype)
    else:
        check_dtype(out, "out", result.dtype)
    for name, value in inputs.items():
        for tensor in value if isinstance(value, (list, tuple)) else (value,):
            if isinstance(tensor, Tensor):
                if tensor._storage is out._storage and out.shape != result.shape:
                    raise bad_argument(
                        RuntimeError, name, "shares its storage with 'out', which would have to be resized"
                    )
                _core.apart_from(tensor, out, name)
    return _core.deliver(result, out)


def _check_unrecorded(result: Tensor, out: Tensor) -> None:
    if _core.is_grad_enabled() and (result.requires_grad or out.requires_grad):
        raise bad_argument(RuntimeError, "out", "cannot be used when an argument requires grad; use no_grad()")


def delivered(result: Tensor, out: Tensor | None, casts: bool = False) -> Tensor:
    """The result of a `composite`, in `out` if there is one. Refuses a copy that would drop a gradient."""
    if out is None:
        return result
    _check_unrecorded(result, out)
    return write_out(result, out, casts=casts)


def all_delivered(results: Results, out: Outs, casts: bool = False) -> Results:
    """Checks every tensor of `out` before it writes the first."""
    if out is None:
        return results
    if not isinstance(out, (tuple, list)) or [isinstance(each, Tensor) for each in out] != [True] * len(results):
        raise bad_argument(TypeError, "out", f"must be a tuple of {len(results)} tensors")
    for result, target in zip(results, out, strict=True):
        _check_unrecorded(result, target)
        if casts:
            check_castable(result.dtype, target.dtype)
        else:
            check_dtype(target, "out", result.dtype)
    written = [write_out(result, target, casts=casts) for result, target in zip(results, out, strict=True)]
    return tuple.__new__(type(results), written)


def delivered_pair(first: Tensor, second: Tensor, out: Outs) -> tuple[Tensor, Tensor]:
    return all_delivered((first, second), out)
