"""`einsum`, as a chain of batched matrix products."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._core.errors import bad_argument, bad_call
from rushlight._ops.recording import composite
from rushlight._ops.registry import function
from rushlight._tensor import Tensor

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
# A letter, or for a dimension under the ellipsis its position from the end, as "-1".
Label = str


class _Term(NamedTuple):
    tensor: Tensor
    labels: list[Label]


def _bad_equation(problem: str) -> RuntimeError:
    return bad_call(RuntimeError, problem)


def _spelled(numbers: Sequence[Any]) -> str:
    """The subscripts that a list of numbers stands for."""
    if not all(n is ... or (isinstance(n, int) and 0 <= n < len(_LETTERS)) for n in numbers):
        raise bad_call(ValueError, f"a subscript in {list(numbers)} is neither ... nor from 0 to {len(_LETTERS) - 1}")
    return "".join("..." if n is ... else _LETTERS[n] for n in numbers)


def _labels(subscripts: str, covered: int, owner: str) -> list[Label]:
    """`covered` is the number of dimensions that an ellipsis stands for."""
    before, ellipsis, after = subscripts.partition("...")
    for letter in before + after:
        if letter not in _LETTERS:
            raise _bad_equation(f"the subscripts of {owner} must be letters and at most one '...', not {subscripts!r}")
    return [*before, *(str(d) for d in range(-covered if ellipsis else 0, 0)), *after]


def _term(subscripts: str, tensor: Tensor, position: int) -> _Term:
    """An operand with each label once: a repeated one takes the diagonal."""
    if not isinstance(tensor, Tensor):
        raise bad_argument(TypeError, "operands", f"must be tensors, but one is {type(tensor).__name__}")
    labels = _labels(subscripts, tensor.ndim - len(subscripts) + 3, f"operand {position}")
    if len(labels) != tensor.ndim:
        raise _bad_equation(f"operand {position} has {tensor.ndim} dimensions, but its subscripts are {subscripts!r}")
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first = labels.index(repeated[0])
        second = labels.index(repeated[0], first + 1)
        if tensor.shape[first] != tensor.shape[second]:
            sizes = f"{tensor.shape[first]} and {tensor.shape[second]}"
            raise _bad_equation(f"operand {position} repeats the subscript {repeated[0]} for sizes {sizes}")
        tensor = tensor.diagonal(0, first, second)
        labels = [label for d, label in enumerate(labels) if d not in (first, second)] + repeated[:1]
    return _Term(tensor, labels)


def _sizes(terms: list[_Term]) -> dict[Label, int]:
    sizes: dict[Label, int] = {}
    for position, (tensor, labels) in enumerate(terms):
        for label, size in zip(labels, tensor.shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                name = f"subscript {label}" if label in _LETTERS else f"dimension {label} of '...'"
                raise _bad_equation(f"{name} has size {size} in operand {position}, but {sizes[label]} before")
    return sizes


def _result_labels(inputs: str, output: str | None, sizes: dict[Label, int]) -> list[Label]:
    if output is None:
        output = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    labels = _labels(output, sum(label not in _LETTERS for label in sizes), "the result")
    for label in labels:
        if label not in sizes or labels.count(label) > 1:
            problem = "more than once" if label in sizes else "but no operand has"
            raise _bad_equation(f"the result has the subscript {label} {problem}")
    return labels


def _summed(term: _Term, kept: set[Label]) -> _Term:
    dims = [d for d, label in enumerate(term.labels) if label not in kept]
    if not dims:
        return term
    tensor = term.tensor
    only_ones = all(tensor.shape[d] == 1 for d in dims)
    return _Term(
        tensor.squeeze(dims) if only_ones else tensor.sum(dims), [each for each in term.labels if each in kept]
    )


def _arranged(term: _Term, *groups: list[Label]) -> Tensor:
    """The tensor with one dimension for each group of labels. A label that it lacks has size 1."""
    sizes = dict(zip(term.labels, term.tensor.shape, strict=True))
    order = [term.labels.index(label) for group in groups for label in group if label in sizes]
    return term.tensor.permute(order).reshape([math.prod(sizes.get(label, 1) for label in group) for group in groups])


def _contracted(left: _Term, right: _Term, needed: set[Label], sizes: dict[Label, int]) -> _Term:
    """The product of two terms, summed over the labels that are no longer `needed`."""
    left, right = _summed(left, needed | set(right.labels)), _summed(right, needed | set(left.labels))
    batch = [label for label in left.labels if label in right.labels and label in needed]
    depth = [label for label in left.labels if label not in needed]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]
    labels = batch + rows + columns
    if not depth:
        apart = [[label] for label in labels]
        return _Term(_arranged(left, *apart) * _arranged(right, *apart), labels)
    apart = [[label] for label in batch]
    product = _arranged(left, *apart, rows, depth) @ _arranged(right, *apart, depth, columns)
    return _Term(product.view([sizes[label] for label in labels]), labels)


def _cheapest_pair(terms: list[_Term], result: list[Label], sizes: dict[Label, int]) -> tuple[int, int, set[Label]]:
    """The two terms whose product is smallest, and the labels that the rest of the work needs."""
    choices = []
    for second in range(len(terms)):
        for first in range(second):
            needed = set(result).union(*(term.labels for n, term in enumerate(terms) if n not in (first, second)))
            size = math.prod(sizes[label] for label in needed & {*terms[first].labels, *terms[second].labels})
            choices.append((size, first, second, needed))
    return min(choices)[1:]


@composite
@function()
def einsum(*args: Any) -> Tensor:
    """Sums products of tensors as an equation says: `einsum("bij,bjk->bik", a, b)` is a batched matrix product.

    The operands may come as one list. Subscripts may also be numbers: `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    """
    if len(args) < 2:
        raise bad_call(ValueError, "needs an equation and operands, or operands each with a list of subscripts")
    if isinstance(args[0], str):
        inputs, arrow, rest = args[0].replace(" ", "").partition("->")
        output = rest if arrow else None
        operands = args[1] if len(args) == 2 and isinstance(args[1], list | tuple) else args[1:]
    else:
        inputs, output = ",".join(map(_spelled, args[1::2])), _spelled(args[-1]) if len(args) % 2 else None
        operands = args[:-1:2]
    subscripts = inputs.split(",")
    if len(subscripts) != len(operands):
        raise _bad_equation(f"the equation names {len(subscripts)} operands, but there are {len(operands)}")
    terms = [_term(each, operands[n], n) for n, each in enumerate(subscripts)]
    sizes = _sizes(terms)
    result = _result_labels(inputs, output, sizes)
    # A dimension that broadcasts is as good as absent.
    terms = [
        _summed(
            term, {label for label, size in zip(term.labels, term.tensor.shape, strict=True) if size == sizes[label]}
        )
        for term in terms
    ]
    while len(terms) > 1:
        first, second, needed = _cheapest_pair(terms, result, sizes)
        terms[first] = _contracted(terms[first], terms.pop(second), needed, sizes)
    tensor, labels = terms[0]
    if summed := [d for d, label in enumerate(labels) if label not in result]:
        tensor, labels = tensor.sum(summed), [label for label in labels if label in result]
    return tensor.permute([labels.index(label) for label in result])
