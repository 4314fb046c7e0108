"""The divergences from one family to another.

Each is minus the entropy of `p`, less the mean under `p` of the log-density of `q`. That is linear in a few
statistics, so a family of `q` needs one formula, which asks `p` for their means.
"""

import math
from collections.abc import Callable
from typing import Any

import rushlight
from rushlight import Tensor
from rushlight.distributions.bernoulli import Bernoulli
from rushlight.distributions.beta import Beta
from rushlight.distributions.binomial import Binomial
from rushlight.distributions.continuous_bernoulli import ContinuousBernoulli
from rushlight.distributions.exponential import Exponential
from rushlight.distributions.gamma import Gamma
from rushlight.distributions.gumbel import Gumbel
from rushlight.distributions.laplace import Laplace
from rushlight.distributions.normal import Normal
from rushlight.distributions.pareto import Pareto
from rushlight.distributions.poisson import Poisson
from rushlight.distributions.uniform import Uniform


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    low, high = low.clamp_min(0), high.clamp_min(0)  # outside the support of `q` the divergence is infinite anyway
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    if isinstance(p, Uniform):
        return _mean_log_between(p.low, p.high)
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return _gamma_shape(p).digamma() - p.rate.log()


def _gamma_shape(p: Any) -> Tensor:
    return p.concentration if isinstance(p, Gamma) else rushlight.ones_like(p.rate)


def _log_mean_exp(p: Any, rate: Tensor) -> Tensor:
    """The logarithm of the mean of exp(-rate * x)."""
    if isinstance(p, Normal):
        return rate * (rate * p.variance / 2 - p.loc)
    if isinstance(p, Uniform):
        width = rate * (p.high - p.low)
        return (-(-width).expm1() / width).log() - rate * p.low
    return -_gamma_shape(p) * (rate / p.rate).log1p()


def _to_normal(p: Any, q: Normal) -> Tensor:
    return (p.variance + (p.mean - q.loc).square()) / (2 * q.variance) + q.entropy() - 0.5


def _to_exponential(p: Any, q: Exponential) -> Tensor:
    return q.rate * p.mean - q.rate.log()


def _to_gamma(p: Any, q: Gamma) -> Tensor:
    shape = q.concentration
    return shape.lgamma() - shape * q.rate.log() + q.rate * p.mean - (shape - 1) * _mean_log(p)


def _to_gumbel(p: Any, q: Gumbel) -> Tensor:
    return (p.mean - q.loc) / q.scale + (q.loc / q.scale + _log_mean_exp(p, 1 / q.scale)).exp() + q.scale.log()


def _to_pareto(p: Any, q: Pareto) -> Tensor:
    return (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()


def _to_beta(p: Uniform, q: Beta) -> Tensor:
    toward_0 = (q.concentration0 - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    return q._dirichlet._log_volume() - (q.concentration1 - 1) * _mean_log(p) - toward_0


def _to_continuous_bernoulli(p: Any, q: ContinuousBernoulli) -> Tensor:
    return q._log_normalizer(q.logits) - q.logits * p.mean


def _to_laplace(p: Normal, q: Laplace) -> Tensor:
    distance = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    mean_distance = p.scale * math.sqrt(2 / math.pi) * (-distance.square()).exp() + (p.loc - q.loc) * distance.erf()
    return mean_distance / q.scale + (2 * q.scale).log()


def _to_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs.xlogy(q.rate)


def _ends(distribution: Any) -> tuple[Any, Any]:
    support = distribution.support
    return getattr(support, "lower_bound", -math.inf), getattr(support, "upper_bound", math.inf)


def _divergence(cross_entropy: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    def formula(p: Any, q: Any) -> Tensor:
        (low, high), (other_low, other_high) = _ends(p), _ends(q)
        result = cross_entropy(p, q) - p.entropy()
        if p.support.is_discrete:
            return result
        return result.where(rushlight.as_tensor((low >= other_low) & (high <= other_high)), math.inf)

    return formula


def _infinite(p: Any, q: Any) -> Tensor:
    return p.mean.new_full(rushlight.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf)


_BOUNDED = (Beta, ContinuousBernoulli, Uniform)
_ON_THE_LINE = (Gumbel, Laplace, Normal)
_FINITE: list[tuple[tuple[type, ...], type, Callable[[Any, Any], Tensor]]] = [
    ((*_BOUNDED, Exponential, Gamma, Gumbel, Laplace, Pareto), Normal, _to_normal),
    ((*_BOUNDED, Gamma, Pareto), Exponential, _to_exponential),
    ((Beta, Exponential, Pareto, Uniform), Gamma, _to_gamma),
    ((Exponential, Gamma, Normal, Uniform), Gumbel, _to_gumbel),
    ((Pareto, Uniform), Pareto, _to_pareto),
    ((Uniform,), Beta, _to_beta),
    (_BOUNDED, ContinuousBernoulli, _to_continuous_bernoulli),
    ((Beta, ContinuousBernoulli), Uniform, lambda p, q: q.entropy()),
    ((Normal,), Laplace, _to_laplace),
    ((Bernoulli,), Poisson, _to_poisson),
]
_INFINITE: list[tuple[tuple[type, ...], tuple[type, ...]]] = [  # `p` reaches where `q` does not
    ((*_ON_THE_LINE, Exponential, Gamma, Pareto), _BOUNDED),
    ((*_ON_THE_LINE, Exponential, Gamma, Beta, ContinuousBernoulli), (Pareto,)),
    (_ON_THE_LINE, (Exponential, Gamma)),
    ((Poisson,), (Bernoulli, Binomial)),
]
FORMULAS: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {
    **{(p, q): _divergence(cross_entropy) for sources, q, cross_entropy in _FINITE for p in sources},
    **{(p, q): _infinite for sources, targets in _INFINITE for p in sources for q in targets},
}
