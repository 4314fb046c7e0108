"""Gathers, scatters and subscripts."""

import itertools

import rushlight as rl

BOX, TABLE, UPDATES = (2, 3, 4), (3, 4), (4, 4)
REPEATS, DISTINCT = rl.tensor([2, 0, 2, 2]), rl.tensor([2, 0])
ELEMENTS = rl.tensor([[0, 1, 2, 0], [0, 1, 0, 2], [2, 1, 0, 0], [0, 2, 2, 2]])
ONCE_EACH = rl.tensor([[0, 1, 2], [2, 0, 1]])
MASK = rl.arange(12).view(TABLE) % 3 == 1
FLAT = rl.tensor([[1, -1], [5, 0]])


def subscripted(*indices):
    return [(lambda x, index=index: x[index], [BOX]) for index in indices]


def assigned(index, shape):
    def function(x, value):
        target = x * x
        target[index] = value
        return target

    return function, [BOX, shape]


def into_a_constant(x):
    rows = rl.zeros(3, 4, dtype=rl.float64)
    rows[0] = x
    rows[1] = rows[0].clone() * x
    rows[rl.tensor([2]), 1:] += x[1:]
    rows[rows > 1] = 0
    return rows


def both_forms(name, arguments, *shapes):
    """`arguments` makes what follows the input, from the tensors that follow it."""
    return [
        (lambda x, *rest, form=form: getattr(x * 1, form)(*arguments(*rest)), list(shapes))
        for form in (name, f"{name}_")
    ]


def reductions(name, index, choices):
    def row(form, reduce, include_self, zeroed):
        def function(x, src):
            return getattr(x * 1, form)(0, index, at_zeros(src) if zeroed else src, reduce, include_self=include_self)

        return function, [TABLE, UPDATES]

    return [
        *(row(name, *options, False) for options in itertools.product(choices, (True, False))),
        *(row(f"{name}_", reduce, False, False) for reduce in choices),
        *(row(name, "prod", include_self, True) for include_self in (True, False)),
    ]


def at_zeros(src):
    """Makes a few updates zero, with a slope of 1, around the point that the test draws."""
    generator = rl.Generator().manual_seed(0)
    origin = [rl.randn(shape, dtype=rl.float64, generator=generator) for shape in (TABLE, UPDATES)][1]
    return src - origin * rl.tensor([[1, 1, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 0, 0, 1]])


ROWS = {
    "__getitem__": [
        *subscripted((1, slice(1, None), None, slice(None, None, 2)), (..., -1), (slice(None), REPEATS), True),
        *subscripted((0, REPEATS, slice(1, 3)), ([0, 1, 1], slice(None), [3, 0, -1]), (slice(None), MASK)),
        (lambda x: x[MASK], [TABLE]),
        (lambda x: x.mT[1, 1:][::2] + x[0, 0].expand(2, 3, 4)[1, :2, :3], [BOX]),
        (lambda x: x.view(2, 3, 4, *[1] * 5)[(REPEATS // 2, REPEATS, REPEATS, *[REPEATS * 0] * 5)], [BOX]),
        (lambda x: x[0] * x[1] + x[0] + x.sum(0), [BOX]),
    ],
    "__setitem__": [
        assigned((0, slice(1, None)), (4,)),
        assigned((..., 1), ()),
        assigned(1, (1, 1, 3, 4)),
        assigned((slice(None), DISTINCT), (2, 1)),
        assigned((slice(None), MASK), ()),
        assigned((1, MASK), (4,)),
        (into_a_constant, [(4,)]),
    ],
    "index_put": [
        *both_forms("index_put", lambda values: ((DISTINCT,), values), TABLE, (4,)),
        *both_forms("index_put", lambda values: ((REPEATS, REPEATS), values, True), TABLE, (4,)),
    ],
    "gather": [
        (lambda x: x.gather(0, ELEMENTS), [TABLE]),
        (lambda x: x.gather(-1, ONCE_EACH), [TABLE]),
        (lambda x: x.gather(0, REPEATS[:, None].expand(4, 4)), [TABLE]),
    ],
    "scatter": [
        *both_forms("scatter", lambda src: (0, ONCE_EACH, src), TABLE, UPDATES),
        *both_forms("scatter", lambda: (1, ONCE_EACH, 2.0), TABLE),
        (lambda x, value: x.scatter(1, ONCE_EACH, value=value), [TABLE, ()]),
        (lambda x, src: x.scatter(0, ELEMENTS, src, reduce="add"), [TABLE, UPDATES]),
        (lambda x, src: x.scatter(0, ELEMENTS[:3], src, reduce="multiply"), [TABLE, UPDATES]),
        (lambda x: x.scatter(0, ELEMENTS, 1.5, reduce="multiply"), [TABLE]),
    ],
    "scatter_add": [
        *both_forms("scatter_add", lambda src: (0, ELEMENTS, src), TABLE, UPDATES),
        *both_forms("scatter_add", lambda src: (0, ELEMENTS[:3, :2], src), TABLE, UPDATES),
    ],
    "scatter_reduce": [
        *reductions("scatter_reduce", ELEMENTS, ("sum", "mean", "prod", "amax", "amin")),
        *reductions("scatter_reduce", REPEATS[:3, None].expand(3, 4), ("mean", "amax")),
    ],
    "index_select": [(lambda x: x.index_select(1, REPEATS), [BOX]), (lambda x: x.index_select(0, DISTINCT[1]), [()])],
    "index_add": [
        *both_forms("index_add", lambda source: (0, REPEATS, source), TABLE, UPDATES),
        (lambda x, source, alpha: x.index_add(-1, REPEATS, source, alpha=alpha), [TABLE, TABLE, ()]),
    ],
    "index_copy": both_forms("index_copy", lambda source: (1, DISTINCT, source), TABLE, (3, 2)),
    "index_fill": both_forms("index_fill", lambda value: (0, REPEATS, value), TABLE, ()),
    "index_reduce": reductions("index_reduce", REPEATS, ("mean", "prod", "amax", "amin")),
    "take": [(lambda x: x.T.take(FLAT % 5), [TABLE])],
    "put": [
        *both_forms("put", lambda source: (FLAT, source), TABLE, (4,)),
        *both_forms("put", lambda source: (REPEATS, source, True), TABLE, (2, 2)),
    ],
    "masked_select": [(lambda x: x.masked_select(MASK), [BOX]), (lambda x: x.masked_select(MASK), [(4,)])],
    "masked_scatter": both_forms("masked_scatter", lambda source: (MASK, source), TABLE, (2, 3)),
}
