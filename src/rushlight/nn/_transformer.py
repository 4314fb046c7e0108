"""The transformer: its layers, their stacks, and the whole. Shapes and masks are those of `MultiheadAttention`."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypeGuard

import rushlight
from rushlight import Tensor
from rushlight._dispatch.capacity import checked_count
from rushlight._dispatch.recording import is_recorded
from rushlight._dispatch.registry import public
from rushlight._ops.nn.switches import ENABLED
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn._activations import GELU, ReLU
from rushlight.nn._attention import MultiheadAttention
from rushlight.nn._containers import ModuleList
from rushlight.nn._dropout import Dropout
from rushlight.nn._linear import Linear
from rushlight.nn._making import Device, Dtype, constructor, refuse
from rushlight.nn._module import Module
from rushlight.nn._normalization import LayerNorm

Activation: TypeAlias = str | Callable[[Tensor], Tensor]
Mask: TypeAlias = Tensor | None


def _get_activation_fn(activation: str) -> Callable[[Tensor], Tensor]:
    if activation not in ("relu", "gelu"):
        raise RuntimeError(f"a transformer's 'activation' must be 'relu', 'gelu' or a function, not {activation!r}")
    return getattr(F, activation)


def _get_clones(module: Module, N: int) -> ModuleList:
    from copy import deepcopy

    return ModuleList(deepcopy(module) for _ in range(checked_count(N, "layers")))


def _additive(mask: Mask, like: Tensor) -> Mask:
    """A mask as what is added to the scores, which is how layers and blocks of other classes expect it."""
    if mask is None or mask.dtype is not rushlight.bool:
        return mask
    return rushlight.zeros_like(mask, dtype=like.dtype).masked_fill_(mask, -math.inf)


def _is_causal(mask: Mask, hint: bool | None) -> bool:
    if hint is not None or mask is None:
        return bool(hint)
    if mask.ndim != 2 or not mask.is_floating_point() or mask.is_meta:
        return False
    return mask.equal(Transformer.generate_square_subsequent_mask(len(mask), mask.device, mask.dtype))


class _Layer(Module):
    _attention_names: ClassVar[tuple[str, ...]]
    norm_first = False  # for a pickle that lacks it

    @constructor
    def _set_up(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        place: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._attention_names:
            self.add_module(name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **place))
        self.linear1 = Linear(d_model, dim_feedforward, **place)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **place)
        blocks = range(1, len(self._attention_names) + 2)
        for block in blocks:
            self.add_module(f"norm{block}", LayerNorm(d_model, layer_norm_eps, **place))
        for block in blocks:
            self.add_module(f"dropout{block}", Dropout(dropout))
        self.norm_first = norm_first
        self.activation = _get_activation_fn(activation) if isinstance(activation, str) else activation

    def __getstate__(self) -> dict[str, Any]:
        """A built-in activation is pickled by its name, which does not move."""
        names = [name for name in ("relu", "gelu") if self.activation is getattr(F, name)]
        return super().__getstate__() | ({"activation": names[0]} if names else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(activation := getattr(self, "activation", "relu"), str):
            self.activation = getattr(F, activation)

    def _with_residual(
        self, x: Tensor, norm: Module, block: Callable[..., Tensor], *args: Any, **kwargs: Any
    ) -> Tensor:
        if self.norm_first:
            return x + block(norm(x), *args, **kwargs)
        return norm(x + block(x, *args, **kwargs))

    # The blocks have PyTorch's names, since subclasses call and override them.

    def _sa_block(self, x: Tensor, attn_mask: Mask, key_padding_mask: Mask, is_causal: bool = False) -> Tensor:
        return self.dropout1(_attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal))

    def _through_linear_layers(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


def _attend(attention: Module, x: Tensor, source: Tensor, mask: Mask, padding: Mask, is_causal: bool) -> Tensor:
    return attention(
        x, source, source, attn_mask=mask, key_padding_mask=padding, need_weights=False, is_causal=is_causal
    )[0]


@public("nn")
class TransformerEncoderLayer(_Layer):
    """Self-attention and a feed-forward network, each added to its input and normalised after, or before."""

    __init__ = _Layer._set_up
    _attention_names = ("self_attn",)

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout2(self._through_linear_layers(x))

    def forward(
        self, src: Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None, is_causal: bool = False
    ) -> Tensor:
        masks = _additive(src_mask, src), _additive(src_key_padding_mask, src)
        x = self._with_residual(src, self.norm1, self._sa_block, *masks, is_causal=is_causal)
        return self._with_residual(x, self.norm2, self._ff_block)


@public("nn")
class TransformerDecoderLayer(_Layer):
    """An encoder layer that also attends to `memory`, between its two blocks."""

    __init__ = _Layer._set_up
    _attention_names = ("self_attn", "multihead_attn")

    def _mha_block(
        self, x: Tensor, mem: Tensor, attn_mask: Mask, key_padding_mask: Mask, is_causal: bool = False
    ) -> Tensor:
        return self.dropout2(_attend(self.multihead_attn, x, mem, attn_mask, key_padding_mask, is_causal))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout3(self._through_linear_layers(x))

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        x = self._with_residual(tgt, self.norm1, self._sa_block, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = self._with_residual(
            x, self.norm2, self._mha_block, memory, memory_mask, memory_key_padding_mask, memory_is_causal
        )
        return self._with_residual(x, self.norm3, self._ff_block)


class _Stack(Module):
    def _set_up(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        self.layers = _get_clones(layer, num_layers)
        self.num_layers, self.norm = num_layers, norm

    def _through_layers(self, x: Tensor, *args: Tensor, zeroed: Mask = None, **kwargs: Any) -> Tensor:
        for layer in self.layers:
            x = layer(x, *args, **kwargs)
        x = x if zeroed is None else x.masked_fill(zeroed.unsqueeze(-1), 0)
        return x if self.norm is None else self.norm(x)


def _is_usual(layer: Any) -> TypeGuard[TransformerEncoderLayer]:
    return (
        isinstance(layer, TransformerEncoderLayer)
        and isinstance(attention := getattr(layer, "self_attn", None), MultiheadAttention)
        and attention.batch_first
        and attention.num_heads % 2 == 0
        and attention.in_proj_bias is not None
        and not layer.norm_first
        and (layer.activation in (F.relu, F.gelu) or isinstance(layer.activation, (ReLU, GELU)))
    )


@public("nn")
class TransformerEncoder(_Stack):
    """Copies of an encoder layer, and then `norm`.

    With `enable_nested_tensor`, the usual kind of layer gives zeros for the padding at the ends of the sequences in
    inference. Whether it is at the ends is checked, whatever `mask_check` says.
    """

    enable_nested_tensor = mask_check = True  # for a pickle that lacks them

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        self._set_up(encoder_layer, num_layers, norm)
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check
        self.use_nested_tensor = enable_nested_tensor and _is_usual(encoder_layer)

    def _zeroed(self, src: Tensor, padding: Tensor) -> Mask:
        """The positions that PyTorch would leave out and then fill with zeros, which a mean over them shows."""
        layer = next(iter(self.layers), None)
        if not getattr(self, "use_nested_tensor", self.enable_nested_tensor) or not _is_usual(layer):
            return None
        if layer.training or is_recorded(src, *layer.parameters()) or rushlight.is_autocast_enabled():
            return None
        if src.ndim != 3 or padding.ndim != 2 or src.is_meta or not ENABLED["fastpath"]:
            return None
        padded = padding != 0
        return None if (padded[:, :-1] > padded[:, 1:]).any() else padded

    def forward(
        self, src: Tensor, mask: Mask = None, src_key_padding_mask: Mask = None, is_causal: bool | None = None
    ) -> Tensor:
        padding, mask = src_key_padding_mask, _additive(mask, src)
        zeroed = self._zeroed(src, padding) if padding is not None and mask is None else None
        padding = _additive(padding if zeroed is None else zeroed, src)
        return self._through_layers(
            src, zeroed=zeroed, src_mask=mask, is_causal=_is_causal(mask, is_causal), src_key_padding_mask=padding
        )


@public("nn")
class TransformerDecoder(_Stack):
    """Copies of a decoder layer, and then `norm`."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        self._set_up(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        return self._through_layers(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=_is_causal(tgt_mask, tgt_is_causal),
            memory_is_causal=memory_is_causal,
        )


@public("nn")
class Transformer(Module):
    """An encoder, and a decoder that attends to its output."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = "relu",
        custom_encoder: Module | None = None,
        custom_decoder: Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()

        def stacked(stack: Callable[..., Module], kind: type[_Layer], count: int) -> Module:
            layer = kind(
                d_model,
                nhead,
                dim_feedforward,
                dropout,
                activation,
                layer_norm_eps,
                batch_first,
                norm_first,
                bias,
                device,
                dtype,
            )
            return stack(layer, count, LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype))

        if custom_encoder is None:
            custom_encoder = stacked(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = stacked(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        batch_dim = 0 if self.batch_first else 1
        if src.ndim == tgt.ndim == 3 and src.shape[batch_dim] != tgt.shape[batch_dim]:
            raise refuse(self, "tgt", f"must have a batch of {src.shape[batch_dim]}, like 'src'", RuntimeError)
        for name, each in (("src", src), ("tgt", tgt)):
            if each.shape[-1] != self.d_model:
                raise refuse(self, name, f"must have {self.d_model} features, but has {each.shape[-1]}", RuntimeError)
        memory = self.encoder(src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal)
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    @staticmethod
    def generate_square_subsequent_mask(sz: int, device: Device = None, dtype: Dtype = None) -> Tensor:
        """A floating mask that hides from each position those after it."""
        places = rushlight.arange(sz, device=device)
        return rushlight.zeros(sz, sz, device=device, dtype=dtype).masked_fill_(places.unsqueeze(1) < places, -math.inf)
