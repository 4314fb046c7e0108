"""The adaptive softmax (Grave et al., 2017)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import rushlight
from rushlight import Tensor
from rushlight._dispatch.registry import public
from rushlight.nn._containers import ModuleList, Sequential
from rushlight.nn._linear import Linear
from rushlight.nn._making import Device, Dtype, refuse
from rushlight.nn._module import Module


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


@public("nn")
class AdaptiveLogSoftmaxWithLoss(Module):
    """A softmax over many classes, numbered from the commonest down, that splits them into clusters at `cutoffs`.

    The `head` scores the first cluster's classes and the other clusters. Each of those has a layer in `tail`, which
    is `div_value` times as narrow as the last, and runs only for the samples whose target it holds.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Device = None,
        dtype: Dtype = None,
    ) -> None:
        super().__init__()
        ends = [*cutoffs, n_classes]
        if len(ends) < 2 or any(low >= high or high != int(high) for low, high in itertools.pairwise([0, *ends])):
            raise refuse(self, "cutoffs", f"must be rising integers from 1 to {n_classes - 1}, but is {cutoffs}")
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, ends
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = ends[0], len(ends) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head, self.tail = Linear(in_features, self.head_size, head_bias, device, dtype), ModuleList()
        for number, (low, high) in enumerate(itertools.pairwise(ends), 1):
            widths = in_features, int(in_features // div_value**number), high - low
            self.tail.append(Sequential(*(Linear(*pair, False, device, dtype) for pair in itertools.pairwise(widths))))

    def reset_parameters(self) -> None:
        for layer in self.head, *itertools.chain(*self.tail):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """The log-probability of each target, and minus their mean."""
        if target_.ndim > 1 or input_.shape[:-1] != target_.shape or not input_.ndim:
            problem = (
                f"must have a row for each target, but the shapes are {list(input_.shape)} and {list(target_.shape)}"
            )
            raise refuse(self, "input_", problem, RuntimeError)
        input, target = input_.reshape(-1, input_.size(-1)), target_.reshape(-1)
        if ((target < 0) | (target >= self.n_classes)).any():
            raise refuse(self, "target_", f"must hold classes from 0 to {self.n_classes - 1}", RuntimeError)
        in_head, output = target.clone(), input.new_zeros(len(target))
        for number, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            if len(rows := ((target >= low) & (target < high)).nonzero().squeeze(1)):
                in_head[rows] = self.shortlist_size + number
                output[rows] = _picked(self.tail[number](input[rows]), target[rows] - low).to(output.dtype)
        output = output + _picked(self.head(input), in_head)
        return _ASMoutput(output.view(target_.shape), -output.mean())

    def _get_full_log_prob(self, input: Tensor, head_output: Tensor) -> Tensor:
        first, *clusters = head_output.log_softmax(1).split([self.shortlist_size, *[1] * self.n_clusters], 1)
        rest = [layer(input).log_softmax(1) + cluster for layer, cluster in zip(self.tail, clusters, strict=True)]
        return rushlight.cat([first, *rest], 1)

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class, for each row."""
        return self._get_full_log_prob(input, self.head(input))

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class for each row. The tail runs only where the head prefers a cluster."""
        scores = self.head(input)
        best = scores.argmax(1)
        if (is_open := best >= self.shortlist_size).any():
            best[is_open] = self._get_full_log_prob(input[is_open], scores[is_open]).argmax(1)
        return best


_ASMoutput.__module__ = "rushlight.nn.modules.adaptive"  # which pickles name


def _picked(scores: Tensor, classes: Tensor) -> Tensor:
    return scores.log_softmax(1).gather(1, classes.unsqueeze(1)).squeeze(1)
