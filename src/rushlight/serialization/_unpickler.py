"""Turns a checkpoint's pickle and its storages back into objects, on the devices that are wanted."""

import io
from collections.abc import Callable, Mapping
from importlib import import_module
from pickle import UnpicklingError
from typing import Any

import rushlight
from rushlight import UntypedStorage, _core, device, uint8
from rushlight._core import Storage
from rushlight.serialization._guarded import GuardedUnpickler, Refused, modern
from rushlight.serialization._recipes import KNOWN, LoadedStorage, StorageType, require

MapLocation = Callable[[UntypedStorage, str], UntypedStorage | None] | device | str | Mapping[str, Any] | None


class _Unavailable(RuntimeError):
    """Not the file's fault."""


def _counterpart(module: str, name: str) -> Any:
    """Ours, for one of PyTorch's classes. It pickles them by the private module that defines them."""
    if name == "TorchVersion":
        return str
    package = "torch.nn" if module.startswith("torch.nn.modules.") else module
    for path in (package, package.rpartition(".")[0]):
        try:
            return getattr(import_module("rushlight" + path.removeprefix("torch")), name)
        except (ImportError, AttributeError):
            continue
    raise NotImplementedError(f"it holds a {module}.{name}, which rushlight lacks")


class Reading:
    """One call of `load`. `trusted_module` is the pickle module, if the file may run code."""

    def __init__(self, name: str, map_location: MapLocation, trusted_module: Any, options: dict[str, Any]) -> None:
        if isinstance(map_location, str):
            map_location = device(map_location)
        elif not (map_location is None or isinstance(map_location, (device, Mapping)) or callable(map_location)):
            raise TypeError(f"load: argument 'map_location' must be a device, a dict or a function: {map_location!r}")
        self.name, self.options = name, options
        self._map_location, self._trusted_module = map_location, trusted_module
        self.needs_elements = map_location != device("meta")

    def damaged(self, problem: object) -> RuntimeError:
        return RuntimeError(f"load: {self.name} is damaged: {problem}")

    def unpickle(self, data: bytes, storages: Mapping[str, Storage]) -> Any:
        placed: dict[str, tuple[Storage, device | None]] = {}

        def persistent_load(identity: Any) -> Any:
            require(type(identity) is tuple and len(identity) > 1, "it refers to something unknown")
            if identity[0] == "module":  # the older format keeps each class's source beside it
                return identity[1]
            _, kind, key, location, length, *view = identity
            require(type(kind) is StorageType and type(location) is str, "a storage lacks its dtype or device")
            require(type(key) is str and key in storages, f"the storage {key!r} is missing")
            nbytes = storages[key].nbytes
            require(
                type(length) is int and length * kind.dtype.itemsize == nbytes,
                f"the storage {key!r} should have {length!r} elements of {kind.dtype._name}, but has {nbytes} bytes",
            )
            if key not in placed:
                placed[key] = self._placed(LoadedStorage(storages[key], kind.dtype), location)
            storage, destination = placed[key]
            return LoadedStorage(storage, kind.dtype, view[0][1] if view and view[0] else 0, destination)

        unpickler = self._unpickler_class(persistent_load)(io.BytesIO(data), **self.options)
        try:
            return unpickler.load()
        except (Refused, NotImplementedError, _Unavailable) as error:
            kind = {Refused: UnpicklingError, _Unavailable: RuntimeError}.get(type(error), NotImplementedError)
            raise kind(f"load: cannot read {self.name}: {error}") from None
        except Exception as error:
            if self._trusted_module is not None and not isinstance(error, (UnpicklingError, EOFError)):
                raise  # it may come from the program's own classes
            raise UnpicklingError(*self.damaged(f"{error} ({type(error).__name__})").args) from None

    def _unpickler_class(self, persistent_load: Callable[[Any], Any]) -> Any:
        members: dict[str, Any] = {"persistent_load": staticmethod(persistent_load)}
        if self._trusted_module is None:
            return type("Unpickler", (GuardedUnpickler,), members)
        base = self._trusted_module.Unpickler

        def find_class(unpickler: Any, module: str, name: str) -> Any:
            if module.partition(".")[0] != "torch":
                return base.find_class(unpickler, module, name)
            return KNOWN.get(modern(module, name)) or _counterpart(module, name)

        return type("Unpickler", (base,), members | {"find_class": find_class})

    def _placed(self, loaded: LoadedStorage, location: str) -> tuple[Storage, device | None]:
        """The storage where it belongs, or else the device to which each of its tensors must move."""
        rule, wanted = self._map_location, location
        if isinstance(rule, device):
            wanted = str(rule)
        elif isinstance(rule, Mapping):
            wanted = str(rule.get(location, location))
        elif rule is not None and (chosen := rule(loaded, location)) is not None:
            if not isinstance(chosen, UntypedStorage):
                raise _Unavailable(f"argument 'map_location' must return a storage, not {type(chosen).__name__}")
            return chosen._storage, None
        if wanted.partition(":")[0] == "cpu":
            return loaded._storage, None
        try:
            target = rushlight.empty(0, device=wanted).device
        except (RuntimeError, AssertionError):
            raise _Unavailable(
                f"it puts tensors on the device {wanted!r}, which is not available; pass map_location='cpu'"
            ) from None
        if target.type == "meta":
            return _core.dry_run(Storage, loaded.nbytes()), None
        if target.type == "cuda":
            return _core.place(None, loaded._storage, uint8, loaded.nbytes(), None, 0).to(target)._storage, None
        return loaded._storage, target
