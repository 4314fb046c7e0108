"""Calls of `segment` and of sparse tensors whose derivatives finite differences check."""

import rushlight as rl
from rushlight import segment, sparse

INDEX = rl.tensor([2, 0, 2, 2, 3, 0])  # with an empty group, and one of a single element
BATCHED = rl.stack([INDEX, 3 - INDEX])
SOURCE = rl.tensor([1, 1, 0, 2, 2, 0])
INDPTR = rl.tensor([1, 3, 3, 5])
POSITIONS = rl.tensor([[2, 0, 2, 1, 0], [1, 3, 1, 0, 0]])  # out of order, and one is repeated
REDUCES = ("sum", "mean", "min", "max")


def first(result):
    return result[0] if isinstance(result, tuple) else result


def scattered(function, takes_out=True):
    rows = [
        (lambda src: first(function(src, INDEX, 0)), [(6, 2)]),
        (lambda src: first(function(src, BATCHED)), [(2, 6)]),
    ]
    return rows + [(lambda src, out: first(function(src, INDEX, 0, out * out)), [(6, 2), (4, 2)])] * takes_out


def coo(values):
    return rl.sparse_coo_tensor(POSITIONS, values)


def csr(values):
    return rl.sparse_csr_tensor([0, 2, 2, 5], [1, 3, 0, 1, 2], values)


def csc(values):
    return rl.sparse_csc_tensor([0, 1, 3, 4, 5], [2, 0, 2, 2, 0], values)


def sparsely(function, *shapes):
    """`function` of a 3 by 4 matrix in each layout, and of dense tensors."""
    return [
        (lambda values, *rest, make=make: function(make(values), *rest).to_dense(), [(5,), *shapes])
        for make in (coo, csr, csc)
    ]


ROWS = {
    **{
        f"segment.scatter_{name}": scattered(getattr(segment, f"scatter_{name}"), "softmax" not in name)
        for name in ("sum", "add", "mul", "mean", "min", "max", "std", "logsumexp", "softmax", "log_softmax")
    },
    "segment.scatter": [(lambda src, r=r: segment.scatter(src, INDEX, reduce=r), [(2, 6)]) for r in REDUCES],
    "segment.segment_coo": [(lambda src, r=r: segment.segment_coo(src, INDEX, reduce=r), [(6,)]) for r in REDUCES],
    "segment.segment_csr": [
        (lambda src, r=r, indptr=indptr: segment.segment_csr(src, indptr, reduce=r), [shape])
        for r in REDUCES
        for indptr, shape in ((INDPTR, (6, 2)), (INDPTR[None], (2, 6)))
    ],
    "segment.gather_coo": [(lambda src: segment.gather_coo(src, BATCHED), [(2, 4, 2)])],
    "segment.gather_csr": [
        (lambda src: segment.gather_csr(src, INDPTR), [(3, 2)]),
        (lambda src, out: segment.gather_csr(src, INDPTR, out.clone()), [(3,), (6,)]),
    ],
    "segment.propagate": [
        (lambda x, *weight, r=r: segment.propagate(x, SOURCE, INDEX, *weight, reduce=r, dim_size=4), shapes)
        for r in REDUCES
        for shapes in ([(3, 2)], [(3, 9), (6,)])
    ],
    "sparse_coo_tensor": [(lambda values: coo(values).to_dense(), [(5, 2)])],
    "sparse_csr_tensor": [(lambda values: csr(values).to_dense(), [(5, 2)])],
    "sparse_csc_tensor": [(lambda values: csc(values).to_dense(), [(5, 2)])],
    "to_sparse_csc": sparsely(lambda a: a.to_sparse_csc().values()),
    "ccol_indices": [(lambda values: segment.segment_csr(values, csc(values).ccol_indices()), [(5,)])],
    "row_indices": [(lambda values: segment.scatter_sum(values, csc(values).row_indices()), [(5,)])],
    "mm": sparsely(lambda a, b: a.mm(csc(b).t()), (5,)),
    "index_select": sparsely(lambda a: a.index_select(1, INDEX[:4] % 3)),
    "to_dense": sparsely(lambda a: a),
    "sparse_mask": [(lambda x: x.sparse_mask(rl.eye(3, 2).to_sparse_csr()).values(), [(3, 2)])],
    "to_sparse": [(lambda x: x.to_sparse(1).values(), [(3, 2)])],
    "to_sparse_coo": sparsely(lambda a: a.to_sparse_coo()),
    "to_sparse_csr": sparsely(lambda a: a.to_sparse_csr().values()),
    "coalesce": [(lambda values: coo(values).coalesce().values(), [(5,)])],
    "values": [(lambda values: csr(values).values(), [(5,)])],
    "_values": [(lambda values: values**2 + csr(values)._values() - values.detach(), [(5,)])],
    "_indices": [(lambda values: rl.sparse_coo_tensor(coo(values)._indices(), values).to_dense(), [(5,)])],
    "indices": [(lambda x: x[tuple(x.to_sparse().indices())], [(2, 2)])],
    "crow_indices": [(lambda values: segment.segment_csr(values, csr(values).crow_indices()), [(5,)])],
    "col_indices": [(lambda values: segment.scatter_sum(values, csr(values).col_indices()), [(5,)])],
    "sparse.sum": [row for dim in (None, 0, 1) for row in sparsely(lambda a, dim=dim: sparse.sum(a, dim))],
    "sparse.mm": [
        row for r in ("sum", "mean", "amax") for row in sparsely(lambda a, x, r=r: sparse.mm(a, x, r), (4, 2))
    ],
    "matmul": sparsely(lambda a, x: a @ x, (4,)) + sparsely(lambda a, x: x @ a, (2, 3)),
    "add": sparsely(lambda a, b, x: a.add(csr(b), alpha=2) + a + x, (5,), (4,)),
    "mul": sparsely(lambda a, b, x, y: (a * x).mul_(y) * coo(b), (5,), (3, 1), ()),
    "t": sparsely(lambda a: a.t() ** 2),
}
