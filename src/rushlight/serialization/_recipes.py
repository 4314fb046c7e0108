"""What the names in a checkpoint stand for. A file chooses the arguments, so each function checks them."""

from collections import Counter, OrderedDict
from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any, NamedTuple

import rushlight
from rushlight import Size, Tensor, UntypedStorage, _core, device, dtype, uint8
from rushlight._core import Storage
from rushlight._exchange import rebuild
from rushlight._exchange.pickling import set_state
from rushlight._ops.sparse import SPARSE_LAYOUTS
from rushlight._parameters import Buffer, Parameter
from rushlight._tensor import instance_of
from rushlight.serialization import _names
from rushlight.serialization._names import Name


class StorageType(NamedTuple):
    dtype: dtype


class LoadedStorage(UntypedStorage):
    """A storage with the dtype that the file gives it. Its tensors start at `first`, and move to `destination`."""

    def __init__(self, storage: Storage, kind: dtype, first: int = 0, destination: device | None = None) -> None:
        self._adopt(storage)
        self.dtype, self._first, self._destination = kind, first, destination


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise UnpicklingError(problem)


def _integers(values: Any) -> tuple[int, ...]:
    require(isinstance(values, (tuple, list)) and all(type(each) is int for each in values), "a shape is not integers")
    return tuple(values)


def _tensor_v3(
    storage: LoadedStorage,
    offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    hooks: Any,
    kind: dtype,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    require(isinstance(storage, LoadedStorage) and isinstance(kind, dtype), "a tensor lacks its storage or dtype")
    tensor = _core.place(None, storage._storage, kind, _integers(size), _integers(stride), storage._first + offset)
    for name in ("conj", "neg"):  # PyTorch applies these lazily
        if metadata and metadata.get(name):
            tensor = getattr(tensor, name)().detach()
    if storage._destination is not None:
        tensor = tensor.to(storage._destination)
    return tensor.requires_grad_() if requires_grad is True else tensor


def tensor_v2(
    storage: LoadedStorage,
    offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool = False,
    hooks: Any = None,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    return _tensor_v3(storage, offset, size, stride, requires_grad, hooks, getattr(storage, "dtype", uint8), metadata)


def _sparse_tensor(layout: Any, parts: tuple[Any, ...]) -> Tensor:
    for part in parts:  # checking the indices must not take more memory than the file does
        if isinstance(part, Tensor) and not part.dtype.is_floating_point and not part.is_meta:
            require(part.numel() <= max(part._storage.nbytes, 1 << 20), "a sparse tensor repeats its indices")
    if layout is rushlight.sparse_coo:
        indices, values, size, *flag = parts
        return rushlight.sparse_coo_tensor(indices, values, _integers(size), is_coalesced=flag[0] if flag else None)
    require(layout in SPARSE_LAYOUTS, "a sparse tensor lacks its layout")
    return getattr(rushlight, f"{layout._name}_tensor")(parts[0], parts[1], parts[2], _integers(parts[3]))


def _meta_tensor(kind: dtype, size: Any, stride: Any, requires_grad: bool) -> Tensor:
    return rebuild.rebuild_meta(rebuild.FORMAT, Tensor, kind, _integers(size), _integers(stride), 0, requires_grad)


def _with_state(tensor: Tensor, state: Any) -> Tensor:
    if not state:
        return tensor
    if isinstance(state, tuple) and not hasattr(tensor, "__setstate__"):
        for name in state[1]:  # slots are assigned, which would run a property's setter
            require(not hasattr(Tensor, name), f"a tensor's state sets '{name}'")
    set_state(tensor, state)
    return tensor


def _as_parameter(data: Tensor, requires_grad: bool, hooks: Any, state: Any = None) -> Tensor:
    return _with_state(Parameter(data, requires_grad), state)


def _as_type(function: Callable[..., Tensor], cls: type[Tensor], arguments: tuple[Any, ...], state: Any) -> Tensor:
    require(function in (tensor_v2, _tensor_v3, _sparse_tensor, _meta_tensor), "a tensor lacks its recipe")
    require(isinstance(cls, type) and issubclass(cls, Tensor), "a tensor lacks its class")
    if cls is Tensor and isinstance(state, dict) and state.pop("_is_buffer", False):
        cls = Buffer
    plain = function(*arguments)
    return _with_state(plain if cls is Tensor else instance_of(cls, plain).requires_grad_(plain.requires_grad), state)


def _layout(name: str) -> Any:
    found = {f"torch.{each._name}": each for each in (rushlight.strided, *SPARSE_LAYOUTS)}
    if name not in found:
        raise NotImplementedError(f"it holds a tensor of the layout {name}; save that as sparse_coo or sparse_csr")
    return found[name]


def _latin_1(text: str, encoding: str) -> bytes:
    """How the older pickle protocols spell bytes."""
    require(encoding in ("latin1", "latin-1"), f"bytes are spelt in {encoding!r}")
    return text.encode("latin-1")


def _of_plain_data(cls: type) -> Callable[..., Any]:
    """A constructor that cannot be asked for more than the file holds, as `bytearray(10**12)` would."""

    def construct(*arguments: Any) -> Any:
        require(all(type(each) in (list, tuple, dict, bytes, str) for each in arguments), f"a bad {cls.__name__}")
        return cls(*arguments)

    return construct


# What a file may call. The containers are called through a check.
FUNCTIONS: dict[Name, Callable[..., Any]] = {
    _names.TENSOR_V1: tensor_v2,
    _names.TENSOR_V2: tensor_v2,
    _names.TENSOR_V3: _tensor_v3,
    _names.SPARSE_TENSOR: _sparse_tensor,
    _names.META_TENSOR: _meta_tensor,
    _names.AS_PARAMETER: _as_parameter,
    _names.AS_PARAMETER_WITH_STATE: _as_parameter,
    _names.AS_TYPE: _as_type,
    _names.LAYOUT: _layout,
    _names.DEVICE: device,
    Name("builtins", "complex"): complex,
}
ENCODE = {Name("_codecs", "encode"): _latin_1}
CONTAINERS = {cls: _of_plain_data(cls) for cls in (set, bytes, bytearray, OrderedDict, Counter, Size)}

# What a file may only mention.
STORAGE_TYPES: dict[Name, StorageType] = {
    _names.UNTYPED_STORAGE: StorageType(uint8),
    **{name: StorageType(kind) for kind, name in _names.STORAGE_OF.items()},
    **{Name("torch.cuda", name.name): StorageType(kind) for kind, name in _names.STORAGE_OF.items()},
}
KNOWN: dict[Name, Any] = {
    **FUNCTIONS,
    **STORAGE_TYPES,
    **{Name(cls.__module__, cls.__name__): cls for cls in CONTAINERS},
    **{Name("torch", name): kind for name, kind in _names.DTYPES.items()},
    _names.SIZE: Size,
    _names.TENSOR: Tensor,
    _names.PARAMETER: Parameter,
}
