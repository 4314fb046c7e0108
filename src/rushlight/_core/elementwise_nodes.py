"""Records elementwise calls, and runs their gradients. `_dispatch/elementwise_gradients.py` works out the plans."""

import cython
from cython import cast
from cython.cimports.rushlight._core.dispatch import call_handling
from cython.cimports.rushlight._core.dtypes import Category
from cython.cimports.rushlight._core.elementwise import Elementwise
from cython.cimports.rushlight._core.graph import (
    Node,
    Saved,
    attach_results,
    edge_of,
    freed_error,
    new_node,
    saved,
    spare,
)
from cython.cimports.rushlight._core.tensor import Flag, TensorBase, is_tensor


@cython.final
@cython.cclass
class Plan:
    """How to differentiate one kind of call, which keeps the arguments and the results at these places.

    `loop` takes the gradients of the results and then what was kept; it is None if there is nothing to compute.
    `sources` says which of its results each gradient is, with None for the incoming one.
    """

    node_class = cython.declare(object, visibility="readonly")
    arguments = cython.declare(tuple, visibility="readonly")
    results = cython.declare(tuple, visibility="readonly")
    loop: object
    sources: tuple
    spares: cython.bint

    def __init__(
        self, node_class: object, arguments: tuple, results: tuple, loop: object, sources: tuple, spares: cython.bint
    ) -> None:
        self.node_class, self.arguments, self.results = node_class, arguments, results
        self.loop, self.sources, self.spares = loop, sources, spares


@cython.cclass
class ElementwiseNode(Node):
    plan: Plan
    kept: list

    def backward(self, grads: object, needs: object) -> object:
        sources = self.plan.sources
        if self.plan.loop is None:
            return [grads[0]] * len(sources)
        if self.kept is None:
            raise freed_error(self)
        operands = list(grads)
        if len(operands) > 1:
            given = [each for each in operands if each is not None]
            operands = [given[0].new_zeros(()) if each is None else each for each in operands]
        for each in self.kept:
            operands.append(cast(Saved, each).unpack(self) if type(each) is Saved else each)
        results = self.plan.loop(*operands)
        if type(results) is not tuple:
            results = (results,)
        return [grads[0] if each is None else results[each] for each in sources]

    def release(self) -> None:
        for each in self.kept or ():
            if type(each) is Saved:
                self.kept = None


@cython.ccall
def planned_node(plan: Plan, edges: list, values: object, results: tuple) -> Node:
    """The node of a call with these arguments and results."""
    node: ElementwiseNode = new_node(plan.node_class, edges)
    node.plan, node.kept = plan, []
    for place in plan.arguments:
        value = values[place]
        node.kept.append(saved(cast(TensorBase, value), -1) if is_tensor(value) else value)
    for place in plan.results:
        node.kept.append(saved(results[place], place))
    if plan.spares:
        spare(node.kept)
    return node


@cython.cclass
class ElementwiseRecorderBase:
    """Records the calls of one operator. A subclass has `positional`, `planned` and `write` for the rarer steps."""

    plans = cython.declare(dict, visibility="readonly")

    def __cinit__(self) -> None:
        self.plans = {}

    def __call__(self, op: Elementwise, args: tuple, kwargs: dict) -> object:
        if len(args) > op.positional:  # an older spelling, which the operator converts, or a mistake
            return op.implementation(*args, **kwargs)
        values: tuple = args[::-1] if op.reflected else args
        if kwargs:
            values = self.positional(op, values, kwargs)
        edges, traits = [], []
        for value in values:
            if is_tensor(value):
                tensor, edge = cast(TensorBase, value), edge_of(value)
                if edge is not None:
                    edges.append(edge)
                traits.append(tensor.dtype._code << 2 | (tensor.ndim == 0) << 1 | (edge is not None))
            elif isinstance(value, (int, float, complex)):
                traits.append(type(value))
            elif value is None or type(value) is str:
                traits.append(value)
            else:  # the operator converts it and calls itself again, or refuses it
                return op.implementation(*args, **kwargs)
        key = tuple(traits)
        if op.in_place:
            return self.write(op, args, kwargs, values, edges, key)
        result = call_handling(Flag.REQUIRES_GRAD, op, args, kwargs)
        if result is NotImplemented or not edges:
            return result
        results: tuple = result if type(result) is tuple else (result,)
        first: TensorBase = results[0]
        if first.dtype._category >= Category.FLOATING:
            plan = self.plans.get(key) or self.planned(op, values, key)
            attach_results(results, planned_node(plan, edges, values, results))
        return result
