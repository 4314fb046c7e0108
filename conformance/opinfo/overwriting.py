"""Overwrites each argument and each result of a recorded call, and then asks for the gradients.

It fails if rushlight gives other ones than it did without the write. It also lists the writes
after which only PyTorch gives any; `outlives_writes` is the cure for those.
"""

import argparse
import itertools
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import rushlight
import torch
from torch.testing._internal.opinfo.core import OpInfo

from opinfo import ENTRIES, matches
from opinfo_bridge import DTYPES, Arguments, Call, Library, describe_call, leaves
from opinfo_checks import TORCH

SAMPLES = 6  # of each entry, spread over its first 60
OURS = Library(rushlight)


def recorded(lib: Library, op: OpInfo, call: Call, wanted: int) -> tuple[list[Any], list[Any]]:
    """The tensors among the arguments, of which one requires grad, and among the results."""
    lib.module.manual_seed(0)
    arguments = Arguments(lib, call)
    arguments.tensors[wanted].requires_grad_()
    results = leaves(arguments.apply(lib.bind(op.name, op.op)))
    return arguments.tensors, [each for each in results if isinstance(each, lib.module.Tensor)]


def gradient(lib: Library, op: OpInfo, call: Call, wanted: int, written: int | None = None) -> Any:
    """None if it is refused. `written` counts the arguments, and then the results."""
    try:
        inputs, results = recorded(lib, op, call, wanted)
        if written is not None:
            [*inputs, *results][written].detach().fill_(0)
        outputs = [each for each in results if each.requires_grad]
        seeds = [lib.module.arange(1, x.numel() + 1).view(x.shape).to(x.dtype) for x in outputs]
        return lib.read(lib.module.autograd.grad(outputs, inputs[wanted], seeds)[0])
    except Exception:
        return None


def same(first: torch.Tensor | None, second: torch.Tensor) -> bool:
    return first is not None and torch.allclose(first, second, equal_nan=True)


def findings(op: OpInfo, call: Call) -> Iterator[tuple[str, str]]:
    count = len(Arguments(TORCH, call).tensors)
    for wanted in range(count):
        theirs, ours = (gradient(lib, op, call, wanted) for lib in (TORCH, OURS))
        if theirs is None or ours is None:
            continue  # which `opinfo.py` judges
        for n in range(count + len(recorded(OURS, op, call, wanted)[1])):
            what = f"argument {n}" if n < count else f"result {n - count}"
            if (after := gradient(OURS, op, call, wanted, n)) is not None:
                if not same(after, ours):
                    yield "WRONG", what
            elif same(gradient(TORCH, op, call, wanted, n), theirs):
                yield "refused", what


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", nargs="+", default=["*"], metavar="NAME", help="name or a glob")
    parser.add_argument("--dtype", default="float64", choices=DTYPES)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    dtype, is_wrong = DTYPES[args.dtype], False
    for name, op in ENTRIES.items():
        if not (matches(op, args.op) and op.supports_autograd and dtype in op.dtypes):
            continue
        samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 10 * SAMPLES))
        seen: dict[tuple[str, str], Call] = {}
        for sample in samples[:: -(-len(samples) // SAMPLES) or 1]:
            call = (sample.input, *sample.args), sample.kwargs
            seen = dict.fromkeys(findings(op, call), call) | seen
        for (verdict, what), call in seen.items():
            print(f"{verdict} after a write to {what} of {name}({describe_call(call)})", flush=True)
            is_wrong |= verdict == "WRONG"
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
