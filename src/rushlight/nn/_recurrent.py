"""Recurrent layers and their cells."""

from typing import Any

import rushlight
from rushlight import Tensor
from rushlight._nn.recurrent import CELLS, State, Weights, run_cell, run_layer
from rushlight._ops.capacity import checked_count
from rushlight.nn import functional as F
from rushlight.nn._making import Device, Dtype, add_parameter, fill_by_fan, refuse
from rushlight.nn._module import Module
from rushlight.nn.utils.rnn import PackedSequence


class _Recurrent(Module):
    def __init__(self, mode: str, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size, self.bias = mode, input_size, hidden_size, bias

    def reset_parameters(self) -> None:
        fill_by_fan(self.hidden_size, *self.parameters())

    def _check_input(self, input: Tensor, *ranks: int) -> None:
        if not isinstance(input, Tensor):
            raise refuse(self, "input", f"must be a Tensor, not {type(input).__name__}", TypeError)
        if input.ndim not in ranks:
            raise refuse(self, "input", f"must have {' or '.join(map(str, ranks))} dimensions, but has {input.ndim}")
        if input.shape[-1] != self.input_size:
            problem = f"must have {self.input_size} features, but has shape {list(input.shape)}"
            raise refuse(self, "input", problem, RuntimeError)

    def _state(self, hx: Any, input: Tensor, leading: tuple[int, ...], outputs: int) -> State:
        """The state to start from: `hx`, or zeros."""
        shapes = [(*leading, outputs), (*leading, self.hidden_size)][: 2 if self.mode == "LSTM" else 1]
        if hx is None:
            return tuple(input.new_zeros(shape) for shape in shapes)
        state = tuple(hx) if isinstance(hx, (tuple, list)) and self.mode == "LSTM" else (hx,)
        found = [tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__ for each in state]
        if found != shapes:
            raise refuse(self, "hx", f"must hold tensors of shapes {shapes}, but holds {found}", RuntimeError)
        if any(each.dtype is not input.dtype for each in state):
            raise refuse(self, "hx", f"must have the input's dtype, {input.dtype}", RuntimeError)
        return state


def _elman_mode(module: Module, nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise refuse(module, "nonlinearity", f"must be 'tanh' or 'relu', but is {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


class RNNBase(_Recurrent):
    """What RNN, LSTM and GRU share.

    The input is (steps, batch, features), or (batch, steps, features) with `batch_first`, or (steps, features),
    or a PackedSequence. A state is (layers * directions, batch, features). `dropout` acts between layers.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__(mode, input_size, hidden_size, bias)
        if mode not in CELLS:
            raise refuse(self, "mode", f"must be one of {list(CELLS)}, but is {mode!r}")
        for name, size in (("input_size", input_size), ("hidden_size", hidden_size), ("num_layers", num_layers)):
            if size <= 0:
                raise refuse(self, name, f"must be positive, but is {size}")
        if isinstance(dropout, bool) or not 0 <= dropout <= 1:
            raise refuse(self, "dropout", f"must be a number between 0 and 1, but is {dropout}")
        if not 0 <= proj_size < hidden_size or (proj_size and mode != "LSTM"):
            raise refuse(self, "proj_size", f"must be 0, or in an LSTM below 'hidden_size', but is {proj_size}")
        self.num_layers, self.batch_first, self.dropout = num_layers, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size
        gates, outputs = CELLS[mode][1] * hidden_size, proj_size or hidden_size
        for layer in range(checked_count(num_layers, "layers")):
            inputs = outputs * len(self._suffixes(0)) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {"weight_ih": (gates, inputs), "weight_hh": (gates, outputs)}
            shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)} if bias else {}
            shapes |= {"weight_hr": (proj_size, hidden_size)} if proj_size else {}
            for suffix in self._suffixes(layer):
                for name, shape in shapes.items():
                    add_parameter(self, name + suffix, shape, device, dtype)
        self.reset_parameters()

    def _suffixes(self, layer: int) -> list[str]:
        """How the names of a layer's parameters end, for each direction."""
        return [f"_l{layer}", f"_l{layer}_reverse"][: 2 if self.bidirectional else 1]

    def _weights(self, suffix: str) -> Weights:
        return Weights._make(getattr(self, name + suffix, None) for name in Weights._fields)

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        suffixes = (suffix for layer in range(self.num_layers) for suffix in self._suffixes(layer))
        return [[each for each in self._weights(suffix) if each is not None] for suffix in suffixes]

    def flatten_parameters(self) -> None:
        """Does nothing, since no device needs the weights in one block."""

    def _run(self, data: Tensor, batch_sizes: list[int], initial: State) -> tuple[Tensor, State]:
        starts, ends = zip(*(each.unbind() for each in initial), strict=True), []
        for layer in range(self.num_layers):
            if layer and self.dropout:
                data = F.dropout(data, self.dropout, self.training)
            outputs = []
            for direction, suffix in enumerate(self._suffixes(layer)):
                output, end = run_layer(
                    self.mode, data, batch_sizes, next(starts), self._weights(suffix), direction > 0
                )
                outputs.append(output)
                ends.append(end)
            data = rushlight.cat(outputs, 1) if self.bidirectional else outputs[0]
        return data, tuple(map(rushlight.stack, zip(*ends, strict=True)))

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """The last layer's output at every step, and the state after the last step."""
        depth, width = self.num_layers * len(self._suffixes(0)), self.proj_size or self.hidden_size
        output: Tensor | PackedSequence
        if isinstance(input, PackedSequence):
            self._check_input(input.data, 2)
            batch_sizes = input.batch_sizes.tolist()
            state = self._state(hx, input.data, (depth, batch_sizes[0]), width)
            data, state = self._run(input.data, batch_sizes, _reordered(state, input.sorted_indices))
            output, state = input._replace(data=data), _reordered(state, input.unsorted_indices)
        else:
            self._check_input(input, 2, 3)
            is_batched = input.ndim == 3
            steps = input.unsqueeze(1) if not is_batched else input.transpose(0, 1) if self.batch_first else input
            length, batch, _ = steps.shape
            if not length:
                raise refuse(self, "input", "must have at least one step", RuntimeError)
            state = self._state(hx, input, (depth, batch) if is_batched else (depth,), width)
            state = state if is_batched else tuple(each.unsqueeze(1) for each in state)
            output, state = self._run(steps.flatten(0, 1), [batch] * length, state)
            if is_batched:
                output = output.view(length, batch, output.shape[1])
                output = output.transpose(0, 1) if self.batch_first else output
            else:
                state = tuple(each.squeeze(1) for each in state)
        return output, state if self.mode == "LSTM" else state[0]

    def extra_repr(self) -> str:
        changed = self._changed_settings(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *changed])


def _reordered(state: State, order: Tensor | None) -> State:
    return state if order is None else tuple(each.index_select(1, order) for each in state)


class RNN(RNNBase):
    """Layers of `RNNCell` run along a sequence. `RNNBase` describes the shapes."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__(
            _elman_mode(self, nonlinearity),
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            0,
            device,
            dtype,
        )
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Layers of `LSTMCell` run along a sequence. `proj_size` narrows the output. `RNNBase` describes the shapes."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__(
            "LSTM",
            input_size,
            hidden_size,
            num_layers,
            bias,
            batch_first,
            dropout,
            bidirectional,
            proj_size,
            device,
            dtype,
        )


class GRU(RNNBase):
    """Layers of `GRUCell` run along a sequence. `RNNBase` describes the shapes."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__(
            "GRU", input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional, 0, device, dtype
        )


class _Cell(_Recurrent):
    def __init__(self, mode: str, input_size: int, hidden_size: int, bias: bool, device: Device, dtype: Dtype) -> None:
        super().__init__(mode, input_size, hidden_size, bias)
        gates = CELLS[mode][1] * hidden_size
        add_parameter(self, "weight_ih", (gates, input_size), device, dtype)
        add_parameter(self, "weight_hh", (gates, hidden_size), device, dtype)
        add_parameter(self, "bias_ih", (gates,), device, dtype, bias)
        add_parameter(self, "bias_hh", (gates,), device, dtype, bias)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        """The next state."""
        self._check_input(input, 1, 2)
        weights = Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        state = run_cell(self.mode, input, self._state(hx, input, input.shape[:-1], self.hidden_size), weights)
        return state if self.mode == "LSTM" else state[0]

    def extra_repr(self) -> str:
        relu = ["nonlinearity=relu"] if self.mode == "RNN_RELU" else []
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *self._changed_settings(bias=True), *relu])


class RNNCell(_Cell):
    """One step of an Elman network: "tanh" or "relu" of a linear map of the input and the state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__(_elman_mode(self, nonlinearity), input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = nonlinearity


class LSTMCell(_Cell):
    """One step of a long short-term memory, whose state is (hidden, cell). Its gates: input, forget, cell, output."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Device = None, dtype: Dtype = None
    ) -> None:
        super().__init__("LSTM", input_size, hidden_size, bias, device, dtype)


class GRUCell(_Cell):
    """One step of a gated recurrent unit. Its gates: reset, update, new."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Device = None, dtype: Dtype = None
    ) -> None:
        super().__init__("GRU", input_size, hidden_size, bias, device, dtype)
