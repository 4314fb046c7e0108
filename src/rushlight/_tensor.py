"""The Tensor class. Its methods are attached by the operators that they stand for."""

from typing import Any

from rushlight import _core
from rushlight._core import Flag, TensorBase, hooks
from rushlight._late import defer_members


class Tensor(TensorBase):
    """An n-dimensional array: a dtype, a shape and strides over a storage that views may share.

    `Tensor(data)` and `Tensor(*sizes)` make one of the default dtype. Prefer `tensor` and `empty`.
    """

    __module__ = "rushlight"
    ndim = vars(TensorBase)["_ndim"]  # which, unlike the field, a back end may answer for
    _keeps_class = True  # whether operators on an instance of a subclass return that subclass
    __array_priority__ = 1000  # so that `array + tensor` comes to us
    __class__ = property(type, lambda input, cls: _set_class(input, cls))  # type: ignore[assignment]

    def __new__(cls, *args: Any, **kwargs: Any) -> "Tensor":
        # The keywords are left for the `__init__` of a subclass that has one.
        if kwargs and cls.__init__ is object.__init__:
            raise TypeError(f"{cls.__name__}() takes no keyword arguments, but got '{next(iter(kwargs))}'")
        try:
            source = hooks.legacy_tensor(args, _core.get_default_dtype())
        except Exception as error:
            hooks.explain(Tensor, error, (), {})
            raise
        return source.as_subclass(cls) if source.requires_grad else instance_of(cls, source)


def _flag_for(cls: Any) -> int:
    """Whether calls on the instances of a class must go to its `__torch_function__`."""
    if cls is Tensor:
        return 0
    override = cls.__torch_function__
    if hasattr(cls, "__torch_dispatch__") and not hasattr(override, "serves_dispatch"):
        raise RuntimeError(
            f"{cls.__name__}: __torch_dispatch__ is supported only under the name torch, and only for a class "
            "whose __torch_function__ is torch._C._disabled_torch_function_impl"
        )
    is_inherited = getattr(override, "__func__", None) is Tensor.__torch_function__.__func__
    return Flag.SUBCLASS if cls._keeps_class or not is_inherited else 0


def _set_class(input: Tensor, cls: type[Tensor]) -> None:
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise TypeError("__class__ of a tensor must be a subclass of Tensor")
    flag = _flag_for(cls)
    vars(object)["__class__"].__set__(input, cls)
    input._flags = input._flags & ~Flag.SUBCLASS | flag


def instance_of(cls: type[Tensor], source: Tensor) -> Tensor:
    """A new object of class `cls` with the storage and the geometry of `source`."""
    if cls not in (Tensor, type(source)) and hasattr(source, "__torch_dispatch__"):
        raise TypeError(f"{cls.__name__}: cannot be made of a {type(source).__name__}, which wraps its elements")
    tensor = TensorBase.__new__(cls)
    _core.take_place(tensor, source)
    tensor._own_writes = source._own_writes
    tensor._flags |= _flag_for(cls)
    return tensor


_core.set_tensor_class(Tensor)
defer_members(Tensor)
