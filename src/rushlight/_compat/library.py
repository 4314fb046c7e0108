"""`torch.library` and `torch.ops`: custom operators, which are the Python functions that define them."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import rushlight
from rushlight._compat.absent import refusal
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight._dispatch.recording import is_recorded

Function = Callable[..., Any]
_defined: dict[str, "CustomOperator"] = {}


class CustomOperator:
    """Runs its function unrecorded, and takes its gradient from `register_autograd`."""

    def __init__(self, name: str, function: Function) -> None:
        update_wrapper(self, function)
        self._name, self._function, self.default = name, function, self
        self._recorded: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not is_recorded(*tensors_in((args, kwargs))):
            return self._function(*args, **kwargs)
        from inspect import signature

        bound = signature(self._function).bind(*args, **kwargs)
        bound.apply_defaults()
        if self._recorded is None or bound.kwargs:
            raise refusal(f"the gradient of {self._name}, without register_autograd or with keyword-only arguments,")
        return self._recorded.apply(*bound.args)

    def register_fake(self, function: Function) -> Function:
        """Only a compiler would call the function."""
        return function

    def register_autograd(self, backward: Function, /, *, setup_context: Function | None = None) -> None:
        def forward(ctx: Any, *inputs: Any) -> Any:
            output = self._function(*inputs)
            if setup_context is not None:
                setup_context(ctx, inputs, output)
            return output

        members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        self._recorded = type(self._name.replace("::", "_"), (rushlight.autograd.Function,), members)


def custom_op(
    name: str, fn: Function | None = None, /, *, mutates_args: Any, device_types: Any = None, schema: str | None = None
) -> Any:
    """Makes `fn` the operator `torch.ops.<namespace>.<name>`. The options only describe it to a compiler."""
    if fn is None:
        return partial(custom_op, name, mutates_args=mutates_args)
    operator = _defined[name] = CustomOperator(name, fn)
    return operator


def register_fake(op: Any, func: Function | None = None, /, **options: Any) -> Any:
    """Only a compiler would call the function."""
    return partial(register_fake, op) if func is None else func


def register_autograd(op: Any, backward: Function, /, *, setup_context: Function | None = None) -> None:
    (_defined[op] if isinstance(op, str) else op).register_autograd(backward, setup_context=setup_context)


class Namespace:
    """`torch.ops`, or a namespace in it."""

    def __init__(self, name: str = "") -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__"):
            if not self._name:
                return Namespace(name)
            if self._name == "aten":
                from rushlight._compat.aten import aten_operator

                return aten_operator(name)
            if (operator := _defined.get(f"{self._name}::{name}")) is not None:
                return operator
        raise AttributeError(f"torch.ops.{self._name}.{name} is not available in rushlight")
