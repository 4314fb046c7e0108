"""A GPU as a back end. Operators run their ordinary fronts, and the core hands over each loop nest."""

import ctypes
import threading
from array import array
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any

from rushlight import _core, _devices
from rushlight._core import Flag, Kernel, Storage, bfloat16, call_handling, dtype, run_on
from rushlight._core.errors import bad_call
from rushlight._cuda import determinism
from rushlight._cuda.blas import DATA_TYPES, Blas
from rushlight._cuda.failures import Report, ticket_for
from rushlight._cuda.memory import Block, Pool, make_wait
from rushlight._cuda.runtime import Runtime
from rushlight._dispatch.backends import Arguments, Backend, Keywords
from rushlight._dispatch.traits import Trait
from rushlight._loops.cuda.call import Buffer, Call, Dim, Gemm, Signature
from rushlight._loops.cuda.map import plan_map
from rushlight._loops.cuda.twins import key_for, planner_for, trace
from rushlight._tensor import Tensor

_NOT_ON_CPU = int(Flag.NOT_ON_CPU)
_MOST_BLOCKS = 2**31 - 1
_call_numbers = count(1)


class _Thread(threading.local):
    stream = 0
    # The operator that is running, the number of its call, and whether one of its kernels may have failed.
    call: list[Any] = [None, 0, 0]  # noqa: RUF012 (replaced, never changed)


class Gpu(Backend):
    _is_native = True

    def __init__(self, index: int, runtime: Runtime) -> None:
        self.device, self.index, self.runtime, self.pool = _devices.device("cuda", index), index, runtime, Pool(runtime)
        self.thread = _Thread()
        self.lasting_streams = {0}  # another library may destroy its own
        self._reports: dict[int, Report] = {}

    # Calls

    def _run(self, op: Any, function: Any, args: Arguments, kwargs: Keywords) -> Any:
        thread = self.thread
        outer, thread.call = thread.call, [op, next(_call_numbers), 0]
        try:
            return run_on(self, call_handling, _NOT_ON_CPU, function, args, kwargs)
        finally:
            thread.call = outer

    def _call(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        if Trait.ON_HOST not in op.traits:
            return self._run(op, op, args, kwargs)
        if op.name == "Tensor.numpy" and kwargs.get("force"):
            return op(self.to_cpu(args[0]), *args[1:], **kwargs)
        return op.implementation(*args, **kwargs)

    def _create(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        result = self._run(op, op, args, kwargs)
        is_borrowed = isinstance(result, Tensor) and result._storage.backend is None  # as `as_tensor` does an array
        return self.from_cpu(result) if is_borrowed else result

    def _recorded_on_cpu(self, function: Any, args: Sequence[Any], kwargs: Keywords) -> Any:
        """Whatever reaches into its tensors can do so here too."""
        return self._run(function if isinstance(function, _core.Operator) else None, function, tuple(args), kwargs)

    # Memory

    def _allocate(self, nbytes: int, outgrown: Block | None) -> Block:
        stream = self.thread.stream
        block = Block(self.pool, nbytes, stream)
        if outgrown is not None:
            self.runtime.copy(block.address, outgrown.address, outgrown.nbytes, stream)
            outgrown.other_streams |= {stream}
        return block

    def _reach(self, storage: Storage) -> None:
        """A block's first use on another stream waits for its own, and holds back its reuse.

        That is what lets a backward pass run on one stream, whichever streams the forward pass ran on.
        """
        storage.check_allocated()
        block, stream = storage.payload, self.thread.stream
        if type(block) is Block and stream != block.stream and stream not in block.other_streams:
            make_wait(self.runtime, stream, block.stream)
            if stream in self.lasting_streams:
                block.other_streams |= {stream}

    def _upload(self, address: int, host_address: int, nbytes: int) -> None:
        if nbytes:
            self.runtime.upload(address, host_address, nbytes, self.thread.stream)
            self.runtime.wait_for_stream(self.thread.stream)

    def from_cpu(self, tensor: Tensor) -> Tensor:
        source = tensor if _core.is_dense(tensor) else run_on(None, _core.converted, tensor, tensor.dtype)
        result = run_on(self, _core.empty_like, source, source.dtype)
        if source.numel():
            source._storage.check_allocated()
        pin = _core.Export(source._storage)  # the driver lets other threads run
        self._upload(result.data_ptr(), source.data_ptr(), result._storage.nbytes)
        del pin
        return result

    def to_cpu(self, tensor: Tensor) -> Tensor:
        source = tensor if _core.is_dense(tensor) else run_on(self, _core.converted, tensor, tensor.dtype)
        result, stream = run_on(None, _core.empty_like, source, source.dtype), self.thread.stream
        if nbytes := result._storage.nbytes:
            self._reach(source._storage)
            self.runtime.download(result.data_ptr(), source.data_ptr(), nbytes, stream)
        self.wait_for(stream)
        return result

    # Waiting

    def wait_for(self, stream: int) -> None:
        self.runtime.wait_for_stream(stream)
        if stream in self._reports:
            self._reports[stream].check()

    def synchronize(self) -> None:
        self.runtime.synchronize()
        for report in list(self._reports.values()):
            report.check()

    # Launches

    def _launch(
        self,
        kernel: Kernel,
        mode: int,
        operands: list[tuple[dtype, Storage | None, Any]],
        dims: list[Dim],
        parameters: tuple[int, ...],
    ) -> None:
        plan, arguments = planner_for(kernel, mode, tuple([each[0] for each in operands]))
        buffers = []
        for k, (kind, storage, place) in enumerate(operands):
            if storage is None:
                buffers.append(Buffer(kind, place))
            elif storage.on_device:
                self._reach(storage)
                buffers.append(Buffer(kind, storage.address + place))
            elif plan is plan_map and not any(strides[k] for _, strides in dims):  # a number in a tensor
                buffers.append(Buffer(kind, ctypes.string_at(storage.address + place, kind.itemsize)))
            else:  # an index, or a table that the operator has made
                staged = self._allocate(storage.nbytes, None)
                self._upload(staged.address, storage.address, storage.nbytes)
                buffers.append(Buffer(kind, staged.address + place, staged))
        plan(Call(self, kernel, buffers, dims, mode, parameters, arguments))

    def temporary(self, kind: dtype, count: int) -> Buffer:
        block = self._allocate(count * kind.itemsize, None)
        return Buffer(kind, block.address, block)

    def _load(self, kernel: Kernel, signature: Signature) -> tuple[Any, ...]:
        loaded = self.runtime.load(key_for(kernel, signature), partial(trace, kernel, signature))
        kernel.device_loops[self, signature] = loaded
        return loaded

    def run(self, kernel: Kernel, signature: Signature, blocks: int, words: list[int]) -> None:
        function, errors = kernel.device_loops.get((self, signature)) or self._load(kernel, signature)
        if blocks > _MOST_BLOCKS:
            raise bad_call(RuntimeError, "has too many elements for one CUDA kernel")
        stream, call = self.thread.stream, self.thread.call
        report = self._reports.get(stream) or self._reports.setdefault(stream, Report(self.pool, stream))
        header = [report.block.address, ticket_for(call[0], errors) if errors else 0, call[1], call[2]]
        self.runtime.launch(function, blocks, array("q", header + words).tobytes(), stream)
        if errors:
            report.is_due, call[2] = True, call[1]

    @cached_property
    def _blas(self) -> Blas:
        return Blas(self.runtime)

    def has_gemm(self, kind: dtype) -> bool:
        return kind in DATA_TYPES and (kind is not bfloat16 or self.runtime.properties.major >= 8)

    def gemm(self, product: Gemm) -> None:
        self._blas.multiply(product, self.thread.stream)

    def is_deterministic(self) -> bool:
        return determinism.are_deterministic_algorithms_enabled()
