"""Mixed precision: products run in a 16-bit dtype, and what needs the range or the digits in float32."""

import threading
import warnings
from contextlib import ContextDecorator
from typing import Any, Self

from rushlight._core import bfloat16, dtype, float16, float32, float64
from rushlight._cuda.devices import device_count
from rushlight._devices import device
from rushlight._modes.stack import add_mode, remove_mode
from rushlight._ops.nested_arguments import map_tensors
from rushlight._ops.registry import export
from rushlight._tensor import Tensor

_PRODUCTS = (
    "__matmul__ __rmatmul__ addbmm addmm baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
    "conv_transpose3d convolution einsum linear matmul mm multi_head_attention_forward prelu "
    "scaled_dot_product_attention tensordot chain_matmul inner linalg.matmul linalg.multi_dot linalg.vecdot"
)
# LAPACK and the transforms have no half precision.
_FACTORISATIONS_AND_TRANSFORMS = (
    "cholesky cholesky_inverse cholesky_solve geqrf inverse orgqr ormqr pinverse qr svd triangular_solve "
    "linalg.cholesky linalg.cholesky_ex linalg.cond linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh "
    "linalg.householder_product linalg.inv linalg.inv_ex linalg.lstsq linalg.matrix_rank linalg.qr linalg.solve "
    "linalg.svd linalg.svdvals linalg.tensorinv linalg.tensorsolve view_as_complex "
    "fft.fft fft.fft2 fft.fftn fft.hfft fft.ifft fft.ifft2 fft.ifftn fft.ihfft fft.irfft fft.irfft2 fft.irfftn "
    "fft.rfft fft.rfft2 fft.rfftn"
)
_LOSSES = (
    "binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy hinge_embedding_loss huber_loss kl_div "
    "l1_loss margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss nll_loss poisson_nll_loss prod "
    "smooth_l1_loss soft_margin_loss triplet_margin_loss"
)
# By type of device, the operators that are lowered and those that are raised, as in PyTorch.
_LOWERED = {"cpu": set(_PRODUCTS.split()), "cuda": set(f"{_PRODUCTS} addmv addr mv".split())}
_RAISED = {
    "cpu": set(
        f"{_LOSSES} {_FACTORISATIONS_AND_TRANSFORMS} binary_cross_entropy ctc_loss grid_sample nanquantile polar "
        "quantile stft trace".split()
    ),
    "cuda": set(
        f"{_LOSSES} __pow__ __rpow__ acos asin cosh cosine_similarity cumprod cumsum dist erfinv exp expm1 group_norm "
        "layer_norm log log10 log1p log2 log_softmax logsumexp norm normalize pdist pow reciprocal renorm rsqrt sinh "
        "softmax softmin softplus sum tan".split()
    ),
}
_CAST_ANYWHERE = set[str]().union(*_LOWERED.values(), *_RAISED.values())


class _Thread(threading.local):
    def __init__(self) -> None:
        self.settings = {"cpu": (False, bfloat16), "cuda": (False, float16)}  # whether it is on, and the lower dtype
        self.outer: list[tuple[bool, dtype]] = []


_thread = _Thread()


def _with_casts(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def cast(tensor: Tensor) -> Tensor:
        kind = tensor.device.type
        if not is_autocast_enabled(kind) or not tensor.dtype.is_floating_point or tensor.dtype is float64:
            return tensor
        if op.__name__ in _LOWERED[kind]:
            return tensor.to(get_autocast_dtype(kind))
        return tensor.to(float32) if op.__name__ in _RAISED[kind] else tensor

    if op.__name__ in _CAST_ANYWHERE and kwargs.get("out") is None and kwargs.get("dtype") is None:
        args, kwargs = map_tensors(cast, (args, kwargs))
    return op(*args, **kwargs)


def _switch(device_type: str, setting: tuple[bool, dtype]) -> None:
    was_on = any(enabled for enabled, _ in _thread.settings.values())
    _thread.settings[device_type] = setting
    if was_on != any(enabled for enabled, _ in _thread.settings.values()):
        (remove_mode if was_on else add_mode)(_with_casts)


@export
class autocast(ContextDecorator):
    """Inside a `with` block or a decorated function, this thread's products on one type of device run in `dtype`.

    That is by default bfloat16 on the CPU and float16 on CUDA. No cast is cached, whatever `cache_enabled` says.
    """

    def __init__(
        self, device_type: str, dtype: dtype | None = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        self.device, self.fast_dtype, self._enabled = device(device_type).type, dtype, enabled
        if enabled and not (self.device == "cpu" or (self.device == "cuda" and device_count())):
            self._disable(f"there is no {self.device} device")
        elif enabled and dtype not in (None, float16, bfloat16):
            self._disable(f"the dtype must be float16 or bfloat16, not {dtype}")

    def _disable(self, reason: str) -> None:
        warnings.warn(f"autocast is disabled: {reason}", stacklevel=3)
        self._enabled = False

    def __enter__(self) -> Self:
        before = _thread.settings.get(self.device, (False, float16))
        _thread.outer.append(before)
        _switch(self.device, (self._enabled, self.fast_dtype or before[1]))
        return self

    def __exit__(self, *exception: object) -> None:
        _switch(self.device, _thread.outer.pop())


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` knows this type of device."""
    return device_type in _LOWERED


@export
def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread is inside an enabled `autocast` for a type of device."""
    return device_type in _thread.settings and _thread.settings[device_type][0]


@export
def get_autocast_dtype(device_type: str) -> dtype:
    """The dtype that `autocast` lowers products to on a type of device."""
    return _thread.settings.get(device_type, (False, float16))[1]
