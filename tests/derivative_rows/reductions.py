"""Reductions and scans."""

import rushlight as rl

BOX = (2, 3, 4)
# Rows with no zero, one, two and three.
KEPT = rl.tensor([[1, 1, 1, 1], [1, 0, 1, 1], [0, 1, 1, 0], [0, 0, 0, 1]], dtype=rl.float64)


def of(*functions):
    return [(function, [BOX]) for function in functions]


def over_dims(op):
    return [*of(op, lambda x: op(x, (0, -1)), lambda x: op(x, 1, keepdim=True)), (lambda x: op(x * 1, 0), [(3,)])]


def at_zeros(x):
    """Zero where `KEPT` is, with a slope of 1 there, around the point that the test draws."""
    origin = rl.randn(4, 4, dtype=rl.float64, generator=rl.Generator().manual_seed(0))
    return x - origin * (1 - KEPT)


ROWS = {name: over_dims(getattr(rl, name)) for name in ("sum", "mean", "amax", "amin", "var", "std")}
ROWS |= {name: over_dims(getattr(rl, name)) for name in ("var_mean", "std_mean")}
ROWS["var"] += of(lambda x: x.var(-1, correction=0.5))
ROWS |= {
    name: [
        *of(op, lambda x, op=op: op(x, 1), lambda x, op=op: op(x, dim=-1, keepdim=True).values.exp_()),
        (op, [BOX, (4,)]),
        (lambda x, op=op: op(x, 0), [()]),
    ]
    for name, op in (("max", rl.max), ("min", rl.min))
}
ROWS |= {
    "sum_to_size": of(lambda x: x.sum_to_size(3, 1)),
    "prod": [
        *of(lambda x: x.prod(1), lambda x: x[0].prod()),
        (lambda x: at_zeros(x).prod(1), [(4, 4)]),
        (lambda x: at_zeros(x)[1].prod(), [(4, 4)]),
    ],
    "norm": [
        *of(rl.norm, lambda x: x.norm(dim=(0, 2), keepdim=True)),
        *of(*[lambda x, p=p: x.norm(p, 1) for p in (0, 1, 3, 0.5, -2, rl.inf, -rl.inf)]),
    ],
    "cumsum": of(lambda x: x.cumsum(1), lambda x: (x * x).cumsum_(-1)),
    "logsumexp": of(lambda x: x.logsumexp((0, 2)), lambda x: x.logsumexp(-1, True)),
}
