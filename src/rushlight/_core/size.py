"""The shape of a tensor."""

import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

from rushlight._core import hooks


class Size(tuple[int, ...]):
    """A tuple of sizes, one for each dimension."""

    __slots__ = ()
    __module__ = "rushlight"

    def __new__(cls, sizes: Iterable[SupportsIndex] = ()) -> "Size":
        return super().__new__(cls, map(operator.index, sizes))

    def numel(self) -> int:
        """The number of elements in a tensor of this shape."""
        return math.prod(self)

    if TYPE_CHECKING:  # `tensor.py` compiles the subscript, which nearly every program uses in its loops

        def __getitem__(self, index: Any) -> Any: ...

    def __add__(self, other: tuple[Any, ...]) -> "Size":
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: tuple[Any, ...]) -> "Size":
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: SupportsIndex) -> "Size":
        return Size(tuple(self) * times)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"{hooks.package_name}.Size({list(self)})"
