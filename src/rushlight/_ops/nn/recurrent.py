"""The steps of recurrent cells, and their run along a batch of sequences.

A step takes what the input contributes to the gates, which one product gives for all steps at once, and the
state: `(hidden,)` or `(hidden, cell)`. Everything between two products is one fused kernel.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from rushlight._compiler.functions import sigmoid, tanh
from rushlight._compiler.ir import Value, select
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._ops.arranging.joins import cat
from rushlight._ops.nn.linear import linear
from rushlight._tensor import Tensor

State: TypeAlias = tuple[Tensor, ...]


class Weights(NamedTuple):
    """Those of one layer in one direction."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None


Step: TypeAlias = Callable[[Tensor, State, Weights], State]


@private_elementwise()
def rnn_tanh(input: Value, recurrent: Value) -> Value:
    return tanh(input + recurrent)


@private_elementwise()
def rnn_relu(input: Value, recurrent: Value) -> Value:
    total = input + recurrent
    return select(total <= 0, 0, total)


@private_elementwise()
def lstm_gates(input: Value, forget: Value, candidate: Value, output: Value, cell: Value) -> tuple[Value, Value]:
    cell = sigmoid(forget) * cell + sigmoid(input) * tanh(candidate)
    return sigmoid(output) * tanh(cell), cell


@private_elementwise()
def gru_gates(
    reset: Value, update: Value, new: Value, reset_h: Value, update_h: Value, new_h: Value, hidden: Value
) -> Value:
    candidate = tanh(new + sigmoid(reset + reset_h) * new_h)
    return candidate + sigmoid(update + update_h) * (hidden - candidate)


def _recurrent(state: State, weights: Weights) -> Tensor:
    return linear(state[0], weights.weight_hh, weights.bias_hh)


def _lstm_step(input: Tensor, state: State, weights: Weights) -> State:
    hidden, cell = lstm_gates(*(input + _recurrent(state, weights)).chunk(4, -1), state[1])
    return hidden if weights.weight_hr is None else linear(hidden, weights.weight_hr), cell


def _gru_step(input: Tensor, state: State, weights: Weights) -> State:
    return (gru_gates(*input.chunk(3, -1), *_recurrent(state, weights).chunk(3, -1), state[0]),)


# By PyTorch's name for the kind of cell: its step, and how many gates it has.
CELLS: dict[str, tuple[Step, int]] = {
    "RNN_TANH": (lambda input, state, weights: (rnn_tanh(input, _recurrent(state, weights)),), 1),
    "RNN_RELU": (lambda input, state, weights: (rnn_relu(input, _recurrent(state, weights)),), 1),
    "LSTM": (_lstm_step, 4),
    "GRU": (_gru_step, 3),
}


def _like(gates: Tensor, state: State) -> State:
    """Autocast lowers the gates. Where PyTorch runs a layer as one fused operator, its results are lowered too."""
    return tuple(each.to(gates.dtype) for each in state)


def run_cell(mode: str, input: Tensor, state: State, weights: Weights) -> State:
    gates = linear(input, weights.weight_ih, weights.bias_ih)
    state = CELLS[mode][0](gates, state, weights)
    return _like(gates, state) if state[-1].dtype is not gates.dtype and gates.is_cuda else state


def run_layer(
    mode: str, data: Tensor, batch_sizes: Sequence[int], initial: State, weights: Weights, backwards: bool
) -> tuple[Tensor, State]:
    """The outputs, packed like `data`, and the state in which each sequence ends.

    `data` has the rows of each step in turn, `batch_sizes` of them. A sequence that is shorter comes later in
    the batch, so going forwards rows drop out of the state, and going backwards they join it.
    """
    step, direction = CELLS[mode][0], -1 if backwards else 1
    gates = linear(data, weights.weight_ih, weights.bias_ih)
    inputs = gates.split(list(batch_sizes))
    state, rows = initial, batch_sizes[0]
    outputs: list[Tensor] = []
    ended = []
    for input, size in zip(inputs[::direction], batch_sizes[::direction], strict=True):
        if size < rows:
            if outputs:
                ended.append(tuple(each[size:] for each in state))
            state = tuple(each[:size] for each in state)
        elif size > rows:
            state = tuple(cat([each, first[rows:size]]) for each, first in zip(state, initial, strict=True))
        state, rows = step(input, state, weights), size
        outputs.append(state[0])
    output, state = (
        cat(outputs[::direction]),
        tuple(map(cat, zip(state, *ended[::-1], strict=True))) if ended else state,
    )
    is_plain_lstm = mode == "LSTM" and weights.weight_hr is None and batch_sizes[0] == batch_sizes[-1]
    if state[-1].dtype is not gates.dtype and (is_plain_lstm or gates.is_cuda):
        return output.to(gates.dtype), _like(gates, state)
    return output, state
