"""Tables of vectors."""

from typing import Self

from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn._making import Device, Dtype, add_parameter, constructor, refuse
from rushlight.nn._module import Module
from rushlight.nn.parameter import Parameter


def _table_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise AssertionError(f"from_pretrained: 'embeddings' must have 2 dimensions, but has {embeddings.ndim}")
    return embeddings.size(0), embeddings.size(1)


class _Table(Module):
    weight: Tensor

    @constructor
    def _set_up(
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
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise refuse(self, "padding_idx", f"is {padding_idx}, but there are {num_embeddings} rows", AssertionError)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        if _weight is None:
            add_parameter(self, "weight", (num_embeddings, embedding_dim), device, dtype)
            self.weight.requires_grad_(not _freeze)
            self.reset_parameters()
        elif _weight.shape != (num_embeddings, embedding_dim):
            raise refuse(self, "_weight", f"must have shape {[num_embeddings, embedding_dim]}", AssertionError)
        else:
            self.weight = Parameter(_weight, not _freeze)

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0


@public("nn")
class Embedding(_Table):
    """Looks up a vector for each index. The one at `padding_idx` starts at zero and gets no gradient."""

    __init__ = _Table._set_up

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
        rows, width = _table_shape(embeddings)
        return cls(
            num_embeddings=rows, embedding_dim=width, _weight=embeddings, _freeze=freeze, padding_idx=padding_idx,
            max_norm=max_norm, norm_type=norm_type, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse,
        )  # fmt: skip

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        )

    def extra_repr(self) -> str:
        changed = self._changed_settings(padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False)
        return ", ".join(
            [f"{self.num_embeddings}, {self.embedding_dim}", *changed, *self._changed_settings(sparse=False)]
        )


@public("nn")
class EmbeddingBag(_Table):
    """The "sum", "mean" or "max" of the vectors that each bag of indices names, leaving out `padding_idx`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        settings = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        self._set_up(num_embeddings, embedding_dim, *settings, _weight, False, device, dtype)
        self.mode, self.include_last_offset = mode, include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A table that shares the memory of the matrix `embeddings`."""
        settings = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        rows, width = _table_shape(embeddings)
        table = cls(rows, width, *settings, embeddings, include_last_offset, padding_idx)
        return table.requires_grad_(not freeze)

    def forward(self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None) -> Tensor:
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse)
        return F.embedding_bag(
            input, self.weight, offsets, *settings, per_sample_weights, self.include_last_offset, self.padding_idx
        )

    def extra_repr(self) -> str:
        changed = self._changed_settings(max_norm=None, norm_type=2, scale_grad_by_freq=False)
        last = [f"mode={self.mode!r}", *self._changed_settings(padding_idx=None)]
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed, *last])
