"""The memory behind tensors."""

import io
from typing import Any

import rushlight
from rushlight import _core
from rushlight._dispatch.explanation import explained
from rushlight._dispatch.registry import export, publish
from rushlight._storage import UntypedStorage
from rushlight._storage.typed import CLASS_OF, StorageClass, TypedStorage
from rushlight._tensor import Tensor

__all__ = ["TypedStorage", "UntypedStorage"]

export(explained(TypedStorage))
StorageClass.__call__ = explained(StorageClass.__call__)  # type: ignore[method-assign]
for _class in CLASS_OF.values():
    export(_class)
publish(CLASS_OF[_core.float32], "Storage", function=True, method=False)


def _storage(input: Tensor) -> TypedStorage:
    """The elements that this tensor and its views share."""
    return TypedStorage(wrap_storage=input.untyped_storage(), dtype=input.dtype)


publish(_storage, "storage", function=False, method=True)


@export
def is_storage(obj: object) -> bool:
    """Whether `obj` is a storage."""
    return isinstance(obj, (TypedStorage, UntypedStorage))


def _load_from_bytes(checkpoint: bytes) -> Any:
    """What a plain pickle of one of PyTorch's tensors calls for the storage."""
    return rushlight.serialization.load(io.BytesIO(checkpoint), weights_only=True)
