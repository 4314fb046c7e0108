"""What a reduction or a scan tells its skeleton."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rushlight._compiler.ir import Number, Value
from rushlight._core import dtype

State = Sequence[Value]


class Fold(NamedTuple):
    """Elements become states, states combine, and the last state becomes the results."""

    dtypes: tuple[dtype, ...]  # of the state
    identity: tuple[Number, ...]
    start: Callable[[Value, Value], State]  # from an element and its int32 position in its chunk
    combine: Callable[[State, State], State]  # the first state covers the earlier elements
    finish: Callable[[State, Value], Sequence[Value]]  # given how many elements there were
    # For states whose elements interleave, if `combine` depends on their order.
    merge: Callable[[State, State], State] | None = None
    # Narrower dtypes that are enough for one chunk, and how such a state is widened given where the chunk starts.
    chunk_dtypes: tuple[dtype, ...] | None = None
    widen: Callable[[State, Value], State] | None = None
