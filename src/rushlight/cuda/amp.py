"""The older names of `rushlight.amp`, which take no device."""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from rushlight import amp as _amp
from rushlight._core import dtype as _dtype
from rushlight._core import float16 as _float16

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(_amp.autocast):
    """`amp.autocast("cuda", ...)`."""

    def __init__(self, enabled: bool = True, dtype: _dtype = _float16, cache_enabled: bool = True) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(_amp.GradScaler):
    """`amp.GradScaler("cuda", ...)`."""

    def __init__(self, *args: _Any, **kwargs: _Any) -> None:
        super().__init__("cuda", *args, **kwargs)


def custom_fwd(fwd: _Callable[..., _Any] | None = None, *, cast_inputs: _dtype | None = None) -> _Any:
    """`amp.custom_fwd` for "cuda"."""
    return _amp.custom_fwd(fwd, device_type="cuda", cast_inputs=cast_inputs)


def custom_bwd(bwd: _Callable[..., _Any]) -> _Any:
    """`amp.custom_bwd` for "cuda"."""
    return _amp.custom_bwd(bwd, device_type="cuda")
