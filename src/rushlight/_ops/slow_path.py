"""The boxed path, `(op, args, kwargs)`, that a call takes when a tensor in it is unusual."""

from collections.abc import Iterator
from typing import Any

from rushlight._core import Flag, call_handling, hooks
from rushlight._tensor import Tensor, instance_of


def tensors_among(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Tensor]:
    for value in (*args, *kwargs.values()):
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from (item for item in value if isinstance(item, Tensor))


def _recast(result: Tensor, cls: type[Tensor]) -> Tensor:
    """A new result in another class, in the same place in the graph."""
    tensor = instance_of(cls, result)
    tensor._flags |= result._flags
    for field in ("_base", "_history", "_node", "_output", "_leaf"):
        setattr(tensor, field, getattr(result, field))
    return tensor


def _as_subclass(result: Any, cls: type[Tensor], given: list[Tensor]) -> Any:
    if isinstance(result, Tensor):
        return result if isinstance(result, cls) or any(result is each for each in given) else _recast(result, cls)
    if isinstance(result, tuple) and result and isinstance(result[0], Tensor):
        items = [_as_subclass(item, cls, given) for item in result]
        return tuple(items) if type(result) is tuple else type(result)(*items)
    return result


def _call_for_subclass(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Results take the most derived class among the arguments."""
    given = list(tensors_among(args, kwargs))
    cls = Tensor
    for tensor in given:
        if tensor._flags & Flag.SUBCLASS and issubclass(type(tensor), cls):
            cls = type(tensor)
    if hasattr(cls, "__torch_function__"):
        raise NotImplementedError(f"{op.__name__}: {cls.__name__} defines __torch_function__, which is not supported")
    return _as_subclass(call_handling(Flag.SUBCLASS, op, args, kwargs), cls, given)


hooks.dispatch = _call_for_subclass
