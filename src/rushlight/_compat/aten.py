"""`torch.ops.aten`: our operators under ATen's names. An overload is only another name, to be told apart by."""

from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._compat.absent import refusal


def _slice(input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Tensor:
    return input[(slice(None),) * range(input.ndim)[dim] + (slice(start, end, step),)]


def _index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    return input[tuple(slice(None) if each is None else each for each in indices)]


def _to_copy(input: Tensor, *, layout: Any = None, pin_memory: bool = False, **options: Any) -> Tensor:
    if pin_memory or layout not in (None, input.layout):
        raise refusal("torch.ops.aten._to_copy with another layout or pinned memory")
    return input.to(copy=True, **{name: value for name, value in options.items() if value is not None})


def _sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None) -> Any:
    return input.sort(dim, descending)


# Those whose arguments are not a public operator's.
_OWN_FORMS: dict[str, Callable[..., Any]] = {
    "_to_copy": _to_copy,
    "alias": lambda input: input[...],
    "index": _index,
    "slice": _slice,
    "sort": _sort,
}


class _AtenOperator:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, overload: str) -> "_AtenOperator":
        if overload.startswith("_") or "." in self.__name__:
            raise AttributeError(f"{self!r} has no attribute {overload!r}")
        return aten_operator(f"{self.__name__}.{overload}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        name = self.__name__.partition(".")[0]
        function = _OWN_FORMS.get(name) or getattr(rushlight, name, None) or getattr(Tensor, name, None)
        if not callable(function):
            raise refusal(repr(self))
        return function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"torch.ops.aten.{self.__name__}"


_asked_for: dict[str, _AtenOperator] = {}


def aten_operator(name: str) -> _AtenOperator:
    return _asked_for.setdefault(name, _AtenOperator(name))


def was_asked_for(name: str) -> bool:
    """Whether any code has looked up ATen's operator of this name."""
    return name in _asked_for
