"""Functions in machine code, as the foreign-function libraries hand them out."""

import ctypes
import sys
from typing import Any


def native_address(function: Any) -> int | None:
    """Where a ctypes or cffi function pointer, or a Numba `cfunc`, points. None for anything else."""
    if hasattr(function, "native_name"):  # Numba's
        function = function.ctypes
    if isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return ctypes.cast(function, ctypes.c_void_p).value or 0
    if "_cffi_backend" in sys.modules:
        ffi = sys.modules["_cffi_backend"].FFI()
        if isinstance(function, ffi.CData) and ffi.typeof(function).kind == "function":
            return int(ffi.cast("uintptr_t", function))
    return None
