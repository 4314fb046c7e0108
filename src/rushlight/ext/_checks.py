"""Argument checks for users' operators, worded as the built-in ones are.

Each takes the operator's name and then arguments, and raises RuntimeError. Those that take any
number of arguments skip the ones that hold None.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rushlight._core import dtype
from rushlight._core.errors import Fault, worded
from rushlight._devices import layout
from rushlight._tensor import Tensor
from rushlight.ext._geometry import Geometry


class Arg(NamedTuple):
    """A tensor, a bare geometry or None, with the name and the position (from 1) that it was passed under."""

    value: Tensor | Geometry | None
    name: str
    position: int | None = None


def _refuse(operator: str, argument: Arg, problem: str) -> RuntimeError:
    return RuntimeError(worded(operator, Fault(argument.name, problem), argument.position))


def _geometry(operator: str, argument: Arg) -> Tensor | Geometry:
    if argument.value is None:
        raise _refuse(operator, argument, "must be a tensor, but is None")
    if not isinstance(argument.value, (Tensor, Geometry)):
        raise TypeError(_refuse(operator, argument, f"must be a tensor, not {type(argument.value).__name__}").args[0])
    return argument.value


def _tensor(operator: str, argument: Arg) -> Tensor:
    value = _geometry(operator, argument)
    if not isinstance(value, Tensor):
        raise TypeError(_refuse(operator, argument, "must be a tensor for this check, not a bare geometry").args[0])
    return value


class _Trait(NamedTuple):
    """Something about an argument that a check can pin down."""

    read: Callable[[str, Arg], Any]
    wording: str

    def expect(self, operator: str, argument: Arg, wanted: Any, like: str = "") -> None:
        if (found := self.read(operator, argument)) != wanted:
            raise _refuse(operator, argument, f"must have {self.wording.format(wanted)}{like}, but has {found}")

    def expect_same(self, operator: str, arguments: Sequence[Arg]) -> None:
        given = _given(arguments)
        for argument in given:
            self.expect(operator, argument, self.read(operator, given[0]), f", like '{given[0].name}'")


def _given(arguments: Sequence[Arg]) -> list[Arg]:
    return [argument for argument in arguments if argument.value is not None]


_RANK = _Trait(lambda operator, argument: _geometry(operator, argument).dim(), "{} dimensions")
_SHAPE = _Trait(lambda operator, argument: list(_geometry(operator, argument).shape), "shape {}")
_COUNT = _Trait(lambda operator, argument: _geometry(operator, argument).numel(), "{} elements")
_DTYPE = _Trait(lambda operator, argument: _tensor(operator, argument).dtype._name, "dtype {}")
_DEVICE = _Trait(lambda operator, argument: str(_tensor(operator, argument).device), "device {}")
_DEVICE_TYPE = _Trait(lambda operator, argument: _tensor(operator, argument).device.type, "device type {}")
_LAYOUT = _Trait(lambda operator, argument: _tensor(operator, argument).layout._name, "layout {}")


def check_defined(operator: str, *arguments: Arg) -> None:
    """No argument holds None."""
    for argument in arguments:
        _geometry(operator, argument)


def check_dim(operator: str, argument: Arg, dim: int) -> None:
    """The argument has this many dimensions."""
    _RANK.expect(operator, argument, dim)


def check_dim_range(operator: str, argument: Arg, least: int, most: int) -> None:
    """The argument has from `least` to `most` dimensions, both included."""
    if not least <= (found := _RANK.read(operator, argument)) <= most:
        raise _refuse(operator, argument, f"must have {least} to {most} dimensions, but has {found}")


def check_same_dim(operator: str, *arguments: Arg) -> None:
    """The arguments have as many dimensions as each other."""
    _RANK.expect_same(operator, arguments)


def check_contiguous(operator: str, *arguments: Arg) -> None:
    """The arguments are row-major without gaps."""
    for argument in _given(arguments):
        if not (value := _geometry(operator, argument)).is_contiguous():
            raise _refuse(
                operator,
                argument,
                f"must be contiguous, but has shape {list(value.shape)} and strides {list(value.stride())}",
            )


def check_sizes(operator: str, argument: Arg, sizes: Sequence[int]) -> None:
    """The argument has this shape."""
    _SHAPE.expect(operator, argument, list(sizes))


def check_size(operator: str, argument: Arg, dim: int, size: int) -> None:
    """The argument has this size in one dimension, which may be counted from the end."""
    shape = _SHAPE.read(operator, argument)
    if not -len(shape) <= dim < len(shape) or shape[dim] != size:
        raise _refuse(operator, argument, f"must have size {size} in dimension {dim}, but has shape {shape}")


def check_same_sizes(operator: str, *arguments: Arg) -> None:
    """The arguments have one shape."""
    _SHAPE.expect_same(operator, arguments)


def check_numel(operator: str, argument: Arg, numel: int) -> None:
    """The argument has this many elements."""
    _COUNT.expect(operator, argument, numel)


def check_same_numel(operator: str, *arguments: Arg) -> None:
    """The arguments have as many elements as each other."""
    _COUNT.expect_same(operator, arguments)


def check_dtype(operator: str, argument: Arg, *dtypes: dtype) -> None:
    """The argument has this dtype, or one of these."""
    names = [each._name for each in dtypes]
    if (found := _DTYPE.read(operator, argument)) not in names:
        raise _refuse(operator, argument, f"must have dtype {' or '.join(names)}, but has {found}")


def check_same_type(operator: str, *arguments: Arg) -> None:
    """The arguments have one dtype, one type of device and one layout."""
    for trait in (_DTYPE, _DEVICE_TYPE, _LAYOUT):
        trait.expect_same(operator, arguments)


def check_device_type(operator: str, device_type: str, *arguments: Arg) -> None:
    """The arguments are on this type of device, such as "cpu"."""
    for argument in _given(arguments):
        _DEVICE_TYPE.expect(operator, argument, device_type)


def check_same_device(operator: str, *arguments: Arg) -> None:
    """The arguments are on one device: of one type, and with one index."""
    _DEVICE.expect_same(operator, arguments)


def check_layout(operator: str, layout: layout, *arguments: Arg) -> None:
    """The arguments have this layout."""
    for argument in _given(arguments):
        _LAYOUT.expect(operator, argument, layout._name)


def check_backend(operator: str, backend: Any, *arguments: Arg) -> None:
    """The arguments belong to this `Backend`, or with None are ordinary tensors."""

    def name(each: Any) -> str:
        return "ordinary tensors" if each is None else f"the back end '{each.device}' ({each.layout._name})"

    for argument in _given(arguments):
        if (found := _tensor(operator, argument)._storage.backend) is not backend:
            raise _refuse(operator, argument, f"must belong with {name(backend)}, but belongs with {name(found)}")
