"""The machinery of the built-in operators, for your own: see docs/extending.md."""

from rushlight._dispatch.backends import Backend
from rushlight._dispatch.explanation import explain_all as _explain_all
from rushlight._dispatch.nested_arguments import map_tensors
from rushlight._moved import give_public_module as _give_public_module
from rushlight.ext._checks import (
    Arg,
    check_backend,
    check_contiguous,
    check_defined,
    check_device_type,
    check_dim,
    check_dim_range,
    check_dtype,
    check_layout,
    check_numel,
    check_same_device,
    check_same_dim,
    check_same_numel,
    check_same_sizes,
    check_same_type,
    check_size,
    check_sizes,
)
from rushlight.ext._geometry import Geometry, data_pointer
from rushlight.ext._handles import (
    borrow,
    decref,
    incref,
    lock,
    reclaim,
    release,
    storage_use_count,
    use_count,
    weak_decref,
    weak_handle,
    weak_incref,
    weak_use_count,
)
from rushlight.ext._iterator import TensorIterator
from rushlight.ext._operators import operators
from rushlight.ext._reduction import Reduction

__all__ = [
    "Arg",
    "Backend",
    "Geometry",
    "Reduction",
    "TensorIterator",
    "borrow",
    "check_backend",
    "check_contiguous",
    "check_defined",
    "check_device_type",
    "check_dim",
    "check_dim_range",
    "check_dtype",
    "check_layout",
    "check_numel",
    "check_same_device",
    "check_same_dim",
    "check_same_numel",
    "check_same_sizes",
    "check_same_type",
    "check_size",
    "check_sizes",
    "data_pointer",
    "decref",
    "incref",
    "lock",
    "map_tensors",
    "operators",
    "reclaim",
    "release",
    "storage_use_count",
    "use_count",
    "weak_decref",
    "weak_handle",
    "weak_incref",
    "weak_use_count",
]

_explain_all(globals())


_give_public_module(globals())
