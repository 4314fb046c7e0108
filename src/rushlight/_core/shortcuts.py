"""Compiled answers to the commonest calls of a few operators, whose Python fronts would cost more than their work."""

import cython
from cython import NULL, cast
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.cpython.tuple import PyTuple_New, PyTuple_SET_ITEM
from cython.cimports.libc.string import memset
from cython.cimports.rushlight._core.copying import concatenate, fill, full
from cython.cimports.rushlight._core.dispatch import Operator
from cython.cimports.rushlight._core.dtypes import default_floating
from cython.cimports.rushlight._core.geometry import read_integers
from cython.cimports.rushlight._core.native import Arguments, Dims
from cython.cimports.rushlight._core.subscript import apply_basic, items_of
from cython.cimports.rushlight._core.tensor import TensorBase, new_empty
from cython.cimports.rushlight._core.views import reverse_dims, view_or_none


@cython.cfunc
def sizes_among(args: Arguments, count: cython.Py_ssize_t) -> object:
    """One sequence, or ints one by one; None for anything else."""
    if count == 1 and isinstance(cast(object, args[0]), (int, tuple, list)):
        return cast(object, args[0])
    sizes = PyTuple_New(count)
    for n in range(count):
        size = cast(object, args[n])
        Py_INCREF(size)
        PyTuple_SET_ITEM(sizes, n, size)
        if type(size) is not int:
            return None
    return sizes if count else None


@cython.cfunc
def view(args: Arguments, count: cython.Py_ssize_t) -> object:
    if count < 2 or not isinstance(cast(object, args[0]), TensorBase):
        return None
    shape = sizes_among(args + 1, count - 1)
    return None if shape is None else view_or_none(cast(TensorBase, args[0]), shape)


@cython.cfunc
def transposed(args: Arguments, count: cython.Py_ssize_t) -> object:
    return reverse_dims(cast(object, args[0])) if count == 1 else None


@cython.cfunc
def zeros(args: Arguments, count: cython.Py_ssize_t) -> object:
    sizes = cython.declare(Dims)
    if (size := sizes_among(args, count)) is None:
        return None
    result = new_empty(default_floating, read_integers(size, sizes, "size"), sizes, NULL)
    if result._storage.nbytes > 4096:
        return fill(result, 0)
    memset(result._storage.data, 0, result._storage.nbytes)
    return result


@cython.cfunc
def ones(args: Arguments, count: cython.Py_ssize_t) -> object:
    size = sizes_among(args, count)
    return None if size is None else full(size, 1, default_floating)


@cython.cfunc
def cat(args: Arguments, count: cython.Py_ssize_t) -> object:
    if not 1 <= count <= 2 or not isinstance(cast(object, args[0]), (list, tuple)) or not cast(object, args[0]):
        return None
    tensors = tuple(cast(object, args[0]))
    for tensor in tensors:
        if (
            not isinstance(tensor, TensorBase)
            or cast(TensorBase, tensor).dtype is not cast(TensorBase, tensors[0]).dtype
        ):
            return None
    return concatenate(tensors, cast(object, args[1]) if count == 2 else 0, cast(TensorBase, tensors[0]).dtype)


def add_shortcut(operator: Operator, name: str) -> None:
    if name == "view":
        operator.shortcut = view
    elif name == "reverse_dims":
        operator.shortcut = transposed
    elif name == "zeros":
        operator.shortcut = zeros
    elif name == "ones":
        operator.shortcut = ones
    elif name == "cat":
        operator.shortcut = cat
    else:
        raise ValueError(f"there is no shortcut named {name!r}")


def split_index(tensor: TensorBase, index: object) -> tuple:
    """The view that the integers and slices of an index make, and the `(dims, indices)` left to apply to it."""
    dims, indices = [], []
    return apply_basic(tensor, items_of(index), dims, indices), dims, indices
