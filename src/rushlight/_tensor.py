"""The Tensor class. Its methods are attached by the operators that they stand for."""

from typing import Any

from rushlight import _core
from rushlight._core import Flag, TensorBase, hooks


class Tensor(TensorBase):
    """An n-dimensional array: a dtype, a shape and strides over a storage that views may share.

    `Tensor(data)` and `Tensor(*sizes)` make one of the default dtype. Prefer `tensor` and `empty`.
    """

    __module__ = "rushlight"
    ndim = vars(TensorBase)["_ndim"]  # which, unlike the field, a back end may answer for
    _keeps_class = True  # whether operators on an instance of a subclass return that subclass
    __array_priority__ = 1000  # so that `array + tensor` comes to us

    def __new__(cls, *args: Any, **kwargs: Any) -> "Tensor":
        from rushlight._ops.construction import legacy_tensor

        # The keywords are left for the `__init__` of a subclass that has one.
        if kwargs and cls.__init__ is object.__init__:
            raise TypeError(f"{cls.__name__}() takes no keyword arguments, but got '{next(iter(kwargs))}'")
        try:
            source = legacy_tensor(args, _core.get_default_dtype())
        except Exception as error:
            hooks.explain(Tensor, error, (), {})
            raise
        return source.as_subclass(cls) if source.requires_grad else instance_of(cls, source)


def instance_of(cls: type[Tensor], source: Tensor) -> Tensor:
    """A new object of class `cls` with the storage and the geometry of `source`."""
    tensor = TensorBase.__new__(cls)
    _core.take_place(tensor, source)
    if cls is not Tensor and cls._keeps_class:
        tensor._flags |= Flag.SUBCLASS
    return tensor


_core.set_tensor_class(Tensor)
