"""Calls a module that has hooks."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from rushlight import Tensor, _core
from rushlight._autograd.graph import Gradients, Node, attach_results, edge_of
from rushlight._nn.hook_tables import hooks_for

Values: TypeAlias = tuple[Any, ...]


class BackwardHookFunctionBackward(Node):
    """Shows the gradients of several values to `visit` at once, and passes on what it returns."""

    __slots__ = ("count", "places", "visit")

    def __init__(self, values: Values, places: list[int], visit: Callable[[Values], Values]) -> None:
        super().__init__([edge_of(values[place]) for place in places])
        self.count, self.places, self.visit = len(values), places, visit

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        by_place = dict(zip(self.places, grads, strict=True))
        changed = self.visit(tuple(map(by_place.get, range(self.count))))
        return [changed[place] for place in self.places]


def _differentiable(values: Values) -> list[int]:
    return [place for place, value in enumerate(values) if isinstance(value, Tensor) and value.requires_grad]


def _watched(values: Values, visit: Callable[[Values], Values], stand_in: Callable[[Tensor], Tensor]) -> Values:
    if not (places := _differentiable(values)):
        return values
    replaced = {place: stand_in(values[place].detach()) for place in places}
    attach_results(list(replaced.values()), BackwardHookFunctionBackward(values, places, visit))
    return tuple(replaced.get(place, value) for place, value in enumerate(values))


def _through(hooks: list[tuple[Callable[..., Any], Any]], module: Any, grads: Values, *others: Values) -> Values:
    for hook, _ in hooks:
        if (changed := hook(module, grads, *others)) is not None:
            if not isinstance(changed, (tuple, list)) or len(changed) != len(grads):
                raise RuntimeError(
                    f"{type(module).__name__}: a backward hook must return None or a tuple of {len(grads)} gradients"
                )
            grads = tuple(changed)
    return grads


class _BackwardHooks:
    """The backward hooks of one call. They see the gradients of its positional arguments and of its results."""

    def __init__(self, module: Any, args: Values) -> None:
        self.module = module
        self.before, self.after = (
            hooks_for(module._hooks_on_call, "pre backward"),
            hooks_for(module._hooks_on_call, "backward"),
        )
        self.absent = None if _differentiable(args) else (None,) * len(args)
        self.output_grads: Values | None = None

    def at_outputs(self, grads: Values) -> Values:
        grads = _through(self.before, self.module, grads)
        if self.absent is None:
            self.output_grads = grads
        else:  # the pass will not reach the arguments
            _through(self.after, self.module, self.absent, grads)
        return grads

    def at_arguments(self, grads: Values) -> Values:
        output_grads, self.output_grads = self.output_grads, None
        return grads if output_grads is None else _through(self.after, self.module, grads, output_grads)

    def watch_arguments(self, args: Values) -> Values:
        return _watched(args, self.at_arguments, lambda tensor: tensor)

    def watch_result(self, result: Any) -> Any:
        # Copies, so that the next layer may write to them.
        if not isinstance(result, tuple):
            return _watched((result,), self.at_outputs, Tensor.clone)[0]
        items = _watched(result, self.at_outputs, Tensor.clone)
        return type(result)(*items) if hasattr(result, "_fields") else items


def _before_forward(module: Any, args: Values, kwargs: dict[str, Any]) -> tuple[Values, dict[str, Any]]:
    for hook, options in hooks_for(module._hooks_on_call, "pre forward"):
        if not options["with_kwargs"]:
            if (changed := hook(module, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        elif (changed := hook(module, args, kwargs)) is not None:
            if not isinstance(changed, tuple) or len(changed) != 2:
                raise RuntimeError(f"{type(module).__name__}: a forward pre-hook must return None or (args, kwargs)")
            args, kwargs = changed
    return args, kwargs


def call_with_hooks(module: Any, args: Values, kwargs: dict[str, Any]) -> Any:
    def run(hook: Callable[..., Any], options: dict[str, bool]) -> Any:
        changed = hook(module, args, kwargs, result) if options["with_kwargs"] else hook(module, args, result)
        return result if changed is None else changed

    result, backward, pending = None, None, None
    try:
        args, kwargs = _before_forward(module, args, kwargs)
        versions = {}
        if _core.is_grad_enabled() and any(when.endswith("backward") for when, _, _ in module._hooks_on_call.values()):
            backward = _BackwardHooks(module, args)
            args = backward.watch_arguments(args)
            versions = {place: args[place]._version for place in _differentiable(args)}
        result = module.forward(*args, **kwargs)
        if any(args[place]._version != version for place, version in versions.items()):
            raise RuntimeError(f"{type(module).__name__}: has a backward hook, so it must not change its input inplace")
        pending = hooks_for(module._hooks_on_call, "forward")
        while pending:
            result = run(*pending.pop(0))
    except Exception:
        for hook, options in hooks_for(module._hooks_on_call, "forward") if pending is None else pending:
            if options["always_call"]:
                run(hook, options)
        raise
    return result if backward is None else backward.watch_result(result)
