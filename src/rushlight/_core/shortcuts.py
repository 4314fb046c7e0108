"""Compiled answers to the commonest calls of a few operators, whose Python fronts would cost more than their work."""

import cython
from cython import NULL, cast
from cython.cimports.cpython.ref import Py_INCREF
from cython.cimports.cpython.tuple import PyTuple_New, PyTuple_SET_ITEM
from cython.cimports.libc.string import memset
from cython.cimports.rushlight._core.copying import concatenate, fill, full
from cython.cimports.rushlight._core.dispatch import Operator
from cython.cimports.rushlight._core.dtypes import INT32, INT64, default_floating
from cython.cimports.rushlight._core.geometry import read_integers, wrap_dim
from cython.cimports.rushlight._core.indexed import gather_along, gather_at, scatter_along
from cython.cimports.rushlight._core.native import MAX_DIMS, Arguments, Dims
from cython.cimports.rushlight._core.numbers import integer
from cython.cimports.rushlight._core.reducing import reduce
from cython.cimports.rushlight._core.subscript import apply_basic, are_basic, get_item, items_of
from cython.cimports.rushlight._core.taping import tapes
from cython.cimports.rushlight._core.tensor import TensorBase, has_shape, is_tensor, new_empty
from cython.cimports.rushlight._core.views import reverse_dims, unsqueeze, view_or_none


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
def view(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    if count < 2 or not is_tensor(cast(object, args[0])):
        return None
    shape = sizes_among(args + 1, count - 1)
    return None if shape is None else view_or_none(cast(TensorBase, args[0]), shape)


@cython.cfunc
def transposed(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    return reverse_dims(cast(object, args[0])) if count == 1 else None


@cython.cfunc
def unconverted(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    """`to` the dtype that the tensor has, or to the CPU, where dispatch has found it."""
    if count != 2 or not is_tensor(cast(object, args[0])):
        return None
    input, wanted = cast(TensorBase, args[0]), cast(object, args[1])
    text = wanted._text if type(wanted) is detail else wanted
    return input if wanted is input.dtype or (type(text) is str and text == "cpu") else None


@cython.cfunc
def zeros(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    sizes = cython.declare(Dims)
    if not 0 < count <= MAX_DIMS:
        return None
    rank: cython.int = count
    if count == 1 and isinstance(cast(object, args[0]), (tuple, list)):
        rank = read_integers(cast(object, args[0]), sizes, "size")
    else:
        for d in range(count):
            if type(cast(object, args[d])) is not int:
                return None
            sizes[d] = integer(cast(object, args[d]), "size")
    result = new_empty(default_floating, rank, sizes, NULL)
    if result._storage.nbytes > 4096 or result._storage.flags or tapes:
        return fill(result, 0)
    memset(result._storage.data, 0, result._storage.nbytes)
    return result


@cython.cfunc
def ones(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    size = sizes_among(args, count)
    return None if size is None else full(size, 1, default_floating)


@cython.cfunc
def of_one_dtype(args: Arguments, count: cython.Py_ssize_t) -> tuple:
    """The tensors that a call of `cat` or `stack` joins, or None."""
    if not 1 <= count <= 2 or not isinstance(cast(object, args[0]), (list, tuple)) or not cast(object, args[0]):
        return None
    tensors = tuple(cast(object, args[0]))
    for tensor in tensors:
        if (
            not isinstance(tensor, TensorBase)
            or cast(TensorBase, tensor).dtype is not cast(TensorBase, tensors[0]).dtype
        ):
            return None
    return tensors


@cython.cfunc
def cat(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    if (tensors := of_one_dtype(args, count)) is None:
        return None
    return concatenate(tensors, cast(object, args[1]) if count == 2 else 0, cast(TensorBase, tensors[0]).dtype)


@cython.cfunc
def stack(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    """Leaves images, which have memory formats, to the front."""
    if (tensors := of_one_dtype(args, count)) is None:
        return None
    first: TensorBase = tensors[0]
    for tensor in tensors:
        if first.ndim >= 3 or not has_shape(cast(TensorBase, tensor), first.ndim, first.sizes):
            return None
    dim = cast(object, args[1]) if count == 2 else 0
    return concatenate(tuple([unsqueeze(tensor, dim) for tensor in tensors]), dim, first.dtype)


@cython.cfunc
def reduction(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    """The detail is a function from a dtype to the kernel, and a dict that remembers its answers."""
    if not 1 <= count <= 2 or not is_tensor(cast(object, args[0])):
        return None
    input = cast(TensorBase, args[0])
    known = cast(dict, cast(tuple, detail)[1])
    if (kernel := known.get(input.dtype)) is None:
        kernel = known[input.dtype] = detail[0](input.dtype)
    return reduce(kernel, input, cast(object, args[1]) if count == 2 else None, False)


@cython.cfunc
@cython.exceptval(check=False)
def is_index(value: object) -> cython.bint:
    return is_tensor(value) and (cast(TensorBase, value).dtype is INT64 or cast(TensorBase, value).dtype is INT32)


@cython.cfunc
def gather(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    if count != 3 or not is_tensor(cast(object, args[0])) or not is_index(cast(object, args[2])):
        return None
    input = cast(TensorBase, args[0])
    return gather_along(detail, input, wrap_dim(cast(object, args[1]), input.ndim), cast(TensorBase, args[2]))


@cython.cfunc
def scatter_in_place(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    """The detail is the kernel that scatters, and the one that checks the index."""
    if count != 4 or not is_tensor(cast(object, args[0])) or not is_tensor(cast(object, args[3])):
        return None
    input, source = cast(TensorBase, args[0]), cast(TensorBase, args[3])
    if not is_index(cast(object, args[2])) or source.dtype is not input.dtype or input.dtype.itemsize == 2:
        return None  # half precision accumulates in a wider copy
    dim = wrap_dim(cast(object, args[1]), input.ndim)
    scatter_along(detail[0], input, dim, cast(TensorBase, args[2]), source, detail[1])
    return input


@cython.cfunc
def subscript(args: Arguments, count: cython.Py_ssize_t, detail: object) -> object:
    """Takes basic indices, and a lone tensor of positions."""
    if count != 2 or not is_tensor(cast(object, args[0])):
        return None
    input, index = cast(TensorBase, args[0]), cast(object, args[1])
    if type(index) is int or type(index) is slice or (type(index) is tuple and are_basic(cast(tuple, index))):
        return get_item(input, index)
    if is_index(index) and cast(TensorBase, index).ndim and input.ndim and input.count:
        return gather_at(detail, input, (0,), (index,), False)
    return None


def add_shortcut(operator: Operator, name: str, detail: object = None) -> None:
    operator.shortcut_detail = detail
    if name == "reduction":
        operator.shortcut, operator.shortcut_detail, operator.second_keyword = reduction, (detail, {}), "dim"
    elif name == "gather":
        operator.shortcut = gather
    elif name == "scatter_in_place":
        operator.shortcut = scatter_in_place
    elif name == "subscript":
        operator.shortcut = subscript
    elif name == "view":
        operator.shortcut = view
    elif name == "reverse_dims":
        operator.shortcut = transposed
    elif name == "unconverted":
        operator.shortcut = unconverted
    elif name == "zeros":
        operator.shortcut = zeros
    elif name == "ones":
        operator.shortcut = ones
    elif name == "cat":
        operator.shortcut, operator.second_keyword = cat, "dim"
    elif name == "stack":
        operator.shortcut, operator.second_keyword = stack, "dim"
    else:
        raise ValueError(f"there is no shortcut named {name!r}")


def split_index(tensor: TensorBase, index: object) -> tuple:
    """The view that the integers and slices of an index make, and the `(dims, indices)` left to apply to it."""
    dims, indices = [], []
    return apply_basic(tensor, items_of(index), dims, indices), dims, indices
