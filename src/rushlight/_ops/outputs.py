"""`out=` for operators that compute a new tensor first."""

from typing import Any

from rushlight import _core
from rushlight._core import check_dtype
from rushlight._core.errors import bad_argument
from rushlight._ops.promotion import check_castable
from rushlight._tensor import Tensor


def write_out(result: Tensor, out: Tensor, *, casts: bool = False, **inputs: Any) -> Tensor:
    """Copies the result to `out`, which must have its dtype unless the operator `casts`.

    `inputs` are the arguments, by name, that PyTorch does not let `out` share memory with.
    """
    if casts:
        check_castable(result.dtype, out.dtype)
    else:
        check_dtype(out, "out", result.dtype)
    for name, value in inputs.items():
        for tensor in value if isinstance(value, list | tuple) else (value,):
            if isinstance(tensor, Tensor):
                if tensor._storage is out._storage and out.shape != result.shape:
                    raise bad_argument(
                        RuntimeError, name, "shares its storage with 'out', which would have to be resized"
                    )
                _core.apart_from(tensor, out, name)
    return _core.deliver(result, out)
