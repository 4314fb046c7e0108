"""Records elementwise calls. Their gradients come from the element function's own trace, as one fused loop.

That loop is an elementwise operator too, so higher derivatives need nothing more.
"""

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd.graph import (
    REQUIRES_GRAD,
    edge_of,
    named_node,
)
from rushlight._autograd.writes import check_writable, record_write
from rushlight._compiler.casts import complex_of, computed_in
from rushlight._compiler.derivatives import dependencies, pull_back, with_derivative
from rushlight._compiler.ir import Value, constant, tracing
from rushlight._compiler.target import host
from rushlight._core import Category, Kind, bool_, call_handling
from rushlight._core.elementwise_nodes import ElementwiseNode, ElementwiseRecorderBase, Plan, planned_node
from rushlight._dispatch.element_functions import Definition
from rushlight._dispatch.promotion import argument_for
from rushlight._dispatch.rules import before_write, refuse_out, spares_from
from rushlight._tensor import Tensor

Build = Callable[[Definition, str, str], Any]
_FLOATING = int(Category.FLOATING)


def _plan(op: Any, build: Build, values: Sequence[Any], needed: Sequence[int]) -> Plan:
    definition: Definition = op.definition
    names = definition.names
    options = {name: value for name, value in zip(names, values, strict=False) if isinstance(value, str)}
    arguments = {
        name: argument_for(value)
        for name, value in zip(names, values, strict=False)
        if value is not None and name not in options
    }
    common = definition.common_dtype(arguments, options)
    working = computed_in(common)

    def unknown(name: str) -> Value:
        # A bare constant would lose its identity when it is widened to a vector.
        value = with_derivative(constant(0, bool_ if name in definition.masks else working))
        value.is_number = arguments[name].kind == Kind.NUMBER
        return value

    def differentiate(given: dict[str, Value]) -> list[Value | None]:
        """`given` has the gradients, and those arguments and results that are kept. The rest are never used."""
        inputs = {name: given[name] if name in given else unknown(name) for name in arguments}
        inputs = {name: each if working.is_complex else each.real for name, each in inputs.items()}
        results = definition.results(inputs, options)

        def like(result: Value, name: str) -> Value:
            """If anything in the call is complex, then the loop is given everything as complex."""
            return given[name] if result.dtype.is_complex else given[name].real

        saved = {each: like(each, name) for each, name in zip(results, result_names, strict=True) if name in given}
        gradients = []
        for place in needed:
            total = None
            for n, result in enumerate(results):
                change = pull_back(result, inputs[names[place]], like(result, grad_names[n]), saved)
                total = change if total is None else total if change is None else total + change
            gradients.append(total)
        return gradients

    with tracing(host()):
        trial = {name: unknown(name) for name in arguments}
        kinds = [each.dtype for each in definition.results(trial, options)]
        carried = complex_of(common) if any(kind.is_complex for kind in kinds) else common
        grad_names, result_names = (
            [f"{word} {n} of {op.__name__}" for n in range(len(kinds))] for word in ("grad", "result")
        )
        trial |= {name: constant(0, computed_in(carried)) for name in grad_names + result_names}
        gradients = differentiate(trial)
        used = dependencies(each for each in gradients if each is not None)
    computed = [n for n, each in enumerate(gradients) if each is not trial[grad_names[0]]]
    kept_arguments = [name for name in arguments if trial[name].number in used]
    kept_results = [name for name in result_names if trial[name].number in used]

    def backward(**given: Value) -> tuple[Value, ...]:
        found = differentiate(given)
        return tuple(constant(0, working) if (each := found[n]) is None else each for n in computed)

    loop = definition._replace(
        function=backward,
        parameters=(*grad_names, *kept_arguments, *kept_results),
        promote=lambda arguments: carried,
        takes_complex=True,
        masks=tuple(name for name in definition.masks if name in kept_arguments),
        tensors=(),
        checked=(),
    )
    return Plan(
        named_node(ElementwiseNode, op.__name__),
        tuple(map(names.index, kept_arguments)),
        tuple(map(result_names.index, kept_results)),
        build(loop, f"{op.__name__.strip('_')}_backward", "method") if computed else None,
        tuple(computed.index(n) if n in computed else None for n in range(len(needed))),
        spares_from(op) == 0,
    )


class ElementwiseRecorder(ElementwiseRecorderBase):
    """Records the calls of one elementwise operator."""

    def __init__(self, build: Build) -> None:
        self.build = build

    def positional(self, op: Any, values: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """The arguments in order, or none if there is nothing to record."""
        if (out := kwargs.get("out")) is None:
            return (*values, *map(kwargs.get, op.definition.names[len(values) :]))
        # A comparison has no gradient to lose, and a floating result cannot be cast to any other `out`.
        if isinstance(out, Tensor) and not out.requires_grad:
            if out.dtype._category < _FLOATING:
                return ()
            if call_handling(REQUIRES_GRAD, op, values, kwargs | {"out": None}).dtype is bool_:
                return ()
        raise refuse_out(op)

    def planned(self, op: Any, values: Sequence[Any], key: tuple[Any, ...]) -> Plan:
        needed = [place for place, value in enumerate(values) if edge_of(value)]
        self.plans[key] = _plan(op, self.build, values, needed)
        return self.plans[key]

    def write(
        self,
        op: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        values: Sequence[Any],
        edges: list[Any],
        key: tuple[Any, ...],
    ) -> Any:
        written = values[0]
        if not isinstance(written, Tensor) or written.dtype._category < _FLOATING:
            return call_handling(REQUIRES_GRAD, op, args, kwargs)
        check_writable(written, op.__name__)
        if not edges:
            return call_handling(REQUIRES_GRAD, op, args, kwargs)
        if key not in self.plans:  # let the operator refuse a bad call in its own words, before it is traced here
            call_handling(REQUIRES_GRAD, op, (written.detach().clone(), *args[1:]), kwargs)
        plan = self.plans.get(key) or self.planned(op, values, key)
        old_value, kept = edge_of(written), list(values)
        for place in plan.arguments:
            kept[place] = before_write(values[place], written)
        result = call_handling(REQUIRES_GRAD, op, args, kwargs)
        record_write(written, planned_node(plan, edges, kept, (written,)), old_value)
        return result
