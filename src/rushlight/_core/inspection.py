"""Geometry and reference counts, as `rushlight.ext` shows them."""

import cython
from cython.cimports.rushlight._core.geometry import (
    as_tuple,
    count_elements,
    fill_default_strides,
    is_row_major,
    read_integers,
    span,
)
from cython.cimports.rushlight._core.native import Borrowed, Dims, Integers, Py_REFCNT
from cython.cimports.rushlight._core.tensor import TensorBase

from rushlight._core.errors import bad_argument


@cython.cfunc
@cython.exceptval(-1, check=False)
def read_geometry(size: object, stride: object, sizes: Integers, strides: Integers) -> cython.int:
    rank = read_integers(size, sizes, "sizes")
    count_elements(rank, sizes)
    if stride is None:
        fill_default_strides(rank, sizes, strides)
    elif read_integers(stride, strides, "strides") != rank:
        raise bad_argument(RuntimeError, "strides", f"must have {rank} entries, like 'sizes', but is {list(stride)}")
    for d in range(rank):
        if strides[d] < 0:
            raise bad_argument(RuntimeError, "strides", f"must not be negative, but is {list(stride)}")
    return rank


def measure(size: object, stride: object) -> tuple:
    """The strides (row-major for None), whether they are contiguous, and how many elements they span."""
    sizes = cython.declare(Dims)
    strides = cython.declare(Dims)
    rank = read_geometry(size, stride, sizes, strides)
    length = span(rank, sizes, strides)
    return as_tuple(rank, strides), bool(not length or is_row_major(rank, sizes, strides)), length


def reference_count(value: object) -> int:
    return Py_REFCNT(cython.cast(Borrowed, value))


def storage_reference_count(tensor: TensorBase) -> int:
    return Py_REFCNT(cython.cast(Borrowed, tensor._storage))
