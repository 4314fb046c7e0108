"""Spoils one argument at a time of a valid call of everything public.

    python conformance/misuse/sweep.py [--only PATTERN...] [--share 0.1] [--seed 0] [--seconds 20] [-v]

No call may crash or hang. One that raises must name what was called, and leave its tensors as they were.

The calls run in child processes, in a temporary folder, with little address space. A long call is interrupted as
Ctrl-C would do it. It hangs if it does not answer, or if it was a loop in Python that took the time. `-v` also lists
the errors that are excused from naming anything ("plain"), and the arguments that took an `object()` ("unread").
"""

import argparse
import contextlib
import faulthandler
import fnmatch
import mmap
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from calls import CALLABLES, fresh, put_to_use, signature_of, stem, valid_calls
from spoiling import spoilers_for

import rushlight as rl
from rushlight._core import Export

SPARE_ADDRESS_SPACE = 768 << 20
TICK, MOST_TICKS = 0.03, 25  # seconds of processor time
DEAF_AFTER, BLOCKED_AFTER = 3, 120  # seconds: of processor time with no answer to a tick, and on the clock
COMPILING = re.compile(r"/_compiler/|/_loops/|llvmlite|importlib")
# These arguments ask for a loop that long.
COUNTS_OF_ITERATIONS = re.compile(r".* (niter|n_power_iterations|max_iter)|.*SequentialLR last_epoch")
FAILURES = ("CRASH", "HANG", "CHANGED", "UNNAMED", "UNCALLED")
# What may leave an error in Python's own words. All but the last line are so quick that `explained` would slow them.
NEED_NOT_NAME = re.compile(
    r"""
    nn\.functional\.(\w*elu6? | hard\w+ | silu | mish | threshold | softplus | softmin)_?
    | (autograd\.)?(backward | grad | Variable | set_grad_enabled | inference_mode | set_\w*anomaly\w*)
    | set_num_threads | set_default_dtype | \w*autocast\w* | asarray | Size | nn\.(Parameter | Buffer)
    | Tensor\.(size | stride | is_contiguous | \w+=) | (Untyped | Typed)Storage.* | .*\.__\w+__
    | ext\.[a-z].* | testing\.assert_close  # these speak for the user's operator or test
    """,
    re.VERBOSE,
)
CHANGES_SETTINGS = re.compile(r"(^|\.)(set_|use_|enable_|no_grad|inference_mode|autocast)|ext\.")


class Interrupted(BaseException):
    """Stands for KeyboardInterrupt. Its argument is where a Python loop was, if one took the time."""


class Watch:
    """Interrupts a call once it has spent a whole tick in one compiled loop, or too many ticks in Python."""

    def __enter__(self):
        self.ticks, self.python_ran = 0, True
        signal.signal(signal.SIGPROF, self.tick)
        signal.setitimer(signal.ITIMER_PROF, TICK, TICK)
        signal.setitimer(signal.ITIMER_VIRTUAL, DEAF_AFTER)  # these two end the process
        signal.alarm(BLOCKED_AFTER)

    def __exit__(self, *_):
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        sys.settrace(None)

    def tick(self, _, frame):
        sys.settrace(None)
        signal.setitimer(signal.ITIMER_VIRTUAL, DEAF_AFTER)
        frames = [each for each, _ in traceback.walk_stack(frame)]
        ours = [each for each in frames if f"{os.sep}rushlight{os.sep}" in each.f_code.co_filename]
        compiling = any(COMPILING.search(each.f_code.co_filename) for each in frames)
        self.ticks += 0.1 if compiling else 1
        if frame.f_code.co_filename == __file__ and frame.f_code.co_name != "attempt":
            return
        if not self.python_ran and not compiling:
            raise Interrupted(None)
        if self.ticks > MOST_TICKS:
            raise Interrupted(" < ".join(f"{Path(f.f_code.co_filename).name}:{f.f_lineno}" for f in ours[:4]) or "?")
        self.python_ran = False
        for each in frames:
            each.f_trace = self.notice
        sys.settrace(self.notice)

    def notice(self, frame, *_):
        if frame.f_code is not Watch.tick.__code__:
            self.python_ran = True
            sys.settrace(None)


def cases(name, calls):
    """(label, a function that makes the spoiled call's arguments)"""
    signature = signature_of(CALLABLES[name][1])
    for number, (args, kwargs) in enumerate(calls):
        names = [each.name for each in signature.parameters.values() if each.kind is not each.KEYWORD_ONLY]
        slots = dict(enumerate(args)) | kwargs
        optional = {
            each.name: each.default
            for each in signature.parameters.values()
            if each.default is not each.empty and each.name not in [*names[: len(args)], *kwargs] and not number
        }
        for slot, good in (slots | optional).items():
            argument = slot if isinstance(slot, str) else "".join(names[slot : slot + 1]) or str(slot)
            if COUNTS_OF_ITERATIONS.fullmatch(f"{name} {argument}") or (
                argument == "self" and not isinstance(good, rl.Tensor)
            ):
                continue
            if good is None and "Tensor" in str(signature.parameters.get(argument)):
                good = next((each for each in args if isinstance(each, rl.Tensor)), None)
            for label, spoil in spoilers_for(good).items():

                def arguments(slots=slots, slot=slot, good=good, spoil=spoil):
                    return {key: fresh(value) for key, value in slots.items()} | {slot: spoil(fresh(good))}

                yield f"call {number}, {argument}: {label}", arguments


def states(value):
    """All that a call could change, for each tensor in an argument."""
    if isinstance(value, list | tuple):
        return [state for each in value for state in states(each)]
    if not isinstance(value, rl.Tensor):
        return []
    state = {"shape": value.shape, "dtype": value.dtype, "version": value._version, "grad_fn": value.grad_fn}
    if value.layout is not rl.strided:
        return [state | {"values": states(value._values() if value.is_sparse else value.values())[0]["values"]}]
    memory = None if value.is_meta else bytes(Export(value._storage))
    return [state | {"strides": (value.stride(), value.storage_offset()), "values": memory}]


def wording_of(name, error, args):
    owner, function = CALLABLES[name]
    spoken = (stem(name).rstrip("="), stem(getattr(function, "__name__", name)), "indexing")
    if any(each in str(error) for each in spoken):
        return "refused"
    is_on_a_stranger = isinstance(owner, type) and not (args and isinstance(args[0], owner))
    is_excused = (NEED_NOT_NAME.fullmatch(name) or is_on_a_stranger) and not isinstance(function, rl._core.Operator)
    return "plain" if is_excused or isinstance(error, MemoryError | OSError) else "UNNAMED"


def is_unread(name, label):
    """Whether an `object()` got through where a type is declared. A flag takes any, and a layer reads later."""
    function, argument = CALLABLES[name][1], re.fullmatch(r"call \d+, (\w+): object\(\)", label)
    parameter = argument and signature_of(function).parameters.get(argument[1])
    return parameter and not isinstance(function, type) and re.search(r": (?!.*(bool|Any|object))", str(parameter))


def attempt(name, label, arguments):
    """The outcome of one call, and what there is to say about it."""
    try:
        slots = arguments()
    except Exception:
        return "unsuited", ""
    if any(value is NotImplemented for value in slots.values()):
        return "unsuited", ""
    args = [value for slot, value in slots.items() if isinstance(slot, int)]
    kwargs = {slot: value for slot, value in slots.items() if isinstance(slot, str)}
    before = states(list(slots.values()))
    try:
        with Watch():
            result = CALLABLES[name][1](*args, **kwargs)
            with contextlib.suppress(Exception):
                put_to_use(result)
    except Interrupted as stop:
        return ("HANG", f"a Python loop at {stop}") if stop.args[0] else ("interrupted", "")
    except Exception as error:
        said = f"{type(error).__name__}: {str(error)[:160]!r}"
        if isinstance(error, SystemError):
            return "CRASH", said
        pairs = zip(before, states(list(slots.values())), strict=True)
        if changed := {key for old, new in pairs for key in old if old[key] != new[key]}:
            return "CHANGED", f"{', '.join(sorted(changed))}, and then {said}"
        return wording_of(name, error, args), said
    return "unread" if is_unread(name, label) else "accepted", ""


def work(names, position, options, progress, log):
    """Runs in a child, from `position`: which name, and which of its cases. `progress` outlives a crash."""
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    if "asan" not in os.getenv("LD_PRELOAD", ""):
        resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_ADDRESS_SPACE,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (SPARE_ADDRESS_SPACE,) * 2)
    with open("stack", "w") as stack:
        faulthandler.enable(stack, all_threads=False)
        faulthandler.register(signal.SIGVTALRM, stack, all_threads=False, chain=True)
        for at, name in list(enumerate(names))[position[0] :]:

            def note(case, label, at=at):
                progress[:] = f"{at}\t{case}\t{label}".encode().ljust(len(progress))

            if time.monotonic() > options.deadline:
                return note(sys.maxsize, "", len(names))
            note(sys.maxsize, "the search for a valid call")
            signal.alarm(BLOCKED_AFTER)
            chance, calls = random.Random(f"{options.seed} {name}"), valid_calls(name)
            if not calls:
                log("UNCALLED", name)
            is_elementwise = isinstance(CALLABLES[name][1], rl._core.Elementwise)  # these all share one front
            for case, (label, arguments) in enumerate(cases(name, calls)):
                if chance.random() < options.share / (20 if is_elementwise else 1) and (at, case) >= position:
                    note(case, label)
                    outcome, remark = attempt(name, label, arguments)
                    log(outcome, name, label, remark)
            note(sys.maxsize, "")
            if CHANGES_SETTINGS.search(name):
                break
    return None


def sweep(names, options, log):
    position, progress = (0, 0), mmap.mmap(-1, 256)
    while position[0] < len(names):
        if not (child := os.fork()):
            try:
                work(names, position, options, progress, log)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        at, case, label = progress[:].decode().split("\t")
        position = (int(at) + 1, 0) if int(case) == sys.maxsize else (int(at), int(case) + 1)
        if status:
            frames = re.findall(r'rushlight/([\w/.]+)", line (\d+)', Path("stack").read_text())
            where = " < ".join(f"{file}:{line}" for file, line in frames[:4])
            outcome = "HANG" if -status in (signal.SIGVTALRM, signal.SIGALRM) else "CRASH"
            log(outcome, names[int(at)], label.strip(), f"status {status} at {where}")


class Log:
    """Shows each failure at once, and keeps every outcome in a file that the children share."""

    def __init__(self, verbose):
        self.shown = (*FAILURES, "plain", "unread") if verbose else FAILURES

    def __call__(self, outcome, *details):
        with open("outcomes", "a") as outcomes:
            print(outcome, file=outcomes)
        if outcome in self.shown:
            print(outcome, *details, sep="\t", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of names, such as 'nn.functional.*'")
    parser.add_argument("--share", type=float, default=1, help="the share of each callable's cases to run")
    parser.add_argument("--seed", type=int, default=0, help="chooses that share, and the order of the callables")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no call after this long")
    parser.add_argument("-v", "--verbose", action="store_true")
    options = parser.parse_args()
    options.deadline = time.monotonic() + options.seconds

    chosen = [name for name in CALLABLES if any(fnmatch.fnmatchcase(name, each) for each in options.only)]
    names = sorted({id(CALLABLES[name][1]): name for name in reversed(chosen)}.values())  # one of each's aliases
    random.Random(options.seed).shuffle(names)
    warnings.simplefilter("ignore")
    rl.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sweep(names, options, Log(options.verbose))
        counts = Counter(Path("outcomes").read_text().split())
    print(f"{len(names)} callables:", ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 1 if any(counts[each] for each in FAILURES) else 0


if __name__ == "__main__":
    sys.exit(main())
