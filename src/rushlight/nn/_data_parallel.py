"""The wrapper that programs put around a model in case there are several GPUs."""

from collections.abc import Sequence
from typing import Any

import rushlight
from rushlight._dispatch.nested_arguments import map_tensors
from rushlight._dispatch.registry import public
from rushlight.nn._module import Module


@public("nn")
class DataParallel(Module):
    """Runs `module` on one GPU, or with none where it is. For several, use `DistributedDataParallel`."""

    def __init__(
        self, module: Module, device_ids: Sequence[Any] | None = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module, self.dim = module, dim
        self.device_ids: list[int] = []
        if not rushlight.cuda.is_available():
            return
        devices = range(rushlight.cuda.device_count()) if device_ids is None else device_ids
        if len(devices) != 1:
            raise NotImplementedError("DataParallel: 'device_ids' must name one GPU; use DistributedDataParallel")
        self.device_ids = [rushlight.device(devices[0]).index or 0]
        self.output_device = self.device_ids[0] if output_device is None else output_device
        module.to(self.device_ids[0])

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        inputs, kwargs = map_tensors(lambda each: each.to(self.device_ids[0]), (inputs, kwargs))
        return map_tensors(lambda each: each.to(self.output_device), self.module(*inputs, **kwargs))
