"""Batch normalisation over the batches of all ranks."""

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight import Tensor, distributed, no_grad
from rushlight._autograd.graph import Gradients, Node, attach_results, edge_of
from rushlight._dispatch.recording import is_recorded
from rushlight._dispatch.registry import public
from rushlight.nn._making import Device, Dtype, refuse
from rushlight.nn._module import Module
from rushlight.nn._normalization import _BatchNorm


class SumOverRanksBackward(Node):
    __slots__ = ("group",)
    group: Any

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        return [_sum_over_ranks(grads[0], self.group)]


def _sum_over_ranks(tensor: Tensor, group: Any) -> Tensor:
    """Every rank's loss depends on each rank's term, so the gradient is summed too."""
    total = tensor.detach().clone(memory_format=rushlight.contiguous_format)
    distributed.all_reduce(total, group=group)
    if is_recorded(tensor):
        node = SumOverRanksBackward([edge_of(tensor)])
        node.group = group
        attach_results([total], node)
    return total


@public("nn")
class SyncBatchNorm(_BatchNorm):
    """A batch norm that, in training, takes its statistics over all the ranks of `process_group`."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Device = None,
        dtype: Dtype = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2 or input.size(1) != self.num_features:
            raise refuse(self, "input", f"must have {self.num_features} channels, but has shape {list(input.shape)}")

    def forward(self, input: Tensor) -> Tensor:
        group = self.process_group
        if not (self.training and distributed.is_initialized() and distributed.get_world_size(group) > 1):
            return super().forward(input)
        self._check_input_dim(input)
        values = input.to(rushlight.promote_types(input.dtype, rushlight.float32))
        others, per_channel = [0, *range(2, input.ndim)], [-1, *[1] * (input.ndim - 2)]
        own = values.sum(others).double()
        sums = _sum_over_ranks(rushlight.cat([own, own.new_full([1], input.numel() // self.num_features)]), group)
        if (count := sums[-1].item()) < 2:
            raise refuse(self, "input", "must have more than 1 value for each channel, over all ranks, in training")
        mean = (sums[:-1] / count).to(values.dtype)
        centred = values - mean.view(per_channel)
        variance = _sum_over_ranks(centred.square().sum(others), group) / count
        if self.track_running_stats:
            self._track(mean, variance * (count / (count - 1)))
        scale = (variance + self.eps).rsqrt()
        result = centred * (scale if self.weight is None else scale * self.weight).view(per_channel)
        return (result if self.bias is None else result + self.bias.view(per_channel)).to(input.dtype)

    @no_grad()
    def _track(self, mean: Tensor, variance: Tensor) -> None:
        self.num_batches_tracked.add_(1)
        share = 1 / self.num_batches_tracked.item() if self.momentum is None else self.momentum
        for running, latest in (self.running_mean, mean), (self.running_var, variance):
            running.lerp_(latest.to(running.dtype), share)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """The module with one of these in place of each batch norm. They keep the very tensors."""
        result = module
        if isinstance(module, _BatchNorm):
            settings = module.eps, module.momentum, module.affine, module.track_running_stats
            result = SyncBatchNorm(module.num_features, *settings, process_group, device="meta")
            for name in "weight", "bias", "running_mean", "running_var", "num_batches_tracked", "training":
                setattr(result, name, getattr(module, name))
        for name, child in list(module.named_children()):
            result.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return result
