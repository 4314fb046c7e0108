"""Runs random programs in rushlight and in PyTorch, and prints a short reproduction of each way they differ.

A program's steps make views, write through them, index, scatter, reduce and differentiate. After
each step every tensor so far must agree, as must the dtype, shape, strides and storage of the
result, or the type of the exception. `--large` takes sizes that reach the special loops, and also
demands the same bits at 1, 2, 3 and 7 threads. `--seed S --steps 1` repeats the program numbered S.
"""

import argparse
import collections
import faulthandler
import gc
import re
import sys
import warnings

import torch
from choices import DTYPES
from excuses import EXCUSES
from programs import report, run_program

import rushlight


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=20_000, help="in all")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first program")
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, help="fewer leave fewer kernels to compile")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print each step first, to find one that crashes")
    parser.add_argument("--without", nargs="+", default=[], metavar="EXCUSE", help="report what these would excuse")
    options = parser.parse_args()
    EXCUSES[:] = [each for each in EXCUSES if each.__name__ not in options.without]
    gc.freeze()  # or every full collection walks through all of PyTorch
    faulthandler.enable()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # so that the last of several updates to one element wins
    rushlight.set_num_threads(1)
    show = (lambda step: print(step, flush=True)) if options.verbose else None
    seen, excused, seed, steps = collections.Counter(), collections.Counter(), options.seed, 0
    try:
        while steps < options.steps:
            outcome = run_program(seed, options.large, options.dtypes, show)
            if found := outcome.difference:
                operation = re.search(r"(?<=\.)[a-z_2]+?(?=_?\()|^grad|^backward| [^\w\s]+ |$", outcome.steps[-1].text)[
                    0
                ]
                words = re.sub(r"[^A-Za-z]|\b(b?float|u?int|bool|complex)\d*", "", found.details)[-30:]
                kind = operation, found.kind, words
                seen[kind] += 1
                if seen[kind] == 1 or (outcome.steps[-1].rounding == "gradient" and found.kind == "values"):
                    print(report(seed, outcome), flush=True)
            excused.update([outcome.excuse] if outcome.excuse else [])
            seed, steps = seed + 1, steps + outcome.count
            if seed % 2000 == 0:
                print(f"{steps} steps so far", file=sys.stderr, flush=True)
    finally:
        print(f"{steps} steps in programs {options.seed} to {seed - 1}: {seen.total()} differ, in {len(seen)} ways")
        print("documented differences:", dict(excused.most_common()))
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main())
