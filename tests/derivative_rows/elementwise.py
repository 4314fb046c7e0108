"""Elementwise operators. The shapes fill a vector and leave a remainder, so both parts of a loop are checked."""

import rushlight as rl

ROW, GRID = (19,), (2, 19)
MASK = rl.arange(19) % 3 == 0


def positive(x):
    return x * x + 0.5


def unary(name, domain=lambda x: x * 1):
    rows = [(lambda x: getattr(rl, name)(domain(x)), [ROW])]
    if hasattr(rl.Tensor, f"{name}_"):
        rows.append((lambda x: getattr(domain(x), f"{name}_")(), [ROW]))
    return rows


def binary(name, left=lambda x: x * 1, right=lambda y: y, numbers=True):
    """Both sides, broadcast; each side alone, where less is saved; a number; and in place."""
    op, fixed = getattr(rl, name), rl.linspace(-2.1, 1.7, 19, dtype=rl.float64)
    rows = [
        (lambda x, y: op(left(x), right(y)), [GRID, ROW]),
        (lambda x: op(left(x), right(fixed)), [ROW]),
        (lambda y: op(left(fixed), right(y)), [ROW]),
    ]
    if numbers:
        rows.append((lambda x: op(left(x), 1.7), [ROW]))
    if hasattr(rl.Tensor, f"{name}_"):
        rows.append((lambda x, y: getattr(left(x), f"{name}_")(right(y)), [ROW, ROW]))
    return rows


ANYWHERE = "neg positive abs sign square floor ceil trunc round frac exp expm1 tanh sigmoid sin cos"
ROWS = {name: unary(name) for name in ANYWHERE.split()}
ROWS |= {name: unary(name, positive) for name in ("reciprocal", "sqrt", "rsqrt", "log", "log2", "log10", "log1p")}
ROWS |= {name: binary(name) for name in ("add", "sub", "mul", "clamp_min", "clamp_max")}
ROWS |= {name: binary(name, right=positive) for name in ("div", "true_divide", "floor_divide", "remainder", "fmod")}
ROWS |= {name: binary(name, numbers=False) for name in ("maximum", "minimum")}
ROWS["add"] += [(lambda x, y: x.add(y, alpha=3), [ROW, ()]), (lambda x: (y := x * 1).add_(y), [ROW])]
ROWS["sub"] += [(lambda x: 2 - x, [ROW])]
ROWS["mul"] += [(lambda x: (y := x * 1).mul_(y), [ROW]), (lambda x: x.T * x, [(5, 5)])]
ROWS["div"] += [(lambda x: 2 / positive(x), [ROW]), (lambda x, y: x.div(y, rounding_mode="floor"), [ROW, ROW])]
ROWS |= {
    "pow": [*binary("pow", left=positive), (lambda x: x**3 + x**2 + x**0 + 2**x, [ROW])],
    "clamp": [
        (lambda x: x.clamp(-0.5, 0.7), [ROW]),
        (lambda x, low, high: x.clamp(low, high), [ROW, ROW, ()]),
        (lambda x: (x * 1).clamp_(max=0.2), [ROW]),
    ],
    "where": [(lambda x, y: rl.where(MASK, x, y), [GRID, ROW]), (lambda x: x.where(MASK, 2.0), [ROW])],
    "masked_fill": [
        (lambda x, value: x.T.masked_fill(MASK, value), [(19, 2), ()]),
        (lambda x: (x * 1).masked_fill_(MASK, 3), [GRID]),
    ],
    "addcmul": [(lambda a, b, c: a.addcmul(b, c, value=0.3), [(), ROW, ROW])],
    "addcdiv": [(lambda a, b, c: (a * 1).addcdiv_(b, positive(c), value=-2), [ROW, ROW, ()])],
    "lerp": [(rl.lerp, [ROW, ROW, ROW]), (lambda a, b: (a * 1).lerp_(b, 0.8), [ROW, ()])],
    "nan_to_num": [
        (lambda x: (x + rl.tensor([rl.nan, rl.inf, 0, -rl.inf])).nan_to_num(1, 2, 3), [(4,)]),
        (lambda x: (x * 1).nan_to_num_(), [ROW]),
    ],
}
