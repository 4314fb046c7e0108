"""Linear maps, tables of vectors, and layers that only reshape."""

from collections.abc import Sequence
from typing import Any, Self

from rushlight import Tensor
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn._making import Device, Dtype, add_parameter, fill_by_fan, fill_weight_and_bias, refuse
from rushlight.nn._module import Module
from rushlight.nn.parameter import Parameter


class Identity(Module):
    """Returns its input. It accepts any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Module):
    """Merges the dimensions from `start_dim` to `end_dim`."""

    _repr_attributes = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class Unflatten(Module):
    """Splits one dimension into several."""

    _repr_attributes = ("dim", "unflattened_size")

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)


class Linear(Module):
    """input @ weight.T + bias."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Device = None, dtype: Dtype = None
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        add_parameter(self, "weight", (out_features, in_features), device, dtype)
        add_parameter(self, "bias", (out_features,), device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fill_weight_and_bias(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class Bilinear(Module):
    """input1 @ weight[k] @ input2 + bias[k], for each output feature k."""

    _repr_attributes = ("in1_features", "in2_features", "out_features")

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        add_parameter(self, "weight", (out_features, in1_features, in2_features), device, dtype)
        add_parameter(self, "bias", (out_features,), device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fill_by_fan(self.in1_features, self.weight, self.bias)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bias={self.bias is not None}"


class Embedding(Module):
    """Looks up a vector for each index. The one at `padding_idx` starts at zero and gets no gradient."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        if sparse:
            raise refuse(self, "sparse", "must be False, since gradients are always dense", NotImplementedError)
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise refuse(self, "padding_idx", f"is {padding_idx}, but there are {num_embeddings} rows", AssertionError)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        if _weight is None:
            add_parameter(self, "weight", (num_embeddings, embedding_dim), device, dtype)
            self.requires_grad_(not _freeze).reset_parameters()
        elif _weight.shape != (num_embeddings, embedding_dim):
            raise refuse(self, "_weight", f"must have shape {[num_embeddings, embedding_dim]}", AssertionError)
        else:
            self.register_parameter("weight", Parameter(_weight, not _freeze))

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A table that shares the memory of the matrix `embeddings`."""
        if embeddings.ndim != 2:
            raise AssertionError(f"from_pretrained: 'embeddings' must have 2 dimensions, but has {embeddings.ndim}")
        rows, width = embeddings.shape
        return cls(rows, width, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse, embeddings, freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        )

    def extra_repr(self) -> str:
        changed = self._changed_settings(padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False)
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])
