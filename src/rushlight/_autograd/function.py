"""`Function`: an operation whose gradient the user writes."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from rushlight import _core
from rushlight._autograd.graph import Edge, Gradients, Node, Saved, attach, edge_of, freed_error, with_recording
from rushlight._autograd.writes import check_writable, note_opaque_view, record_write
from rushlight._compiler.ir import is_inexact
from rushlight._tensor import Tensor


class FunctionCtx:
    """Carries what `forward` leaves for `backward`. Anything but a tensor may simply be set as an attribute."""

    needs_input_grad: tuple[bool, ...]

    # The names are mangled so that none can meet an attribute of the user's.
    __to_save: Sequence[Tensor | None] = ()
    __dirty: Sequence[Tensor] = ()
    __constant: Sequence[Tensor] = ()
    __materializes = True
    __node: Callable[[], "_FunctionNode | None"] | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors for `saved_tensors`, which raises if one has been changed since."""
        for position, tensor in enumerate(tensors):
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(
                    f"save_for_backward: argument {position} must be a tensor or None, not {type(tensor).__name__}"
                )
        self.__to_save = tensors

    def mark_dirty(self, *args: Tensor) -> None:
        """Names the inputs that `forward` changed in place. It must return them too."""
        self.__dirty = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Names the outputs that need no gradient."""
        self.__constant = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an unused output's gradient reaches `backward` as zeros, the default, or as None."""
        self.__materializes = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        if self.__node is None or (node := self.__node()) is None:
            raise RuntimeError("saved_tensors: can be read only once 'forward' has returned, while its graph lives")
        if node.saved is None:
            raise freed_error(node)
        return tuple([each and each.unpack(node) for each in node.saved])

    def _changed(self) -> Sequence[Tensor]:
        return self.__dirty

    def _hand_over(self, node: "_FunctionNode") -> tuple[Sequence[Tensor | None], Sequence[Tensor], Sequence[Tensor]]:
        """The tensors to save, the dirty ones and the constant ones. To keep them here could make a cycle."""
        marked = self.__to_save, self.__dirty, self.__constant
        self.__to_save = self.__dirty = self.__constant = ()
        self.__node, node.materializes = weakref.ref(node), self.__materializes
        return marked


class _FunctionNode(Node):
    __slots__ = ("blanks", "ctx", "function", "is_tensor", "materializes", "saved")

    views_can_be_retaken = False
    blanks: list[tuple[Any, ...] | None]  # for each output that is a tensor, its shape, dtype and device
    materializes: bool
    saved: list[Saved | None] | None

    def __init__(self, function: Any, ctx: FunctionCtx, args: Sequence[Any], edges: list[Edge | None]) -> None:
        super().__init__(edges)
        self.function, self.ctx, self.is_tensor = function, ctx, [isinstance(each, Tensor) for each in args]

    def name(self) -> str:
        return f"{self.function.__name__}Backward"

    def __getattr__(self, name: str) -> Any:
        """A result's `grad_fn` shows the context."""
        return getattr(self.ctx, name)

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        if self.materializes:
            model = next(grad for grad in grads if grad is not None)
            grads = [
                model.new_zeros(blank[0], dtype=blank[1], device=blank[2]) if grad is None and blank else grad
                for grad, blank in zip(grads, self.blanks, strict=True)
            ]
        returned = self.function.backward(self.ctx, *grads)
        found, count = returned if isinstance(returned, tuple) else (returned,), len(self.edges)
        if len(found) < count or any(each is not None for each in found[count:]):
            raise RuntimeError(f"{self.name()}: returned {len(found)} gradients, but 'forward' took {count} arguments")
        for position, (grad, is_tensor) in enumerate(zip(found, self.is_tensor, strict=False)):
            if grad is not None and not is_tensor:
                raise RuntimeError(f"{self.name()}: gradient {position} must be None, as its argument is no tensor")
            if grad is not None and not isinstance(grad, Tensor):
                raise TypeError(
                    f"{self.name()}: gradient {position} must be a tensor or None, not {type(grad).__name__}"
                )
        return found[:count]

    def release(self) -> None:
        if self.saved:
            self.saved = None


def _place_among(tensor: Any, values: Sequence[Any]) -> int | None:
    return next((place for place, value in enumerate(values) if value is tensor), None)


def _own_result(output: Tensor, args: Sequence[Any], earlier: Sequence[Any]) -> Tensor:
    """An output as a tensor that the node may be attached to, which is a view only if it shows an argument."""
    is_taken = output.requires_grad or _place_among(output, (*args, *earlier)) is not None
    result = with_recording(output.as_subclass, type(output), enabled=False) if is_taken else output
    if not any(isinstance(each, Tensor) and each._storage is result._storage for each in args):
        result._base = None
    elif result._base is not None:
        result._history = result._base._history
    return result


def _record(node: _FunctionNode, args: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
    """The outputs as the caller gets them, with the node attached."""
    name = node.function.__name__
    to_save, dirty, constant = node.ctx._hand_over(node)
    for tensor in dirty:
        if _place_among(tensor, args) is None or _place_among(tensor, outputs) is None:
            raise RuntimeError(f"{name}: a tensor given to mark_dirty must be both an argument and an output")
        if tensor._base is not None and len(outputs) > 1:
            raise RuntimeError(f"{name}: changes a view in place, and so must have only one output")
        check_writable(tensor, name)
        _core.begin_write(tensor, "input", True)  # it may have been written through NumPy, unseen

    node.blanks = [(each.shape, each.dtype, each.device) if isinstance(each, Tensor) else None for each in outputs]
    results: list[Any] = []
    for place, output in enumerate(outputs):
        if not isinstance(output, Tensor) or not is_inexact(output.dtype):
            node.outputs.append(None)
        elif _place_among(output, constant) is not None:
            node.outputs.append(None)
            output = output.detach() if output.requires_grad else output
        elif _place_among(output, dirty) is not None:
            record_write(output, node, None)
        else:
            output = _own_result(output, args, results)
            if output._base is not None:
                note_opaque_view(output._base, node)
            node.outputs.append((output.shape, output.dtype))
            attach(output, node, place)
        results.append(output)

    def saved(tensor: Tensor) -> Saved:
        is_input = _place_among(tensor, args) is not None and _place_among(tensor, dirty) is None
        return Saved(tensor, None if is_input else _place_among(tensor, outputs))

    node.saved = [None if each is None else saved(each) for each in to_save]
    return results


class Function:
    """An operation with a hand-written gradient. A subclass defines static methods, and is called through `apply`.

    It defines `forward(ctx, *args)`, or else `forward(*args)` and `setup_context(ctx, inputs, output)`.
    Its `backward(ctx, *grads)` takes a gradient for each output and returns one, or None, for each argument.
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Computes the outputs. Nothing that it calls is recorded."""
        raise NotImplementedError("Function: a subclass must define 'forward'")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """Fills in the context, for a `forward` that does not take it."""
        raise NotImplementedError("Function: this subclass does not define 'setup_context'")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Turns the gradients of the outputs into those of the arguments."""
        raise NotImplementedError("Function: a subclass must define 'backward' to be differentiated")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(f"{type(self).__name__}: is not called through an instance; use {type(self).__name__}.apply")

    @classmethod
    def _run(cls, ctx: FunctionCtx, args: tuple[Any, ...]) -> Any:
        if cls.setup_context is Function.setup_context:
            return cls.forward(ctx, *args)
        output = cls.forward(*args)
        cls.setup_context(ctx, args, output)
        return output

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`, and records it if an argument requires grad."""
        takes_context = cls.setup_context is Function.setup_context
        if kwargs or (not takes_context and getattr(cls.forward, "__defaults__", None)):
            args = _by_position(cls.forward, takes_context, args, kwargs)
        ctx, edges = FunctionCtx(), list(map(edge_of, args))
        ctx.needs_input_grad = tuple(map(bool, edges))
        returned = with_recording(cls._run, ctx, args, enabled=False)
        if not _core.is_grad_enabled() or not any(edges):
            return with_recording(_without_history, returned, args, ctx._changed(), enabled=False)
        node = _FunctionNode(cls, ctx, args, edges)
        if isinstance(returned, tuple):
            return tuple(_record(node, args, returned))
        return _record(node, args, (returned,))[0]


def _without_history(returned: Any, args: Sequence[Any], dirty: Sequence[Tensor]) -> Any:
    """The outputs of a call that is not recorded. An argument comes back as itself only if it was changed."""
    if isinstance(returned, tuple):
        return tuple(_without_history(each, args, dirty) for each in returned)
    if not isinstance(returned, Tensor) or (dirty and _place_among(returned, dirty) is not None):
        return returned
    if returned.requires_grad:
        return returned.detach()
    return returned if _place_among(returned, args) is None else returned.as_subclass(type(returned))


def _by_position(
    forward: Callable[..., Any], takes_context: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    import inspect

    bound = inspect.signature(forward).bind(*[None] * takes_context, *args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"apply: '{next(iter(bound.kwargs))}' is keyword-only, which 'forward' must not take")
    return bound.args[takes_context:]


class Error(Node):
    """Stands where the graph of a `once_differentiable` gradient would be."""

    __slots__ = ()

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        raise RuntimeError("backward: cannot differentiate twice a function that is marked once_differentiable")


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a `backward` that is not made of operators. A second derivative through it raises."""

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        returned = with_recording(fn, ctx, *grads, enabled=False)
        if not _core.is_grad_enabled() or not any(edges := list(map(edge_of, grads))):
            return returned
        node = Error(edges)

        def guarded(grad: Any) -> Any:
            if isinstance(grad, Tensor) and is_inexact(grad.dtype):
                grad = grad.detach()
                attach(grad, node, len(node.outputs))
                node.outputs.append((grad.shape, grad.dtype))
            return grad

        return tuple(map(guarded, returned)) if isinstance(returned, tuple) else guarded(returned)

    return backward
