"""`einsum`, as a chain of batched matrix products, which is planned from the equation and the shapes alone."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from operator import matmul, methodcaller, mul
from typing import Any, NamedTuple

from rushlight._core.caches import bounded_cache
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function
from rushlight._dispatch.traits import Policy, Trait, traits, under_autocast
from rushlight._tensor import Tensor

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_WINDOW = 32  # terms; to look no further keeps planning linear in their number
# A letter, or for a dimension under the ellipsis its position from the end, as "-1".
Label = str
# A function replaces the tensor in a slot. If it takes a second one, from another slot, that is used up.
_Step = tuple[Callable[..., Tensor], int, int | None]


class _Term(NamedTuple):
    """What the steps so far leave in one operand's slot."""

    slot: int
    sizes: dict[Label, int]  # in the order of the dimensions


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


def _term(steps: list[_Step], subscripts: str, shape: Sequence[int], slot: int) -> _Term:
    """An operand with each label once: a repeated one takes the diagonal."""
    labels, sizes = _labels(subscripts, len(shape) - len(subscripts) + 3, f"operand {slot}"), list(shape)
    if len(labels) != len(sizes):
        raise _bad_equation(f"operand {slot} has {len(sizes)} dimensions, but its subscripts are {subscripts!r}")
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first = labels.index(repeated[0])
        second = labels.index(repeated[0], first + 1)
        if sizes[first] != sizes[second]:
            both = f"{sizes[first]} and {sizes[second]}"
            raise _bad_equation(f"operand {slot} repeats the subscript {repeated[0]} for sizes {both}")
        steps.append((methodcaller("diagonal", 0, first, second), slot, None))
        del labels[second], sizes[second]
        labels.append(labels.pop(first))
        sizes.append(sizes.pop(first))
    return _Term(slot, dict(zip(labels, sizes, strict=True)))


def _sizes(terms: list[_Term]) -> dict[Label, int]:
    sizes: dict[Label, int] = {}
    for slot, own in terms:
        for label, size in own.items():
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                name = f"subscript {label}" if label in _LETTERS else f"dimension {label} of '...'"
                raise _bad_equation(f"{name} has size {size} in operand {slot}, but {sizes[label]} before")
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


def _summed(steps: list[_Step], term: _Term, kept: set[Label], sizes: dict[Label, int]) -> _Term:
    """The labels that are left are in the order of `sizes`, unless there is nothing to add up."""
    labels = list(term.sizes)
    if not (dropped := [d for d, label in enumerate(labels) if label not in kept]):
        return term
    if all(term.sizes[labels[d]] == 1 for d in dropped):
        steps.append((methodcaller("squeeze", dropped), term.slot, None))
        return _Term(term.slot, {label: size for label, size in term.sizes.items() if label in kept})
    rest = [label for label in sizes if label in term.sizes and label in kept]
    steps += _sum_steps(term, rest)
    return _Term(term.slot, {label: term.sizes[label] for label in rest})


def _sum_steps(term: _Term, rest: list[Label]) -> list[_Step]:
    """Leave only these labels, in this order. A sum comes last, so that its result is row-major."""
    labels = list(term.sizes)
    order = [*map(labels.index, rest), *(d for d, label in enumerate(labels) if label not in rest)]
    steps: list[_Step] = [(methodcaller("permute", order), term.slot, None)]
    if len(rest) < len(labels):
        steps.append((methodcaller("sum", list(range(len(rest), len(labels)))), term.slot, None))
    return steps


def _arrange(steps: list[_Step], term: _Term, *groups: list[Label]) -> None:
    """Gives the tensor one dimension for each group of labels. A label that it lacks has size 1."""
    labels = list(term.sizes)
    order = [labels.index(label) for group in groups for label in group if label in labels]
    if order != sorted(order):
        steps.append((methodcaller("permute", order), term.slot, None))
    shape = [math.prod([term.sizes.get(label, 1) for label in group]) for group in groups]
    steps.append((methodcaller("reshape", shape), term.slot, None))


def _transposed_product(left: Tensor, right: Tensor) -> Tensor:
    return right.mT @ left.mT


def _contracted(steps: list[_Step], left: _Term, right: _Term, needed: set[Label], sizes: dict[Label, int]) -> _Term:
    """The product of two terms, summed over the labels that are no longer `needed`.

    Labels keep the order that they have in `sizes`, which gives the result PyTorch's strides.
    """
    left = _summed(steps, left, needed.union(right.sizes), sizes)
    right = _summed(steps, right, needed.union(left.sizes), sizes)
    batch = [label for label in sizes if label in left.sizes and label in right.sizes and label in needed]
    depth = [label for label in left.sizes if label not in needed]
    rows = [label for label in sizes if label in left.sizes and label not in right.sizes]
    columns = [label for label in sizes if label in right.sizes and label not in left.sizes]
    order, multiply = batch + rows + columns, matmul
    if not depth:
        order = [label for label in sizes if label in order]
    elif rows and columns and list(sizes).index(columns[-1]) < list(sizes).index(rows[0]):
        order, multiply = batch + columns + rows, _transposed_product
    product = {label: sizes[label] for label in order}
    if depth:
        apart = [[label] for label in batch]
        _arrange(steps, left, *apart, rows, depth)
        _arrange(steps, right, *apart, depth, columns)
        steps += [(multiply, left.slot, right.slot), (methodcaller("view", list(product.values())), left.slot, None)]
    else:
        for term in (left, right):
            _arrange(steps, term, *[[label] for label in product])
        steps.append((mul, left.slot, right.slot))
    return _Term(left.slot, product)


def _contracted_all(steps: list[_Step], terms: list[_Term], result: list[Label], sizes: dict[Label, int]) -> _Term:
    """Always multiplies the two terms whose product is smallest, among the first `_WINDOW` that are left."""
    uses = Counter([*result, *(label for term in terms for label in term.sizes)])

    def needed(a: _Term, b: _Term) -> set[Label]:
        """The labels of the two that the rest of the work needs."""
        return {label for label in (*a.sizes, *b.sizes) if uses[label] > (label in a.sizes) + (label in b.sizes)}

    # A pair's size holds until one of the two is used up, since a label that a third term has lives on in its products.
    pairs: dict[tuple[int, int], int] = {}
    live: dict[int, _Term] = {}

    def enter(term: _Term) -> None:
        for slot, other in live.items():
            pair = min(slot, term.slot), max(slot, term.slot)
            pairs[pair] = math.prod([sizes[label] for label in needed(term, other)])
        live[term.slot] = term

    waiting = terms[::-1]
    while waiting or pairs:
        if waiting and len(live) < _WINDOW:
            enter(waiting.pop())
            continue
        used = min(zip(pairs.values(), pairs, strict=True))[1]
        left, right = map(live.pop, used)
        pairs = {pair: size for pair, size in pairs.items() if pair[0] in live and pair[1] in live}
        product = _contracted(steps, left, right, needed(left, right), sizes)
        uses.subtract([*left.sizes, *right.sizes])
        uses.update(list(product.sizes))
        enter(product)
    return live[0]


@bounded_cache
def _plan(inputs: str, output: str | None, *shapes: Sequence[int]) -> list[_Step]:
    """The steps that leave the result in the first slot."""
    subscripts = inputs.split(",")
    if len(subscripts) != len(shapes):
        raise _bad_equation(f"the equation names {len(subscripts)} operands, but there are {len(shapes)}")
    steps: list[_Step] = []
    terms = [_term(steps, each, shapes[slot], slot) for slot, each in enumerate(subscripts)]
    sizes = _sizes(terms)
    result = _result_labels(inputs, output, sizes)
    sizes = {label: sizes[label] for label in (*result, *sizes)}
    # A dimension that broadcasts is as good as absent, and so is a sum of one term.
    present = {(label, size) for label, size in sizes.items() if size != 1 or label in result or len(terms) == 1}
    terms = [_summed(steps, term, {label for label, _ in term.sizes.items() & present}, sizes) for term in terms]
    last = _contracted_all(steps, terms, result, sizes)
    steps += _sum_steps(last, result)
    if len(terms) > 2:  # PyTorch's strides then follow a plan of its own, and row-major ones allow every `view`
        steps.append((methodcaller("contiguous"), 0, None))
    return steps


@traits(Trait.VIEW)
@under_autocast(cpu=Policy.STEPS, cuda=Policy.LOWER)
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
        operands = args[1] if len(args) == 2 and isinstance(args[1], (list, tuple)) else args[1:]
    else:
        inputs, output = ",".join(map(_spelled, args[1::2])), _spelled(args[-1]) if len(args) % 2 else None
        operands = args[:-1:2]
    for each in operands:
        if not isinstance(each, Tensor):
            raise bad_argument(TypeError, "operands", f"must be tensors, but one is {type(each).__name__}")
    slots: dict[int, Tensor] = dict(enumerate(operands))
    for step, slot, other in _plan(inputs, output, *[each.shape for each in operands]):
        slots[slot] = step(slots[slot]) if other is None else step(slots[slot], slots.pop(other))
    return slots[0]
