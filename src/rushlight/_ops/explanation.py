"""Words an exception in the terms of the operator that it is leaving."""

from typing import Any

from rushlight._core import TensorBase, dtype, hooks
from rushlight._core.errors import bad_argument, fault_of, worded

# Annotations that a wrong argument is recognised by. No call pays for this unless it fails.
_CHECKED_TYPES: dict[str, Any] = {"Tensor": TensorBase, "dtype": dtype, "int": int, "str": str}


def _position(op: Any, name: str | None) -> int | None:
    """Where the schema takes an argument by position, counting from 1."""
    import inspect

    for position, parameter in enumerate(inspect.signature(op).parameters.values(), 1):
        if parameter.name == name and parameter.kind is not parameter.KEYWORD_ONLY:
            return position
    return None


def _wrong_type(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> TypeError | None:
    import inspect

    try:
        bound = inspect.signature(op).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return None
    for name, value in bound.arguments.items():
        parameter = bound.signature.parameters[name]
        names = [
            part.strip().rpartition(".")[2]
            for part in inspect.formatannotation(parameter.annotation).strip("'").split("|")
        ]
        wanted = [each for each in names if each != "None"]
        if parameter.kind is parameter.VAR_POSITIONAL or (value is None and "None" in names):
            continue
        if len(wanted) == 1 and not isinstance(value, _CHECKED_TYPES.get(wanted[0], object)):
            if wanted[0] != "int" or not hasattr(value, "__index__"):
                return bad_argument(TypeError, name, f"must be {wanted[0]}, not {type(value).__name__}")
    return None


def _spoken_name(name: str) -> str:
    if name in ("__getitem__", "__setitem__"):
        return "indexing"
    return name.strip("_") if name.startswith("__") else name


def explain(op: Any, error: Exception, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    fault = fault_of(error)
    if fault is None:
        if isinstance(error, TypeError | AttributeError) and (clearer := _wrong_type(op, args, kwargs)):
            explain(op, clearer, args, kwargs)
            try:
                raise clearer from None
            finally:
                del clearer  # its traceback holds this frame, and the cycle would keep the arguments alive
        return
    error.args = (worded(_spoken_name(op.__name__), fault, _position(op, fault.argument)),)


hooks.explain = explain
