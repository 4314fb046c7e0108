"""The tuples with named fields that operators return. The stub of `Tensor` imports them, so they stand alone."""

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


def named(name: str, fields: type[Results]) -> type[Results]:
    """The class in `return_types` of one operator's results."""
    return _CLASSES.get(name) or _CLASSES.setdefault(name, type(name, (fields,), dict(_MEMBERS)))


_MEMBERS = {"__slots__": (), "__module__": "rushlight.return_types", "__repr__": _printed}
_CLASSES: dict[str, Any] = {}
