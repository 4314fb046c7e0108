"""Messages of any size. Before version 4, and so in Open MPI 5, MPI counts elements in 32 bits."""

from typing import Any

from rushlight.distributed._job import mpi

LARGEST = 1 << 30  # bytes in one call


def pieces(buffer: memoryview) -> list[memoryview]:
    """For an exchange that can be made a piece at a time."""
    return [buffer[start : start + LARGEST] for start in range(0, len(buffer) or 1, LARGEST)]


def in_one(buffer: memoryview, datatypes: list[Any]) -> Any:
    """For an exchange that must be one: the buffer as a single element, if it is large.

    The datatype for that is added to `datatypes`, to be freed when the exchange is over.
    """
    if len(buffer) <= LARGEST:
        return buffer
    blocks, rest = divmod(len(buffer), LARGEST)
    block = mpi().BYTE.Create_contiguous(LARGEST)
    datatypes.append(mpi().Datatype.Create_struct([blocks, rest], [0, blocks * LARGEST], [block, mpi().BYTE]).Commit())
    block.Free()
    return buffer, 1, datatypes[-1]
