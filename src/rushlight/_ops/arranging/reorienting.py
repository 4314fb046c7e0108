"""NumPy's names for flattening, mirroring and turning a tensor."""

from collections.abc import Sequence

from rushlight._core import integers
from rushlight._core.errors import bad_argument
from rushlight._core.memory_formats import contiguous_format
from rushlight._dispatch.arguments import as_integer, check_least_rank
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import method, operator
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.arranging.rearranging import flip
from rushlight._tensor import Tensor


@traits(Trait.VIEW)
@composite
@operator()
def ravel(input: Tensor) -> Tensor:
    """The elements as a contiguous vector, which is a view if the input is contiguous."""
    return input.contiguous().view(-1)


@traits(Trait.VIEW)
@composite
@operator()
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """Exchanges two dimensions, like `transpose`."""
    return input.transpose(axis0, axis1)


@traits(Trait.IN_PLACE)
@composite
@method()
def swapaxes_(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """`swapaxes` in place."""
    return input.transpose_(axis0, axis1)


@traits(Trait.IN_PLACE)
@composite
@method()
def swapdims_(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """`swapdims` in place."""
    return input.transpose_(dim0, dim1)


@composite
@operator()
def flipud(input: Tensor) -> Tensor:
    """A copy with the first dimension reversed."""
    check_least_rank(input, "input", 1)
    return flip(input, (0,))


@composite
@operator()
def fliplr(input: Tensor) -> Tensor:
    """A copy with the second dimension reversed."""
    check_least_rank(input, "input", 2)
    return flip(input, (1,))


@composite
@operator()
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """A copy turned by `k` right angles, from the first of `dims` towards the second."""
    plane, rank = integers(dims, "dims"), input.ndim
    check_least_rank(input, "input", 2)
    if len(plane) != 2 or not all(-rank <= dim < rank for dim in plane) or (plane[0] - plane[1]) % rank == 0:
        raise bad_argument(RuntimeError, "dims", f"must be two different dimensions of {rank}, but is {list(plane)}")
    turns = as_integer(k, "k") % 4
    if turns % 2:
        return flip(input, plane[1:] if turns == 1 else plane[:1]).transpose_(*plane)
    return flip(input, plane) if turns else input.clone(memory_format=contiguous_format)
