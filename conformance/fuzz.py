"""Runs random calls in rushlight and in PyTorch, and reports where they differ. Needs torch.

    python conformance/fuzz.py [FAMILY ...] [--cases N] [--seed N] [--large] [--verbose]

A case is one expression over tensors of random shapes, strides and dtypes. Its results, their
strides, what they share memory with, the tensors afterwards, and the type of any exception must
agree. `--large` takes sizes that reach the special loops, and also demands the same bits from
rushlight at 1, 2, 3 and 7 threads. `--seed S --cases 1` repeats the case numbered S. The
deliberate differences from PyTorch are reported like any other, so read the list, don't count it.
"""

import argparse
import collections
import faulthandler
import math
import random
import re
import sys
import warnings
from typing import NamedTuple

import numpy as np
import torch

import rushlight

INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "float64": 1e-12}
SPECIAL_FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan, 1.0, -1.0, 0.5]
NUMBERS = [0, 1, -1, 2, 3, -2, 7, 200, 300, -200, 2**40, True, False, 0.5, -0.5, 2.0, -1.5, 0.1, 1e10]
LARGE_SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 100, 129, 300, 513, 1025, 2049, 8193, 20000, 70001]


class Recipe(NamedTuple):
    """How to make the same tensor in either library."""

    memory: np.ndarray
    dtype: str
    shape: list
    strides: list
    offset: int

    def build(self, library):
        flat = library.from_numpy(self.memory.copy()).to(getattr(library, self.dtype))
        return flat.as_strided(self.shape, self.strides, self.offset)

    def __repr__(self):
        memory = f" over {self.memory.tolist()}" if self.memory.size <= 12 else ""
        return f"{self.dtype}{self.shape} strides {self.strides} + {self.offset}{memory}"


class Case(random.Random):
    """The choices for one case. Methods that make a tensor return its name in the expression."""

    def __init__(self, seed, large):
        super().__init__(seed)
        self.arrays, self.large, self.recipes = np.random.default_rng(seed), large, {}

    def chance(self, probability):
        return self.random() < probability

    def any_dtype(self):
        return self.choice(DTYPES if self.chance(0.3 if self.large else 0.7) else ["float32", "float32", "int64"])

    def like(self, dtype):
        return dtype if self.chance(0.95) else self.any_dtype()

    def size(self):
        return self.choice(LARGE_SIZES if self.large else [0, *[1, 2, 3] * 4, 4, 4, 5, 9, 17])

    def shape(self, least_rank=0):
        while True:
            shape = [self.size() for _ in range(max(self.choice([0, 1, 1, 2, 2, 2, 3, 3, 4]), least_rank))]
            if not self.large or 2000 < math.prod(shape) < (6_000_000 if self.chance(0.05) else 600_000):
                return shape

    def broadcastable(self, shape):
        if self.chance(0.5):
            return shape
        if not self.large and self.chance(0.05):
            return self.shape()
        return [size if self.chance(0.7) else 1 for size in shape[self.randint(0, len(shape)) :]]

    def dim(self, shape):
        rank = max(len(shape), 1) + (not self.large and self.chance(0.03))
        return self.randrange(-rank, rank)

    def number(self):
        return self.choice([*map(repr, NUMBERS), "T.inf", "T.nan"])

    def strides(self, shape, written):
        order, strides, step = list(range(len(shape)))[::-1], [0] * len(shape), 1
        if self.chance(0.45):
            self.shuffle(order)
        gaps, repeats = self.chance(0.3), self.chance(0.01 if written else 0.15)
        for dim in order:
            step *= self.choice([1, 1, 2]) if gaps else 1
            strides[dim] = self.choice([0, step, 1 - written]) if repeats else step
            step = step * max(shape[dim], 1) + (self.choice([0, 1, 3]) if gaps else 0)
        return strides

    def values(self, dtype, count, tame):
        """`tame` values are small and whole, so that no order of summing them rounds differently."""
        if tame or dtype == "bool":
            return self.arrays.choice([-1, 0, 1, 1, 2] if dtype != "uint8" else [0, 1, 2], count)
        if dtype in INTEGERS:
            limits = np.iinfo(dtype)
            low, high = (limits.min, limits.max) if self.chance(0.2) else (max(limits.min, -9), 9)
            values = self.arrays.integers(low, high, count, endpoint=True)
            return values if self.chance(0.3) else np.where(values == 0, 1, values)
        values = self.arrays.normal(0, 3, count)
        if self.chance(0.3):
            values = np.where(self.arrays.random(count) < 0.2, self.arrays.choice(SPECIAL_FLOATS, count), values)
        return values

    def tensor(self, shape, dtype, written=False, tame=False, values=None):
        strides, offset = self.strides(shape, written), self.choice([0, 0, 1, 5])
        count = offset + 1 + sum(max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True))
        memory = values(count) if values else self.values(dtype, count, tame)
        name = "abcdefghij"[len(self.recipes)]
        self.recipes[name] = Recipe(memory, dtype, list(shape), strides, offset)
        return name

    def index(self, shape, size, wraps=False):
        low, high = -size if wraps else 0, max(size, 1)
        if not self.large and self.chance(0.04):
            low, high = -size - 1, size + 2
        dtype = self.choice(["int64", "int64", "int64", "int32"])
        return self.tensor(shape, dtype, values=lambda count: self.arrays.integers(low, high, count))

    def mask(self, shape):
        density = self.choice([0, 0.02, 0.5, 0.5, 0.98, 1])
        return self.tensor(shape, "bool", values=lambda count: self.arrays.random(count) < density)

    def out(self, shape, dtype):
        """Sometimes an `out=` argument."""
        if self.chance(0.85):
            return ""
        return f", out={self.tensor(shape if self.chance(0.6) else [0], self.like(dtype), written=True)}"


UNARY = """abs neg sign square reciprocal floor ceil trunc round frac bitwise_not logical_not isnan isinf isfinite sqrt
    rsqrt exp log tanh sigmoid sin cos""".split()
BINARY = """add sub mul div true_divide floor_divide remainder fmod pow bitwise_and bitwise_or bitwise_xor
    bitwise_left_shift bitwise_right_shift eq ne lt le gt ge logical_and logical_or logical_xor maximum minimum
    clamp_min clamp_max""".split()
SYMBOLS = "+ - * / // % ** & | ^ << >> == != < >=".split()


def elementwise(c):
    shape, dtype = c.shape(), c.any_dtype()

    def operand():
        if c.chance(0.25):
            return c.number()
        return c.tensor(c.broadcastable(shape), dtype if c.chance(0.6) else c.any_dtype())

    a = c.tensor(shape, dtype, written=True) if c.chance(0.7) else c.tensor(c.broadcastable(shape), dtype)
    return c.choice(
        [
            lambda: f"T.{c.choice(UNARY)}({a}{c.out(shape, dtype)})",
            lambda: f"{a}.{c.choice([name for name in UNARY if not name.startswith('is')])}_()",
            lambda: f"T.{c.choice(BINARY)}({a}, {operand()}{c.out(shape, dtype)})",
            lambda: f"{a}.{c.choice([name for name in BINARY if not name.endswith('imum')])}_({operand()})",
            lambda: f"{a} {c.choice(SYMBOLS)} {operand()}",
            lambda: f"({operand()}) {c.choice(SYMBOLS)} {a}",
            lambda: f"T.{c.choice(['add', 'sub'])}({a}, {operand()}, alpha={c.number()})",
            lambda: f"T.div({a}, {operand()}, rounding_mode={c.choice([None, 'floor', 'trunc'])!r})",
            lambda: f"T.clamp({a}, {c.number()}, {c.number()})",
            lambda: f"T.clamp({a}, {c.tensor(c.broadcastable(shape), c.like(dtype))}, {c.tensor([], dtype)})",
            lambda: f"T.where({c.mask(c.broadcastable(shape))}, {a}, {operand()})",
            lambda: f"{a}.masked_fill{c.choice(['', '_'])}({c.mask(c.broadcastable(shape))}, {c.number()})",
            lambda: f"T.{c.choice(['isclose', 'allclose', 'equal'])}({a}, {c.tensor(shape, c.like(dtype))})",
            lambda: f"T.round({a}, decimals={c.randint(-1, 2)})",
        ]
    )()


def reductions(c):
    shape, dtype = c.shape(), c.any_dtype()
    name = c.choice("sum sum mean prod amax amin any all count_nonzero argmax argmin max min norm cumsum".split())
    a = c.tensor(shape, dtype, tame=name in ("sum", "mean", "prod", "norm", "cumsum") or c.chance(0.3))
    if name == "prod" and c.large:
        a += ".sign().where(a != 0, -1)"
    several = name in ("sum", "mean", "amax", "amin", "any", "all", "count_nonzero", "norm") and c.chance(0.5)
    dims = c.sample(range(len(shape)), c.randint(0, len(shape))) if several else c.dim(shape)
    arguments = [a, *([c.choice(["0", "1", "2", "3", "T.inf", "-T.inf", "-1", "0.5"])] if name == "norm" else [])]
    if name == "cumsum" or c.chance(0.8):
        arguments.append(f"dim={dims}")
        arguments += ["keepdim=True"] if name not in ("cumsum", "count_nonzero") and c.chance(0.4) else []
    if name in ("sum", "mean", "prod", "cumsum", "norm") and c.chance(0.15):
        arguments.append(f"dtype=T.{c.any_dtype()}")
    return f"T.{name}({', '.join(arguments)})"


def scatters(c):
    shape, dtype = c.shape(), c.any_dtype()
    dim = c.dim(shape)
    along = dim % len(shape) if shape else 0
    size = shape[along] if shape else 1
    length = c.size()
    while c.large and length * math.prod(shape) > 2_000_000 * size:
        length = c.size()
    slices = [length if d == along else each for d, each in enumerate(shape)]
    part = [each if c.chance(0.8) else c.randint(min(each, 1), each) for each in slices]
    a, form = c.tensor(shape, dtype, written=True, tame=True), c.choice(["", "_"])
    reduce = f"{c.choice(['prod', 'mean', 'amax', 'amin'])!r}, include_self={c.chance(0.5)}"

    def source(shape):
        name = c.tensor(shape, c.like(dtype), tame=True)
        return f"{name}.clamp(max={name}.new_ones(()))" if c.large else name  # so that no product overflows

    def vector(**options):
        return c.index([length] if shape else [], size, **options)

    def rows():
        spread = [length if d == along else 1 for d in range(len(shape))]
        # PyTorch's gather misreads an expanded int32 index, so that one is always int64.
        return f"{c.index(spread, size)}.long().expand({slices})" if c.chance(0.4) else c.index(part, size)

    return c.choice(
        [
            lambda: f"T.gather({a}, {dim}, {rows()}{c.out(part, dtype)})",
            lambda: f"{a}.scatter{form}({dim}, {rows()}, {source(slices)})",
            lambda: f"{a}.scatter{form}({dim}, {rows()}, {c.number()})",
            lambda: f"{a}.scatter{form}({dim}, {rows()}, {source(slices)}, reduce={c.choice(['add', 'multiply'])!r})",
            lambda: f"{a}.scatter{form}({dim}, {rows()}, {c.choice([1, -1, 1.5])}, reduce='add')",
            lambda: f"{a}.scatter_add{form}({dim}, {rows()}, {source(slices)})",
            lambda: f"{a}.scatter_reduce{form}({dim}, {rows()}.long(), {source(slices)}, {reduce})",
            lambda: f"T.index_select({a}, {dim}, {vector()}{c.out(slices, dtype)})",
            lambda: f"{a}.index_add{form}({dim}, {vector()}, {source(slices)}, alpha={c.choice([1, 1, 2, -1])})",
            lambda: f"{a}.index_copy{form}({dim}, {vector()}.long(), {source(slices)})",
            lambda: f"{a}.index_reduce{form}({dim}, {vector()}, {source(slices)}, {reduce})",
            lambda: f"{a}.index_fill{form}({dim}, {vector(wraps=True)}.long(), {c.number()})",
            lambda: f"T.take({a}, {c.index(part, math.prod(shape), wraps=True)}.long())",
            lambda: f"{a}.put{form}({c.index(part, math.prod(shape), True)}.long(), {source(part)}, accumulate=True)",
        ]
    )()


def masks(c):
    shape, dtype = c.shape(), c.any_dtype()
    a, mask = c.tensor(shape, dtype, written=True, tame=True), c.mask(c.broadcastable(shape))
    return c.choice(
        [
            lambda: f"T.masked_select({a}, {mask}{c.out([0], dtype)})",
            lambda: f"{a}.masked_scatter{c.choice(['', '_'])}({mask}, {c.tensor(shape, c.like(dtype))})",
            lambda: f"T.nonzero({c.choice([a, mask])}, as_tuple={c.chance(0.5)})",
            lambda: f"T.where({mask})",
        ]
    )()


def subscripts(c):
    shape, dtype = c.shape(), c.any_dtype()
    a, items, dim = c.tensor(shape, dtype, written=True, tame=True), [], 0
    joint = [c.choice([2, 9, 30])] if c.large else c.shape()[:2]
    while c.chance(0.8) and dim < len(shape) + c.chance(0.05) and len(items) < 6:
        size, kind = shape[dim] if dim < len(shape) else 1, c.randrange(10)
        bounds = [c.choice(["", c.randint(-size - 1, size + 1)]) for _ in range(2)]
        covered = shape[dim : dim + c.randint(1, 2)] if kind == 0 else [size]
        options = [
            lambda covered=covered: c.mask(covered),
            lambda size=size: str(c.randint(-size, size - c.chance(0.95) * bool(size))),
            lambda bounds=bounds: f"{bounds[0]}:{bounds[1]}:{c.choice(['', '', 2, 3, 1000])}",
            lambda: ":",
            lambda size=size: c.index(c.broadcastable(joint), size, wraps=True),
            lambda size=size: c.index(joint, size, wraps=True),
            lambda size=size: str([c.randint(-size, max(size - 1, 0)) for _ in range(c.choice([1, *joint[-1:]]))]),
            lambda: "None",
            lambda: "None" if "..." in items else "...",
            lambda: c.choice(["None", "True", "False", c.mask([])]),
        ]
        items.append(options[kind]())
        dim += len(covered) if kind < 7 else c.randint(0, len(shape) - dim + 1) if items[-1] == "..." else 0
    place = f"{a}[{', '.join(items)}{',' if items else '()'}]"
    counted = f"T.arange({place}.numel()).remainder(50).view({place}.shape).to({a}.dtype)"
    value = c.choice([c.number(), counted, f"{counted}[None]", c.tensor([], c.like(dtype), tame=True)])
    tensors = ", ".join(name for name in c.recipes if name in items)
    accumulated = f"{a}.index_put_(({tensors},), {c.tensor([], dtype, tame=True)}, accumulate=True)"
    return c.choice([place, place, f"{place} = {value}", accumulated if tensors else place])


def views(c):
    shape = c.shape()
    a = c.tensor(shape, c.any_dtype())
    regrouped = []
    for size in shape if c.chance(0.8) else c.sample(shape, len(shape)):
        if regrouped and c.chance(0.4):
            size *= regrouped.pop()
        regrouped += [2, size // 2] if size % 2 == 0 and c.chance(0.4) else [1, size] if c.chance(0.2) else [size]
    if regrouped and c.chance(0.3):
        regrouped[c.randrange(len(regrouped))] = -1
    wider = [c.randint(0, 3) for _ in range(c.randint(0, 2))]
    wider += [c.choice([-1, size, c.randint(0, 3) if size == 1 else size]) for size in shape]
    dim, other, small = c.dim(shape), c.dim(shape), c.randint(-2, 4)
    order = c.sample(range(len(shape)), len(shape))
    calls = f"""view({regrouped}) | reshape({regrouped}) | view({regrouped}) | flatten({dim}, {other}) | flatten() | t()
        | unflatten({dim}, {c.choice([[1, -1], [2, -1], [2, 2]])}) | expand({wider}) | permute({order}) | T | mT
        | transpose({dim}, {other}) | narrow({dim}, {small}, {c.randint(0, 2)}) | select({dim}, {small}) | squeeze()
        | squeeze({dim}) | squeeze({order[:2]}) | unsqueeze({small}) | unfold({dim}, {c.randint(0, 3)}, {small})
        | diagonal({small}, {dim}, {other}) | split({small}, {dim}) | split([1, {small}], {dim}) | unbind({dim})
        | chunk({small}, {dim}) | view(T.{c.choice(["uint8", "int16", "int32", "int64"])}) | squeeze_({dim})
        | unsqueeze_({small}) | transpose_({dim}, {other}) | is_contiguous() | tolist() | item()
        | is_contiguous(memory_format=T.channels_last) | resize_({regrouped}).shape"""
    return f"{a}.{c.choice(calls.split('|')).strip()}"


def copies(c):
    shape, dtype = c.shape(), c.any_dtype()
    a, dim = c.tensor(shape, dtype, tame=True, written=c.chance(0.5)), c.dim(shape)
    form = f"memory_format=T.{c.choice(['contiguous_format', 'preserve_format', 'channels_last'])}"

    def joined(resized):
        shapes = [[c.randint(0, 5) if resized and d == dim else size for d, size in enumerate(shape)] for _ in "bc"]
        return f"[{a}, {', '.join(c.tensor(each, c.like(dtype), tame=True) for each in shapes[: c.randint(0, 2)])}]"

    counting = ", ".join(str(c.choice([0, 1, 2, 7, -3, 0.1, 2.5, 100])) for _ in range(c.randint(1, 3)))
    return c.choice(
        [
            lambda: f"{a}.{c.choice(['clone', 'contiguous', 'double'])}({c.choice(['', form])})",
            lambda: f"{a}.to(T.{c.any_dtype()}, copy={c.chance(0.3)}, {c.choice(['', form])})",
            lambda: f"{a}.copy_({c.tensor(c.broadcastable(shape), c.any_dtype(), tame=True)})",
            lambda: f"{a}.fill_({c.number()})",
            lambda: f"T.{c.choice(['zeros', 'ones'])}_like({a}, {c.choice(['', form])})",
            lambda: f"T.full({shape}, {c.number()}, dtype={c.choice([None, f'T.{dtype}'])})",
            lambda: f"T.tensor([{c.number()}, {c.number()}], dtype={c.choice([None, f'T.{dtype}'])})",
            lambda: f"T.arange({counting}, dtype={c.choice([None, f'T.{dtype}'])})",
            lambda: f"T.cat({joined(True)}, {dim}{c.out([0], dtype)})",
            lambda: f"T.stack({joined(False)}, {dim})",
            lambda: f"{a}.repeat({[c.randint(0, 2) for _ in range(len(shape) + c.randint(0, 1))]})",
        ]
    )()


def products(c):
    sizes = [c.choice([1, 3, 4, 17, 33, 50, 70, 130]) if c.large else c.size() for _ in range(3)]
    batch, dtype = [c.choice([1, 2, 3]) for _ in range(c.randint(0, 2))], c.any_dtype()
    left = sizes[1:2] if c.chance(0.2) else [*c.broadcastable(batch), *sizes[:2]]
    right = sizes[1:2] if c.chance(0.2) else [*c.broadcastable(batch), *sizes[1:]]
    return f"{c.tensor(left, dtype, tame=True)} @ {c.tensor(right, c.like(dtype), tame=True)}"


FAMILIES = {
    each.__name__: each for each in (elementwise, reductions, scatters, masks, subscripts, views, copies, products)
}


class Observed(NamedTuple):
    """What can be seen of a tensor."""

    dtype: str
    shape: tuple
    strides: tuple  # those that matter
    shares: tuple  # the names of the arguments whose storage it has, and its offset there
    values: np.ndarray


def observe(value, library, arguments):
    if isinstance(value, tuple) and value and isinstance(value[0], library.Tensor):
        return [observe(each, library, arguments) for each in value]
    if not isinstance(value, library.Tensor):
        return repr(tuple(value) if isinstance(value, tuple) else value)
    dtype, address = str(value.dtype).partition(".")[2], value.untyped_storage().data_ptr()
    matter = value.numel() > 0
    strides = tuple(step for size, step in zip(value.shape, value.stride(), strict=True) if size > 1 and matter)
    shared = [name for name, each in arguments.items() if matter and each.untyped_storage().data_ptr() == address]
    values = (value.float() if dtype == "bfloat16" else value).numpy().copy()
    return Observed(dtype, tuple(value.shape), strides, (*shared, value.storage_offset()) if shared else (), values)


def run(library, text, recipes):
    """The result or the exception, and then the whole memory of each argument."""
    arguments = {name: recipe.build(library) for name, recipe in recipes.items()}
    memories = [each.as_strided([recipes[name].memory.size], [1], 0) for name, each in arguments.items()]
    try:
        scope = {"T": library, **arguments}
        result = exec(text, scope) if " = " in text else eval(text, scope)
    except Exception as error:
        return error
    return [observe(result, library, arguments), *(observe(each, library, {}) for each in memories)]


def difference(ours, theirs, exact=False):
    """A kind of difference and its details, or None."""
    if isinstance(ours, Exception) or isinstance(theirs, Exception):
        names = [type(each).__name__ if isinstance(each, Exception) else "a result" for each in (ours, theirs)]
        said = " | ".join(str(each)[:160] for each in (ours, theirs) if isinstance(each, Exception))
        names = [name.replace("NotImplemented", "Runtime") for name in names]  # the one is a kind of the other
        return None if names[0] == names[1] else (f"{names[0]}, not {names[1]}", said)
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return next(filter(None, (difference(a, b, exact) for a, b in zip(ours, theirs, strict=True))), None)
    if not (isinstance(ours, Observed) and isinstance(theirs, Observed)):
        return None if repr(ours) == repr(theirs) else ("result", f"{ours!r:.100}, not {theirs!r:.100}")
    for field in ("dtype", "shape", "values", "shares", "strides"):
        a, b = getattr(ours, field), getattr(theirs, field)
        if field != "values" and a != b:
            return field, f"{a}, not {b}"
        if field == "values":
            tolerance = 0 if exact else TOLERANCES.get(ours.dtype, 0)
            same = np.isclose(a, b, tolerance, tolerance, equal_nan=True) if ours.dtype in FLOATS else a == b
            if not same.all():
                first = np.argwhere(~same)[0].tolist()
                return field, f"{(~same).sum()} differ from {first} on: {a[~same][:4]}, not {b[~same][:4]}"
    return None


def check(text, case):
    ours = run(rushlight, text, case.recipes)
    for threads in (2, 3, 7) if case.large else ():
        rushlight.set_num_threads(threads)
        found = difference(run(rushlight, text, case.recipes), ours, exact=True)
        rushlight.set_num_threads(1)
        if found:
            return f"{found[0]} at {threads} threads", found[1]
    return difference(ours, run(torch, text, case.recipes))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"any of {', '.join(FAMILIES)}")
    parser.add_argument("--cases", type=int, default=1000, help="for each family")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first case")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print each case first, to find one that crashes")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # so that the last of several updates to one element wins
    rushlight.set_num_threads(1)
    seen = collections.Counter()
    for family in options.families or FAMILIES:
        for seed in range(options.seed, options.seed + options.cases):
            case = Case(seed, options.large)
            text = FAMILIES[family](case)
            used = [f"{name} = {each}" for name, each in case.recipes.items() if re.search(rf"\b{name}\b", text)]
            description = f"{family} {seed}: {text}    {'; '.join(used)}"
            if options.verbose:
                print(description, flush=True)
            if found := check(text, case):
                operation = re.search(r"(?<=\.)[a-z_]+?(?=_?\()| [^\w\s]+ |\[|$", text)[0]
                kind = operation, found[0], re.sub(r"[^A-Za-z]|\b(b?float|u?int|bool)\d*", "", found[1])[-30:]
                seen[kind] += 1
                if seen[kind] == 1:
                    print(f"{description}\n    {found[0]}: {found[1]}", flush=True)
    print(f"{seen.total()} cases differ, in {len(seen)} ways")
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main())
