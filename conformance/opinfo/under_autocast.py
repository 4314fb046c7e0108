"""Runs the operator database under `autocast` on the CPU, and compares dtypes with PyTorch's.

Each sample runs with its floating tensors in float32, in the lower dtype, and mixed. So do the
layers and the calls in `beyond_the_database.py`. A call that PyTorch refuses is not compared, nor
is one without work to do, for which it may skip its check of dtypes. The exit status is 1 if any
other differs or raises.
"""

import argparse
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import rushlight
import torch

from beyond_the_database import CALLS
from opinfo import ENTRIES, lookup, matches
from opinfo_bridge import (
    DTYPES,
    Arguments,
    Call,
    Function,
    Library,
    MismatchError,
    describe_call,
    describe_error,
    leaves,
    tree_map,
)
from opinfo_checks import TORCH, Entry, Options
from opinfo_compare import check_structure

Binder = Callable[[Library], Function]
OURS = Library(rushlight)


def lowered(call: Call, kind: torch.dtype, places: set[int]) -> Call:
    """The call with those of its float32 tensors in `kind` that come at these places among them."""
    count = itertools.count()

    def lower(value: Any) -> Any:
        is_float32 = isinstance(value, torch.Tensor) and value.dtype is torch.float32
        return value.to(kind) if is_float32 and next(count) in places else value

    return tree_map(lower, call)


def mixtures(call: Call, kind: torch.dtype) -> Iterator[Call]:
    tensors = Arguments(TORCH, call).tensors
    every = set(range(sum(each.dtype is torch.float32 for each in tensors)))
    choices = [set(), every, every & {0}, every - {0}, every & {1}]
    for places in dict.fromkeys(map(frozenset, choices)):
        yield lowered(call, kind, set(places))


def result(lib: Library, function: Function, call: Call, kind: torch.dtype) -> Any:
    arguments = Arguments(lib, call)
    with lib.module.autocast("cpu", lib.constant(kind)):
        return arguments.apply(function)


def has_no_work(call: Call, want: Any) -> bool:
    tensors = [*Arguments(TORCH, call).tensors, *leaves(want)]
    return any(isinstance(each, torch.Tensor) and not each.numel() for each in tensors)


def differences(bind: Binder, samples: list[Call], kind: torch.dtype) -> Iterator[str | None]:
    """For each call that is compared, what is wrong with it."""
    for call in (call for sample in samples for call in mixtures(sample, kind)):
        try:
            want = result(TORCH, bind(TORCH), call, kind)
        except Exception:
            continue
        try:
            check_structure(OURS, result(OURS, bind(OURS), call, kind), want)
        except Exception as error:
            if isinstance(error, MismatchError) or not has_no_work(call, want):
                yield f"({describe_call(call)}): {describe_error(error)}"
        else:
            yield None


def entries(patterns: list[str], most: int) -> Iterator[tuple[str, Binder, list[Call]]]:
    options = Options(["float32"], ["values"], 0, most, False, False)
    for name, op in ENTRIES.items():
        if matches(op, patterns) and not lookup("excluded", op) and OURS.has(op.name, op.op):
            samples = [call for _, call, _ in Entry(op, OURS, options).cases("values")]
            yield name, partial(Library.bind, name=op.name, fn=op.op), samples
    for text, *shapes in CALLS:
        if any(fnmatchcase(text, pattern) for pattern in patterns):
            sample = tuple(torch.rand(shape) for shape in shapes), {}
            yield text, partial(compiled, text=text), [sample]


def compiled(lib: Library, text: str) -> Function:
    names = {"torch": lib.module, "nn": lib.module.nn, "F": lib.module.nn.functional}
    return eval(f"lambda a, b=None, c=None: {text}", names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", default=["*"], metavar="NAME", help="name or a glob")
    parser.add_argument("--dtypes", default="bfloat16,float16", help="those of autocast")
    parser.add_argument("--max-samples", type=int, default=8, metavar="N", help="per entry")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    compared = failed = 0
    for name, bind, samples in entries(args.op, args.max_samples):
        for kind in args.dtypes.split(","):
            found = list(differences(bind, samples, DTYPES[kind]))
            wrong = [each for each in found if each]
            compared, failed = compared + len(found), failed + len(wrong)
            if wrong:
                print(f"{name} under {kind}, {len(wrong)} of {len(found)}: {wrong[0]}", flush=True)
    print(f"autocast: {failed} of {compared} calls differ")
    return int(failed > 0 or not compared)


if __name__ == "__main__":
    sys.exit(main())
