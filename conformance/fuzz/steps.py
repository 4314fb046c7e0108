"""The families of steps. Each takes the `Choices`, and returns the text of one step."""

import math

from choices import COMPLEX, FLOATS, INTEGERS

SMOOTH = "neg square exp tanh sigmoid sin cos abs relu atan expm1 sinh erf".split()
UNARY = f"""{" ".join(SMOOTH)} sign sgn reciprocal floor ceil trunc round frac bitwise_not logical_not sqrt rsqrt log
    log1p nan_to_num asinh""".split()
ARITHMETIC = "add sub mul mul div".split()
BINARY = """add sub mul div floor_divide remainder fmod pow bitwise_and bitwise_or bitwise_xor bitwise_left_shift
    bitwise_right_shift eq ne lt le gt ge logical_and logical_or logical_xor clamp_min clamp_max copysign atan2
    hypot""".split()
SYMBOLS = "+ - * / // % ** & | ^ << >> == != < >=".split()


def _one_of(c, *options):
    return c.choice(options)()


def _operand(c, shape, dtype):
    return c.number() if c.chance(0.3) else c.tensor(c.broadcastable(shape), dtype if c.chance(0.6) else c.any_dtype())


def _functions(c):
    mild = c.has_gradients and c.chance(0.85)
    return c.choice(SMOOTH if mild else UNARY), c.choice(ARITHMETIC if mild else BINARY)


def _partner(c, shape, dtype):
    return c.tensor(c.broadcastable(shape), c.like(dtype))


def elementwise(c):
    a, shape, dtype = c.subject()
    unary, binary = _functions(c)
    symbol = c.choice(SYMBOLS[:4] if c.has_gradients else SYMBOLS)
    return _one_of(
        c,
        lambda: f"{a}.{unary}()",
        lambda: f"T.{unary}({a}{c.out(shape, dtype) if unary != 'relu' else ''})",
        lambda: f"{a}.{binary}({_operand(c, shape, dtype)})",
        lambda: f"T.{binary}({a}, {_partner(c, shape, dtype)}{c.out(shape, dtype)})",
        lambda: f"{a} {symbol} {_operand(c, shape, dtype)}",
        lambda: f"({_operand(c, shape, dtype)}) {symbol} {a}",
        lambda: f"T.{c.choice(['maximum', 'minimum', 'fmax', 'logaddexp'])}({a}, {_partner(c, shape, dtype)})",
        lambda: f"T.{c.choice(['add', 'sub'])}({a}, {_operand(c, shape, dtype)}, alpha={c.choice([2, -1, 0.5])})",
        lambda: f"T.div({a}, {_operand(c, shape, dtype)}, rounding_mode={c.choice([None, 'floor', 'trunc'])!r})",
        lambda: f"T.clamp({a}, {c.number()}, {c.number()})",
        lambda: f"T.clamp({a}, {_partner(c, shape, dtype)}, {c.tensor([], dtype)})",
        lambda: f"T.where({c.mask(c.broadcastable(shape))}, {a}, {_operand(c, shape, dtype)})",
        lambda: f"T.{c.choice(['addcmul', 'lerp'])}({a}, {_partner(c, shape, dtype)}, {_partner(c, shape, dtype)})",
        lambda: f"T.{c.choice(['isclose', 'equal'])}({a}, {c.tensor(shape, dtype)})",
        lambda: f"{a}.{c.choice(['isnan', 'isinf', 'isfinite', 'signbit'])}()",
    )


def writes(c):
    a, shape, dtype = c.subject(written=True)
    unary, binary = _functions(c)
    text = _one_of(
        c,
        lambda: f"{a}.{unary}_()",
        lambda: f"{a}.{binary}_({_operand(c, shape, dtype)})",
        lambda: f"{a}.{binary}_({_operand(c, shape, dtype)})",
        lambda: f"{a}.{c.choice(['mul', 'add'])}_({c.choice([2, 3, -1])})",
        lambda: f"{a}.copy_({_partner(c, shape, c.any_dtype())})",
        lambda: f"{a}.fill_({c.number() if c.chance(0.5) else c.tensor([], dtype)})",
        lambda: f"{a}.{c.choice(['zero_()', 'tril_()', 'triu_(1)', 'clamp_(-1, 1)', f'cumsum_({c.dim(shape)})'])}",
        lambda: f"{a}.masked_fill_({c.mask(c.broadcastable(shape))}, {c.number()})",
        lambda: f"{a}.{c.choice(['addcmul', 'lerp'])}_({_partner(c, shape, dtype)}, {_partner(c, shape, dtype)})",
    )
    return f"unrecorded(lambda: {text})" if c.has_gradients and c.chance(0.07) else text


def reductions(c):
    a, shape, _ = c.subject()
    several = "sum sum mean amax amin any all count_nonzero norm nansum var std logsumexp".split()
    name = c.choice([*several, *"prod argmax argmin max min aminmax".split()])
    arguments = [a, *([c.choice(["0", "1", "2", "3", "T.inf", "-T.inf"])] if name == "norm" else [])]
    if name == "logsumexp" or c.chance(0.8):
        arguments.append(f"dim={(name in several and c.chance(0.5) and c.dims(shape)) or c.dim(shape)}")
        arguments += ["keepdim=True"] if name != "count_nonzero" and c.chance(0.4) else []
    if name in ("sum", "mean", "prod") and c.chance(0.15):
        arguments.append(f"dtype=T.{c.any_dtype()}")
    return f"T.{name}({', '.join(arguments)})"


def lines(c):
    a, shape, dtype = c.subject()
    dim = c.dim(shape)
    return _one_of(
        c,
        lambda: f"T.{c.choice(['cumsum', 'cumprod'])}({a}, {dim}{c.out(shape, dtype)})",
        lambda: f"{a}.{c.choice(['cummax', 'cummin', 'logcumsumexp', 'softmax', 'log_softmax'])}({dim})",
        lambda: f"{a}.diff(dim={dim})",
    )


def order(c):
    """Where PyTorch may give any of the tied positions, only the values are kept, and no gradient."""
    a, shape, dtype = c.subject()
    dim, k = c.dim(shape), c.randint(1, 2)
    return _one_of(
        c,
        lambda: f"{a}.{c.choice(['sort', 'sort', 'argsort'])}(dim={dim}, descending={c.chance(0.5)}, stable=True)",
        lambda: f"{a}.detach().topk({k}, {dim}, largest={c.chance(0.5)}).values",
        lambda: f"{a}.detach().{c.choice([f'kthvalue({k}, ', 'median(', 'nanmedian('])}{dim}).values",
        lambda: f"{a}.{c.choice(['median', 'nanmedian'])}()",
        lambda: f"{a}.detach().nan_to_num().{c.choice(['unique', 'unique_consecutive'])}(return_counts=True)",
        lambda: f"T.searchsorted({a}.flatten().nan_to_num().sort().values, {c.tensor(c.shape(), dtype)})",
    )


def scatters(c):
    form = c.choice(["", "_"])
    a, shape, dtype = c.subject(written=bool(form))
    dim = c.dim(shape)
    along = dim % len(shape) if shape else 0
    size = shape[along] if shape else 1
    length = c.size()
    while length * math.prod(shape) > 3 * c.most_elements * size:
        length = c.size()
    slices = [length if d == along else each for d, each in enumerate(shape)]
    part = [each if c.has_gradients or c.chance(0.8) else c.randint(min(each, 1), each) for each in slices]
    reduce = f"{c.choice(['prod', 'mean', 'amax', 'amin'])!r}, include_self={c.chance(0.5)}"

    def source(shape=slices):
        return c.tensor(shape, c.like(dtype))

    def vector(**options):
        return c.index([length] if shape else [], size, **options)

    def rows():
        if c.chance(0.6):
            return c.index(part, size, dtype="int64")
        spread = [length if d == along else 1 for d in range(len(shape))]
        return f"{c.index(spread, size, dtype='int64')}.expand({slices})"

    def flat():
        return c.index(part, math.prod(shape), wraps=True, dtype="int64")

    def put(arguments):
        return f"{a}.put_({arguments})" if form else f"dense({a}.put({arguments}))"

    return _one_of(
        c,
        lambda: f"T.gather({a}, {dim}, {rows()}{c.out(part, dtype)})",
        lambda: f"{a}.scatter{form}({dim}, {rows()}, {source()})",
        lambda: f"{a}.scatter{form}({dim}, {rows()}, {c.number()})",
        lambda: f"{a}.detach().scatter{form}({dim}, {rows()}, {source()}.detach(), reduce='multiply')",
        lambda: f"{a}.detach().scatter{form}({dim}, {rows()}, {c.choice([1, 2, 1.5])}, reduce='add')",
        lambda: f"{a}.scatter_add{form}({dim}, {rows()}, {source()})",
        lambda: f"{a}.scatter_reduce{form}({dim}, {rows()}, {source()}, {reduce})",
        lambda: f"T.index_select({a}, {dim}, {vector()}{c.out(slices, dtype)})",
        lambda: f"{a}.index_add{form}({dim}, {vector()}, {source()}, alpha={c.choice([1, 1, 2, -1])})",
        lambda: f"{a}.index_copy{form}({dim}, {vector(dtype='int64')}, {source()})",
        lambda: f"{a}.index_reduce{form}({dim}, {vector(dtype='int64')}, {source()}, {reduce})",
        lambda: f"{a}.index_fill{form}({dim}, {vector(wraps=True, dtype='int64')}, {c.number()})",
        lambda: f"T.take({a}, {flat()})",
        lambda: f"T.take_along_dim({a}, {c.made(range(max(size, 1)), slices, 'int64')}, {dim})",
        # PyTorch applies the updates in the order of their memory, which for dense ones is the order of their index.
        lambda: put(f"dense({flat()}), dense({source(part)})"),
        lambda: put(f"{flat()}, {source(part)}, accumulate=True"),
    )


def masks(c):
    form = c.choice(["", "", "_"])
    a, shape, dtype = c.subject(written=bool(form))
    mask = c.mask(c.broadcastable(shape))
    return _one_of(
        c,
        lambda: f"T.masked_select({a}, {mask})",
        lambda: f"{a}.masked_scatter{form}({mask}, {c.tensor(shape, c.like(dtype))})",
        lambda: f"{a}.masked_fill{form}({mask}, {c.number() if c.chance(0.5) else c.tensor([], dtype)})",
        lambda: f"dense({a}.nonzero())",
    )


def _subscript(c, shape, advanced):
    items, dim = [], 0
    joint = [c.choice([2, 9, 30])] if c.large else c.shape()[:2]
    while (not items or c.chance(0.7)) and dim < len(shape) + c.chance(0.03) and len(items) < 5:
        size = shape[dim] if dim < len(shape) else 1
        kind = c.choice(
            ["number", "slice", "slice", "all", "new", "rest"] + ["mask", "index", "index", "list"] * advanced
        )
        covered = {"new": 0, "mask": c.randint(1, 2), "rest": c.randint(0, max(len(shape) - dim, 0))}.get(kind, 1)
        if kind == "number":
            items.append(str(c.randint(-size, size - c.chance(0.97) * bool(size))))
        elif kind == "slice":
            start = c.choice(["", c.randint(-size - 1, size // 2)])
            items.append(f"{start}:{c.choice(['', '', -1, c.randint(0, size + 1)])}:{c.choice(['', '', 2, 3, 99])}")
        elif kind == "mask":
            items.append(c.mask(shape[dim : dim + covered]))
        elif kind == "index":
            items.append(c.index(c.broadcastable(joint), size, wraps=True))
        elif kind == "list":
            items.append(str([c.randint(-size, max(size - 1, 0)) for _ in range(c.choice([1, *joint[-1:]]))]))
        elif kind == "new":
            items.append(c.choice(["None", "None", "True", "False"]) if advanced else "None")
        else:
            items.append("..." if kind == "rest" and "..." not in items else ":")
        dim += covered
    return f"[{', '.join(items)}{',' if items else '()'}]"


def subscripts(c):
    a, shape, _ = c.subject()
    return a + _subscript(c, shape, c.chance(0.4))


def assignments(c):
    a, shape, dtype = c.subject(written=True)
    if shape and c.chance(0.15):
        index = c.index([c.randint(0, 4)], shape[0], wraps=True)
        return f"{a}.index_put_(({index},), {_partner(c, shape[1:], dtype)}, accumulate={c.chance(0.7)})"
    advanced = c.chance(0.5)
    place = a + _subscript(c, shape, advanced)
    picked = c.shape_of(place)
    value = c.number() if picked is None or c.chance(0.3) else _partner(c, picked, dtype)
    return f"{place} {c.choice(['=', '=', '=', '+=', '*='])} {value}"


def _regrouped(c, shape):
    sizes = []
    for size in shape if c.chance(0.8) else c.sample(shape, len(shape)):
        if sizes and c.chance(0.5):
            size *= sizes.pop()
        sizes += [2, size // 2] if size % 2 == 0 and c.chance(0.4) else [1, size] if c.chance(0.15) else [size]
    if sizes and c.chance(0.3):
        sizes[c.randrange(len(sizes))] = -1
    return sizes


def views(c):
    a, shape, dtype = c.subject()
    wider = [c.randint(1, 2) for _ in range(c.randint(0, 1))] + [c.randint(1, 3) if n == 1 else -1 for n in shape]
    dim, other, small, sizes = c.dim(shape), c.dim(shape), c.choice([-1, 0, 0, 1, 1, 1, 2]), _regrouped(c, shape)
    order = c.sample(range(len(shape)), len(shape))
    calls = f"""view({sizes}) | reshape({sizes}) | reshape({sizes}) | reshape(-1) | flatten({dim}, {other}) | flatten()
        | ravel() | t() | unflatten({dim}, {c.choice([[1, -1], [2, -1]])}) | expand({wider}) | permute({order}) | mT
        | permute({order}) | transpose({dim}, {other}) | movedim({dim}, {other}) | squeeze() | squeeze({dim})
        | narrow({dim}, {small}, {c.randint(1, 2)}) | select({dim}, {small}) | unsqueeze({small}) | view_as({a})
        | unfold({dim}, {c.randint(1, 2)}, {c.randint(1, 2)}) | diagonal({small}, {dim}, {other}) | detach()
        | split({c.randint(2, 3) * (1000 if c.large else 1)}, {dim}) | chunk({small + 1}, {dim}) | contiguous()
        | tensor_split(2, {dim}) | tensor_split([1], {dim}) | real""".split("|")
    calls += [f"unbind({dim})"] if max(shape, default=0) < 5 else []
    calls += ["imag", "real"] * 3 if dtype in COMPLEX else []
    calls += [f"view(T.{c.choice(INTEGERS)})"] if dtype in INTEGERS else []
    text = f"{a}.{c.choice(calls).strip()}"
    if dtype in COMPLEX and c.chance(0.1):
        return f"T.view_as_real({a})"
    if dtype in FLOATS[2:] and shape[-1:] == [2] and c.chance(0.1):
        return f"T.view_as_complex({a})"
    return f"unrecorded(lambda: {text})" if c.has_gradients and c.chance(0.02) else text


def handles(c):
    """Steps that change, or ask about, a tensor and not its elements."""
    a, shape, _ = c.subject(written=True)
    dim, other = c.dim(shape), c.dim(shape)
    calls = f"""squeeze_({dim}) | unsqueeze_({dim}) | transpose_({dim}, {other}) | t_() | requires_grad_() | detach_()
        | detach().requires_grad_() | data | is_contiguous() | is_leaf | item()""".split("|")
    return f"{a}.{c.choice(calls).strip()}"


def steering(c):
    """Steps that change what the backward pass does."""
    a, shape, dtype = c.subject(written=c.chance(0.5))
    if not c.has_gradients:
        return f"{a}.grad_fn is None"
    tensor = c.live[a]
    is_alone = tensor._base is None and tensor.is_leaf and not any(each._base is tensor for each in c.live.values())
    return _one_of(
        c,
        lambda: f"hooked({a}, {c.choice([2, -1])})" if tensor._base is None else f"{a}.grad_fn is None",
        lambda: f"{a}.retain_grad()",
        lambda: f"{a}.requires_grad_({c.chance(0.5)})",
        lambda: f"{a}.detach_()" if tensor._base is None else f"{a}.is_leaf",
        lambda: f"Times.apply({a}, {c.tensor([], dtype)}.detach().clone(), {c.chance(0.6)})",
        lambda: f"Reversed.apply({a})",
        lambda: f"rebound({a}, {c.made('eighths', shape, dtype, False)})" if is_alone else f"{a}.data",
        lambda: f"unrecorded(lambda: {a}.mul_(2))",
    )


def copies(c):
    a, shape, dtype = c.subject()
    dim, other = c.dim(shape), c.dim(shape)
    form = c.choice(["", "", "", *(f"memory_format=T.{each}" for each in ("contiguous_format", "channels_last"))])

    def joined(resized):
        shapes = [[c.randint(0, 3) if resized and d == dim else size for d, size in enumerate(shape)] for _ in "bc"]
        return f"[{a}, {', '.join(c.tensor(each, c.like(dtype)) for each in shapes[: c.randint(0, 2)])}]"

    def inserted(view, arguments):
        part = c.shape_of(f"{a}.{view}({arguments})") or []
        return f"dense({a}.{view}_scatter({c.tensor(part, dtype)}, {arguments}))"

    return _one_of(
        c,
        lambda: f"{a}.clone({form})",
        lambda: f"{a}.{'conj_physical' if dtype in COMPLEX else 'neg'}()",
        lambda: f"{a}.to(T.{c.any_dtype()}, copy={c.chance(0.3)}, {form})",
        lambda: f"T.{c.choice(['zeros', 'ones'])}_like({a}, {form})",
        lambda: f"T.full({shape}, {c.number()}, dtype={c.choice([None, f'T.{dtype}'])})",
        lambda: f"T.cat({joined(True)}, {dim})",
        lambda: f"T.stack({joined(False)}, {dim})",
        lambda: f"T.{c.choice(['hstack', 'vstack', 'dstack', 'column_stack'])}({joined(False)})",
        lambda: f"{a}.{c.choice(['repeat', 'tile'])}({[c.randint(1, 2) for _ in range(len(shape) + c.randint(0, 1))]})",
        lambda: f"{a}.repeat_interleave(2, {dim})",
        lambda: f"{a}.flip({c.dims(shape)})",
        lambda: f"{a}.roll({c.randint(-3, 3)}{c.choice(['', f', {dim}'])})",
        lambda: f"{a}.{c.choice(['tril', 'triu'])}({c.randint(-1, 1)})",
        lambda: f"T.nn.functional.pad({a}, [{c.randint(-1, 2)}, {c.randint(0, 2)}])",
        lambda: inserted("select", f"{dim}, 0"),
        lambda: inserted("diagonal", f"0, {dim}, {other}"),
    )


def products(c):
    a, shape, dtype = c.subject()
    columns = c.choice([1, 3, 17, 50]) if c.large else c.size()
    right = shape[-1:] if c.chance(0.2) else [*c.broadcastable(shape[:-2]), *shape[-1:], columns]
    if len(shape) == 2 and c.chance(0.3):
        factors = f"{c.tensor([shape[0], columns], dtype)}, {c.tensor([columns, shape[1]], dtype)}"
        return f"{a}.addmm{c.choice(['', '_'])}({factors}, beta={c.choice([0, 1, 2])})"
    return f"{a} @ {c.tensor(right, c.like(dtype))}"


def gradients(c):
    names = [name for name, each in c.live.items() if each.requires_grad]
    if not names:
        return None
    outputs = ", ".join(dict.fromkeys(c.choice(names[-4:] if c.chance(0.6) else names) for _ in range(c.randint(1, 3))))
    leaves = [name for name in names if c.live[name]._base is None and c.live[name].is_leaf]
    if c.chance(0.3):
        kept = [name for name in names if c.live[name].retains_grad]
        return f"backward([{outputs}], [{', '.join(leaves + kept)}])"
    # A second derivative by anything but a leaf depends on which tensors the first one's formula uses.
    if leaves and c.chance(0.25):
        return f"grad([{outputs}], [{', '.join(leaves)}], order=2)"
    inputs = dict.fromkeys([*leaves, *([c.choice(names)] if c.chance(0.25) or not leaves else [])])
    return f"grad([{outputs}], [{', '.join(inputs)}])"


# How often each is taken, and its `Step.rounding`.
FAMILIES = {
    views: (22, None),
    writes: (20, "sum"),
    elementwise: (12, "element"),
    scatters: (11, "sum"),
    subscripts: (8, None),
    assignments: (7, "sum"),
    copies: (7, None),
    reductions: (5, "sum"),
    masks: (3, None),
    lines: (2, "sum"),
    order: (2, None),
    products: (2, "sum"),
    handles: (2, None),
    steering: (6, "element"),
}
