"""Writes docs/compatibility.md from the operator table and the JSON of conformance runs: `make compatibility`."""

import argparse
import json
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import rushlight
from rushlight._dispatch.registry import FUNCTIONS, METHODS

DEVICES = {"cpu": "CPU", "meta": "meta", "cuda": "CUDA, emulated"}
COUNTED = ("pass", "fail", "missing", "crash")
NAMESPACES = ("nn.functional", "linalg", "fft", "special", "masked", "signal.windows", "sparse", "segment")
INTRODUCTION = """<!-- Written by tools/write_compatibility.py: run `make compatibility`, and do not edit. -->
# Compatibility

What exists, and how it fares on the samples of the operator database of PyTorch {torch}. An entry there
is an operator or a variant of one, and passes only if all of its samples do. The deliberate differences
are in [differences.md](differences.md).

The CUDA kernels have not run on a GPU. Their results here come from the emulator, which runs them on the
CPU. On meta tensors, shapes and dtypes are compared; an operator whose result depends on values raises."""


def wrapped(text, indent=""):
    return textwrap.fill(text, 110, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def code(names):
    return " ".join(f"`{name.replace('nn.functional.', 'F.')}`" for name in names)


def method_of(run):
    """What a run tried."""
    parts = [f"checks: {', '.join(run['checks'])}", f"dtypes: {', '.join(run['dtypes'])}"]
    parts += ["strided tensors too"] * run["noncontiguous"]
    parts += [f"at most {run['max_samples']} samples of each"] * bool(run["max_samples"])
    return "; ".join(parts)


def scores(runs):
    def score(run, group):
        statuses = [entry["status"] for entry in run["entries"].values() if group in (entry["group"], "all")]
        counted = sum(status in COUNTED for status in statuses)
        return f"{statuses.count('pass')}/{counted}" if counted else "-"

    groups = sorted({entry["group"] for run in runs for entry in run["entries"].values() if entry["status"] in COUNTED})
    table = [["Group", *(f"{i}. {DEVICES[run['device']]}" for i, run in enumerate(runs, 1))], ["---"] * (len(runs) + 1)]
    table += [[group, *(score(run, group) for run in runs)] for group in [*groups, "all"]]
    yield "## Entries that pass"
    yield "\n".join(f"| {' | '.join(row)} |" for row in table)
    yield "\n".join(wrapped(f"{i}. {method_of(run).capitalize()}.", "   ") for i, run in enumerate(runs, 1))


def reason_of(entry):
    """Why an entry failed, without the particulars that would keep it from sharing a line with others."""
    if entry["status"] == "missing":
        return "Not implemented"
    case, _, why = entry["detail"].partition("): ")
    if raised := re.fullmatch(r"\w+(?:Error|Exception): (?:[\w.]+: )*(.*)", why):
        return f"Raises `{raised[1].replace('`', '')}`"
    why = re.sub(r" \(\w+\[.*?\) differs in .*", " differs", why)
    outcome = "Crashes" if entry["status"] == "crash" else "Fails"
    return f"{outcome} in `{case.partition(' #')[0]}` with `{why.replace('`', '')}`"


def failures(runs):
    yield "## Entries that fail"
    yield "Each is given with the first sample that fails. `F` is `nn.functional`."
    failed_on_cpu = set()
    for device, title in DEVICES.items():
        entries = [pair for run in runs if run["device"] == device for pair in run["entries"].items()]
        reasons = {}
        for name, entry in entries:
            if entry["status"] in COUNTED[1:] and name not in failed_on_cpu:
                reasons.setdefault(name, reason_of(entry))
        if device == "cpu":
            failed_on_cpu = set(reasons)
        if entries:
            yield f"### {title}" + ", besides those of the CPU" * (device != "cpu")
            yield by_reason(reasons) or "None."
    excluded = {
        name: entry["detail"][1].upper() + entry["detail"][2:-1]
        for run in runs
        for name, entry in run["entries"].items()
        if entry["status"] == "excluded"
    }
    if excluded:
        yield "### Not run, and not counted"
        yield by_reason(excluded)


def by_reason(reasons):
    names = defaultdict(list)
    for name, reason in sorted(reasons.items()):
        names[reason].append(name)
    commonest = sorted(names, key=lambda reason: -len(names[reason]))
    return "\n".join(wrapped(f"- {reason}: {code(names[reason])}", "  ") for reason in commonest)


def listing(names):
    """A block of names, in which `add(_)` stands for `add` and `add_`."""
    names = {name for name in names if not name.startswith("_")}
    shown = (
        name + "(_)" * (f"{name}_" in names) for name in sorted(names) if name[-1] != "_" or name[:-1] not in names
    )
    return f"```text\n{wrapped(' '.join(shown))}\n```"


def inventory():
    functions, methods = {*FUNCTIONS.complete(), *dir(rushlight)}, {*METHODS.complete(), *dir(rushlight.Tensor)}
    sections = {
        "Functions that are also methods": {name for name in methods if {name, name.removesuffix("_")} & functions},
        "Other functions, classes, constants and modules": functions - methods,
    }
    sections["Other methods and attributes of `Tensor`"] = methods - sections["Functions that are also methods"]
    for namespace in NAMESPACES:
        sections[f"`{namespace}`"] = __import__(f"rushlight.{namespace}", fromlist=["__all__"]).__all__
    yield "## What exists"
    yield "`(_)` marks a name that has an in-place form too."
    for title, names in sections.items():
        yield f"### {title}"
        yield listing(names)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="the --json files of opinfo.py and on_meta.py")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "docs" / "compatibility.md")
    args = parser.parse_args()
    runs = [json.loads(path.read_text(encoding="utf-8")) for path in args.runs]
    introduction = INTRODUCTION.format(torch=runs[0]["torch"].partition("+")[0])
    blocks = [introduction, *scores(runs), *failures(runs), *inventory()]
    args.output.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
