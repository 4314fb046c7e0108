"""A user's own reduction, in the loops of `sum`, `cumsum` and `scatter_add`."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

from rushlight import _core
from rushlight._compiler.casts import computed_in
from rushlight._compiler.ir import Number, is_inexact
from rushlight._core import Kernel, check_index_dtype, check_same_dtype, checked_dim, dtype, float64
from rushlight._core.errors import bad_call
from rushlight._dispatch import combiners
from rushlight._dispatch.promotion import promote_types
from rushlight._dispatch.registry import private
from rushlight._kernels.combining import combining_kernel
from rushlight._kernels.following import Snapshot
from rushlight._ops.indexing.indexed_loops import Places, scatter_to
from rushlight._ops.indexing.scatter import ALONG
from rushlight._ops.reductions.scans import scan_kernel
from rushlight._ops.reductions.sums import total_kernel
from rushlight._tensor import Tensor

_USERS = copy(combiners.SUM)  # stands for the user's reduction in a scatter, whose kernel is made beforehand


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
        self._identity = identity
        self._snapshot = Snapshot(lambda a, b: combine(a, b), getattr(combine, "__code__", None))

    @staticmethod
    def _identity_in(identity: float, kind: dtype) -> Number:
        if kind.is_floating_point:
            return float(identity)
        if math.isinf(identity):
            return combiners.highest(kind) if identity > 0 else combiners.lowest(kind)
        if identity % 1:
            raise bad_call(RuntimeError, f"the identity, {identity}, is not a whole number, as {kind._name} needs")
        _core.check_fits(int(identity), kind, "identity")
        return int(identity)

    def _kernel(self, cached: Any, x: Tensor, working: dtype, *dtypes: dtype) -> Kernel:
        """What `cached(reduction, *dtypes)` would make. That would keep it for ever, as suits only built-in ones."""
        snapshot = self._snapshot = self._snapshot.current()
        key = (cached, x.dtype, x._storage.on_device, _core.get_default_dtype())
        if (known := snapshot.derived.get(key)) is not None:
            return known
        identity = partial(self._identity_in, self._identity)

        def make(combine: Callable[[Any, Any], Any]) -> Kernel:
            return cached.__wrapped__(combiners.Reduction(identity, combine), *dtypes)

        made_as = (cached, repr(self._identity), dtypes)
        known = snapshot.derived[key] = combining_kernel(snapshot, working, made_as, make, x._storage.on_device)
        return known

    @private("Reduction.reduce")
    def reduce(self, x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
        """Combines the elements along `dim`, by default all of them.

        They are grouped and ordered as suits the vectors, so `combine` must be associative and commutative.
        """
        return _core.reduce(self._kernel(total_kernel, x, computed_in(x.dtype), x.dtype, x.dtype), x, dim, keepdim)

    @private("Reduction.scan")
    def scan(self, x: Tensor, dim: int) -> Tensor:
        """The running result along `dim`, each element included: `combine(so_far, element)`, from first to last."""
        working = promote_types(x.dtype, float64) if is_inexact(x.dtype) else x.dtype
        return _core.scan(self._kernel(scan_kernel, x, working, x.dtype, x.dtype), x, dim)

    @private("Reduction.scatter")
    def scatter(self, input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
        """A copy of `input` in which `src` is combined, in order, as `scatter_add` would add it."""
        dim = checked_dim(input, dim)
        if index.numel():
            check_index_dtype(index, "index")
        check_same_dtype(src, "src", input, "input")
        kernel, indexing = self._kernel(ALONG.scatter, input, computed_in(input.dtype)), copy(ALONG)
        vars(indexing)["scatter"] = lambda reduction: kernel if reduction is _USERS else ALONG.scatter(reduction)
        return scatter_to(input, Places(indexing, dim, index), src, _USERS, False)
