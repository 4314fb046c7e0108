"""What a tensor shows of autograd."""

from collections.abc import Callable, MutableMapping
from typing import Any

from rushlight import _core
from rushlight._autograd import api, modes
from rushlight._autograd.engine import run_backward
from rushlight._autograd.graph import REQUIRES_GRAD, Node, edge_of, hooks_of, keeper_of, version_of
from rushlight._autograd.writes import cut_history
from rushlight._core.errors import bad_argument
from rushlight._ops.recording import composite, without_gradient
from rushlight._ops.registry import FUNCTIONS, attribute, export, method, operator, publish
from rushlight._tensor import Tensor

for _each in (
    modes.no_grad,
    modes.enable_grad,
    modes.set_grad_enabled,
    modes.inference_mode,
    modes.is_inference_mode_enabled,
):
    export(_each)
FUNCTIONS["is_grad_enabled"] = _core.is_grad_enabled


class RemovableHandle:
    """Undoes the registration of a hook, when `remove` is called or a `with` block ends."""

    def __init__(self, hooks: MutableMapping[Any, Any], hook: Any) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook

    def remove(self) -> None:
        self._hooks.pop(self._key, None)

    def __enter__(self) -> "RemovableHandle":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


@attribute("grad_fn")
def _grad_fn(input: Tensor) -> Node | None:
    """The recorded call that made this tensor, or None for a leaf."""
    edge_of(input)
    return input._node


@attribute("is_leaf")
def _is_leaf(input: Tensor) -> bool:
    """Whether no recorded call made this tensor."""
    return _grad_fn(input) is None


@attribute("_version")
def _version(input: Tensor) -> int:
    """How many times this tensor, or a view or a `detach()` of it, has been written to."""
    return version_of(input)


def _get_grad(input: Tensor) -> Tensor | None:
    keeper = input._leaf
    return None if keeper is None else keeper.grad


def _set_grad(input: Tensor, grad: Tensor | None) -> None:
    if grad is not None:
        if not isinstance(grad, Tensor):
            raise TypeError(f"grad must be a Tensor or None, not {type(grad).__name__}")
        if grad is input or grad.shape != input.shape or grad.dtype is not input.dtype:
            raise RuntimeError(
                f"grad must be another tensor of shape {list(input.shape)} and dtype {input.dtype._name}"
            )
        if grad._storage.backend is not input._storage.backend and grad.device != input.device:
            raise RuntimeError(f"grad must be on '{input.device}', like its tensor, but is on '{grad.device}'")
    keeper_of(input).grad = grad


_GRAD = property(
    _get_grad,
    _set_grad,
    lambda input: _set_grad(input, None),
    "The sum of the gradients that `backward` has found, or None.",
)
publish(_GRAD, "grad", function=False, method=True)


def _stop_requiring_grad(input: Tensor) -> None:
    input._flags &= ~REQUIRES_GRAD
    if input._leaf is not None:
        input._leaf.is_of_a_leaf = False


@composite
@method()
def requires_grad_(input: Tensor, requires_grad: bool = True) -> Tensor:
    """Sets whether operators on this leaf are recorded."""
    if input.requires_grad and not _is_leaf(input):
        if not requires_grad:
            raise bad_argument(RuntimeError, "input", "is not a leaf, so it cannot stop requiring grad; use detach()")
    elif not requires_grad:
        _stop_requiring_grad(input)
    elif input.dtype.is_floating_point or input.dtype.is_complex:
        if input._leaf is not None:
            input._leaf.describe(input)
        if not input._flags & REQUIRES_GRAD:
            cut_history(input)
        keeper_of(input).is_of_a_leaf = True
        input._flags |= REQUIRES_GRAD
        input._base = None  # the graph ends here, whatever this was a view of
    else:
        raise bad_argument(
            RuntimeError,
            "input",
            f"has dtype {input.dtype._name}, but only floating and complex tensors can require grad",
        )
    return input


@composite
@operator()
def detach(input: Tensor) -> Tensor:
    """A tensor of the same memory that needs no gradient."""
    return _core.detached(input)


@without_gradient
@operator()
def detach_(input: Tensor) -> Tensor:
    """Makes this tensor a leaf that needs no gradient."""
    if input._node is not None:
        cut_history(input)
    input._base = input._node = None  # views are taken too, since many a result is one of a temporary
    _stop_requiring_grad(input)
    return input


@composite
@method()
def backward(
    input: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Adds this tensor's gradient to the `.grad` of every leaf behind it. See `autograd.backward`."""
    if inputs is None and (edge := edge_of(input)) and (gradient is None or isinstance(gradient, Tensor)):
        run_backward((edge,), (api.seed_for("backward", input, 0, gradient),), retain_graph, create_graph)
    else:
        api.backward(input, gradient, retain_graph, create_graph, inputs=inputs)


def _hooks(input: Tensor) -> dict[Any, Any]:
    if (edge := edge_of(input)) is None:
        raise bad_argument(RuntimeError, "input", "does not require grad")
    return hooks_of(*edge)


@composite
@method()
def register_hook(input: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Calls `hook` with each gradient of this tensor. A tensor that it returns takes the gradient's place."""
    if not callable(hook):
        raise bad_argument(TypeError, "hook", f"must be callable, not {type(hook).__name__}")
    return RemovableHandle(_hooks(input), hook)


@composite
@method()
def retain_grad(input: Tensor) -> None:
    """Makes `backward` fill in `.grad` for this tensor, though it is not a leaf."""
    hooks = _hooks(input)
    if not _is_leaf(input):
        hooks[keeper_of(input)] = None


@attribute("retains_grad")
def _retains_grad(input: Tensor) -> bool:
    """Whether `retain_grad` is in force."""
    return not _is_leaf(input) and input._leaf in _hooks(input)
