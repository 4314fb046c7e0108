"""The public face of a storage. Typed, mapped and shared ones are loaded on first use."""

from rushlight._storage.untyped import UntypedStorage, wrapper_of

__all__ = ["UntypedStorage", "wrapper_of"]
