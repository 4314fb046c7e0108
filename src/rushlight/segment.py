"""Reductions over groups of elements, under torch_scatter's names, and `propagate` for graphs.

All are differentiable, check every index, and give the same bits at any number of threads.
"""

from rushlight._ops.segments.csr import gather_csr, segment_csr
from rushlight._ops.segments.propagate import propagate
from rushlight._ops.segments.scatter import (
    gather_coo,
    scatter,
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_softmax,
    scatter_std,
    scatter_sum,
    segment_coo,
)

scatter_add = scatter_sum

__all__ = [
    "gather_coo",
    "gather_csr",
    "propagate",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_coo",
    "segment_csr",
]
