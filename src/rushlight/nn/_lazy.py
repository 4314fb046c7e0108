"""Layers that take their number of input features from the first input that they see."""

from typing import Any, ClassVar

from rushlight import Tensor, no_grad
from rushlight._dispatch.registry import public
from rushlight.nn import _convolution, _normalization
from rushlight.nn._linear import Linear
from rushlight.nn._making import refuse
from rushlight.nn._module import Module
from rushlight.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy


class LazyModuleMixin(Module):
    """Before the first call, runs `initialize_parameters` on its arguments, and then becomes `cls_to_become`."""

    cls_to_become: ClassVar[type[Module] | None] = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self.register_load_state_dict_pre_hook(_lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(_infer_parameters, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Override this to `materialize` the parameters and buffers, and to fill them."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters")

    def has_uninitialized_params(self) -> bool:
        """Whether any of the module's own parameters and buffers has no shape yet."""
        return any(map(is_lazy, (*self._parameters.values(), *self._buffers.values())))

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            value = state_dict.get(prefix + name)
            if is_lazy(tensor) and isinstance(value, Tensor) and not is_lazy(value):
                tensor.materialize(value.shape)

    def _infer_parameters(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> None:
        module.initialize_parameters(*args, **kwargs or {})
        if module.has_uninitialized_params():
            problem = "initialize_parameters left a parameter or buffer without a shape"
            raise RuntimeError(f"{type(module).__name__}: {problem}")
        for name in "_initialize_hook", "_load_hook":
            if hasattr(module, name):
                getattr(module, name).remove()
                delattr(module, name)
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become


# The hooks are functions, since a bound method would keep its module from being freed.


def _infer_parameters(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    module._infer_parameters(module, args, kwargs)


def _lazy_load_hook(module: Any, *args: Any) -> None:
    module._lazy_load_hook(*args)


class _LazyLayer(LazyModuleMixin):
    """Takes the arguments of the layer that it becomes, but for the first."""

    _size_attribute: ClassVar[str]  # the first

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for table, lazy in ((self._parameters, UninitializedParameter), (self._buffers, UninitializedBuffer)):
            for name, tensor in table.items():
                if tensor is not None and tensor.ndim:
                    table[name] = lazy(device=tensor.device, dtype=tensor.dtype)

    def reset_parameters(self) -> None:
        if getattr(self, self._size_attribute):
            super().reset_parameters()  # type: ignore[misc]

    def _size_of(self, input: Tensor) -> int:
        raise NotImplementedError

    def _shape_of(self, name: str, size: int) -> tuple[int, ...]:
        raise NotImplementedError

    @no_grad()
    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        size = self._size_of(input)
        shapes = {
            tensor: self._shape_of(name, size)
            for name, tensor in (*self._parameters.items(), *self._buffers.items())
            if is_lazy(tensor)
        }
        setattr(self, self._size_attribute, size)
        for tensor, shape in shapes.items():
            tensor.materialize(shape)
        if shapes:  # otherwise they came from a state dict
            self.reset_parameters()


@public("nn")
class LazyLinear(_LazyLayer, Linear):
    """`Linear` without `in_features`."""

    cls_to_become = Linear
    _size_attribute = "in_features"

    def _size_of(self, input: Tensor) -> int:
        return input.size(-1)

    def _shape_of(self, name: str, size: int) -> tuple[int, ...]:
        return (self.out_features, size) if name == "weight" else (self.out_features,)


class _LazyConvXdMixin(_LazyLayer):
    _size_attribute = "in_channels"

    def _get_num_spatial_dims(self) -> int:
        return len(self.kernel_size)

    def _get_in_channels(self, input: Tensor) -> int:
        if input.ndim - (rank := self._get_num_spatial_dims()) not in (1, 2):
            problem = f"must have {rank + 1} or {rank + 2} dimensions, but has shape {list(input.shape)}"
            raise refuse(self, "input", problem, RuntimeError)
        return input.size(-1 - rank)

    def _size_of(self, input: Tensor) -> int:
        if (channels := self._get_in_channels(input)) % self.groups:
            raise refuse(self, "input", f"has {channels} channels, which do not make {self.groups} groups")
        return channels

    def _shape_of(self, name: str, size: int) -> tuple[int, ...]:
        rows, columns = (size, self.out_channels) if self.transposed else (self.out_channels, size)
        return (rows, columns // self.groups, *self.kernel_size) if name == "weight" else (self.out_channels,)


class _LazyNormBase(_LazyLayer):
    _size_attribute = "num_features"

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, *args, **kwargs)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.cls_to_become is not None:
            cls._input_ranks = getattr(cls.cls_to_become, "_input_ranks", ())  # type: ignore[attr-defined]

    def _size_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.size(1)

    def _shape_of(self, name: str, size: int) -> tuple[int, ...]:
        return (size,)


@public("nn")
class LazyConv1d(_LazyConvXdMixin, _convolution.Conv1d):
    """`Conv1d` without `in_channels`."""

    cls_to_become = _convolution.Conv1d


@public("nn")
class LazyConv2d(_LazyConvXdMixin, _convolution.Conv2d):
    """`Conv2d` without `in_channels`."""

    cls_to_become = _convolution.Conv2d


@public("nn")
class LazyConv3d(_LazyConvXdMixin, _convolution.Conv3d):
    """`Conv3d` without `in_channels`."""

    cls_to_become = _convolution.Conv3d


@public("nn")
class LazyConvTranspose1d(_LazyConvXdMixin, _convolution.ConvTranspose1d):
    """`ConvTranspose1d` without `in_channels`."""

    cls_to_become = _convolution.ConvTranspose1d


@public("nn")
class LazyConvTranspose2d(_LazyConvXdMixin, _convolution.ConvTranspose2d):
    """`ConvTranspose2d` without `in_channels`."""

    cls_to_become = _convolution.ConvTranspose2d


@public("nn")
class LazyConvTranspose3d(_LazyConvXdMixin, _convolution.ConvTranspose3d):
    """`ConvTranspose3d` without `in_channels`."""

    cls_to_become = _convolution.ConvTranspose3d


@public("nn")
class LazyBatchNorm1d(_LazyNormBase, _normalization._BatchNorm):
    """`BatchNorm1d` without `num_features`."""

    cls_to_become = _normalization.BatchNorm1d


@public("nn")
class LazyBatchNorm2d(_LazyNormBase, _normalization._BatchNorm):
    """`BatchNorm2d` without `num_features`."""

    cls_to_become = _normalization.BatchNorm2d


@public("nn")
class LazyBatchNorm3d(_LazyNormBase, _normalization._BatchNorm):
    """`BatchNorm3d` without `num_features`."""

    cls_to_become = _normalization.BatchNorm3d


@public("nn")
class LazyInstanceNorm1d(_LazyNormBase, _normalization._InstanceNorm):
    """`InstanceNorm1d` without `num_features`."""

    cls_to_become = _normalization.InstanceNorm1d


@public("nn")
class LazyInstanceNorm2d(_LazyNormBase, _normalization._InstanceNorm):
    """`InstanceNorm2d` without `num_features`."""

    cls_to_become = _normalization.InstanceNorm2d


@public("nn")
class LazyInstanceNorm3d(_LazyNormBase, _normalization._InstanceNorm):
    """`InstanceNorm3d` without `num_features`."""

    cls_to_become = _normalization.InstanceNorm3d
