"""A user's own reduction, in the loops of `sum`, `cumsum` and `scatter_add`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from rushlight import _core
from rushlight._compiler.casts import cast
from rushlight._compiler.ir import Number, Value, splat
from rushlight._core import Kind, check_index_dtype, check_same_dtype, checked_dim, dtype
from rushlight._core.errors import bad_call
from rushlight._ops import combiners
from rushlight._ops.indexed_loops import Places, scatter_to
from rushlight._ops.promotion import Argument, can_cast
from rushlight._ops.reductions import scan_kernel, total_kernel
from rushlight._ops.registry import private
from rushlight._ops.scatter import ALONG
from rushlight._tensor import Tensor
from rushlight._user.kernels import make_kernel, traced


class Reduction:
    """A way to combine elements. `combine(a, b)` is written like a kernel, and `combine(identity, b)` is `b`.

    Results have the dtype of the input, and no gradient. For an integer dtype, an infinite `identity`
    stands for the highest or the lowest integer.
    """

    __module__ = "rushlight.ext"

    def __init__(self, identity: float, combine: Callable[[Any, Any], Any]) -> None:
        if not isinstance(identity, (int, float)):
            raise TypeError(f"Reduction: argument 'identity' must be a number, not {type(identity).__name__}")
        if not callable(combine):
            raise TypeError(f"Reduction: argument 'combine' must be callable, not {type(combine).__name__}")
        self._identity, self._kernel = identity, make_kernel(lambda a, b: combine(a, b))

    def _identity_in(self, kind: dtype) -> Number:
        identity = self._identity
        if kind.is_floating_point:
            return float(identity)
        if math.isinf(identity):
            return combiners.highest(kind) if identity > 0 else combiners.lowest(kind)
        if identity % 1:
            raise bad_call(RuntimeError, f"the identity, {identity}, is not a whole number, as {kind._name} needs")
        _core.check_fits(int(identity), kind, "identity")
        return int(identity)

    def _combine(self, a: Value, b: Value) -> Value:
        graph, results = traced(self._kernel, dict.fromkeys("ab", Argument(Kind.DIMENSIONED, a.dtype)))
        if len(results) != 1:
            raise bad_call(TypeError, f"'combine' must return one result, but returns {len(results)}")
        if not can_cast(results[0].type.dtype, a.dtype):
            gives = results[0].type.dtype._name
            raise bad_call(RuntimeError, f"'combine' gives {gives} for {a.dtype._name} elements; convert the input")
        return splat(cast(graph.emit(results, (a, b))[0], a.dtype), max(a.lanes, b.lanes))

    def _combiner(self) -> combiners.Reduction:
        """Loops are cached by this object, so it is replaced when a variable that `combine` reads has changed."""
        self._kernel.refresh()
        derived = self._kernel.derived
        if Reduction not in derived:
            derived[Reduction] = combiners.Reduction(self._identity_in, self._combine)
        return derived[Reduction]

    @private("Reduction.reduce")
    def reduce(self, x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
        """Combines the elements along `dim`, by default all of them.

        They are grouped and ordered as suits the vectors, so `combine` must be associative and commutative.
        """
        return _core.reduce(total_kernel(self._combiner(), x.dtype, x.dtype), x, dim, keepdim)

    @private("Reduction.scan")
    def scan(self, x: Tensor, dim: int) -> Tensor:
        """The running result along `dim`, each element included: `combine(so_far, element)`, from first to last."""
        return _core.scan(scan_kernel(self._combiner(), x.dtype, x.dtype), x, dim)

    @private("Reduction.scatter")
    def scatter(self, input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
        """A copy of `input` in which `src` is combined, in order, as `scatter_add` would add it."""
        places = Places(ALONG, checked_dim(input, dim), index)
        if index.numel():
            check_index_dtype(index, "index")
        check_same_dtype(src, "src", input, "input")
        return scatter_to(input, places, src, self._combiner(), False)
