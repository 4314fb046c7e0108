"""The host's side of a loop nest: what a plan is given, and how it launches kernels."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from rushlight._compiler.gpu.threads import BLOCK
from rushlight._core import Kernel, dtype
from rushlight._core.caches import bounded_cache

# An extent, and how far each of some offsets moves along it. Most are operands' strides in bytes,
# but a plan may add any counter that a kernel wants to read.
Dim = tuple[int, tuple[int, ...]]
WIDEST_ACCESS = 16  # bytes
_NARROW = 1 << 31  # below this, positions and offsets are worked out in 32 bits


class Buffer(NamedTuple):
    """An operand: an address on the device, or the bytes of a number."""

    dtype: dtype
    place: Any
    owner: object = None


class Matrices(NamedTuple):
    """A batch of column-major matrices, as BLAS takes one. Strides count elements."""

    address: int
    is_transposed: bool
    leading: int
    batch_stride: int


class Gemm(NamedTuple):
    """c = a @ b, or c += a @ b, for an `a` of m by k and a `b` of k by n."""

    dtype: dtype
    m: int
    n: int
    k: int
    batch: int
    a: Matrices
    b: Matrices
    c: Matrices
    adds: bool


class Signature(NamedTuple):
    """All that is fixed when a kernel is traced."""

    variant: Hashable
    mode: int
    operands: tuple[tuple[dtype, bool], ...]  # with whether each is a number
    extras: tuple[dtype, ...] = ()
    spaces: tuple[tuple[int, int], ...] = ()  # the dimensions and the offsets of each
    scalars: int = 0
    is_narrow: bool = True


class Device(Protocol):
    def temporary(self, kind: dtype, count: int) -> Buffer: ...
    def run(self, kernel: Kernel, signature: Signature, blocks: int, words: list[int]) -> None: ...
    def has_gemm(self, kind: dtype) -> bool: ...
    def gemm(self, product: Gemm) -> None: ...
    def is_deterministic(self) -> bool: ...


def pieces(whole: int, piece: int) -> int:
    return -(-whole // piece)


def count_of(dims: Sequence[Dim]) -> int:
    count = 1
    for extent, _ in dims:
        count *= extent
    return count


@bounded_cache
def _described(dims: tuple[Dim, ...]) -> tuple[tuple[int, int], list[int], int]:
    """The shape of a space, its words as `Space` reads them, and a bound on its positions and offsets."""
    kept = [dim for dim in dims if dim[0] != 1] or dims[:1]
    words, reach = [count_of(kept)], 0
    for extent, strides in kept:
        # Division by multiplication, after Granlund and Montgomery.
        shift = max(extent - 1, 0).bit_length()
        words += extent, (((1 << shift) - extent) << 32) // max(extent, 1) + 1, shift, *strides
        reach += extent * max(strides) if min(strides) >= 0 else _NARROW  # narrow offsets have no sign
    return (len(kept), len(kept[0][1])), words, max(reach, words[0])


class Call(NamedTuple):
    """A nest as the core made it, with its dimensions innermost first. `arguments` are its skeleton's."""

    device: Device
    kernel: Kernel
    operands: Sequence[Buffer]
    dims: Sequence[Dim]
    mode: int = 0
    parameters: Sequence[int] = (0,) * 16
    arguments: tuple[Any, ...] = ()

    def launch(
        self,
        variant: Hashable,
        spaces: Sequence[Sequence[Dim]],
        extras: Sequence[Buffer] = (),
        scalars: Sequence[int] = (),
        threads: int | None = None,
    ) -> None:
        """Runs the skeleton, by default with a thread for each position of the first space."""
        threads = count_of(spaces[0]) if threads is None else threads
        if not threads:
            return
        words, kinds, shapes, bound = list(self.parameters), [], [], threads
        for kind, place, _ in self.operands:
            kinds.append((kind, type(place) is bytes))
            if type(place) is bytes:
                words += memoryview(place.ljust(16, b"\0")).cast("q")
            else:
                words.append(place)
        words += [each.place for each in extras]
        for dims in spaces:
            shape, described, reach = _described(tuple(dims))
            shapes.append(shape)
            words += described
            bound = max(bound, reach)
        words += scalars
        extra_kinds = tuple([each.dtype for each in extras])
        signature = Signature(
            variant, self.mode, tuple(kinds), extra_kinds, tuple(shapes), len(scalars), bound < _NARROW
        )
        self.device.run(self.kernel, signature, pieces(threads, BLOCK), words)


def whole_lanes(call: Call, dims: Sequence[Dim], moving: Sequence[int], steps: Sequence[int] = ()) -> int:
    """How many elements of a row the `moving` operands can take in one aligned access. `steps` also move them."""
    lanes = min(WIDEST_ACCESS // max([call.operands[k].dtype.itemsize for k in moving]), 8)
    for k in moving:
        kind, address, _ = call.operands[k]
        size = lanes * kind.itemsize
        offsets = (address, *steps, *[strides[k] for extent, strides in dims[1:] if extent > 1])
        if dims[0][1][k] != kind.itemsize or any(each % size for each in offsets):
            return 1
    return lanes


def in_lanes(dims: Sequence[Dim], lanes: int) -> list[Dim]:
    """The same space with a position for each so many elements of a row. What is left over is dropped."""
    extent, strides = dims[0]
    return [(extent // lanes, tuple([lanes * stride for stride in strides])), *dims[1:]]
