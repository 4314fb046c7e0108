"""What the constructors of layers share.

A private base that PyTorch lacks has no `__init__`, so that `super(Conv2d, self).__init__` reaches the one that it does
there. Its subclasses take its `_set_up` for theirs.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import rushlight
from rushlight import Tensor
from rushlight._devices import DeviceLike
from rushlight.nn import init
from rushlight.nn._module import Module
from rushlight.nn.parameter import Parameter

Device: TypeAlias = DeviceLike | None
Dtype: TypeAlias = rushlight.dtype | None
Sizes: TypeAlias = int | Sequence[int]
Function = TypeVar("Function", bound=Callable[..., None])


def constructor(set_up: Function) -> Function:
    """Names a `_set_up` as what it serves as, so that its errors name the layer."""
    set_up.__name__ = "__init__"
    return set_up


def add_parameter(
    module: Module, name: str, shape: tuple[int, ...], device: Device, dtype: Dtype, wanted: bool = True
) -> None:
    """Adds a parameter that is yet to be filled, or None in its place if it is not `wanted`."""
    if wanted:
        setattr(module, name, Parameter(rushlight.empty(shape, device=device, dtype=dtype)))
    else:
        module.register_parameter(name, None)


def per_dimension(value: Sizes, rank: int) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) else (value,) * rank


def fill_by_fan(fan: int, *tensors: Tensor | None) -> None:
    """The default for most layers: evenly within 1 / sqrt(fan) of zero."""
    bound = 1 / math.sqrt(fan) if fan else 0
    for tensor in tensors:
        if tensor is not None:
            init.uniform_(tensor, -bound, bound)


def fill_weight_and_bias(weight: Tensor, bias: Tensor | None) -> None:
    init.kaiming_uniform_(weight, a=math.sqrt(5))  # the bound of `fill_by_fan`, rounded as PyTorch's is
    fill_by_fan(math.prod(weight.shape[1:]), bias)


def refuse(module: Module, argument: str, problem: str, kind: type[Exception] = ValueError) -> Exception:
    return kind(f"{type(module).__name__}: argument '{argument}' {problem}")
