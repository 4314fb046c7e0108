"""The backward pass's walk over the nodes, from the latest to the earliest, with no recursion."""

from operator import attrgetter

import cython
from cython import cast
from cython.cimports.rushlight._core.graph import Node
from cython.cimports.rushlight._core.native import i64
from cython.cimports.rushlight._core.tensor import Flag, TensorBase, is_tensor

TURN = cython.declare(object, attrgetter("turn"))


def nodes_behind(roots: object, earliest: i64 = 0) -> list:
    """The nodes in the order in which a pass pops them. It leaves out calls from before the turn `earliest`.

    A leaf follows right after the last node that gives it a gradient, so that no gradient waits in memory.
    """
    seen: set = set()
    calls: list = []
    node: Node
    target: Node
    edges, done = roots, 0
    while True:
        for edge in edges:
            if edge is not None:
                target = edge[0]
                if target.turn <= earliest and target not in seen:  # a leaf's turn is positive
                    seen.add(target)
                    calls.append(target)
        if done == len(calls):
            break
        edges, done = cast(Node, calls[done]).edges, done + 1
    calls.sort(key=TURN)
    order: list = []
    for node in reversed(calls):
        add_leaves(node.edges, seen, order)
        order.append(node)
    add_leaves(roots, seen, order)
    return order


@cython.cfunc
def add_leaves(edges: object, seen: set, order: list) -> object:
    target: Node
    for n in range(len(edges) - 1, -1, -1):
        if (edge := edges[n]) is not None:
            target = edge[0]
            if target.turn > 0 and target not in seen:
                seen.add(target)
                order.append(target)


def ways_to(targets: set, roots: object) -> tuple:
    """The order of a pass that needs only the targets' gradients, and for each node in it the edges to follow."""
    node: Node
    earliest = max([-abs(node.turn) for node in targets])
    order: list = []
    ways: dict = {}
    for node in nodes_behind(roots, earliest):
        edges = [edge if edge is not None and edge[0] in ways else None for edge in node.edges]
        if any(edges):
            ways[node] = edges
        elif node in targets:
            ways[node] = ()
        else:
            continue
        order.append(node)
    return order, ways


@cython.cfunc
@cython.exceptval(-1, check=False)
def fits(grad: object, output: tuple) -> cython.int:
    """Whether a gradient is a plain tensor with the shape and the dtype of an output."""
    if not is_tensor(grad) or cast(TensorBase, grad)._flags & (Flag.OWN_GEOMETRY | Flag.FLIPPED):
        return 0
    tensor, shape = cast(TensorBase, grad), cast(tuple, output[0])
    if tensor.dtype is not output[1] or not isinstance(cast(object, shape), tuple) or tensor.ndim != len(shape):
        return 0
    for d in range(tensor.ndim):
        if tensor.sizes[d] != cast(cython.longlong, shape[d]):
            return 0
    return 1


def traverse(
    order: list, edges: object, grads: object, retain_graph: cython.bint, guide: object, ways: dict | None, watched: set
) -> None:
    """`edges` and `grads` are at first the roots and their seeds, and then what the last node gave.

    `guide.added(total, grad, edge, origin)` sums gradients, and makes one fit its tensor.
    `guide.step(node, grads, edges)` stands in for `backward` at leaves, at nodes with hooks and at those `watched`.
    """
    arrived: dict = {}
    node: Node = None
    target: Node
    slots: list
    output: cython.Py_ssize_t
    while True:
        for n in range(min(len(edges), len(grads))):
            edge, grad = edges[n], grads[n]
            if edge is None or grad is None:
                continue
            target, output = edge
            slots = arrived.get(target)
            if slots is None:
                slots = arrived[target] = [None] * len(target.outputs)
            if slots[output] is None and fits(grad, target.outputs[output]):
                slots[output] = grad
            else:
                slots[output] = guide.added(slots[output], grad, edge, node)
        if not order:
            return
        node = order.pop()
        grads = arrived.pop(node, None)
        edges = node.edges if ways is None else ways[node]
        grad, slots = None, None  # so that no gradient outlives its use
        if grads is None:
            if not edges or not node.runs_without_gradient:
                edges = grads = ()
                continue
            grads = [None] * len(node.outputs)
        if not edges or node.hooks or (watched and node in watched):
            grads = guide.step(node, grads, edges)
        else:
            grads = node.backward(grads, edges)
        if edges and not retain_graph:
            node.release()
