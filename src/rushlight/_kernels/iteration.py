"""The choices that `ext.TensorIterator` makes: dtypes, the shape, and the order of the dimensions."""

from collections.abc import Sequence
from typing import NamedTuple

from rushlight import _core
from rushlight._core import dtype
from rushlight._core.open_iterator import dimension_order, merged_dims
from rushlight._dispatch.promotion import argument_for, can_cast, common_dtype, floating
from rushlight._ops.views.reshaping import broadcast_shapes
from rushlight._tensor import Tensor

Shape = tuple[int, ...]


def refusal(problem: str, kind: type[Exception] = RuntimeError) -> Exception:
    return kind(f"TensorIterator: {problem}")


class DtypeRules(NamedTuple):
    all_same: bool
    promotes: bool
    to_float: bool
    casts_outputs: bool
    safe_casting: bool
    static: dtype | None

    def common(self, outputs: Sequence[Tensor | None], inputs: Sequence[Tensor]) -> dtype | None:
        """The dtype to compute in, which without promotion is that of the first input."""
        all_same = self.all_same and not self.promotes and not self.casts_outputs
        if self.to_float and not self.promotes:
            raise refusal("'promote_integer_inputs_to_float' needs 'promote_inputs_to_common_dtype'")
        if self.static is not None and all_same:
            raise refusal("'static_dtype' needs check_all_same_dtype=False")
        given = [each.dtype for each in outputs if each is not None]
        needs_one = (len(given) < len(outputs) and self.static is None) or self.casts_outputs or self.safe_casting
        if not inputs:
            if needs_one or (all_same and outputs):
                raise refusal("has no input to take a dtype from; set check_all_same_dtype=False, and 'static_dtype'")
            return None
        common = common_dtype(map(argument_for, inputs)) if self.promotes else inputs[0].dtype
        must_agree = [each.dtype for each in inputs] if (needs_one or all_same) and not self.promotes else []
        for other in must_agree + (given if all_same else []):
            if other is not common:
                raise refusal(f"found {other._name} beside {common._name}, and 'promote_inputs_to_common_dtype' is off")
        common = floating(common) if self.to_float else common
        for other in given if self.safe_casting else ():
            if not can_cast(common, other):
                raise refusal(f"a result of dtype {common._name} can't be cast to an output of dtype {other._name}")
        return common


def declared_shape(static_shape: Sequence[int], squash_dims: Sequence[int]) -> Shape:
    shape = _core.Size(static_shape)
    if min(shape, default=0) < 0:
        raise refusal(f"argument 'static_shape' must not be negative, but is {list(shape)}")
    for dim in squash_dims:
        if not 0 <= dim < len(shape):
            raise refusal(f"argument 'squash_dims' holds {dim}, which is not in the range [0, {len(shape)})")
    return tuple(1 if dim in squash_dims else size for dim, size in enumerate(shape))


def broadcast_shape(tensors: Sequence[Tensor]) -> Shape:
    try:
        return tuple(broadcast_shapes(*(each.shape for each in tensors)))
    except RuntimeError:
        raise refusal(f"the shapes {', '.join(str(list(each.shape)) for each in tensors)} do not broadcast") from None


def view_over(tensor: Tensor, shape: Shape, may_broadcast: bool = True) -> Tensor:
    """The tensor as the iteration sees it: broadcast to the shape, or cut down to a static one."""
    added = len(shape) - tensor.ndim
    sizes, strides = (1,) * added + tuple(tensor.shape), (0,) * added + tensor.stride()
    if added < 0 or any(
        size < wanted and (size != 1 or not may_broadcast) for size, wanted in zip(sizes, shape, strict=True)
    ):
        raise refusal(f"an operand of shape {list(tensor.shape)} does not cover the shape {list(shape)}")
    strides = tuple(
        0 if size == 1 != wanted else each for size, wanted, each in zip(sizes, shape, strides, strict=True)
    )
    return _core.place(None, tensor._storage, tensor.dtype, shape, strides, tensor.storage_offset())


def is_one_run(tensors: Sequence[Tensor], shape: Shape) -> bool:
    """Whether they are all contiguous and of this shape, so that there is nothing to decide."""
    return all(each.shape == shape and each.is_contiguous() for each in tensors)


def _only_dims(view: Tensor, dims: list[int]) -> Tensor:
    sizes, strides = [view.size(dim) for dim in dims], [view.stride(dim) for dim in dims]
    return _core.place(None, view._storage, view.dtype, sizes, strides, view.storage_offset())


def memory_order(views: list[Tensor], reduced: Sequence[Tensor]) -> list[int]:
    """The dimensions, innermost first. Those that an output in `reduced` stands still along come before the rest."""
    groups: dict[tuple[bool, ...], list[int]] = {}
    for dim in range(views[0].ndim):
        groups.setdefault(tuple(each.stride(dim) != 0 for each in reduced if each.numel()), []).append(dim)
    return [
        dims[place]
        for _, dims in sorted(groups.items())
        for place in dimension_order([_only_dims(each, dims) for each in views])
    ]


def strides_in_order(shape: Shape, order: Sequence[int]) -> list[int]:
    strides, step = [0] * len(shape), 1
    for dim in order:
        strides[dim], step = step, step * max(shape[dim], 1)
    return strides


def merged(views: list[Tensor]) -> tuple[Shape, list[Shape]]:
    """The sizes, and each view's strides in bytes, innermost first, of views that are walked in row-major order."""
    if not views or not views[0].ndim:
        return (), [()] * len(views)
    dims = merged_dims(views) or [(1, [each.stride(0) * each.dtype.itemsize for each in views])]
    return tuple(size for size, _ in dims), list(zip(*(strides for _, strides in dims), strict=True))
