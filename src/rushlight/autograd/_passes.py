"""Jacobians and their products with vectors, by backward passes. `functional` and `func` are built on them."""

from collections.abc import Sequence

from rushlight import Tensor, stack, zeros_like
from rushlight._autograd.api import grad

Tensors = Sequence[Tensor]
Blocks = list[list[Tensor]]  # for each output and each input, with the output's dimensions and then the input's


def _turned(block: Tensor, count: int) -> Tensor:
    """With the first `count` dimensions last."""
    return block.permute([*range(count, block.ndim), *range(count)])


class Passes:
    """Where an output does not depend on an input, its derivative is zeros, or with `strict` an error."""

    def __init__(self, name: str, create_graph: bool, strict: bool = False) -> None:
        self.name, self.create_graph, self.strict = name, create_graph, strict

    def pull(self, outputs: Tensors, inputs: Tensors, vectors: Tensors, records: bool = False) -> tuple[Tensor, ...]:
        """The vectors times the Jacobian of `outputs` in `inputs`."""
        live = [pair for pair in zip(outputs, vectors, strict=True) if pair[0].requires_grad]
        found: list[Tensor | None] = [None] * len(inputs)
        if live:
            roots, seeds = zip(*live, strict=True)
            wanted = [each for each in inputs if each.requires_grad]  # the weight of an integer result does not
            grads = iter(grad(roots, wanted, seeds, True, records or self.create_graph, allow_unused=True))
            found = [next(grads) if each.requires_grad else None for each in inputs]
        if self.strict and (len(live) < len(outputs) or any(each is None for each in found)):
            raise RuntimeError(
                f"{self.name}: an output or a derivative is independent of an input, and 'strict' is set"
            )
        if self.strict and self.create_graph and not all(each is not None and each.requires_grad for each in found):
            raise RuntimeError(f"{self.name}: a derivative is constant, and 'strict' and 'create_graph' are set")
        return tuple(zeros_like(input) if each is None else each for each, input in zip(found, inputs, strict=True))

    def weight_for(self, output: Tensor) -> Tensor:
        return zeros_like(output).requires_grad_()

    def transposed(self, outputs: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
        """The outputs and inputs of a linear function whose Jacobian is the transpose of that of `outputs`."""
        weights = [self.weight_for(each) for each in outputs]
        return self.pull(outputs, inputs, weights, records=True), weights

    def push(self, outputs: Tensors, inputs: Tensors, vectors: Tensors) -> tuple[Tensor, ...]:
        """The Jacobian of `outputs` in `inputs` times the vectors."""
        return self.pull(*self.transposed(outputs, inputs), vectors)

    def _blocks(self, output: Tensor, inputs: Tensors) -> list[Tensor]:
        rows = []
        for place in range(output.numel()):
            unit = output.new_zeros(output.shape)
            unit.view(-1)[place] = 1
            rows.append(self.pull([output], inputs, [unit]))
        return [
            stack([row[n] for row in rows]).reshape(output.shape + input.shape)
            if rows
            else input.new_zeros(output.shape + input.shape)
            for n, input in enumerate(inputs)
        ]

    def by_rows(self, outputs: Tensors, inputs: Tensors) -> Blocks:
        """The Jacobian, by a pass for each element of the outputs."""
        return [self._blocks(output, inputs) for output in outputs]

    def by_columns(self, outputs: Tensors, inputs: Tensors) -> Blocks:
        """The Jacobian, by a pass for each element of the inputs."""
        pulled, weights = self.transposed(outputs, inputs)
        columns = [[_turned(block, each.ndim) for block in self._blocks(each, weights)] for each in pulled]
        return [list(row) for row in zip(*columns, strict=True)]
