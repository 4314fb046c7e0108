"""`vmap`, as a loop over the batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import rushlight
from rushlight import Tensor, stack
from rushlight._autograd.engine import thread
from rushlight._core import hooks
from rushlight._dispatch.explanation import explained
from rushlight._dispatch.modes import in_mode
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight._dispatch.registry import export
from rushlight._ops.random.generator import Generator, default_generator
from rushlight.utils._pytree import TreeSpec, tree_flatten, tree_unflatten


def check_randomness(caller: str, randomness: str) -> None:
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(f"{caller}: 'randomness' must be 'error', 'different' or 'same', not {randomness!r}")


def check_chunk_size(caller: str, chunk_size: int | None) -> None:
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"{caller}: 'chunk_size' must be positive or None, but is {chunk_size}")


class RandomStates:
    """Where generators stand now: the CPU's default, those of the tensors' GPUs, and any that is added."""

    def __init__(self, tensors: Iterable[Tensor]) -> None:
        gpus = {each.device for each in tensors if each.is_cuda}
        generators: list[Generator] = [default_generator, *(hooks.gpu_generator(each) for each in gpus)]
        self.states = {each: each.get_state() for each in generators}

    def note_generators(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A mode that adds the generators which calls name."""
        for each in (*args, *kwargs.values()):
            if isinstance(each, Generator) and each not in self.states:
                self.states[each] = each.get_state()
        return op(*args, **kwargs)

    def have_moved(self) -> bool:
        return not all(rushlight.equal(generator.get_state(), state) for generator, state in self.states.items())

    def restore(self) -> None:
        for generator, state in self.states.items():
            generator.set_state(state)

    def refuse_draws(self, caller: str) -> None:
        if self.have_moved():
            self.restore()
            raise RuntimeError(f"{caller}: 'func' draws random numbers, so it needs a 'randomness' other than 'error'")


class _SharedWrites:
    """Modes for the first two rows. They refuse a write that is meant for the batch, but would happen for each row."""

    def __init__(self, batches: Iterable[Tensor]) -> None:
        self.batched = {each._storage for each in batches}
        self.written: set[Any] = set()

    def note(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        versions = [(each, each._version) for each in tensors_in((args, kwargs)) if each._storage not in self.batched]
        result = op(*args, **kwargs)
        self.written.update(each._storage for each, version in versions if each._version != version)
        return result

    def refuse(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if any(each._storage in self.written for each in tensors_in((args, kwargs))):
            raise NotImplementedError(
                "vmap: 'func' writes to a tensor that the rows share, such as a counter or a running statistic; "
                "write to it outside, or give it a batch dimension"
            )
        return op(*args, **kwargs)


@contextmanager
def _in_vmap() -> Iterator[None]:
    before, thread.is_in_vmap = thread.is_in_vmap, True
    try:
        yield
    finally:
        thread.is_in_vmap = before


def _for_each_leaf(dims: Any, spec: TreeSpec, name: str) -> list[int | None]:
    """A dimension serves all of the container in whose place it stands."""
    if dims is None or isinstance(dims, int):
        return [dims] * spec.num_leaves
    if isinstance(dims, dict) and isinstance(spec.context, list) and dims.keys() == set(spec.context):
        dims = [dims[key] for key in spec.context]
    if not isinstance(dims, (tuple, list)) or spec.is_leaf() or len(dims) != len(spec.children_specs):
        raise ValueError(f"vmap: '{name}' must hold ints or None, nested like the values it is for, but has {dims!r}")
    return [dim for pair in zip(dims, spec.children_specs, strict=True) for dim in _for_each_leaf(*pair, name)]


def _batch_first(value: Any, dim: int) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(f"vmap: 'in_dims' must be None for an argument of type {type(value).__name__}, but is {dim}")
    if not -value.ndim <= dim < value.ndim:
        raise ValueError(f"vmap: 'in_dims' has {dim} for a tensor of shape {list(value.shape)}")
    return value.movedim(dim, 0) if dim else value


def _joined(rows: Sequence[Any], dim: int | None, size: int) -> Any:
    first = rows[0]
    if dim is None:
        if isinstance(first, Tensor) and not all(row is first or row.equal(first) for row in rows):
            raise ValueError("vmap: 'out_dims' is None for a result that varies over the batch")
        return first
    if not isinstance(first, Tensor):
        raise ValueError(f"vmap: 'func' must return tensors where 'out_dims' is not None, not {type(first).__name__}")
    if any(row.shape != first.shape for row in rows):
        raise RuntimeError("vmap: the shape of a result of 'func' varies over the batch")
    if not -first.ndim - 1 <= dim <= first.ndim:
        raise IndexError(f"vmap: 'out_dims' has {dim} for a result of {first.ndim + 1} dimensions")
    batch = stack(rows) if size else first.unsqueeze(0)[:0]
    return batch.movedim(0, dim) if dim else batch


@export
@explained
def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """The function that calls `func` on each slice of its positional arguments, and stacks the results.

    `in_dims` and `out_dims` say where the batch lies in each tensor, or with None that it has none. If `func` draws
    random numbers, `randomness` must say whether each call gets the "same" or "different" ones. This is a loop, so
    batched operators are faster, and no `chunk_size` saves any more memory.
    """
    check_randomness("vmap", randomness)
    check_chunk_size("vmap", chunk_size)

    @wraps(func, updated=())
    def batched(*args: Any, **kwargs: Any) -> Any:
        leaves, spec = tree_flatten(args)
        dims = _for_each_leaf(in_dims, spec, "in_dims")
        batches = {n: _batch_first(leaves[n], dim) for n, dim in enumerate(dims) if dim is not None}
        if len(sizes := {len(each) for each in batches.values()}) != 1:
            raise ValueError(f"vmap: needs arguments with one size along 'in_dims', but got the sizes {sorted(sizes)}")
        size, random, results = sizes.pop(), RandomStates(batches.values()), list[tuple[list[Any], TreeSpec]]()
        writes = _SharedWrites(batches.values())
        with _in_vmap():
            for row in range(size or 1):  # an empty batch takes one call on zeros, for the shapes of the results
                if row and randomness == "same":
                    random.restore()
                for n, batch in batches.items():
                    leaves[n] = batch[row] if size else batch.sum(0, dtype=batch.dtype)
                is_watched = row == 0 or (row == 1 and writes.written)
                with (
                    in_mode(random.note_generators, writes.refuse if row else writes.note)
                    if is_watched
                    else nullcontext()
                ):
                    results.append(tree_flatten(func(*tree_unflatten(leaves, spec), **kwargs)))
        if randomness == "error":
            random.refuse_draws("vmap")
        structure = results[0][1]
        if any(other != structure for _, other in results):
            raise RuntimeError("vmap: the structure of the result of 'func' varies over the batch")
        is_single = structure.is_leaf() and isinstance(out_dims, tuple) and len(out_dims) == 1
        places = _for_each_leaf(out_dims[0] if is_single else out_dims, structure, "out_dims")
        columns = zip(*(values for values, _ in results), strict=True)
        return tree_unflatten([_joined(*each, size) for each in zip(columns, places, strict=True)], structure)

    return batched
