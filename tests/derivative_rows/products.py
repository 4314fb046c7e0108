"""Calls of the products, convolutions and attention whose derivatives are checked by finite differences."""

from functools import partial

import rushlight as rl
import rushlight.nn.functional as F

MATMUL_SHAPES = [
    [(3,), (3,)], [(2, 3), (3,)], [(3,), (3, 2)], [(2, 3), (3, 4)], [(2, 2, 3), (3,)], [(3,), (2, 3, 2)],
    [(2, 2, 3), (3, 2)], [(2, 3), (2, 3, 2)], [(2, 1, 2, 3), (2, 3, 2)],
]  # fmt: skip
ADDED_SHAPES = {
    "addmm": [(2, 4), (2, 3), (3, 4)],
    "addmv": [(2,), (2, 3), (3,)],
    "addr": [(2, 3), (2,), (3,)],
    "addbmm": [(2, 4), (2, 2, 3), (2, 3, 4)],
    "baddbmm": [(2, 2, 4), (2, 2, 3), (2, 3, 4)],
}
HEADS = [(2, 3, 4), (2, 5, 4), (2, 5, 2)]


def in_place(name, input, *factors):
    return getattr(input.clone(), name)(*factors, beta=0.5)


def attention_with_dropout(*inputs):
    rl.manual_seed(0)
    return F.scaled_dot_product_attention(*inputs, dropout_p=0.3)


ROWS = {
    "matmul": [(rl.matmul, shapes) for shapes in MATMUL_SHAPES],
    "__matmul__": [(lambda a, b: a @ b, [(2, 3), (3, 4)])],
    "__rmatmul__": [(lambda a, b: a.__rmatmul__(b), [(3, 4), (2, 3)])],
    "mm": [(rl.mm, [(2, 3), (3, 4)])],
    "bmm": [(rl.bmm, [(2, 2, 3), (2, 3, 4)])],
    "mv": [(rl.mv, [(2, 3), (3,)])],
    "dot": [(rl.dot, [(3,), (3,)])],
    "vdot": [(rl.vdot, [(3,), (3,)])],
    "inner": [(rl.inner, [(2, 3), (4, 3)]), (rl.inner, [(), (3,)])],
    "outer": [(rl.outer, [(2,), (3,)])],
    "kron": [(rl.kron, [(2, 3), (2,)])],
    "tensordot": [(partial(rl.tensordot, dims=([0, 2], [1, 0])), [(2, 3, 4), (4, 2)])],
    "einsum": [
        (partial(rl.einsum, "bij,bjk,k->ib"), [(2, 2, 3), (1, 3, 4), (4,)]),
        (partial(rl.einsum, "ii,...->...i"), [(3, 3), (2,)]),
    ],
    **{
        name: [
            (getattr(rl, name), [(1,), *shapes[1:]]),
            (partial(getattr(rl, name), beta=0.5, alpha=-2), shapes),
            (partial(getattr(rl, name), beta=0), shapes),
        ]
        for name, shapes in ADDED_SHAPES.items()
    },
    **{f"{name}_": [(partial(in_place, f"{name}_"), shapes)] for name, shapes in ADDED_SHAPES.items()},
    "F.linear": [(F.linear, [(2, 2, 3), (4, 3), (4,)]), (F.linear, [(3,), (4, 3)]), (F.linear, [(2, 3), (3,)])],
    "F.bilinear": [(F.bilinear, [(2, 3), (2, 2), (4, 3, 2), (4,)])],
    "F.conv1d": [(partial(F.conv1d, padding="same", dilation=3), [(2, 6), (4, 2, 2), (4,)])],
    "F.conv2d": [
        (partial(F.conv2d, stride=(2, 1), padding=1), [(1, 4, 4, 2), (4, 4, 2, 2), (4,)]),
        (partial(F.conv2d, groups=2, dilation=(1, 2)), [(2, 2, 3, 4), (2, 1, 2, 2)]),
    ],
    "F.conv_transpose1d": [(partial(F.conv_transpose1d, stride=3, output_padding=1), [(4, 3), (4, 4, 2), (4,)])],
    "F.conv_transpose2d": [
        (partial(F.conv_transpose2d, stride=2, padding=1, groups=2), [(1, 2, 3, 2), (2, 2, 2, 3), (4,)]),
        (partial(F.conv_transpose2d, dilation=2, output_padding=1), [(1, 1, 2, 2), (1, 2, 2, 2)]),
    ],
    "F.scaled_dot_product_attention": [
        (partial(F.scaled_dot_product_attention, is_causal=True), HEADS),
        (partial(F.scaled_dot_product_attention, scale=0.3), [*HEADS, (3, 5)]),
        (partial(F.scaled_dot_product_attention, enable_gqa=True), [(4, 2, 3), (2, 3, 3), (2, 3, 3)]),
        (attention_with_dropout, HEADS),
    ],
}
