"""Copies and casts of sparse tensors."""

from typing import Any

from rushlight import _core
from rushlight._core import check_same_shape, dtype, int64
from rushlight._core.errors import bad_argument, bad_call
from rushlight._core.memory_formats import memory_format, preserve_format
from rushlight._devices import DeviceLike, layout, strided
from rushlight._dispatch.registry import METHODS
from rushlight._ops.sparse.entries import Coo
from rushlight._ops.sparse.gradients import in_layout_of, linearly
from rushlight._ops.sparse.handles import is_sparse, needs_no_kernel, overwrite, pack, sparse_kernel, stored, unpack
from rushlight._ops.sparse.members import check_on_cpu
from rushlight._tensor import Tensor


def _check_format(wanted: memory_format | None) -> None:
    if wanted not in (None, preserve_format):
        raise bad_argument(RuntimeError, "memory_format", "is only for strided tensors")


@sparse_kernel("clone")
def _clone(input: Tensor, *, memory_format: memory_format | None = None) -> Tensor:
    _check_format(memory_format)

    def copy(input: Tensor) -> Tensor:
        entries = unpack(input)
        fields: list[Any] = [each.clone() if isinstance(each, Tensor) else each for each in entries]
        return pack(type(entries)(*fields))

    return linearly("clone", copy, (input, in_layout_of(input)))


def _define_cast(op: Any) -> None:
    def like(value: Any) -> Any:
        """A sparse tensor may be given for its dtype."""
        return stored(value).values if is_sparse(value) else value

    @sparse_kernel(op)
    def cast(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        args, kwargs = tuple(map(like, args)), {name: like(value) for name, value in kwargs.items()}
        if not is_sparse(input):
            return op(input, *args, **kwargs)
        _check_format(kwargs.get("memory_format"))

        def convert(input: Tensor) -> Tensor:
            entries = unpack(input)
            values = op(entries.values, *args, **kwargs)
            return input if values is entries.values else pack(entries._replace(values=values))

        return linearly("to", convert, (input, in_layout_of(input)))


for _name in "to type_as cpu bool byte char short int long half bfloat16 float double".split():
    _define_cast(METHODS[_name])
needs_no_kernel("as_tensor")


@sparse_kernel("zeros_like")
def _zeros_like(
    input: Tensor,
    *,
    dtype: dtype | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    check_on_cpu(device)
    _check_format(memory_format)
    rank = stored(input).sparse_dim
    values = _core.empty((0, *input.shape[rank:]), dtype or input.dtype)
    zeros = pack(Coo(_core.empty((rank, 0), int64), values, input.shape, True))
    zeros = zeros.to_dense() if layout is strided else zeros.to_sparse(layout=layout or input.layout)
    return zeros.requires_grad_(requires_grad)


@sparse_kernel("zero_")
def _zero(input: Tensor) -> Tensor:
    return overwrite(input, _zeros_like(input), "zero_")


@sparse_kernel("copy_")
def _copy(input: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    if not (is_sparse(input) and is_sparse(src)):
        raise bad_call(RuntimeError, "cannot copy between a sparse and a dense layout; convert one of them first")
    check_same_shape(src, "src", input, "input")
    return overwrite(input, src.to(input.dtype).clone(), "copy_")


@sparse_kernel("untyped_storage")
def _untyped_storage(input: Tensor) -> None:
    raise bad_call(NotImplementedError, "a sparse tensor has no storage of its own; ask its values or its indices")
