"""Views, copies, casts, joins, fills and rearrangements."""

import rushlight as rl

BOX, MATRIX = (2, 3, 4), (3, 4)


class Marked(rl.Tensor):
    pass


def of(shape, *functions):
    return [(function, [shape]) for function in functions]


def through_views(x, y):
    base = x * x
    earlier = base.T[1:]
    base[1, ::2].mul_(y)
    base.diagonal().sin_()
    base.split(2, 1)[1].sub_(base[:, :2])
    return earlier * 2, base


def seeded(function):
    return lambda *tensors: function(*tensors, generator=rl.Generator().manual_seed(1))


ROWS = {
    "view": [*of(BOX, lambda x: x.view(-1, 2)), (through_views, [MATRIX, (2,)])],
    "view_as": of(BOX, lambda x: x.view_as(x.view(6, 4))),
    "reshape": of(BOX, lambda x: x.mT.reshape(4, 6), lambda x: rl.reshape(x, (-1,))),
    "reshape_as": of(BOX, lambda x: x.mT.reshape_as(x)),
    "flatten": of(BOX, lambda x: x.flatten(1)),
    "unflatten": of(BOX, lambda x: x.unflatten(-1, (2, -1))),
    "expand": of((3, 1), lambda x: x.expand(2, -1, 4)),
    "expand_as": [(lambda x, y: x.expand_as(y), [(4,), MATRIX])],
    "broadcast_to": of((), lambda x: x.broadcast_to((2, 2))),
    "broadcast_tensors": [(rl.broadcast_tensors, [(3, 1), (4,)])],
    "permute": of(BOX, lambda x: x.permute(-1, 0, 1), lambda x: rl.permute(x, (1, 2, 0))),
    "movedim": of(BOX, lambda x: x.movedim((0, 1), (-1, 0))),
    "transpose": of(BOX, lambda x: x.transpose(0, -1), lambda x: (x * x).transpose_(0, 1)),
    "t": of(MATRIX, rl.t, lambda x: (x * x)[1:].t_()),
    "T": of(MATRIX, lambda x: x.T),
    "mT": of(BOX, lambda x: x.mT),
    "narrow": of(BOX, lambda x: x.narrow(-1, -3, 2), lambda x: x.narrow(1, rl.tensor(1), 0)),
    "select": of(BOX, lambda x: x.select(1, -1) * x.select(1, 0) + x.sum(1)),
    "squeeze": of((1, 3, 1), rl.squeeze, lambda x: (x * x).squeeze_(0)),
    "unsqueeze": of(MATRIX, lambda x: x.unsqueeze(1), lambda x: (x * x).unsqueeze_(-1)),
    "as_strided": of(
        MATRIX,
        lambda x: x.as_strided((2, 2), (4, 2), 1),
        lambda x: x.as_strided((4, 3), (2, 1), 2),
        lambda x: x.as_strided((4, 3), (0, 1)),
        lambda x: x.T.as_strided((4, 3), (2, 1), 2),
        lambda x: x[0].expand(2, 4).as_strided((3,), (1,), 1),
        lambda x: x.view(-1).unfold(0, 3, 2).as_strided((5,), (2,)),
        lambda x: (x * x).as_strided_((2, 3), (1, 2)),
    ),
    "unfold": [
        *of(MATRIX, lambda x: x.unfold(1, 2, 1), lambda x: x.unfold(-2, 2, 1), lambda x: x.unfold(1, 1, 2)),
        *of((9,), lambda x: x.unfold(0, 4, 3), lambda x: x.unfold(0, 0, 1)),
        *of((), lambda x: x.unfold(0, 1, 1)),
    ],
    "diagonal": of(BOX, lambda x: x.diagonal(1, -1, 0), lambda x: x.diagonal(1, 1, 2)),
    "split": of(BOX, lambda x: x.split(3, -1), lambda x: rl.split(x, [1, 0, 2], 1)[2]),
    "split_with_sizes": of(MATRIX, lambda x: x.split_with_sizes([2, 1])),
    "chunk": of(MATRIX, lambda x: x.chunk(2, 1)),
    "unbind": of(BOX, lambda x: x.unbind(1)[:2]),
    "__iter__": of(MATRIX, tuple),
    "as_subclass": of(MATRIX, lambda x: x.as_subclass(Marked).sin()),
    "clone": of(MATRIX, rl.clone),
    "contiguous": of(MATRIX, lambda x: x.T.contiguous()),
    "cpu": of((1, 2, 2, 2), lambda x: x.cpu(memory_format=rl.channels_last)),
    "as_tensor": of(MATRIX, rl.as_tensor),
    "to": of(MATRIX, lambda x: x.to(copy=True)),
    "copy_": [(lambda x, y: (x * x).copy_(y), [MATRIX, (4,)]), (lambda x: x.new_zeros(BOX)[1].copy_(x), [MATRIX])],
    "fill_": [(lambda x, value: (x * x).fill_(value), [MATRIX, ()]), *of(MATRIX, lambda x: (x * x).fill_(2))],
    "zero_": of(MATRIX, lambda x: (x * x)[0].zero_()._base),
    "cat": [(lambda x, y: rl.cat([x, x.new_ones(0), y, x], -1), [MATRIX, (3, 2)])],
    "stack": [(lambda x, y: rl.stack((x, y.detach() * 0, y), 1), [MATRIX, MATRIX])],
    "repeat": of((2, 3), lambda x: x.repeat(2, 1, 2)),
    "tile": of((2, 3), lambda x: x.tile(2)),
    "repeat_interleave": of(
        (2, 3), lambda x: x.repeat_interleave(2), lambda x: x.repeat_interleave(rl.tensor([2, 0, 1]), 1)
    ),
    "flip": of(BOX, lambda x: x.flip(0, -1)),
    "roll": of(MATRIX, lambda x: x.roll(5), lambda x: x.roll((1, -1), (0, 1))),
    "tril": of(BOX, lambda x: x.tril(1), lambda x: (x * x).tril_()),
    "triu": of(BOX, lambda x: x.triu(-1), lambda x: (x * x).triu_(2)),
    "diag": [*of((3,), lambda x: x.diag(-1)), *of(MATRIX, lambda x: x.diag(1))],
    "uniform_": of(MATRIX, seeded(lambda x, generator: x + (x * x).uniform_(generator=generator))),
    "normal_": of(MATRIX, seeded(lambda x, generator: x + (x * x).normal_(generator=generator))),
    "random_": of(MATRIX, seeded(lambda x, generator: x + (x * x).random_(9, generator=generator))),
    "bernoulli": of(MATRIX, seeded(lambda x, generator: x * x.sigmoid().bernoulli(generator=generator))),
    # A draw passes no gradient to its parameters, so these do not vary.
    "normal": of(MATRIX, seeded(lambda x, generator: x * rl.normal(x * 0, x * 0 + 1, generator=generator))),
}
