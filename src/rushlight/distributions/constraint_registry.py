"""The transforms that take unconstrained numbers into each constraint's set.

`biject_to` gives one that has a Jacobian, for sampling. `transform_to` may give a cheaper one, for optimising.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from rushlight import Tensor
from rushlight.distributions import constraints, transforms
from rushlight.distributions.transforms import AffineTransform, ComposeTransform, ExpTransform, Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """Call it with a constraint to get the transform that is registered for exactly its class."""

    def __init__(self, name: str = "ConstraintRegistry") -> None:
        self.__name__ = name
        self._registry: dict[type, Callable[[Any], Transform]] = {}

    def register(self, constraint: Any, factory: Callable[[Any], Transform] | None = None) -> Any:
        """Has `factory(constraint)` answer for a class of constraints, or for an instance's. It also decorates."""
        if factory is None:
            return partial(self.register, constraint)
        kind = type(constraint) if isinstance(constraint, constraints.Constraint) else constraint
        if not (isinstance(kind, type) and issubclass(kind, constraints.Constraint)):
            raise TypeError(f"register: argument 'constraint' must be a Constraint or its class, not {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: constraints.Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"{self.__name__}: no transform is registered for a {type(constraint).__name__}")
        return self._registry[type(constraint)](constraint)


def _between(constraint: Any) -> Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    return ComposeTransform([transforms.SigmoidTransform(), AffineTransform(low, high - low)])


def _registry(name: str, own: dict[Any, Callable[[Any], Transform]]) -> ConstraintRegistry:
    registry = ConstraintRegistry(name)
    shared: dict[Any, Callable[[Any], Transform]] = {
        constraints.real: lambda _: transforms.identity_transform,
        constraints.less_than: lambda each: ComposeTransform([ExpTransform(), AffineTransform(each.upper_bound, -1)]),
        **dict.fromkeys(
            (constraints.greater_than, constraints.greater_than_eq),
            lambda each: ComposeTransform([ExpTransform(), AffineTransform(each.lower_bound, 1)]),
        ),
        **dict.fromkeys((constraints.interval, constraints.half_open_interval), _between),
        constraints.corr_cholesky: lambda _: transforms.CorrCholeskyTransform(),
        constraints.independent: lambda each: transforms.IndependentTransform(
            registry(each.base_constraint), each.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda each: transforms.CatTransform(list(map(registry, each.cseq)), each.dim, each.lengths),
        constraints.stack: lambda each: transforms.StackTransform(list(map(registry, each.cseq)), each.dim),
    }
    for constraint, factory in (shared | own).items():
        registry.register(constraint, factory)
    return registry


biject_to = _registry("biject_to", {constraints.simplex: lambda _: transforms.StickBreakingTransform()})
transform_to = _registry(
    "transform_to",
    {
        constraints.simplex: lambda _: transforms.SoftmaxTransform(),
        constraints.lower_cholesky: lambda _: transforms.LowerCholeskyTransform(),
        constraints.positive_definite: lambda _: transforms.PositiveDefiniteTransform(),
        constraints.positive_semidefinite: lambda _: transforms.PositiveDefiniteTransform(),
    },
)
