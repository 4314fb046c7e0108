"""Checks and conventions that several families of `nn.functional` share."""

from collections.abc import Callable, Sequence
from operator import index
from typing import Any, TypeVar

from rushlight._core import Flag, dtype
from rushlight._core.caches import bounded_cache
from rushlight._core.errors import bad_argument
from rushlight._core.memory_formats import channels_last, channels_last_3d, contiguous_format, suggested_format
from rushlight._dispatch.promotion import check_floating
from rushlight._dispatch.recording import standalone
from rushlight._dispatch.registry import private
from rushlight._dispatch.traits import Trait, traits
from rushlight._tensor import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
Sizes = int | Sequence[int]
CHANNELS_LAST = {4: channels_last, 5: channels_last_3d}  # by rank
_TABLE_PART = 1 << 16


def overridable(definition: Function) -> Function:
    """Has a function that only calls operators go to `__torch_function__` as itself. Nothing else sees it."""
    op: Any = private()(definition)
    op.ignored_flags |= Flag.REQUIRES_GRAD | Flag.NOT_ON_CPU | Flag.NOT_STRIDED
    vars(op).update(__module__=definition.__module__, __qualname__=definition.__qualname__)
    return traits(Trait.COMPOSITE, Trait.FORWARDS)(op)


def transparent(definition: Function) -> Function:
    """The same, but overrides, modes and autocast too see only the operator that it calls, as in PyTorch."""
    op: Any = overridable(definition)
    op.ignored_flags |= Flag.SUBCLASS | Flag.MODE
    return op


def floating_dtype(kind: dtype, name: str = "input") -> dtype:
    check_floating(kind, name, NotImplementedError)
    return kind


def per_channel(vector: Tensor, rank: int) -> Tensor:
    """A vector, shaped to broadcast along dimension 1 of a tensor of this rank."""
    return vector.view((-1, *(1,) * (rank - 2))) if rank > 2 else vector


_suggested_format = bounded_cache(suggested_format)


def has_channels_last(input: Tensor) -> bool:
    """Whether the strides say so, even with gaps, as a crop has, or with only one channel."""
    if input.ndim not in CHANNELS_LAST or (input.is_contiguous() and input.stride(1) != 1):
        return False
    return _suggested_format(input.shape, input.stride()) is not contiguous_format


def in_format_of(input: Tensor, result: Tensor) -> Tensor:
    """Images that came with their channels last go on that way. Any other result is contiguous."""
    return (
        result.contiguous(memory_format=CHANNELS_LAST[input.ndim]) if has_channels_last(input) else result.contiguous()
    )


def in_standard_format(input: Tensor) -> Tensor:
    return input if input.is_contiguous() else in_format_of(input, input)


def pooled_like(input: Tensor, result: Tensor, rank: int) -> Tensor:
    """`in_format_of` for a batch with `rank` dimensions of positions. A sequence counts as an image of one row."""
    if rank == 3 and input.ndim == 4 and not input.is_contiguous() and input.movedim(0, -1).is_contiguous():
        return standalone(result.movedim(0, -1).contiguous().movedim(-1, 0))  # of single samples, only a volume does
    if input.is_contiguous() or input.ndim != rank + 2:
        return result.contiguous()
    if rank > 1:
        return in_format_of(input, result)
    return standalone(result.mT.contiguous().mT) if has_channels_last(input.unsqueeze(2)) else result.contiguous()


def table_parts(entries: int, width: int = 1) -> list[slice]:
    """A long table is made a part at a time, so that the temporaries stay small beside the job."""
    step = max(_TABLE_PART // width, 1)
    return [slice(start, min(start + step, entries)) for start in range(0, entries, step)]


def for_each_axis(value: Any, name: str, rank: int, least: int) -> tuple[int, ...]:
    """An argument that is one int for all of `rank` dimensions, or one for each."""
    if type(value) is int and least <= value < 1 << 31:
        return (value,) * rank
    if type(value) in (tuple, list) and len(value) == rank:  # as a layer keeps it
        for each in value:
            if type(each) is not int or not least <= each < 1 << 31:
                break
        else:
            return tuple(value)
    given = value if isinstance(value, (tuple, list)) else (value,)
    try:
        numbers = tuple(map(index, given))
    except TypeError:
        raise bad_argument(TypeError, name, f"must be an int or a tuple of ints, but is {value!r}") from None
    if len(numbers) not in (1, rank):
        raise bad_argument(RuntimeError, name, f"must be one int or {rank} of them, but is {value}")
    if min(numbers) < least or max(numbers) >= 1 << 31:
        raise bad_argument(RuntimeError, name, f"must be at least {least} and below 2**31, but is {value}")
    return numbers if len(numbers) == rank else numbers * rank
