"""Derivatives of a whole function, from tensors to tensors.

`inputs`, and what `func` returns, are each a tensor or a tuple of them, and the results are nested to match.
`create_graph` makes the results differentiable. `strict` makes it an error for an output not to depend on
an input, where the derivative would otherwise be zeros.
"""

from collections.abc import Callable, Sequence
from typing import Any

from rushlight import Tensor
from rushlight._autograd.modes import enable_grad
from rushlight._dispatch.explanation import explain_all
from rushlight.autograd._passes import Passes

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Tensors = Tensor | tuple[Tensor, ...]


class _Call(Passes):
    """One recorded call of the user's function."""

    def __init__(self, name: str, func: Callable[..., Any], inputs: _Tensors, create_graph: bool, strict: bool) -> None:
        super().__init__(name, create_graph, strict)
        # New tensors, so that one which is passed twice, or which `func` also reaches itself, counts once.
        self.inputs = tuple(
            each.view_as(each) if create_graph and each.requires_grad else each.detach().requires_grad_()
            for each in self.as_tuple(inputs, "'inputs'")
        )
        returned = func(*self.inputs)
        self.outputs = self.as_tuple(returned, "what 'func' returns")
        self.takes_tuple, self.gives_tuple = isinstance(inputs, tuple), isinstance(returned, tuple)

    def as_tuple(self, value: Any, what: str) -> tuple[Tensor, ...]:
        items = value if isinstance(value, tuple) else (value,)
        for item in items:
            if not isinstance(item, Tensor):
                raise TypeError(f"{self.name}: {what} must be a tensor or a tuple of them, not {type(item).__name__}")
        return items

    def vectors(self, v: _Tensors | None, models: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if v is None:
            if len(models) != 1 or models[0].numel() != 1:
                raise RuntimeError(f"{self.name}: 'v' may be left out only where it would be a single number")
            return (models[0].new_ones(models[0].shape),)
        vectors = self.as_tuple(v, "'v'")
        given, wanted = ([list(each.shape) for each in tensors] for tensors in (vectors, models))
        if given != wanted:
            raise RuntimeError(f"{self.name}: 'v' must have the shapes {wanted}, but has {given}")
        return vectors

    def gradient(self) -> tuple[Tensor, ...]:
        if self.gives_tuple or self.outputs[0].numel() != 1:
            raise RuntimeError(f"{self.name}: 'func' must return one tensor of a single element")
        return self.pull(self.outputs, self.inputs, self.vectors(None, self.outputs), records=True)

    def jacobian(self, outputs: Sequence[Tensor], as_tuple: bool, strategy: str) -> Any:
        if strategy == "reverse-mode":
            table = self.by_rows(outputs, self.inputs)
        elif strategy == "forward-mode":
            table = self.by_columns(outputs, self.inputs)
        else:
            raise ValueError(f"{self.name}: the strategy must be 'reverse-mode' or 'forward-mode', not {strategy!r}")
        rows = tuple(self.results(row, self.takes_tuple) for row in table)
        return rows if as_tuple else rows[0]

    def results(self, tensors: Sequence[Tensor], as_tuple: bool) -> Any:
        results = tuple(each if self.create_graph else each.detach() for each in tensors)
        return results if as_tuple else results[0]

    def with_value(self, products: Sequence[Tensor], as_tuple: bool) -> tuple[Any, Any]:
        return self.results(self.outputs, self.gives_tuple), self.results(products, as_tuple)


@enable_grad()
def vjp(
    func: Callable[..., Any],
    inputs: _Tensors,
    v: _Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The function's value, and `v` times its Jacobian. `v` is shaped like the outputs."""
    call = _Call("vjp", func, inputs, create_graph, strict)
    return call.with_value(call.pull(call.outputs, call.inputs, call.vectors(v, call.outputs)), call.takes_tuple)


@enable_grad()
def jvp(
    func: Callable[..., Any],
    inputs: _Tensors,
    v: _Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The function's value, and its Jacobian times `v`, by two backward passes. `v` is shaped like the inputs."""
    call = _Call("jvp", func, inputs, create_graph, strict)
    return call.with_value(call.push(call.outputs, call.inputs, call.vectors(v, call.inputs)), call.gives_tuple)


@enable_grad()
def vhp(
    func: Callable[..., Any],
    inputs: _Tensors,
    v: _Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The value of a function that gives one number, and `v` times its Hessian."""
    call = _Call("vhp", func, inputs, create_graph, strict)
    return call.with_value(call.pull(call.gradient(), call.inputs, call.vectors(v, call.inputs)), call.takes_tuple)


@enable_grad()
def hvp(
    func: Callable[..., Any],
    inputs: _Tensors,
    v: _Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The value of a function that gives one number, and its Hessian times `v`. If that is symmetric, use `vhp`."""
    call = _Call("hvp", func, inputs, create_graph, strict)
    return call.with_value(call.push(call.gradient(), call.inputs, call.vectors(v, call.inputs)), call.takes_tuple)


@enable_grad()
def jacobian(
    func: Callable[..., Any],
    inputs: _Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """For each output and each input, the derivatives, with the output's dimensions and then the input's.

    It takes a backward pass for each element of the outputs or, in "forward-mode", of the inputs.
    `vectorize` changes nothing.
    """
    call = _Call("jacobian", func, inputs, create_graph, strict)
    return call.jacobian(call.outputs, call.gives_tuple, strategy)


@enable_grad()
def hessian(
    func: Callable[..., Any],
    inputs: _Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The `jacobian` of the gradient of a function that gives one number."""
    call = _Call("hessian", func, inputs, create_graph, strict)
    return call.jacobian(call.gradient(), call.takes_tuple, outer_jacobian_strategy)


explain_all(globals())
