"""The backward pass: which nodes it visits, how gradients add up, and where they end."""

from _thread import RLock
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rushlight import _core
from rushlight._autograd.graph import NOT_STRIDED, AccumulateGrad, Edge, Node, Partial
from rushlight._core.backward_pass import traverse
from rushlight._core.memory_formats import contiguous_format
from rushlight._tensor import Tensor

# Gradients on their way to a `.grad`. They wait for the end of the pass, so that an error changes none.
Deposits = dict[AccumulateGrad, Tensor]

traversal = traverse  # which `detect_anomaly` replaces
_depositing = RLock()  # loops release the GIL, and threads may share a leaf


def _nodes_leading_to(targets: Collection[Node], roots: Sequence[Edge]) -> set[Node]:
    """The nodes that have a target somewhere behind them."""
    seen = {node for node, _ in roots}
    pending = list(seen)
    while pending:
        for edge in pending.pop().edges:
            if edge is not None and edge[0] not in seen:
                seen.add(edge[0])
                pending.append(edge[0])
    leading: set[Node] = set()
    for node in sorted(seen, key=lambda each: -each.turn):
        if any(edge is not None and (edge[0] in targets or edge[0] in leading) for edge in node.edges):
            leading.add(node)
    return leading


def conformed(grad: Tensor, edge: Edge, origin: Node | None) -> Tensor:
    """The gradient in the shape and dtype of the tensor it is for, which the forward call may have broadcast."""
    shape, kind = edge[0].outputs[edge[1]]
    if grad.shape != shape:
        try:
            grad = grad.sum_to_size(shape)
        except RuntimeError:
            name = "backward" if origin is None else origin.name()
            raise RuntimeError(
                f"{name}: got a gradient of shape {list(grad.shape)} for a tensor of shape {list(shape)}"
            ) from None
    return (
        grad if grad.dtype is kind else (grad if kind.is_complex or not grad.dtype.is_complex else grad.real).to(kind)
    )


class AfterPass:
    """A hook whose `call` comes once, when a pass that met it has written every `.grad`. `grad()` writes none."""

    __slots__ = ("call",)

    def __init__(self, call: Callable[[], object]) -> None:
        self.call = call

    def __call__(self, grad: Tensor) -> None:
        """Leaves the gradient as it is."""


def _run_hooks(node: Node, grads: list[Any], deposits: Deposits, afterwards: list[AfterPass]) -> None:
    for output, hooks in list((node.hooks or {}).items()):
        if (grad := grads[output]) is None:
            continue
        for hook in list(hooks.values()):
            if isinstance(hook, AfterPass) and getattr(node, "is_of_a_leaf", True):
                afterwards.append(hook)
            if hook is not None and (changed := hook(grad)) is not None:
                if not isinstance(changed, Tensor) or (changed.shape, changed.dtype) != (grad.shape, grad.dtype):
                    raise RuntimeError(
                        "backward: a hook must return None, or a tensor of the gradient's shape and dtype"
                    )
                grad = grads[output] = changed
        deposits.update((keeper, grad.clone()) for keeper, hook in hooks.items() if hook is None)


class _Guide:
    """The state of one pass, and its rarer steps."""

    __slots__ = ("afterwards", "deposits", "found", "leading", "own", "targets")

    def __init__(self, roots: Sequence[Edge], wanted: Collection[Edge] | None) -> None:
        self.deposits: Deposits = {}
        self.afterwards: list[AfterPass] = []
        self.found: dict[Edge, Tensor] = {}
        self.own: set[Edge] = set()  # the edges whose total is a tensor of this pass alone, which may be added to
        self.targets = None if wanted is None else {node for node, _ in wanted}
        if self.targets is not None:
            self.leading = _nodes_leading_to(self.targets, roots)

    def added(self, total: Tensor | None, grad: Any, edge: Edge, origin: Node | None) -> Tensor:
        if type(grad) is Partial:
            if total is None:
                total = grad.values.new_zeros(edge[0].outputs[edge[1]][0])
            elif edge not in self.own or not total.is_contiguous():
                total = total.to_dense() if total._flags & NOT_STRIDED else total.clone(memory_format=contiguous_format)
            grad.add_to(total)
        elif total is None:
            return conformed(grad, edge, origin)
        elif edge in self.own and not _core.is_grad_enabled():
            total.add_(conformed(grad, edge, origin))
        else:
            total = total + conformed(grad, edge, origin)
            if total._flags & NOT_STRIDED:  # which cannot take a dense gradient in place
                return total
        self.own.add(edge)
        return total

    def visit(self, node: Node, grads: list[Any]) -> Sequence[Edge | None] | None:
        """The edges to follow from a node that has all its gradients, or None if the way ends here."""
        if node.hooks:
            _run_hooks(node, grads, self.deposits, self.afterwards)
        if (targets := self.targets) is None:
            if not isinstance(node, AccumulateGrad):
                return node.edges
            if node.is_of_a_leaf:
                self.deposits[node] = grads[0]
            return None
        if node in targets:
            self.found.update(((node, output), each) for output, each in enumerate(grads) if each is not None)
        if node not in self.leading:
            return None
        return [edge if edge and (edge[0] in self.leading or edge[0] in targets) else None for edge in node.edges]


def run_backward(
    roots: Sequence[Edge],
    seeds: Sequence[Tensor],
    retain_graph: bool | None,
    create_graph: bool,
    wanted: dict[Edge, AccumulateGrad | None] | None = None,
) -> dict[Edge, Tensor]:
    """Adds the gradient that reaches each leaf to its `.grad`. No `.grad` changes if this raises.

    With `wanted`, only those edges get theirs: added to the keeper given for each, or else returned.
    """
    guide = _Guide(roots, wanted)
    deposits, found = guide.deposits, guide.found
    was_recording = _core.is_grad_enabled()
    _core.set_recording(create_graph)
    try:
        traversal(roots, seeds, create_graph if retain_graph is None else retain_graph, guide, wanted is not None)
        if wanted:
            deposits.update((keeper, found.pop(edge)) for edge, keeper in wanted.items() if keeper and edge in found)
        with _depositing:
            while deposits:
                keeper, grad = deposits.popitem()
                # With our reference to the gradient gone, its storage shows whether anyone else has one.
                grad = grad.clone() if create_graph else _core.detached(grad)
                keeper.accumulate(grad)
        if guide.afterwards and (wanted is None or any(wanted.values())):
            for hook in dict.fromkeys(guide.afterwards):
                hook.call()
    finally:
        _core.set_recording(was_recording)
    return found
