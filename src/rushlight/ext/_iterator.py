"""The iterator behind the built-in operators, to inspect and to run your own loops on."""

import warnings
from collections.abc import Sequence
from math import prod
from typing import Any

from rushlight import _core, _devices
from rushlight._core import Elementwise, hooks
from rushlight._core.guarded import Guarded
from rushlight._core.open_iterator import kernel_of, may_share_memory, run_kernel, run_native
from rushlight._core.tuning import MAX_OPERANDS
from rushlight._dispatch.promotion import category_of
from rushlight._dispatch.recording import is_recorded
from rushlight._kernels.graph import NUMBER_DTYPES
from rushlight._kernels.iteration import (
    DtypeRules,
    Shape,
    broadcast_shape,
    declared_shape,
    is_one_run,
    memory_order,
    merged,
    refusal,
    strides_in_order,
    view_over,
)
from rushlight._kernels.kernels import kernel_for, make_kernel
from rushlight._kernels.native import native_address
from rushlight._tensor import Tensor


def _check_operands(outputs: Sequence[Tensor | None], inputs: Sequence[Tensor]) -> None:
    if len(outputs) + len(inputs) > MAX_OPERANDS:
        raise refusal(f"can have at most {MAX_OPERANDS} operands")
    for each in (*(output for output in outputs if output is not None), *inputs):
        if not isinstance(each, Tensor):
            raise refusal(f"an operand must be a tensor, or None for an output, not {type(each).__name__}", TypeError)
        if each._storage.backend is not None:
            raise refusal("every operand must be a strided tensor on the CPU")


def _check_overlap(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    for output in outputs:
        if output.numel() and any(size > 1 and not stride for size, stride in zip(*_geometry(output), strict=True)):
            raise refusal("several elements of an output share one memory location; clone() it first")
        for each in inputs:
            try:
                _core.apart_from(each, output, "inputs", True)
            except RuntimeError:
                raise refusal("an input partly overlaps an output; clone() it first") from None


def _geometry(tensor: Tensor) -> tuple[Shape, Shape]:
    return tuple(tensor.shape), tensor.stride()


def _collide(output: Tensor, other: Tensor) -> bool:
    """Whether writing one element of `output` might change an element of `other` at another position."""
    same = output.data_ptr() == other.data_ptr() and output.itemsize == other.itemsize
    return may_share_memory(output, other) and not (same and _geometry(output) == _geometry(other))


def _resize(output: Tensor, shape: Shape, strides: Sequence[int]) -> None:
    _core.begin_write(output, "outputs", True)
    if output.numel():
        warnings.warn(f"an output of shape {list(output.shape)} was resized to {list(shape)}", UserWarning, 4)
    _core.place(output, output._storage, output.dtype, shape, strides, output.storage_offset(), True)


class TensorIterator:
    """Broadcasts, promotes and allocates operands, orders and merges their dimensions, and runs a loop over them.

    The operands are the outputs, where None is allocated, then `inputs`, then `const_inputs`. All are on
    the CPU, so `check_all_same_device` and `allow_cpu_scalars` have nothing to decide.
    """

    __module__ = "rushlight.ext"

    def __init__(
        self,
        *,
        outputs: Sequence[Tensor | None] | None = None,
        inputs: Sequence[Tensor] | None = None,
        const_inputs: Sequence[Tensor] | None = None,
        check_all_same_dtype: bool = True,
        check_all_same_device: bool = True,
        promote_inputs_to_common_dtype: bool = False,
        promote_integer_inputs_to_float: bool = False,
        cast_common_dtype_to_outputs: bool = False,
        enforce_safe_casting_to_output: bool = False,
        enforce_linear_iteration: bool = False,
        resize_outputs: bool = True,
        check_mem_overlap: bool = True,
        allow_cpu_scalars: bool = False,
        is_reduction: bool = False,
        static_dtype: _core.dtype | None = None,
        static_device: _devices.DeviceLike | None = None,
        static_shape: Sequence[int] | None = None,
        squash_dims: Sequence[int] = (),
    ) -> None:
        if any(not isinstance(each, list | tuple | None) for each in (outputs, inputs, const_inputs)):
            raise refusal("'outputs', 'inputs' and 'const_inputs' must be lists of tensors", TypeError)
        outputs, inputs = list(outputs or ()), [*(inputs or ()), *(const_inputs or ())]
        _check_operands(outputs, inputs)
        given = [each for each in outputs if each is not None]
        if static_device is not None and _devices.device(static_device).type != "cpu":
            raise refusal(f"argument 'static_device' must be the CPU, but is '{static_device}'")
        if is_reduction and len(given) < len(outputs):
            raise refusal("with 'is_reduction' no output can be None, since its shape says what is reduced")
        if static_shape is not None and resize_outputs:
            raise refusal("'static_shape' needs resize_outputs=False")
        if static_shape is None and squash_dims:
            raise refusal("'squash_dims' needs 'static_shape'")
        if check_mem_overlap:
            _check_overlap(given, inputs)
        self._common = DtypeRules(
            check_all_same_dtype,
            promote_inputs_to_common_dtype,
            promote_integer_inputs_to_float,
            cast_common_dtype_to_outputs,
            enforce_safe_casting_to_output,
            static_dtype,
        ).common(outputs, inputs)

        if static_shape is not None:
            shape = declared_shape(static_shape, squash_dims)
        else:
            shape = broadcast_shape(inputs if resize_outputs else given + inputs)
        self._outputs, self._is_reduction = len(outputs), is_reduction
        self._weight = max(prod(static_shape[dim] for dim in set(squash_dims)), 1) if static_shape else 1
        resized = [] if static_shape is not None else self._to_resize(given, inputs, shape, resize_outputs)
        order = self._choose_order([*outputs, *inputs], resized, shape, enforce_linear_iteration)
        for output in resized:
            _resize(output, shape, strides_in_order(shape, order))
        for k, each in enumerate(outputs):
            if each is None:
                new = _core.empty(shape, static_dtype or self._common)  # type: ignore[arg-type]
                outputs[k] = _core.place(new, new._storage, new.dtype, shape, strides_in_order(shape, order), 0)

        self._given: list[Tensor] = [*outputs, *inputs]  # type: ignore[list-item]
        converts = [cast_common_dtype_to_outputs and id(each) in map(id, given) for each in outputs]
        self._choose_operands(converts + [promote_inputs_to_common_dtype] * len(inputs), check_mem_overlap)
        self._views = [_core.permute(view_over(each, shape), order[::-1]) for each in self._used]
        self._shape, self._strides = merged(self._views)
        if shape and not is_reduction and is_one_run(self._used, shape):
            self._shape, self._strides = (prod(shape),), [(each.dtype.itemsize,) for each in self._used]

    def _to_resize(self, outputs: list[Tensor], inputs: list[Tensor], shape: Shape, allowed: bool) -> list[Tensor]:
        resized = []
        for output in outputs:
            if output.shape == shape:
                continue
            if allowed and not output.requires_grad and not any(output is each for each in inputs):
                resized.append(output)
            elif not self._is_reduction:
                raise refusal(f"an output has shape {list(output.shape)}, but the broadcast shape is {list(shape)}")
        return resized

    def _choose_order(self, operands: list[Any], resized: list[Tensor], shape: Shape, linear: bool) -> list[int]:
        settled = {k: each for k, each in enumerate(operands) if each is not None and id(each) not in map(id, resized)}
        views = {k: view_over(each, shape, k >= self._outputs or self._is_reduction) for k, each in settled.items()}
        if linear or (not self._is_reduction and is_one_run(list(settled.values()), shape)) or not views:
            return list(reversed(range(len(shape))))
        reduced = [view for k, view in views.items() if k < self._outputs and self._is_reduction]
        return memory_order(list(views.values()), reduced)

    def _choose_operands(self, converts: list[bool], checks_overlap: bool) -> None:
        """A loop gets a stand-in for an operand that is converted, and for an input that an output might overwrite."""
        stand_ins: dict[tuple[int, _core.dtype], Tensor] = {}
        self._used: list[Tensor] = []
        self._sources = [_core.detached(each) for each in self._given]  # these keep today's geometry
        for k, each in enumerate(self._given):
            kind = self._common if converts[k] and self._common else each.dtype
            at_risk = k >= self._outputs and any(_collide(output, each) for output in self._used[: self._outputs])
            if kind is not each.dtype or (checks_overlap and at_risk):
                each = stand_ins.setdefault((id(each), kind), _core.empty_like(each, kind))
            self._used.append(each)

    def __repr__(self) -> str:
        return f"<TensorIterator shape={self.shape} outputs={self.noutputs} inputs={self.ninputs}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of the merged dimensions, innermost first."""
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def numel(self) -> int:
        return prod(self._shape)

    @property
    def ntensors(self) -> int:
        return len(self._given)

    @property
    def noutputs(self) -> int:
        return self._outputs

    @property
    def ninputs(self) -> int:
        return self.ntensors - self._outputs

    @property
    def common_dtype(self) -> _core.dtype | None:
        """The promoted dtype of the inputs, or without promotion that of the first. None if there is no input."""
        return self._common

    @property
    def is_trivial_1d(self) -> bool:
        return self.ndim == 1

    @property
    def is_contiguous(self) -> bool:
        """Whether one row without gaps covers every operand."""
        return self.numel == 1 or (
            self.ndim == 1 and all(self.element_strides(k) == (1,) for k in range(self.ntensors))
        )

    def _checked(self, index: int, count: int | None = None, role: str = "operand") -> int:
        count = self.ntensors if count is None else count
        if not 0 <= index < count:
            raise refusal(f"there is no {role} {index}, since there are {count}")
        return index

    def strides(self, index: int) -> tuple[int, ...]:
        """An operand's strides in bytes, along `shape`."""
        return self._strides[self._checked(index)]

    def element_strides(self, index: int) -> tuple[int, ...]:
        return tuple(each // self.dtype(index).itemsize for each in self.strides(index))

    def dtype(self, index: int = 0) -> _core.dtype:
        return self._views[self._checked(index)].dtype

    def device(self, index: int = 0) -> _devices.device:
        return self._views[self._checked(index)].device

    def tensor(self, index: int) -> Tensor:
        """The operand that a loop sees: the tensor that was given or allocated, or else a fresh converted copy."""
        used = self._used[self._checked(index)]
        return used if used is self._given[index] else _core.copy_into(used, self._sources[index])

    def output(self, index: int = 0) -> Tensor:
        return self.tensor(self._checked(index, self._outputs, "output"))

    def input(self, index: int = 0) -> Tensor:
        return self.tensor(self._outputs + self._checked(index, self.ninputs, "input"))

    def run(self, loop: Any, *, parallel: bool = True) -> Any:
        """Runs a loop on the thread pool, and returns the output, or a tuple if there is not exactly one.

        A kernel, or any function that could be one, maps the inputs to the outputs. With `is_reduction`
        it is first given the outputs' values so far. A native loop is called for pieces of rows, as
        `void loop(char **data, const int64_t *strides, int64_t n)` with an entry for each operand.

        No two threads write to one element. Without `parallel`, this thread makes every call, in order.
        """
        if is_recorded(*self._given):
            raise refusal("run has no derivative; use no_grad() or detach()", NotImplementedError)
        address = native_address(loop)
        if address == 0 or (address is None and not callable(loop)):
            raise refusal(f"can run a kernel, or a function from ctypes, cffi or Numba, but not {loop!r}", TypeError)
        kernel, numbers = self._kernel(loop) if address is None else (None, ())
        outputs = self._sources[: self._outputs]
        for k, each in enumerate(outputs):
            _core.begin_write(each, "outputs", self._used[k] is self._given[k])
        for k in range(self.ntensors):
            self.tensor(k)
        overlaps = self._overlaps()
        if self.numel and self._views:
            if kernel is not None:
                self._run_kernel(kernel, numbers, overlaps, parallel)
            elif address:
                run_native(address, self._views, self._outputs, overlaps or not parallel, self._weight)
        for k, each in enumerate(outputs):
            if self._used[k] is not self._given[k]:
                _core.copy_into(each, self._used[k])
        return self._given[0] if self._outputs == 1 else tuple(self._given[: self._outputs])

    def _overlaps(self) -> bool:
        """Whether the order of the elements may matter, other than along the dimensions that are reduced."""
        used = [self._sources[k] if each is self._given[k] else each for k, each in enumerate(self._used)]
        return any(
            _core.may_overlap_itself(output) or any(_collide(output, other) for other in used)
            for output in used[: self._outputs]
        )

    def _kernel(self, function: Any) -> tuple[_core.Kernel, Sequence[float]]:
        """With the numbers that it takes after the inputs."""
        op = function if isinstance(function, Elementwise) else make_kernel(function)
        arguments = tuple(self._used if self._is_reduction else self._used[self._outputs :])
        try:
            kernel, numbers = kernel_for(op, arguments) if isinstance(op, Guarded) else (kernel_of(op, arguments), ())
        except Exception as error:
            hooks.explain(op, error, arguments, {})
            raise
        if len(kernel.results) != self._outputs:
            raise refusal(f"has {self._outputs} outputs, but the kernel returns {len(kernel.results)}", TypeError)
        return kernel, numbers

    def _run_kernel(self, kernel: _core.Kernel, numbers: Sequence[float], overlaps: bool, parallel: bool) -> None:
        outputs = self._views[: self._outputs]
        inputs = self._views if self._is_reduction else self._views[self._outputs :]
        shape = self._views[0].shape
        inputs = inputs + [_core.full((), each, NUMBER_DTYPES[category_of(each)]).expand(shape) for each in numbers]
        # A division by zero half way must not leave half a result.
        written = [_without_repeats(each) for each in outputs] if kernel.may_fail else []
        before = [_core.converted(each, each.dtype) for each in written]
        try:
            run_kernel(kernel, inputs + outputs, overlaps or self._is_reduction, overlaps or not parallel)
        except Exception:
            for output, values in zip(written, before, strict=True):
                _core.copy_into(output, values)
            raise


def _without_repeats(view: Tensor) -> Tensor:
    shape = [size if stride else 1 for size, stride in zip(*_geometry(view), strict=True)]
    return _core.place(None, view._storage, view.dtype, shape, view.stride(), view.storage_offset())
