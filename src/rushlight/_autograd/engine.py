"""The backward pass: a loop over the nodes from the latest to the earliest, with no recursion."""

from collections.abc import Collection, Sequence
from heapq import heappop, heappush
from typing import Any

from rushlight import _core
from rushlight._autograd.graph import AccumulateGrad, Edge, Gradients, Node, Partial, with_recording
from rushlight._core.memory_formats import contiguous_format
from rushlight._tensor import Tensor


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
    for node in sorted(seen, key=lambda each: each.order):
        if any(edge is not None and (edge[0] in targets or edge[0] in leading) for edge in node.edges):
            leading.add(node)
    return leading


def conformed(grad: Tensor, node: Node, output: int, origin: Node | None) -> Tensor:
    """The gradient in the shape and dtype of the tensor it is for, which the forward call may have broadcast."""
    shape, kind = node.outputs[output]  # type: ignore[misc]
    if grad.shape != shape:
        try:
            grad = grad.sum_to_size(shape)
        except RuntimeError:
            name = "backward" if origin is None else origin.name()
            raise RuntimeError(
                f"{name}: got a gradient of shape {list(grad.shape)} for a tensor of shape {list(shape)}"
            ) from None
    return grad if grad.dtype is kind else grad.to(kind)


def _after_hooks(node: Node, grads: list[Tensor | None]) -> None:
    for output, hooks in list((node.hooks or {}).items()):
        # Those that keep `.grad` go last, to see what the others made of it.
        for _, hook in sorted(hooks.items(), key=lambda item: isinstance(item[0], AccumulateGrad)):
            if (grad := grads[output]) is not None and (changed := hook(grad)) is not None:
                if not isinstance(changed, Tensor) or (changed.shape, changed.dtype) != (grad.shape, grad.dtype):
                    raise RuntimeError(
                        "backward: a hook must return None, or a tensor of the gradient's shape and dtype"
                    )
                grads[output] = changed


class _Pass:
    __slots__ = ("arrived", "queue", "sums")

    def __init__(self) -> None:
        self.arrived: dict[Node, list[Any]] = {}
        self.queue: list[tuple[int, Node]] = []
        self.sums: set[Edge] = set()  # whose gradient so far is a tensor of our own, which may be added to

    def send(self, edges: Sequence[Any], grads: Gradients, origin: Node | None) -> None:
        for edge, grad in zip(edges, grads, strict=True):
            if not edge or grad is None:
                continue
            node, output = edge
            slots = self.arrived.get(node)
            if slots is None:
                slots = self.arrived[node] = [None] * len(node.outputs)
                heappush(self.queue, (-node.order, node))
            total = slots[output]
            if type(grad) is Partial:
                if total is None:
                    total = _core.full(node.outputs[output][0], 0, node.outputs[output][1])
                elif edge not in self.sums or not total.is_contiguous():
                    total = total.clone(memory_format=contiguous_format)
                grad.add_to(total)
                slots[output] = total
                self.sums.add(edge)
                continue
            grad = conformed(grad, node, output, origin)
            if total is None:
                slots[output] = grad
            elif edge in self.sums and not _core.is_grad_enabled():
                total.add_(grad)
            else:
                slots[output] = total + grad
                self.sums.add(edge)


def _run(
    roots: Sequence[Edge], seeds: Sequence[Tensor], retain_graph: bool, wanted: Collection[Edge] | None
) -> dict[Edge, Tensor]:
    state = _Pass()
    state.send(roots, seeds, None)
    targets = {node for node, _ in wanted or ()}
    leading = None if wanted is None else _nodes_leading_to(targets, roots)
    found: dict[Edge, Tensor] = {}
    while state.queue:
        node = heappop(state.queue)[1]
        grads = state.arrived.pop(node)
        if node.hooks:
            _after_hooks(node, grads)
        needs: Sequence[Any] = node.edges
        if leading is not None:
            if node in targets:
                found.update(((node, output), grad) for output, grad in enumerate(grads) if grad is not None)
            if node not in leading:
                continue
            needs = [edge if edge and (edge[0] in leading or edge[0] in targets) else None for edge in needs]
        elif type(node) is AccumulateGrad:
            found[node, 0] = grads.pop()
            continue
        state.send(needs, node.backward(grads, needs), node)
        if not retain_graph:
            node.release()
    return found


def run_backward(
    roots: Sequence[Edge],
    seeds: Sequence[Tensor],
    retain_graph: bool,
    create_graph: bool,
    wanted: Collection[Edge] | None = None,
) -> dict[Edge, Tensor]:
    """The gradients that reach the `wanted` edges, or else every leaf. No `.grad` changes if this raises."""
    return with_recording(_run, roots, seeds, retain_graph, wanted, enabled=create_graph)


def accumulate(found: dict[Edge, Tensor], keepers: dict[Edge, AccumulateGrad] | None, create_graph: bool) -> None:
    """Empties `found` into the `.grad` of the leaves, or of `keepers`."""

    def drain() -> None:
        while found:
            edge, grad = found.popitem()
            keeper = edge[0] if keepers is None else keepers.get(edge)
            if isinstance(keeper, AccumulateGrad):
                # With our reference to the gradient gone, its storage shows whether anyone else has one.
                grad = grad.clone() if create_graph else _core.detached(grad)
                keeper.accumulate(grad)

    with_recording(drain, enabled=create_graph)
