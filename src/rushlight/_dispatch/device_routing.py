"""The slow path that takes a call to its back end, and moves tensors between devices."""

from typing import Any

from rushlight import _core
from rushlight._core import Flag, call_handling, hooks
from rushlight._core.errors import bad_argument
from rushlight._devices import CPU, device
from rushlight._dispatch.backends import BY_DEVICE, Arguments, Backend, Keywords
from rushlight._dispatch.nested_arguments import map_tensors, tensors_in
from rushlight._dispatch.registry import METHODS
from rushlight._dispatch.traits import Trait
from rushlight._tensor import Tensor


def _named_device(op: Any, args: Arguments, kwargs: Keywords) -> tuple[device | None, Arguments, Keywords]:
    """The device that a call asks for, if any, and the call with the CPU in its place."""
    if not op.takes_device:
        return (CPU if op is METHODS["cpu"] else None), args, kwargs
    if kwargs.get("device") is not None:
        return device(kwargs["device"]), args, kwargs | {"device": CPU}
    for place, value in enumerate(args[1:] if Trait.TRANSFERS in op.traits else (), 1):
        if isinstance(value, (str, device)) or (type(value) is int and place == 1 and op is METHODS["to"]):
            return device(value), (*args[:place], CPU, *args[place + 1 :]), kwargs
        if isinstance(value, Tensor) and op is METHODS["to"]:
            return value.device, (*args[:place], value.dtype, *args[place + 1 :]), kwargs
    return None, args, kwargs


def _backend_for(wanted: device) -> Backend | None:
    if wanted.type == "cuda":
        return hooks.gpu_for(wanted)
    if wanted.type != "cpu" and wanted.type not in BY_DEVICE:
        raise bad_argument(RuntimeError, "device", f"is '{wanted}', which is not available")
    return BY_DEVICE.get(wanted.type)


def _moved(tensor: Tensor, target: Backend | None) -> Tensor:
    source = tensor._storage.backend
    local = _core.detached(tensor if source is None else source.to_cpu(tensor))
    if not any(each is not None and each._is_native for each in (source, target)):  # or else it is copied anyway
        local = local.clone()
    return local if target is None else target.from_cpu(local)


def _on_device(op: Any, target: Backend | None, args: Arguments, kwargs: Keywords) -> Any:
    """A call whose result belongs on `target`, wherever its arguments are."""
    if Trait.TRANSFERS in op.traits and isinstance(args[0], Tensor):
        moved = _moved(args[0], target)
        rest = [each for each in args[1:] if each is not CPU]
        options = {name: value for name, value in kwargs.items() if name != "device"}
        return moved.to(*rest, **options) if rest or options else moved

    def like(tensor: Tensor) -> Tensor:
        """A stand-in on the CPU for the tensor that a factory takes its shape and dtype from."""
        source: Any = tensor._storage.backend
        if source is None or (source._is_native and target is source):
            return tensor
        return _core.empty(tensor.shape, tensor.dtype) if source is hooks.meta else source.to_cpu(tensor)

    args = map_tensors(like, args)
    return call_handling(Flag.NOT_ON_CPU, op, args, kwargs) if target is None else target._create(op, args, kwargs)


def _only_gpu(args: Arguments) -> Backend | None:
    """The GPU that has every tensor, if the arguments are tensors and numbers. This is most of a launch's routing."""
    found = None
    for each in args:
        if isinstance(each, Tensor):
            storage = each._storage
            if not storage.on_device or (found is not None and storage.backend is not found):
                return None
            found = storage.backend
        elif not isinstance(each, (int, float)):
            return None
    return found


def _to_backend(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    if not kwargs and not op.takes_device and (gpu := _only_gpu(args)) is not None and op is not METHODS["cpu"]:
        return gpu._call(op, args, kwargs)
    tensors = list(tensors_in((args, kwargs)))
    for tensor in tensors:
        if tensor._flags & Flag.NOT_STRIDED:
            return tensor._storage.backend._call(op, args, kwargs)
    wanted, local_args, local_kwargs = _named_device(op, args, kwargs)
    first = args[0] if args and isinstance(args[0], Tensor) else None
    if wanted is not None:
        target = _backend_for(wanted)
        if first is None or first._storage.backend is not target:
            return _on_device(op, target, local_args, local_kwargs)
        args, kwargs, tensors = local_args, local_kwargs, [first]
        if target is None:
            return call_handling(Flag.NOT_ON_CPU, op, args, kwargs)

    if op is METHODS["copy_"] and len(tensors) == 2 and tensors[0]._storage.backend is not tensors[1]._storage.backend:
        return op(tensors[0], _moved(tensors[1], tensors[0]._storage.backend))
    backend = next((each._storage.backend for each in tensors if each._storage.backend is not None), None)
    if backend is None:  # the string was not a device after all
        return call_handling(Flag.NOT_ON_CPU, op, args, kwargs)
    written = [*tensors_in(kwargs.get("out")), *(args[:1] if Trait.IN_PLACE in op.traits else ())]
    for tensor in tensors:
        # As in PyTorch, a number in a tensor on the CPU may go along, and so may an index.
        goes_along = tensor._storage.backend is None and (
            not tensor.ndim or (Trait.INDEXES in op.traits and tensor is not first)
        )
        if tensor._storage.backend is not backend and (not goes_along or any(tensor is each for each in written)):
            raise RuntimeError(
                f"{op.__name__}: expected all tensors on one device, but found '{backend.device}' and '{tensor.device}'"
            )
    return backend._call(op, args, kwargs)


def _record_elsewhere(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    """A number that goes along to a GPU is moved first if it needs a gradient, so that the gradient comes back."""
    if (kwargs or _only_gpu(args) is None) and not op.takes_device and op is not METHODS["copy_"]:
        there = next((each.device for each in tensors_in((args, kwargs)) if each._storage.on_device), None)
        written = args[0] if args and Trait.IN_PLACE in op.traits else None

        def along(tensor: Tensor) -> Tensor:
            moves = tensor._storage.backend is None and tensor.requires_grad and not tensor.ndim
            return tensor.to(there) if moves and tensor is not written else tensor

        if there is not None:
            args, kwargs = map_tensors(along, (args, kwargs))
    return (getattr(op, "record", None) or hooks.record_first)(op, args, kwargs)


hooks.provide(to_backend=_to_backend, record_elsewhere=_record_elsewhere)
