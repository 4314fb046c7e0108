"""The names that the format gives to things. They are PyTorch's, and are never imported."""

from typing import NamedTuple

from rushlight import dtype
from rushlight._namespace import PUBLIC
from rushlight._storage.typed import CLASS_OF


class Name(NamedTuple):
    module: str
    name: str


DTYPES: dict[str, dtype] = {name: kind for name, kind in PUBLIC.items() if isinstance(kind, dtype)}

STORAGE_OF: dict[dtype, Name] = {kind: Name("torch", cls.__name__) for kind, cls in CLASS_OF.items()}
UNTYPED_STORAGE: Name = Name("torch.storage", "UntypedStorage")

TENSOR: Name = Name("torch", "Tensor")
PARAMETER: Name = Name("torch.nn.parameter", "Parameter")
SIZE: Name = Name("torch", "Size")
DEVICE: Name = Name("torch", "device")
LAYOUT: Name = Name("torch.serialization", "_get_layout")

TENSOR_V1: Name = Name("torch._utils", "_rebuild_tensor")
TENSOR_V2: Name = Name("torch._utils", "_rebuild_tensor_v2")
TENSOR_V3: Name = Name("torch._utils", "_rebuild_tensor_v3")
SPARSE_TENSOR: Name = Name("torch._utils", "_rebuild_sparse_tensor")
META_TENSOR: Name = Name("torch._utils", "_rebuild_meta_tensor_no_storage")
WRAPPER: Name = Name("torch._utils", "_rebuild_wrapper_subclass")
AS_PARAMETER: Name = Name("torch._utils", "_rebuild_parameter")
AS_PARAMETER_WITH_STATE: Name = Name("torch._utils", "_rebuild_parameter_with_state")
AS_TYPE: Name = Name("torch._tensor", "_rebuild_from_type_v2")
