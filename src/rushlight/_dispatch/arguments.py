"""Checks of arguments that several families share. The commonest are compiled, in `_core/checks.py`."""

from collections.abc import Collection, Sequence
from operator import index
from typing import Any, TypeVar

from rushlight._core.errors import bad_argument, bad_call
from rushlight._devices import sparse_csr
from rushlight._dispatch.registry import METHODS
from rushlight._tensor import Tensor

Choice = TypeVar("Choice")


def either(positional: tuple[Any, ...], keyword: Any, name: str) -> Any:
    """Sizes or dimensions that came one by one, as one sequence, or by keyword."""
    if bool(positional) == (keyword is not None):
        raise bad_call(TypeError, f"needs '{name}' exactly once")
    return positional or keyword


def check_choice(name: str, value: object, choices: Collection[object], error: type[Exception] = RuntimeError) -> None:
    if value not in tuple(choices):  # which, unlike a dict, takes a value that cannot be hashed
        raise bad_argument(error, name, f"must be one of {', '.join(map(repr, choices))}, but is {value!r}")


def chosen(name: str, value: str, choices: dict[str, Choice]) -> Choice:
    if not isinstance(value, str) or value not in choices:
        check_choice(name, value, choices, RuntimeError if isinstance(value, str) else TypeError)
    return choices[value]


def tensor_list(tensors: Any, *, may_be_empty: bool = False) -> Sequence[Tensor]:
    """The argument 'tensors', once it is known to be a list or a tuple of them."""
    if not isinstance(tensors, (list, tuple)):
        raise bad_argument(TypeError, "tensors", f"must be a list or a tuple of tensors, not {type(tensors).__name__}")
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise bad_argument(TypeError, "tensors", f"must hold only tensors, but holds a {type(tensor).__name__}")
    if not tensors and not may_be_empty:
        raise bad_argument(RuntimeError, "tensors", "must not be empty")
    return tensors


def as_number(value: Any, name: str) -> Any:
    """A Python number from one of Python's or NumPy's, or from a tensor of no dimensions."""
    if isinstance(value, (int, float, complex)):
        return value
    if getattr(value, "ndim", None) is None:
        raise bad_argument(TypeError, name, f"must be a number, not {type(value).__name__}")
    if value.ndim:
        raise bad_argument(RuntimeError, name, f"must be a number or have no dimensions, but has {value.ndim}")
    return value.item()


def as_real(value: Any, name: str) -> float:
    number = as_number(value, name)
    if isinstance(number, complex):
        raise bad_argument(TypeError, name, "must be a real number, not complex")
    return float(number)


def as_integer(value: Any, name: str) -> int:
    try:
        return index(value)
    except TypeError:
        raise bad_argument(TypeError, name, f"must be int, not {type(value).__name__}") from None


def as_count(value: Any, name: str, error: type[Exception] = RuntimeError) -> int:
    """An integer from 0 up."""
    if (count := as_integer(value, name)) < 0:
        raise bad_argument(error, name, f"must not be negative, but is {count}")
    return count


def as_positive_count(value: Any, name: str, error: type[Exception] = RuntimeError) -> int:
    if (count := as_integer(value, name)) <= 0:
        raise bad_argument(error, name, f"must be positive, but is {count}")
    return count


def check_least_rank(tensor: Tensor, name: str, least: int, error: type[Exception] = RuntimeError) -> None:
    if tensor.ndim < least:
        wanted = f"{least} dimension{'s' * (least > 1)}"
        raise bad_argument(error, name, f"must have at least {wanted}, but has {tensor.ndim}")


def check_shape(tensor: Tensor, name: str, shape: Sequence[int], error: type[Exception] = RuntimeError) -> None:
    if tensor.shape != tuple(shape):
        raise bad_argument(error, name, f"must have shape {list(shape)}, but has {list(tensor.shape)}")


def check_broadcasts_to(tensor: Tensor, name: str, shape: Sequence[int]) -> None:
    sizes, added = tensor.shape, len(shape) - tensor.ndim
    if added < 0 or (sizes != shape[added:] and any(size not in (1, shape[d]) for d, size in enumerate(sizes, added))):
        problem = f"has shape {list(tensor.shape)}, which does not broadcast to {list(shape)}"
        raise bad_argument(RuntimeError, name, problem)


def compressed_indices(input: Tensor) -> dict[str, Tensor]:
    """By name, the two tensors of indices of a CSR or a CSC tensor."""
    names = ("crow_indices", "col_indices") if input.layout is sparse_csr else ("ccol_indices", "row_indices")
    return {name: METHODS[name](input) for name in names}
