"""The spellings of max pooling that always give the indices too."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import private, public
from rushlight._dispatch.traits import Policy, traits, under_autocast
from rushlight._ops.nn import fractional_pooling, pooling
from rushlight._tensor import Tensor


def _with_indices(pool: Any, on_cpu: Policy | None = None) -> Callable[..., tuple[Tensor, Tensor]]:
    place = pool.__wrapped__.__code__.co_varnames.index("return_indices")

    @wraps(pool.__wrapped__)
    def located(*args: Any, **kwargs: Any) -> Any:
        if place < len(args):
            return pool(*args[:place], True, *args[place + 1 :], **kwargs)
        return pool(*args, **kwargs | {"return_indices": True})

    located.__doc__ = f"`{pool.__name__}`, and where each maximum is, whatever `return_indices` says."
    op = traits(*pool.traits)(composite(private(f"{pool.__name__}_with_indices")(located)))
    return public("nn.functional")(under_autocast(cpu=on_cpu)(op))


max_pool2d_with_indices = _with_indices(pooling.max_pool2d)
max_pool3d_with_indices = _with_indices(pooling.max_pool3d)
adaptive_max_pool1d_with_indices = _with_indices(pooling.adaptive_max_pool1d)
adaptive_max_pool2d_with_indices = _with_indices(pooling.adaptive_max_pool2d)
adaptive_max_pool3d_with_indices = _with_indices(pooling.adaptive_max_pool3d, Policy.FLOAT32)
fractional_max_pool2d_with_indices = _with_indices(fractional_pooling.fractional_max_pool2d, Policy.FLOAT32)
fractional_max_pool3d_with_indices = _with_indices(fractional_pooling.fractional_max_pool3d, Policy.FLOAT32)
