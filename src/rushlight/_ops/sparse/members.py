"""The names by which sparse tensors are made and taken apart."""

from collections.abc import Sequence
from typing import Any

from rushlight._core import dtype
from rushlight._core.errors import bad_argument
from rushlight._devices import (
    SPARSE_LAYOUTS,
    DeviceLike,
    check_placement,
    device,
    layout,
    sparse_coo,
    sparse_csc,
    sparse_csr,
)
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import Definition, function, method
from rushlight._ops.sparse import construction
from rushlight._ops.sparse.handles import needs_no_kernel
from rushlight._tensor import Tensor


def check_on_cpu(wanted: DeviceLike | None, pin_memory: bool = False) -> None:
    if wanted is not None and device(wanted).type != "cpu":
        raise bad_argument(RuntimeError, "device", f"is '{wanted}', but a sparse tensor must be on the CPU")
    check_placement(None, None, pin_memory)


def _method(definition: Definition) -> Definition:
    op = composite(method()(definition))
    needs_no_kernel(op)
    return op


def _factory(definition: Definition) -> Definition:
    op: Any = composite(function()(definition))
    op.takes_device = False  # no back end can hold a sparse tensor
    return op


@_factory
def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A sparse tensor with `values[n]` at the position `indices[:, n]`. Values at one position add up.

    It shares their memory where it can. `size` is by default just large enough; given alone, it
    makes a tensor of zeros. The indices are checked whatever `check_invariants` says.
    """
    check_on_cpu(device, pin_memory)
    result = construction.coo_tensor(indices, values, size, dtype, is_coalesced)
    return result.requires_grad_() if requires_grad else result


@_factory
def sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """A sparse matrix whose row `i` has the columns and values from `crow_indices[i]` up to `crow_indices[i + 1]`.

    The indices are always checked against the size. `check_invariants` also demands that each
    row's columns are distinct and in order.
    """
    check_on_cpu(device, pin_memory)
    result = construction.compressed_tensor(0, crow_indices, col_indices, values, size, dtype, bool(check_invariants))
    return result.requires_grad_() if requires_grad else result


@_factory
def sparse_csc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: dtype | None = None,
    device: DeviceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """`sparse_csr_tensor` by columns. Its transpose is a CSR matrix over the same memory."""
    check_on_cpu(device, pin_memory)
    result = construction.compressed_tensor(1, ccol_indices, row_indices, values, size, dtype, bool(check_invariants))
    return result.requires_grad_() if requires_grad else result


def _has_entries(input: Tensor) -> bool:
    return input.layout in SPARSE_LAYOUTS


@_method
def to_sparse(
    input: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: layout | None = None,
    blocksize: None = None,
    dense_dim: int | None = None,
) -> Tensor:
    """The input in a sparse layout, by default COO. The first `sparse_dim` dimensions are sparse, by default all."""
    if blocksize is not None:
        raise bad_argument(NotImplementedError, "blocksize", "is not supported")
    return construction.converted(input, layout or sparse_coo, sparse_dim, dense_dim)


@_method
def to_sparse_coo(input: Tensor) -> Tensor:
    """The input in the layout `sparse_coo`."""
    return construction.converted(input, sparse_coo, None, None)


@_method
def to_sparse_csr(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """The input in the layout `sparse_csr`. It must have two dimensions besides the last `dense_dim`."""
    return construction.converted(input, sparse_csr, None, dense_dim)


@_method
def to_sparse_csc(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """`to_sparse_csr` by columns."""
    return construction.converted(input, sparse_csc, None, dense_dim)


@_method
def to_dense(input: Tensor, dtype: dtype | None = None, *, masked_grad: bool | None = True) -> Tensor:
    """The input as a strided tensor; itself if it already is. Unless `masked_grad`, its gradient is dense."""
    result = construction.dense(input, masked_grad is not False) if _has_entries(input) else input
    return result if dtype is None else result.to(dtype)


@_method
def sparse_mask(input: Tensor, mask: Tensor) -> Tensor:
    """A sparse tensor like `mask`, with the input's elements at the positions that `mask` stores."""
    return construction.sampled(input, mask)


@_method
def sparse_dim(input: Tensor) -> int:
    """How many of the dimensions, which come first, are sparse."""
    return construction.any_entries(input).sparse_dim if _has_entries(input) else 0


@_method
def dense_dim(input: Tensor) -> int:
    """How many of the dimensions, which come last, are dense."""
    return input.dim() - sparse_dim(input)


@_method
def coalesce(input: Tensor) -> Tensor:
    """A COO tensor with its entries in order, and those at one position added up; itself if it `is_coalesced`."""
    return construction.coalesced(input)


@_method
def is_coalesced(input: Tensor) -> bool:
    """Whether a COO tensor's positions are known to be distinct and in order."""
    return construction.coo_entries(input).is_coalesced


@_method
def indices(input: Tensor) -> Tensor:
    """The positions of a coalesced COO tensor's entries, one in each column."""
    return construction.coo_entries(input, coalesced=True).indices.detach()


@_method
def values(input: Tensor) -> Tensor:
    """The values of a CSR tensor or a coalesced COO one. They share its memory, and gradients pass through them."""
    return construction.recorded_values(input)


@_method
def _indices(input: Tensor) -> Tensor:
    """`indices`, whether or not the tensor is coalesced."""
    return construction.coo_entries(input).indices.detach()


@_method
def _values(input: Tensor) -> Tensor:
    """`values`, whether or not the tensor is coalesced, and without a gradient."""
    return construction.any_entries(input).values.detach()


@_method
def crow_indices(input: Tensor) -> Tensor:
    """Where each row of a CSR tensor starts among its entries, and where the last one ends."""
    return construction.csr_entries(input).crow_indices.detach()


@_method
def col_indices(input: Tensor) -> Tensor:
    """The column of each entry of a CSR tensor."""
    return construction.csr_entries(input).col_indices.detach()


@_method
def ccol_indices(input: Tensor) -> Tensor:
    """Where each column of a CSC tensor starts among its entries, and where the last one ends."""
    return construction.csc_entries(input).ccol_indices.detach()


@_method
def row_indices(input: Tensor) -> Tensor:
    """The row of each entry of a CSC tensor."""
    return construction.csc_entries(input).row_indices.detach()


@_method
def _nnz(input: Tensor) -> int:
    """How many entries a sparse tensor stores."""
    return len(construction.any_entries(input).values)
