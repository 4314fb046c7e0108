"""Records the calls of operators whose derivatives are rules, and runs those. `_dispatch/rules.py` reads the rules."""

import cython
from cython import cast
from cython.cimports.rushlight._core.dispatch import call_handling, call_pure
from cython.cimports.rushlight._core.graph import (
    Node,
    Saved,
    attach_result,
    edge_of,
    freed_error,
    new_node,
    saved,
    spare,
)
from cython.cimports.rushlight._core.native import MAX_DIMS
from cython.cimports.rushlight._core.tensor import Flag, TensorBase, is_tensor


class SavedItems(tuple):
    """A list of tensors, or of anything else, as it is kept."""

    __slots__ = ()


def saved_result(result: TensorBase) -> Saved:
    return saved(result, 0)


@cython.cfunc
def kept_items(items: object, read: object) -> object:
    if read is saved_result:
        return SavedItems([saved(item, n) if is_tensor(item) else item for n, item in enumerate(items)])
    if read is not Saved:
        return [read(item) if is_tensor(item) else None for item in items]
    for item in items:
        if is_tensor(item):
            return SavedItems([saved(each, -1) if is_tensor(each) else each for each in items])
    return list(items) if isinstance(items, list) else items


@cython.cfunc
def unpacked(kept: object, node: Node) -> object:
    if type(kept) is Saved:
        return cast(Saved, kept).unpack(node)
    return tuple([unpacked(item, node) for item in kept]) if type(kept) is SavedItems else kept


@cython.cfunc
def wanted(places: list, needs: object) -> list:
    return [any(needs[place]) if type(place) is slice else bool(needs[place]) for place in places]


@cython.cclass
class RuleNode(Node):
    """A subclass has `on_backend(rule, arguments)`, for tensors that are not the CPU's."""

    backend = cython.declare(object, visibility="readonly")
    # For each rule that is needed: the rule, its arguments, and where the edges of each of its inputs lie.
    steps = cython.declare(list, visibility="public")

    def backward(self, grads: object, needs: object) -> object:
        kept: list
        places: list
        if self.steps is None:
            raise freed_error(self)
        found = [None] * len(needs)
        for rule, kept, places in self.steps:
            grad_at, grads_at, needs_at = rule.places_from_engine
            if grad_at is not None and grads[0] is None:
                continue
            if needs is not self.edges and not any(wanted(places, needs)):
                continue
            arguments = [unpacked(each, self) for each in kept]
            if grad_at is not None:
                arguments[grad_at] = grads[0]
            if grads_at is not None:
                arguments[grads_at] = grads
            if needs_at is not None:
                arguments[needs_at] = wanted(places, needs)
            results = call_pure(rule.function, arguments) if self.backend is None else self.on_backend(rule, arguments)
            for place, result in zip(places, results, strict=True) if len(places) > 1 else ((places[0], results),):
                if result is not None:
                    found[place] = result
        return found

    def release(self) -> None:
        for step in self.steps or ():
            for each in step[1]:
                if type(each) is Saved or type(each) is SavedItems:
                    self.steps = None


@cython.cclass
class RuleRecorderBase:
    """Records the calls of one operator. A subclass has `refuse_out`, `prepare_write` and `finish` for rarer steps.

    Each of `rules` comes with the sources of its parameters: a place, the argument that it comes from, and
    what turns a tensor there into what is kept.
    """

    node_class: object
    rules: list
    positional: tuple
    defaults: dict
    varargs: object
    in_place: cython.bint
    spares_from = cython.declare(cython.int, visibility="public")

    def __init__(
        self, node_class: object, rules: list, positional: tuple, defaults: dict, varargs: object, in_place: cython.bint
    ) -> None:
        self.node_class, self.rules, self.in_place = node_class, rules, in_place
        self.positional, self.defaults, self.varargs = positional, defaults, varargs

    def __call__(self, op: object, args: tuple, kwargs: dict) -> object:
        values = self.defaults.copy()
        if kwargs:
            if kwargs.get("out") is not None:
                raise self.refuse_out(op)
            values.update(kwargs)
        for n in range(min(len(self.positional), len(args))):
            values[self.positional[n]] = args[n]
        if self.varargs is not None:
            values[self.varargs] = args[len(self.positional) :]
        edges: list = []
        needed = needed_rules(self.rules, values, edges)

        first = values.get(self.positional[0] if self.positional else self.varargs)
        written = first if self.in_place else None
        old_value = self.prepare_write(op, written, values, needed) if is_tensor(written) else None
        result = values["result"] = call_handling(Flag.REQUIRES_GRAD, op, args, kwargs)
        if not edges or result is NotImplemented or (written is None and result is first):
            return result
        if isinstance(result, tuple) and not result:
            return result

        node: RuleNode = new_node(self.node_class, edges)
        model: TensorBase = result[0] if isinstance(result, tuple) else result
        node.backend = model._storage.backend if model._flags & Flag.NOT_ON_CPU else None
        node.steps = [(rule, kept_for(rule, sources, values), places) for rule, sources, places in needed]
        if self.spares_from <= MAX_DIMS and highest_rank(args) >= self.spares_from:
            spare(node.steps)
        if written is None and result is model and model._base is None and model.dtype.is_floating_point:
            attach_result(model, node)
        else:
            self.finish(node, result, first, written, old_value)
        return result


@cython.cfunc
def highest_rank(args: tuple) -> cython.int:
    rank: cython.int = 0
    for each in args:
        if is_tensor(each):
            rank = max(rank, cast(TensorBase, each).ndim)
    return rank


@cython.cfunc
def needed_rules(rules: list, values: dict, edges: list) -> list:
    """The rules that have an input which needs its gradient. Their inputs' edges are added to `edges`."""
    needed = []
    for rule, sources in rules:
        if (condition := rule.condition) and values.get(condition[0]) not in condition[1]:
            continue
        own, places = [], []
        for name in rule.inputs:
            value = values.get(name)  # if it is missing, the operator will say so
            start = len(edges) + len(own)
            if isinstance(value, (list, tuple)):
                places.append(slice(start, start + len(value)))
                own.extend([edge_of(each) for each in value])
            else:
                places.append(start)
                own.append(edge_of(value))
        if any(own):
            needed.append((rule, sources, places))
            edges.extend(own)
    return needed


@cython.cfunc
def kept_for(rule: object, sources: list, values: dict) -> list:
    kept = [None] * len(rule.parameters)
    for place, name, read in sources:
        value = values[name]
        if is_tensor(value):
            kept[place] = saved(cast(TensorBase, value), -1) if read is Saved else read(value)
        elif isinstance(value, (list, tuple)):
            kept[place] = kept_items(value, read)
        elif read is Saved:
            kept[place] = value
    return kept
