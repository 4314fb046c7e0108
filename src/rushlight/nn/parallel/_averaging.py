"""Averaging gradients over the ranks of a group."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rushlight import Tensor, distributed, no_grad
from rushlight._autograd.engine import AfterPass
from rushlight._autograd.graph import edge_of, hooks_of
from rushlight._compiler.casts import computed_in
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight.distributed._groups import ProcessGroup
from rushlight.nn import Embedding, EmbeddingBag, Module
from rushlight.nn.parallel._joining import Roll, Step


class _Bucket:
    """The gradients of several parameters in one vector, and after them a flag for each that there is one."""

    def __init__(self, parameters: list[Tensor], is_shown: bool) -> None:
        self.parameters, self.is_shown = parameters, is_shown
        sizes, first = [each.numel() for each in parameters], parameters[0]
        self.vector = first.new_empty(sum(sizes) + len(sizes), dtype=computed_in(first.dtype))
        *pieces, self.flags = self.vector.split([*sizes, len(sizes)])
        self.slots = [piece.view(each.shape) for piece, each in zip(pieces, parameters, strict=True)]

    def pack(self) -> None:
        for parameter, slot in zip(self.parameters, self.slots, strict=True):
            if parameter.grad is None:
                slot.zero_()
            elif parameter.grad is not slot:
                slot.copy_(parameter.grad)
        self.flags.copy_(self.flags.new_tensor([each.grad is not None for each in self.parameters]))

    def unpack(self) -> None:
        for parameter, slot, is_used in zip(self.parameters, self.slots, self.flags.tolist(), strict=True):
            if not is_used:
                continue
            if self.is_shown and slot.dtype is parameter.dtype:
                parameter.grad = slot
            elif parameter.grad is None:
                parameter.grad = slot.to(parameter.dtype, copy=True)
            else:
                parameter.grad.data.copy_(slot)


def _grouped(parameters: Sequence[Tensor], capacity: float) -> Iterator[list[Tensor]]:
    """Runs of one dtype on one device, each ending once it holds `capacity` bytes."""
    runs: dict[Any, tuple[list[Tensor], int]] = {}
    for parameter in parameters:
        run, size = runs.pop(key := (parameter.dtype, parameter.device), ([], 0))
        run.append(parameter)
        if size + parameter.nbytes >= capacity:
            yield run
        else:
            runs[key] = run, size + parameter.nbytes
    yield from (run for run, _ in runs.values())


def _weakly(method: Callable[[], None]) -> AfterPass:
    """A hook that does not keep the wrapper alive, and ends with it."""
    reference = weakref.WeakMethod(method)
    return AfterPass(lambda: (alive := reference()) and alive())


def kept_in_step(module: Module, named: Iterator[tuple[str, Any]]) -> list[Tensor]:
    """All but those that the module says each rank has its own of."""
    ignored = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
    return [each for name, each in named if name not in ignored]


class Averager:
    """Averages a module's gradients over the ranks, when a backward pass ends."""

    def __init__(self, module: Module, group: ProcessGroup, capacity: float, shows_buckets: bool) -> None:
        self.module, self.group, self.capacity, self.shows_buckets = module, group, capacity, shows_buckets
        self.roll: Roll | None = None  # inside `join`
        self.buckets: list[_Bucket] = []
        self.sparse: list[Tensor] = []
        self.layout: list[Any] = []
        self.is_due = False
        self.on_outputs, on_parameters = _weakly(self.average), _weakly(self.average_if_due)
        # The parameters' hook is for a loss that comes from no output that `expect` can see.
        for parameter in kept_in_step(module, module.named_parameters()):
            if edge := edge_of(parameter):
                hooks_of(*edge)[on_parameters] = on_parameters

    def expect(self, outputs: Any) -> None:
        self.is_due = True
        for output in tensors_in(outputs):
            if (edge := edge_of(output)) and not output.is_leaf:
                hooks_of(*edge)[self.on_outputs] = self.on_outputs

    def average_if_due(self) -> None:
        if self.is_due:
            self.average()

    def _lay_out(self) -> None:
        trained = [each for each in kept_in_step(self.module, self.module.named_parameters()) if each.requires_grad]
        if (layout := [(id(each), each.shape, each.dtype, each.device) for each in trained]) != self.layout:
            tables = [each for each in self.module.modules() if isinstance(each, (Embedding, EmbeddingBag))]
            sparse = {id(each.weight) for each in tables if each.sparse}
            self.sparse, dense = ([each for each in trained if (id(each) in sparse) is side] for side in (True, False))
            self.buckets = [_Bucket(run, self.shows_buckets) for run in _grouped(dense, self.capacity)]
            self.layout = layout

    def _summing(self, vector: Tensor) -> Any:
        return distributed.all_reduce(vector, group=self.group, async_op=True)

    def _gathered(self, gradient: Tensor | None) -> list[Tensor]:
        gradients: list[Any] = [None] * self.group.size()
        distributed.all_gather_object(gradients, None if gradient is None else gradient.cpu(), self.group)
        return [each for each in gradients if each is not None]

    @no_grad()
    def average(self) -> None:
        """A part that an earlier pass averaged is the same on every rank, so averaging it again does no harm."""
        self.is_due = False
        self._lay_out()
        divisor = self.group.size() if self.roll is None else self.roll.call(Step.AVERAGE).divisor
        pending = []
        for bucket in self.buckets:
            bucket.pack()
            pending.append(self._summing(bucket.vector))
        for bucket, work in zip(self.buckets, pending, strict=True):
            work.wait()
            bucket.vector.div_(divisor)
            bucket.unpack()
        for parameter in self.sparse:
            if gradients := self._gathered(parameter.grad):
                total = sum(gradients[1:], gradients[0])
                parameter.grad = ((total.coalesce() if total.is_sparse else total) / divisor).to(parameter.device)

    def add_nothing(self) -> None:
        """Takes part in the other ranks' `average`, and leaves the gradients here alone."""
        self._lay_out()
        for bucket in self.buckets:
            self._summing(bucket.vector.new_zeros(bucket.vector.shape)).wait()
        for _ in self.sparse:
            self._gathered(None)
