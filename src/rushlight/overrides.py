"""Seeing and changing calls of operators: for the instances of a class, or for a stretch of code."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from rushlight._core import Flag, is_handled
from rushlight._dispatch.handing_over import as_handed_over
from rushlight._dispatch.modes import add_mode, current_modes, outside_mode, remove_mode
from rushlight._dispatch.subclasses import as_spelled, offered, overriders, overrides, refusal

__all__ = [
    "TorchFunctionMode",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


class TorchFunctionMode:
    """Inside a `with` block, each operator that this thread calls goes to `__torch_function__` of the subclass."""

    def __torch_function__(
        self, func: Any, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __torch_function__")

    def _intercept(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        types = () if is_handled(Flag.SUBCLASS) else tuple(overriders((*args, *kwargs.values())))
        return self.__torch_function__(as_spelled(op, args), types, *as_handed_over(op, args, kwargs))

    def __enter__(self) -> Self:
        add_mode(self._intercept)
        return self

    def __exit__(self, *exception: object) -> None:
        remove_mode(self._intercept)


def _innermost() -> Any:
    modes = () if is_handled(Flag.MODE) else current_modes()
    return next(
        (each for each in reversed(modes) if isinstance(getattr(each, "__self__", None), TorchFunctionMode)), None
    )


def has_torch_function(relevant_args: Iterable[object]) -> bool:
    """Whether a call with these arguments goes to a mode, or to the `__torch_function__` of one of them."""
    return bool(_innermost()) or (not is_handled(Flag.SUBCLASS) and any(map(overrides, relevant_args)))


def has_torch_function_variadic(*relevant_args: object) -> bool:
    """`has_torch_function`, of the arguments one by one."""
    return has_torch_function(relevant_args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[object], *args: Any, **kwargs: Any
) -> Any:
    """Hands a call of the user's own function to the mode or the arguments that `has_torch_function` found."""
    takers = {} if is_handled(Flag.SUBCLASS) else overriders(relevant_args)
    result = NotImplemented
    if intercept := _innermost():
        with outside_mode(intercept):
            result = intercept.__self__.__torch_function__(public_api, tuple(takers), args, kwargs)
    if result is NotImplemented and (result := offered(public_api, takers, args, kwargs)) is NotImplemented:
        raise refusal(public_api, takers)
    return result


def is_tensor_like(inp: object) -> bool:
    """Whether this is a tensor, or something else with a `__torch_function__`."""
    return hasattr(inp, "__torch_function__")
