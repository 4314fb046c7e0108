"""Members of PyTorch's classes, most of them private, that packages call."""

from typing import Any

from rushlight import Tensor


def _make_wrapper_subclass(*args: Any, **kwargs: Any) -> Tensor:
    from rushlight._compat import wrappers

    return wrappers._make_wrapper_subclass(*args, **kwargs)


def _coalesced_(input: Tensor, coalesced: bool) -> Tensor:
    """Marks a COO tensor, so that `indices()` answers. A false claim marks only the result, which is then a copy."""
    from rushlight._ops.sparse.entries import ascends
    from rushlight._ops.sparse.handles import pack, stored, unpack

    entries: Any = stored(input)
    if coalesced and not ascends(entries.keys()):
        return pack(unpack(input).coo()._replace(is_coalesced=True))
    input._storage.payload = entries._replace(is_coalesced=coalesced)
    return input


def _compile(module: Any, *args: Any, **kwargs: Any) -> None:
    """Does nothing: the module runs eagerly."""


# By module, the members that its classes get when it is imported under PyTorch's name.
MEMBERS: dict[str, dict[str, Any]] = {
    "torch": {
        "Tensor._coalesced_": _coalesced_,
        "Tensor._make_wrapper_subclass": staticmethod(_make_wrapper_subclass),
    },
    "torch.nn": {"Module.compile": _compile},
}
