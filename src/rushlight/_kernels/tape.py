"""Differentiates a long trace one operator at a time.

`push_forward` does the work within a step. Going step by step keeps Python's stack shallow, and lets
a change of zero stay zero where a slope is infinite: `x.clamp(min=0).sqrt()` has no NaN below zero.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rushlight._compiler.arithmetic import isnan
from rushlight._compiler.casts import cast, computed_in
from rushlight._compiler.derivatives import push_forward, with_derivative
from rushlight._compiler.ir import Value, select


def _opaque(value: Value) -> Value:
    """The same value, as one that a derivative does not see through."""
    return with_derivative(value)


class _Step(NamedTuple):
    result: Value
    operands: list[Value]  # each is opaque, and belongs to this step


class Tape:
    def __init__(self, steps: Sequence[_Step] = (), sources: Sequence[tuple[Value, Value]] = ()) -> None:
        self._steps, self._sources = list(steps), list(sources)

    def start(self, argument: Value, converted: Value) -> Value:
        """What steps should use for an argument of the loop."""
        self._sources.append((argument, _opaque(converted)))
        return self._sources[-1][1]

    def step(self, compute: Callable[..., Value], operands: Sequence[Value]) -> Value:
        own = [_opaque(each) for each in operands]
        self._steps.append(_Step(compute(*own), own))
        return self._steps[-1].result

    def finish(self, result: Value, converted: Value, keeps_arguments: bool = False) -> Value:
        """`converted`, with the derivatives of `result` of every order.

        With `keeps_arguments` these count as using every argument, so that none is left out of their loops.
        """
        rules = [
            (argument, partial(self._derivative, result, start, keeps_arguments))
            for argument, start in self._sources
            if start.dtype.is_floating_point
        ]
        finished = with_derivative(converted, *rules)
        if keeps_arguments:
            finished.operands += tuple(argument for argument, _ in self._sources)
        return finished

    def _derivative(self, result: Value, start: Value, keeps_arguments: bool, change: Value, _: Value) -> Any:
        """The rule for one argument. It gives None if the result does not depend on it."""
        longer = Tape(self._steps, self._sources)
        changes = {start.number: longer.start(change, cast(change, computed_in(start.dtype)))}
        for value, operands in self._steps:
            total, incoming = None, []
            for operand in operands:
                if (moved := changes.get(operand.operands[0].number)) is None:
                    continue
                incoming.append(moved := _opaque(moved))
                if (term := push_forward(value, operand, moved, {})) is not None:
                    term = term if term is moved else select((moved == 0) & isnan(term), 0, term)
                    total = term if total is None else total + term
            if total is not None:
                changes[value.number] = total
                longer._steps.append(_Step(total, operands + incoming))
        if (found := changes.get(result.number)) is None:
            return None
        return longer.finish(found, cast(found, start.dtype), keeps_arguments)
