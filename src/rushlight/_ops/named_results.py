"""The tuples with named fields that operators return. The stub of `Tensor` imports them, so they stand alone."""

from typing import NamedTuple

from rushlight._tensor import Tensor


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor
