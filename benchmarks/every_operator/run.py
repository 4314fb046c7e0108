"""Times one large sample of every operator in PyTorch's operator database beside PyTorch, and lists the slowest."""

import argparse
import statistics
import sys
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "conformance" / "opinfo"))

import opinfo_compare as compare
import torch
from enlarging import enlarged
from opinfo import ENTRIES, GROUPS, group_of, lookup, matches
from opinfo_bridge import Arguments, Call, Library, MismatchError, describe_call, describe_error, leaves
from timing import best_times
from torch.testing._internal.opinfo.core import OpInfo
from written import WRITTEN

import rushlight

OURS, TORCH = Library(rushlight), Library(torch)
TOLERANCE = 2e-3  # of an element, plus as much of a typical one; conformance/ holds the tight comparison
NO_WORK_SECONDS = 20e-6  # too short for a pass over a large sample
# Their results depend on the random numbers in ways that PyTorch does not document.
RANDOMISED = ("svd_lowrank", "pca_lowrank")


@dataclass
class Row:
    name: str
    group: str
    ours: float
    theirs: float
    sample: str

    @property
    def slowdown(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        mark = "*" if self.theirs < NO_WORK_SECONDS else " "
        times = f"{self.ours * 1e6:10.1f}{self.theirs * 1e6:10.1f}{self.slowdown:8.2f}{mark}"
        return f"{self.name.replace('nn.functional', 'F'):38}{times} {self.sample[:80]}"


HEADING = f"{'':38}{'ours, us':>10}{'torch, us':>10}{'ratio':>8}"


def large_sample(op: OpInfo) -> Call:
    for names, make in reversed(WRITTEN.items()):
        if matches(op, names.replace("F.", "nn.functional.").split()):
            args = make()
            return (args[:-1], args[-1]) if isinstance(args[-1], dict) else (args, {})
    return enlarged(op)


def comparable(op: OpInfo, call: Call, results: list[object]) -> list[object]:
    """The results, or what must agree where PyTorch leaves a choice."""
    if op.has_nondeterministic_output or op.name in RANDOMISED:
        return []
    if op.name in compare.FACTORIZATIONS:
        return compare.FACTORIZATIONS[op.name](*results)
    return compare.TIES[op.name](call, results) if op.name in compare.TIES else results


def check_agreement(op: OpInfo, call: Call, ours: object, theirs: object) -> None:
    compare.check_structure(OURS, ours, theirs)
    got = comparable(op, call, [OURS.read(leaf) for leaf in leaves(ours)])
    wanted = comparable(op, call, [TORCH.read(leaf) for leaf in leaves(theirs)])
    for i, (a, b) in enumerate(zip(got, wanted, strict=True)):
        a, b = torch.as_tensor(a), torch.as_tensor(b)
        if not compare.is_inexact(b):
            compare.report(f"output {i}", a, b, a != b)
        elif b.numel():
            if b.dtype == torch.complex32:
                a, b = a.cfloat(), b.cfloat()
            sizes = b.flatten()[:: b.numel() // 997 + 1].abs().double()
            typical = float(sizes[sizes > 0].nanmedian().nan_to_num(posinf=0))
            floor = 1e-5 if op.name in compare.FACTORIZATIONS else 0  # some of their invariants are zeros
            close = torch.isclose(a, b, TOLERANCE, max(floor, TOLERANCE * typical), equal_nan=True)
            compare.report(f"output {i}", a, b, ~close)


def measure(op: OpInfo, args: argparse.Namespace) -> Row:
    torch.manual_seed(args.seed)
    call = large_sample(op)
    functions, results = [], []
    for library in (OURS, TORCH):
        arguments = Arguments(library, call)
        functions.append(partial(library.bind(op.name, op.op), *arguments.args, **arguments.kwargs))
        library.module.manual_seed(args.seed)
        results.append(functions[-1]())
    check_agreement(op, call, *results)
    results.clear()
    times = best_times(functions, args.rounds, time.process_time if args.cpu_time else time.perf_counter)
    return Row(op.full_name, group_of(op), *times, describe_call(call).replace("float32", ""))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["*"], metavar="NAME", help="name, name.variant or a glob (default: all)")
    add("--threads", type=int, default=torch.get_num_threads(), help="default: %(default)s")
    add("--max-ratio", type=float, default=float("inf"), help="exit with 1 if one outside linalg is slower than this")
    add("--slowest", type=int, default=25, metavar="N", help="how many to list (default: %(default)s)")
    add("--rounds", type=int, default=4)
    add("--seed", type=int, default=0)
    add("--cpu-time", action="store_true", help="count processor time, which suits one thread on a busy machine")
    add("-v", "--verbose", action="store_true", help="print a line for every entry")
    args = parser.parse_args()
    if unknown := [name for name in args.names if not any(matches(op, [name]) for op in ENTRIES.values())]:
        parser.error(f"no entry matches {', '.join(unknown)}")
    return args


def print_summary(rows: list[Row], slowest: int) -> None:
    rows = sorted(rows, key=lambda row: -row.slowdown)
    for title, is_linalg in (("outside linalg", False), ("in linalg", True)):
        if chosen := [row for row in rows if (row.group == "linalg") == is_linalg][:slowest]:
            print(f"\nThe slowest {title}\n{HEADING}", *chosen, sep="\n")
    print("\n* Only the cost of a call, as for a view.")
    print(f"\n{'group':8}{'timed':>7}{'faster':>8}{'mean ratio':>12}{'worst':>8}")
    for group in [*GROUPS, "all"]:
        if ratios := [row.slowdown for row in rows if group in (row.group, "all")]:
            faster = sum(ratio < 1 for ratio in ratios)
            print(f"{group:8}{len(ratios):7}{faster:8}{statistics.geometric_mean(ratios):12.2f}{max(ratios):8.2f}")


def main() -> int:
    args = parse_arguments()
    warnings.simplefilter("ignore")
    for library in (rushlight, torch):
        library.set_num_threads(args.threads)
    rows, untimed, failed = [], {}, False
    for name, op in ENTRIES.items():
        if not matches(op, args.names):
            continue
        if reason := lookup("excluded", op) or (not OURS.has(op.name, op.op) and "missing"):
            untimed.setdefault(reason, []).append(name)
            continue
        try:
            rows.append(measure(op, args))
        except Exception as error:
            failed = True
            print(f"FAILED {name}: {error if isinstance(error, MismatchError) else describe_error(error)}", flush=True)
        else:
            if args.verbose:
                print(rows[-1], flush=True)
    for reason, names in untimed.items():
        print(f"Not timed ({reason}): {' '.join(names)}")
    print_summary(rows, args.slowest)
    return int(failed or any(row.slowdown > args.max_ratio for row in rows if row.group != "linalg"))


if __name__ == "__main__":
    sys.exit(main())
