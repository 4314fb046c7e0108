"""What forward mode refuses. It differentiates the backward pass, which is right only where that is the true one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from rushlight import Tensor, detach, is_grad_enabled
from rushlight._autograd.function import Function, FunctionNode
from rushlight._autograd.graph import Moment, Node, edge_of
from rushlight._compiler.ir import is_inexact
from rushlight._core.backward_pass import ways_to
from rushlight._dispatch.modes import in_mode
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight._dispatch.traits import Trait


def _between(results: Sequence[Tensor], primals: Sequence[Tensor]) -> list[Node]:
    return ways_to({each._node for each in primals}, list(map(edge_of, results)))[0]


def refusing_lost_tangents(caller: str, primals: Sequence[Tensor]) -> AbstractContextManager[None]:
    """A tangent goes through `no_grad`, where nothing is recorded that could carry it."""

    def check(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        if not is_grad_enabled() and op is not detach and Trait.IMITATES not in op.traits:
            is_differentiable = any(is_inexact(each.dtype) for each in tensors_in(result))
            if is_differentiable and _between(list(tensors_in((args, kwargs))), primals):
                raise NotImplementedError(
                    f"{caller}: cannot carry a tangent through {op.__name__} under no_grad(), or inside a Function; "
                    "use detach() to stop it, or reverse mode (vjp or jacrev)"
                )
        return result

    return in_mode(check)


def refuse_own_gradients(caller: str, results: Sequence[Tensor], primals: Sequence[Tensor]) -> None:
    """A hand-written gradient, or a hook, says nothing about a tangent."""
    for node in _between(results, primals):
        if isinstance(node, FunctionNode):
            has_rule = node.function.jvp is not Function.jvp
            problem = "cannot use the 'jvp' rule of" if has_rule else "cannot carry a tangent through the Function"
            raise NotImplementedError(f"{caller}: {problem} {node.function.__name__}; use reverse mode (vjp or jacrev)")
        if any(table for key, table in (node.hooks or {}).items() if key != Moment.RETAINED):
            raise NotImplementedError(f"{caller}: cannot carry a tangent past a backward hook of {node.name()}")
