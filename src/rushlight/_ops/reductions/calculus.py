"""Differences, slopes and integrals of sampled functions."""

from collections.abc import Sequence

from rushlight._compiler.casts import computed_in
from rushlight._core import bool_, check_rank, checked_dim, distinct_dims, uint8
from rushlight._core.errors import bad_argument, bad_call
from rushlight._dispatch.arguments import as_count, as_number, check_choice, check_least_rank
from rushlight._dispatch.outputs import delivered
from rushlight._dispatch.promotion import floating, result_type
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import function, operator
from rushlight._dispatch.traits import Policy, under_autocast
from rushlight._ops.arranging.joins import cat
from rushlight._tensor import Tensor


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """All but the last slice along `dim`, and all but the first."""
    size = input.size(dim)
    return input.narrow(dim, 0, max(size - 1, 0)), input.narrow(dim, min(size, 1), max(size - 1, 0))


@composite
@operator()
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Each slice along `dim` less the one before, `n` times over. `prepend` and `append` are joined on first."""
    check_least_rank(input, "input", 1)
    n = as_count(n, "n")
    along = checked_dim(input, dim)
    for name, each in (("prepend", prepend), ("append", append)):
        if each is not None:
            check_rank(each, name, input.ndim, input.ndim)
            if any(d != along and size != input.size(d) for d, size in enumerate(each.shape)):
                raise bad_argument(RuntimeError, name, f"must have the shape of 'input' outside dimension {along}")
    if not n:
        return delivered(input.clone(), out)
    parts = [each for each in (prepend, input, append) if each is not None]
    result = cat(parts, along) if len(parts) > 1 else input
    for _ in range(min(n, max(result.size(along), 1))):
        before, after = _neighbours(result, along)
        result = after ^ before if result.dtype is bool_ else after - before
    return delivered(result, out)


def _even_slopes(f: Tensor, step: Tensor | float, edge_order: int) -> list[Tensor]:
    """At the start, in the middle and at the end of the last dimension."""
    middle = (f[..., 2:] - f[..., :-2]) / (2 * step)
    if edge_order == 1:
        return [(f[..., 1:2] - f[..., :1]) / step, middle, (f[..., -1:] - f[..., -2:-1]) / step]
    start = -1.5 * f[..., :1] + 2 * f[..., 1:2] - 0.5 * f[..., 2:3]
    end = 0.5 * f[..., -3:-2] - 2 * f[..., -2:-1] + 1.5 * f[..., -1:]
    return [start / step, middle, end / step]


def _uneven_slopes(f: Tensor, coordinates: Tensor, edge_order: int) -> list[Tensor]:
    """Those of the parabola through each three neighbouring points."""
    steps = diff(coordinates)
    chords = diff(f) / steps
    before, after = steps[:-1], steps[1:]
    bends = diff(chords) / (before + after)
    start, end = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        start, end = start - before[:1] * bends[..., :1], end + after[-1:] * bends[..., -1:]
    return [start, chords[..., :-1] + before * bends, end]


def _slopes(input: Tensor, dim: int, spacing: Tensor | float, edge_order: int) -> Tensor:
    f = input.transpose(dim, -1).to(computed_in(input.dtype))
    if f.size(-1) <= edge_order:
        raise bad_argument(RuntimeError, "input", f"must have more than {edge_order} elements in dimension {dim}")
    if not isinstance(spacing, Tensor) or not spacing.ndim:
        parts = _even_slopes(f, spacing, edge_order)
    elif spacing.shape == f.shape[-1:]:
        parts = _uneven_slopes(f, spacing.to(computed_in(spacing.dtype)), edge_order)
    else:
        problem = f"must hold a vector of {f.size(-1)} coordinates for dimension {dim}, not {list(spacing.shape)}"
        raise bad_argument(RuntimeError, "spacing", problem)
    return cat([part.transpose(dim, -1) for part in parts], dim).to(floating(result_type(input, spacing)))


@composite
@function()
def gradient(
    input: Tensor,
    *,
    spacing: Tensor | float | Sequence[Tensor | float] | None = None,
    dim: int | Sequence[int] | None = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """The slope along each of `dim`, by central differences, and at the edges by one-sided ones of order 1 or 2.

    `spacing` is the step between samples, or for each dimension a step or a vector of coordinates.
    """
    if input.dtype in (uint8, bool_):
        raise bad_argument(RuntimeError, "input", f"must be signed, but has dtype {input.dtype._name}")
    check_choice("edge_order", edge_order, (1, 2))
    dims = range(input.ndim) if dim is None else distinct_dims(input, dim, "dim")
    spacings = spacing if isinstance(spacing, Sequence) else [1 if spacing is None else spacing] * len(dims)
    if len(spacings) != len(dims):
        raise bad_argument(RuntimeError, "spacing", f"must have {len(dims)} entries, but has {len(spacings)}")
    return tuple(_slopes(input, d, each, edge_order) for d, each in zip(dims, spacings, strict=True))


def _checked_step(y: Tensor, x: Tensor | None, dx: float | None) -> float:
    if x is not None and dx is not None:
        raise bad_call(TypeError, "takes only one of 'x' and 'dx'")
    for name, each in (("y", y), ("x", x)):
        if each is not None and each.dtype is bool_:
            raise bad_argument(RuntimeError, name, "must not be a bool tensor")
    if isinstance(dx, (bool, complex)):
        raise bad_argument(RuntimeError, "dx", f"must be a real number, but is {dx}")
    return 1 if dx is None else as_number(dx, "dx")


def _doubled_areas(y: Tensor, x: Tensor | None, dim: int) -> tuple[Tensor, int]:
    """Twice the area of each trapezoid, and their dimension counted from the end."""
    size, along = y.size(dim), checked_dim(y, dim) - y.ndim
    left, right = _neighbours(y, along)
    if x is None:
        return left + right, along
    if x.ndim == 1 and len(x) != size:
        raise bad_argument(RuntimeError, "x", f"must have {size} elements, one for each sample, but has {len(x)}")
    x = x.view(-1, *[1] * (-1 - along)) if x.ndim == 1 else x[(None,) * (y.ndim - x.ndim)]
    return (left + right) * diff(x, dim=along), along


@under_autocast(cuda=Policy.FLOAT32)
@composite
@function("trapezoid", "trapz")
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """The integral along `dim` by the trapezoid rule, of samples taken at `x` or else `dx` apart."""
    step, size = _checked_step(y, x, dx), y.size(dim)
    if x is None and size > 1:  # every sample but the two at the ends counts in full
        return (y.narrow(dim, 1, size - 2).sum(dim) + y.select(dim, 0) / 2 + y.select(dim, -1) / 2) * step
    areas, along = _doubled_areas(y, x, dim)
    return areas.sum(along) * (step / 2) if size else areas.sum(along, dtype=y.dtype)


@under_autocast(cuda=Policy.FLOAT32)
@composite
@function()
def cumulative_trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """`trapezoid` up to each sample after the first."""
    step = _checked_step(y, x, dx)
    areas, along = _doubled_areas(y, x, dim)
    return areas.cumsum(along) * (step / 2)
