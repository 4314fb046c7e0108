"""Turns a checkpoint's pickle and its storages back into objects, on the devices that are wanted."""

import io
from collections.abc import Callable, Mapping
from pickle import UnpicklingError
from typing import Any

import rushlight
from rushlight import UntypedStorage, device
from rushlight._core import Storage
from rushlight._storage import wrapper_of
from rushlight._storage.common import StorageBase
from rushlight._storage.typed import StorageClass, TypedStorage
from rushlight.serialization._guarded import GuardedUnpickler, Refused
from rushlight.serialization._recipes import Outbound, require
from rushlight.serialization._trusted import trusting_unpickler

MapLocation = Callable[[UntypedStorage, str], Any] | device | str | Mapping[str, Any] | None


class _Blameless(BaseException):
    """Carries an error that is not the file's fault past the handlers that would say so."""


def _device_for(location: str) -> device:
    try:
        return rushlight.empty(0, device=location).device
    except (RuntimeError, AssertionError):
        raise RuntimeError(
            f"load: the file puts tensors on the device {location!r}, which is not available; pass map_location='cpu'"
        ) from None


def default_restore_location(storage: UntypedStorage, location: str) -> Any:
    """The storage on the device that `location` names: what `load` does with each, unless it has a `map_location`."""
    if location.partition(":")[0] == "cpu":
        return storage
    target = _device_for(location)
    return storage.to(device=target) if target.type in ("meta", "cuda") else Outbound(storage, target)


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

    def truncated(self, size: int) -> RuntimeError:
        return RuntimeError(f"load: {self.name} is truncated: it needs more than its {size} bytes")

    def placed(self, storage: Storage, location: str) -> Any:
        """An `UntypedStorage` where `map_location` wants it, or an `Outbound`."""
        rule, loaded = self._map_location, wrapper_of(storage)
        if isinstance(rule, device):
            location = str(rule)
        elif isinstance(rule, Mapping):
            location = str(rule.get(location, location))
        elif rule is not None and (chosen := rule(loaded, location)) is not None:
            if not isinstance(chosen, StorageBase | Outbound):
                raise TypeError(f"load: argument 'map_location' must return a storage, not {type(chosen).__name__}")
            return chosen.untyped() if isinstance(chosen, TypedStorage) else chosen
        return default_restore_location(loaded, location)

    def unpickle(self, data: bytes, storages: Mapping[str, Storage]) -> Any:
        cls = GuardedUnpickler if self._trusted_module is None else trusting_unpickler(self._trusted_module)
        unpickler = cls(io.BytesIO(data), **self.options)
        unpickler.resolve = _References(self, storages)
        try:
            return unpickler.load()
        except _Blameless as carrier:
            raise carrier.args[0] from carrier.args[0].__cause__
        except (Refused, NotImplementedError) as error:
            kind = UnpicklingError if isinstance(error, Refused) else NotImplementedError
            raise kind(f"load: cannot read {self.name}: {error}") from None
        except Exception as error:
            if self._trusted_module is not None and not isinstance(error, (UnpicklingError, EOFError)):
                raise  # it may come from the program's own classes
            raise UnpicklingError(*self.damaged(f"{error} ({type(error).__name__})").args) from None


class _References:
    """What a pickle means by each thing that it leaves outside itself."""

    def __init__(self, reading: Reading, storages: Mapping[str, Storage]) -> None:
        self._reading, self._storages = reading, storages
        self._placed: dict[str, Any] = {}

    def __call__(self, identity: Any) -> Any:
        require(type(identity) is tuple and len(identity) > 1, "it refers to something unknown")
        if identity[0] == "module":  # the older format keeps each class's source beside it
            return identity[1]
        _, cls, key, location, length, *view = identity
        is_typed = isinstance(cls, StorageClass)
        require((is_typed or cls is UntypedStorage) and type(location) is str, "a storage lacks its dtype or device")
        require(type(key) is str and key in self._storages, f"the storage {key!r} is missing")
        kind, nbytes = cls.dtype if is_typed else rushlight.uint8, self._storages[key].nbytes
        require(
            type(length) is int and length * kind.itemsize == nbytes,
            f"the storage {key!r} should have {length!r} elements of {kind._name}, but has {nbytes} bytes",
        )
        if key not in self._placed:
            try:
                self._placed[key] = self._reading.placed(self._storages[key], location)
            except Exception as error:
                raise _Blameless(error) from None
        placed = self._placed[key]
        storage = placed.storage if isinstance(placed, Outbound) else placed
        if view and view[0] and storage.device.type != "meta":  # the oldest files have storages within storages
            _, first, count = view[0]
            storage = storage[first * kind.itemsize : (first + count) * kind.itemsize]
        storage = cls(wrap_storage=storage) if is_typed else storage
        return Outbound(storage, placed.destination) if isinstance(placed, Outbound) else storage
