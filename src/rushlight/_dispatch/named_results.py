"""The tuples with named fields that operators return. The stub of `Tensor` imports them, so they stand alone."""

from functools import wraps
from typing import Any, NamedTuple, TypeVar

from rushlight._core import hooks
from rushlight._tensor import Tensor

Results = TypeVar("Results", bound=tuple[object, ...])


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


def _printed(results: Any) -> str:
    lines = ",\n".join(f"{field}={value!r}" for field, value in zip(results._fields, results, strict=True))
    return f"{hooks.package_name}.return_types.{type(results).__name__}(\n{lines})"


def _class_of(name: str, fields: Any) -> type:
    count = len(fields._fields)

    @wraps(fields.__new__)
    def new(kind: Any, *values: Any, **by_name: Any) -> Any:
        """PyTorch's take one sequence, which is how programs rebuild a result. Its pickles add an empty dict."""
        if len(values) == 2 and type(values[1]) is dict and not values[1] and type(values[0]) is tuple:
            values = values[:1]
        if len(values) != count or by_name:
            values = fields(*values, **by_name) if by_name or len(values) != 1 else fields._make(values[0])
        return tuple.__new__(kind, values)

    members = {"__slots__": (), "__module__": "rushlight.return_types", "__repr__": _printed, "__new__": new}
    return type(name, (fields,), members | {"n_fields": count, "n_sequence_fields": count, "n_unnamed_fields": 0})


def named(name: str, fields: type[Results]) -> type[Results]:
    """The class in `return_types` of one operator's results."""
    return _CLASSES.get(name) or _CLASSES.setdefault(name, _class_of(name, fields))


_CLASSES: dict[str, Any] = {}
