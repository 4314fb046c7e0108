"""`conj` and its kin, which are views, and the slow path that other operators take when they are given one."""

from typing import Any

from rushlight import _core
from rushlight._autograd.flips import applied, flipped, resolved
from rushlight._autograd.graph import FLIPPED, NOT_STRIDED
from rushlight._core import Flag, call_handling, hooks
from rushlight._core.errors import bad_argument
from rushlight._dispatch.nested_arguments import map_tensors, tensors_in
from rushlight._dispatch.recording import composite
from rushlight._dispatch.registry import attribute, operator, private
from rushlight._dispatch.traits import Trait, traits
from rushlight._tensor import Tensor

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


def _through_plain_view(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    """For an operator that moves the elements of its tensors, and so could as well do that before they are flipped."""
    given = [each for each in tensors_in((args, kwargs)) if each._flags & FLIPPED]
    plain = {id(each): flipped(each, each._flags) for each in given}

    def flipped_again(result: Tensor) -> Tensor:
        source = next((each for each in given if each._storage is result._storage), None)
        if source is None:
            return applied(result, given[0]._flags) if Trait.MOVES_ELEMENTS in op.traits else result
        if result._base is None or (source._flags & Flag.CONJUGATED and not result.is_complex()):
            raise bad_argument(RuntimeError, "input", "is a conjugate view; call resolve_conj() or resolve_neg() first")
        return source if result is plain[id(source)] else flipped(result, source._flags)

    args, kwargs = map_tensors(lambda each: plain.get(id(each), each), (args, kwargs))
    return map_tensors(flipped_again, op(*args, **kwargs))


def _write_back(target: Tensor, copy: Tensor) -> None:
    if target.shape != copy.shape:  # an `out` that was resized
        target.resize_(copy.shape)
    flipped(target, target._flags).copy_(applied(copy, target._flags))


def _through_copies(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    given = {id(each): each for each in tensors_in((args, kwargs)) if each._flags & FLIPPED}
    copies = {key: resolved(each) for key, each in given.items()}
    versions = {key: each._version for key, each in copies.items()}
    plain_args, plain_kwargs = map_tensors(lambda each: copies.get(id(each), each), (args, kwargs))
    result = op(*plain_args, **plain_kwargs)
    originals = {id(copy): given[key] for key, copy in copies.items()}
    storages = {copy._storage for copy in copies.values()}
    if any(each._storage in storages and id(each) not in originals for each in tensors_in(result)):
        return _through_plain_view(op, args, kwargs)
    for key, copy in copies.items():
        if copy._version != versions[key]:
            _write_back(given[key], copy)
    return map_tensors(lambda each: originals.get(id(each), each), result)


def _to_flipped(op: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Lies above autograd, so that no operator and no derivative ever sees a flag."""
    if Trait.SEES_FLIPS in op.traits:
        return op.implementation(*args, **kwargs)
    if Trait.KEEPS_FLIPS in op.traits:
        return call_handling(FLIPPED, op, args, kwargs)
    if args and getattr(args[0], "_flags", 0) & FLIPPED:
        if Trait.MOVES_ELEMENTS in op.traits:  # any other view is found out by trying, at the cost of a copy
            return _through_plain_view(op, args, kwargs)
        if op.name == "Tensor.__setitem__":  # which must not cost the whole tensor
            target, index, value = args
            values = resolved(value) if isinstance(value, Tensor) else target.detach().new_tensor(value)
            return op(flipped(target, target._flags), index, applied(values.to(target.dtype), target._flags))
    return _through_copies(op, args, kwargs)


hooks.provide(to_flipped=_to_flipped)


def _has(input: Tensor, flag: int) -> bool:
    if not isinstance(input, Tensor):
        raise bad_argument(TypeError, "input", f"must be Tensor, not {type(input).__name__}")
    return bool(input._flags & flag)


@traits(Trait.VIEW, Trait.SEES_FLIPS)
@composite
@operator()
def conj(input: Tensor) -> Tensor:
    """A view of the complex conjugates. A real tensor is its own."""
    if not input.dtype.is_complex:
        return input
    return input.conj_physical() if input._flags & NOT_STRIDED else flipped(input, Flag.CONJUGATED)


@traits(Trait.VIEW, Trait.SEES_FLIPS)
@composite
@operator()
def _neg_view(input: Tensor) -> Tensor:
    """A view of the negatives, such as the imaginary parts of a conjugate are."""
    if _has(input, NOT_STRIDED) or input.dtype is _core.bool_:
        raise bad_argument(RuntimeError, "input", "must be a strided tensor of numbers")
    return flipped(input, Flag.NEGATED)


@traits(Trait.SEES_FLIPS)
@composite
@operator()
def is_conj(input: Tensor) -> bool:
    """Whether this is a view that shows the conjugates of what its memory holds."""
    return _has(input, Flag.CONJUGATED)


@traits(Trait.SEES_FLIPS)
@composite
@operator()
def is_neg(input: Tensor) -> bool:
    """Whether this is a view that shows the negatives of what its memory holds."""
    return _has(input, Flag.NEGATED)


@traits(Trait.SEES_FLIPS)
@composite
@operator()
def resolve_conj(input: Tensor) -> Tensor:
    """The input, or a plain copy if it `is_conj`."""
    return resolved(input) if _has(input, Flag.CONJUGATED) else input


@traits(Trait.SEES_FLIPS)
@composite
@operator()
def resolve_neg(input: Tensor) -> Tensor:
    """The input, or a plain copy if it `is_neg`."""
    return resolved(input) if _has(input, Flag.NEGATED) else input


@traits(Trait.VIEW, Trait.SEES_FLIPS)
@composite
@operator()
def adjoint(input: Tensor) -> Tensor:
    """A view of the conjugates, with the last two dimensions exchanged."""
    return conj(input.mT)


attribute("mH")(adjoint)


@attribute("H")
@traits(Trait.VIEW, Trait.SEES_FLIPS)
@composite
@private("H")
def _hermitian(input: Tensor) -> Tensor:
    """A view of the conjugate transpose of a matrix."""
    if input.ndim not in (0, 2):
        raise bad_argument(RuntimeError, "input", f"must be a matrix, but has {input.ndim} dimensions; use mH")
    return adjoint(input)
