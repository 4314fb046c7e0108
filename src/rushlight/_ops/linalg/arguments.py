"""How these operators are named, and the checks that they share."""

from collections.abc import Callable, Sequence

from rushlight._core import check_same_dtype, complex64, complex128, float32, float64
from rushlight._core.errors import bad_argument
from rushlight._dispatch.registry import Definition, place_in, private
from rushlight._ops.views.reshaping import broadcast_shapes
from rushlight._tensor import Tensor

# The dtypes that LAPACK takes, each with its kind in double precision.
DOUBLE = {float32: float64, float64: float64, complex64: complex128, complex128: complex128}
_PRECISE_UP_TO = 64  # rows or columns, whichever are fewer


def member_of(module: str, name: str | None = None) -> Callable[[Definition], Definition]:
    """Defines an operator of a public module."""

    def decorate(definition: Definition) -> Definition:
        own_name = name or definition.__name__
        op = private(f"{module}.{own_name}")(definition)
        place_in(module, op, own_name)
        return op

    return decorate


linalg_operator = member_of("linalg")


def check_matrix_shape(tensor: Tensor, name: str, square: bool = False) -> None:
    if tensor.ndim < 2:
        raise bad_argument(RuntimeError, name, f"must have at least 2 dimensions, but has {tensor.ndim}")
    if square and tensor.size(-1) != tensor.size(-2):
        raise bad_argument(RuntimeError, name, f"must hold square matrices, but has shape {list(tensor.shape)}")


def check_matrices(tensor: Tensor, name: str, square: bool = False, error: type[Exception] = RuntimeError) -> None:
    """A batch of matrices that LAPACK takes. A wrong dtype raises `error`."""
    check_matrix_shape(tensor, name, square)
    if tensor.dtype not in DOUBLE:
        problem = f"must have dtype float32, float64, complex64 or complex128, but has {tensor.dtype._name}"
        raise bad_argument(error, name, problem)


def solution_shape(matrices: Tensor, name: str, sides: Tensor, sides_name: str, left: bool = True) -> Sequence[int]:
    """The shape of X in `matrices @ X = sides`, or unless `left` in `X @ matrices = sides`."""
    check_matrix_shape(sides, sides_name)
    check_same_dtype(sides, sides_name, matrices, name)
    shape = sides.shape
    if sides.size(-2 if left else -1) != matrices.size(-1):
        problem = f"must have {matrices.size(-1)} {'rows' if left else 'columns'}, like '{name}', but has shape"
        raise bad_argument(RuntimeError, sides_name, f"{problem} {list(shape)}")
    if matrices.ndim == 2 or matrices.shape[:-2] == shape[:-2]:
        return shape
    return (*broadcast_shapes(matrices.shape[:-2], shape[:-2]), *shape[-2:])


def precise(matrices: Tensor) -> Tensor:
    """In double precision if they are small, when it costs little and saves an iteration's rounding errors."""
    is_small = matrices.size(-2) <= _PRECISE_UP_TO or matrices.size(-1) <= _PRECISE_UP_TO
    return matrices.to(DOUBLE[matrices.dtype]) if is_small else matrices
