"""Back ends: tensors whose elements somebody else keeps."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, TypeVar

from rushlight import _core, _devices
from rushlight._core import Elementwise, Flag, Storage, call_handling, dtype, hooks
from rushlight._core.errors import bad_call
from rushlight._devices import device
from rushlight._dispatch.nested_arguments import map_tensors, tensors_in
from rushlight._dispatch.registry import FUNCTIONS, METHODS
from rushlight._dispatch.traits import Trait
from rushlight._tensor import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

BY_DEVICE: dict[str, "Backend"] = {}


def plain_form(op: Any, args: Arguments) -> tuple[Any, Arguments]:
    """The operator that a Python operator such as `+` or `+=` stands for."""
    if not isinstance(op, Elementwise) or not op.__name__.startswith("__"):
        return op, args
    name = vars(op)["definition"].function.__name__
    return METHODS.get(f"{name}_", op) if op.in_place else FUNCTIONS[name], args[::-1] if op.reflected else args


class Backend:
    """A kind of device whose tensors are handles to whatever a subclass likes: their payloads.

    A subclass defines `from_cpu` and `to_cpu`, registers kernels for the operators it knows, and may
    override `fallback` for the rest. Autograd runs above it, so its tensors have gradients for free.
    """

    _flags = int(Flag.NOT_ON_CPU)
    _is_native = False  # whether its tensors are strided ones, on which the operators' own code runs
    layout = _devices.strided

    def __init__(self, name: str) -> None:
        """Makes `name` a type of device."""
        if name in ("cpu", "cuda") or name in BY_DEVICE or not name.isidentifier():
            raise ValueError(f"Backend: the name {name!r} is {'taken' if name.isidentifier() else 'not an identifier'}")
        _devices.DEVICE_TYPES.add(name)
        BY_DEVICE[name] = self
        self.device = device(name)
        self._kernels: dict[Any, Callable[..., Any]] = {}

    def register(self, *ops: Any) -> Callable[[Function], Function]:
        """Decorates the kernel for these operators, which is called with their arguments.

        The kernel for `add` also serves `Tensor.add` and `+`, and that for `add_` serves `+=`.
        """
        for op in ops:
            if not isinstance(op, _core.Operator):
                raise TypeError(f"register: {op!r} is not an operator")

        def decorate(kernel: Function) -> Function:
            self._kernels.update(dict.fromkeys(ops, kernel))
            return kernel

        return decorate

    def wrap(self, payload: Any, shape: Sequence[int] | None, dtype: dtype, *, read_only: bool = False) -> Tensor:
        """A tensor on this device. With a `shape` of None, `sizes`, `dim` and `numel` are asked each time."""
        flags = self._flags | (Flag.OWN_GEOMETRY if shape is None else 0)
        sizes = () if shape is None else tuple(shape)
        storage = Storage.stand_in(self, payload, flags)
        storage.read_only = read_only
        return _core.place(None, storage, dtype, sizes, [0] * len(sizes), 0)

    def _storage_of(self, tensor: Tensor) -> Storage:
        if not isinstance(tensor, Tensor) or tensor._storage.backend is not self:
            raise TypeError(f"expected a tensor of the back end '{self.device}'")
        return tensor._storage

    def payload(self, tensor: Tensor) -> Any:
        """What `wrap` was given for this tensor."""
        return self._storage_of(tensor).payload

    def replace(self, tensor: Tensor, payload: Any) -> Tensor:
        """Gives a tensor a new payload of the same shape and dtype, as an in-place operator must."""
        storage = self._storage_of(tensor)
        _core.begin_write(tensor, "input", True)
        storage.payload = payload
        return tensor

    def from_cpu(self, tensor: Tensor) -> Tensor:
        """A tensor on this device with the elements of one on the CPU, which is the back end's to keep."""
        raise NotImplementedError(f"the back end '{self.device}' does not define from_cpu")

    def to_cpu(self, tensor: Tensor) -> Tensor:
        """A tensor on the CPU with the elements of one on this device. The caller does not change it."""
        raise NotImplementedError(f"the back end '{self.device}' does not define to_cpu")

    def sizes(self, payload: Any) -> Sequence[int]:
        """The shape of a tensor that was wrapped without one."""
        raise NotImplementedError(
            f"the back end '{self.device}' wrapped a tensor without a shape, but does not define sizes"
        )

    def dim(self, payload: Any) -> int:
        return len(self.sizes(payload))

    def numel(self, payload: Any) -> int:
        return prod(self.sizes(payload))

    def fallback(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        """Runs an operator that has no kernel. By default it refuses; `via_cpu` is one way not to."""
        raise NotImplementedError(f"{op.__name__}: has no kernel for the device '{self.device}'")

    def via_cpu(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        """Runs an operator on copies on the CPU, and brings back its results and what it wrote.

        What would be a view of an argument is a read-only copy.
        """
        # An operator made of others may write to its first argument, as with `inplace=True`.
        may_write = not op.traits.isdisjoint((Trait.IN_PLACE, Trait.COMPOSITE))
        written = list(tensors_in((kwargs.get("out"), args[:1] if may_write else ())))
        copies = {id(each): self.to_cpu(each).clone() for each in written if each._storage.backend is self}
        before = {key: copy._version for key, copy in copies.items()}

        def local(tensor: Tensor) -> Tensor:
            if id(tensor) in copies:
                return copies[id(tensor)]
            return self.to_cpu(tensor) if tensor._storage.backend is self else tensor

        arguments = map_tensors(local, (args, kwargs))
        result = op(*arguments[0], **arguments[1])
        originals = {id(copies[id(each)]): each for each in written if id(each) in copies}
        for tensor in originals.values():
            if copies[id(tensor)]._version == before[id(tensor)] and Trait.IN_PLACE not in op.traits:
                continue
            moved = self.from_cpu(copies[id(tensor)])
            if (moved.shape, moved.dtype) == (tensor.shape, tensor.dtype):
                self.replace(tensor, self.payload(moved))
            else:
                _core.take_place(tensor, moved)

        def returned(tensor: Tensor) -> Tensor:
            if id(tensor) in originals:
                return originals[id(tensor)]
            if args and tensor is arguments[0][0]:  # as `contiguous` may return
                return args[0]
            return self._unshared(self.from_cpu(tensor.clone()), tensor, arguments)

        return map_tensors(returned, result)

    def _recorded_on_cpu(self, function: Any, args: Sequence[Any], kwargs: Keywords) -> Any:
        """Calls a function that may reach into its tensors' memory. Autograd sees the moves there and back."""
        local = map_tensors(Tensor.cpu, args)
        versions = [each._version for each in tensors_in(local[:1])]
        result = function(*local, **map_tensors(Tensor.cpu, kwargs))
        if not isinstance(function, _core.Operator):
            return map_tensors(lambda each: each.to(self.device), result)
        is_write = Trait.IN_PLACE in function.traits  # type: ignore[attr-defined]
        if is_write or (local and result is local[0]):
            if is_write or result._version != versions[0]:  # as with `inplace=True`
                if result is not None and result.shape != args[0].shape:
                    raise NotImplementedError(
                        f"{function.__name__}: cannot record a change of shape on '{self.device}'"
                    )
                args[0].copy_(local[0].to(self.device))
            return None if result is None else args[0]
        return map_tensors(lambda each: self._unshared(each.to(self.device), each, local), result)

    def _unshared(self, moved: Tensor, result: Tensor, arguments: Any) -> Tensor:
        """A write to a copy that stands for a view would not reach the view's base, so forbid it."""
        moved._storage.read_only = any(result._storage is each._storage for each in tensors_in(arguments))
        return moved

    def _elements(self, tensor: Tensor, caller: str) -> Tensor:
        return _core.detached(self.to_cpu(tensor))

    def _create(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        """Runs a factory, whose arguments now name the CPU, for this device."""
        result = op(*args, **kwargs)
        return self.from_cpu(result.detach().clone()).requires_grad_(result.requires_grad)

    def _kernel_for(self, op: Any) -> Callable[..., Any] | None:
        return self._kernels.get(op)

    def _call(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        op, args = plain_form(op, args)
        if (kernel := self._kernel_for(op)) is not None:
            return kernel(*args, **kwargs)
        if Trait.NEEDS_NO_KERNEL in op.traits or (Trait.COMPOSITE in op.traits and self._flags & Flag.NOT_STRIDED):
            return op.implementation(*args, **kwargs)
        if (
            Trait.COMPOSITE in op.traits
            and _core.is_grad_enabled()
            and any(each.requires_grad for each in tensors_in((args, kwargs)))
        ):
            return self._recorded_on_cpu(op, args, kwargs)  # it has no derivative but those of its steps
        if Trait.READS_ELEMENTS in op.traits:
            return op(self._elements(args[0], op.__name__), *args[1:], **kwargs)
        return self.fallback(op, args, kwargs)


class _Meta(Backend):
    """Tensors with a shape, a dtype and strides, but no elements. Every operator runs as usual, short of its loops."""

    _is_native = True

    def from_cpu(self, tensor: Tensor) -> Tensor:
        return _core.dry_run(_core.empty_like, tensor, tensor.dtype)

    def to_cpu(self, tensor: Tensor) -> Tensor:
        raise NotImplementedError("cannot copy out of a meta tensor, which has no data")

    def _elements(self, tensor: Tensor, caller: str) -> Tensor:
        problem = "needs the elements of a meta tensor, which has none"
        error = bad_call(RuntimeError, problem)  # an operator that it passes through puts its own name first
        error.args = (f"{caller}: {problem}",)
        raise error

    def _create(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        return self.fallback(op, args, kwargs)

    def _recorded_on_cpu(self, function: Any, args: Sequence[Any], kwargs: Keywords) -> Any:
        return self.fallback(function, tuple(args), kwargs)

    def fallback(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        return _core.dry_run(call_handling, Flag.NOT_ON_CPU, op, args, kwargs)

    def _call(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        if op.name == "Tensor.backward":  # which may go on to tensors on the CPU
            return op.implementation(*args, **kwargs)
        if Trait.READS_ELEMENTS in op.traits and Trait.NEEDS_NO_KERNEL not in op.traits:
            self._elements(args[0], op.__name__)
        return self.fallback(op, args, kwargs)


hooks.provide(meta=_Meta("meta"))
