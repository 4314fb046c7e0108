"""Makes a random program, judges a difference in it, and shrinks it to a short reproduction."""

import contextlib
import re
import weakref
from typing import NamedTuple

import forward_excuses  # noqa: F401, which registers them
import numpy as np
import torch
from choices import DTYPES, Choices
from corrections import CorrectedTorch
from excuses import excuse_for, written_by
from lockstep import TENSOR, Difference, Lockstep, Side, Step
from steps import FAMILIES, gradients

import rushlight

WEIGHTS = [weight for weight, _ in FAMILIES.values()]
ASSIGNMENT = re.compile(r"\] [+*]?= ")


class Outcome(NamedTuple):
    steps: list
    count: int  # of the steps, without those that only make operands
    difference: Difference | None = None
    excuse: str | None = None


class _Differs(Exception):
    pass


def replay(steps, reword=lambda text, lockstep: None, lockstep=None):
    """The first difference, the position of its step, and the state there."""
    lockstep = lockstep or Lockstep(Side(rushlight), CorrectedTorch())
    for position, step in enumerate(steps):
        if found := lockstep.take(step, reword(step.text, lockstep)):
            return found, position, lockstep
        if lockstep.has_parted:
            break
    return None, None, lockstep


def _reading_copies(text, lockstep):
    """The same write, from copies of the operands that share its target's storage."""
    live, (target, start) = lockstep.theirs.live, written_by(text)
    if target not in live:
        return None
    address = live[target].untyped_storage().data_ptr()

    def read(match):
        shares = match[0] in live and live[match[0]].untyped_storage().data_ptr() == address
        return f"{match[0]}.clone()" if shares and match.start() != start else match[0]

    return TENSOR.sub(read, text)


@contextlib.contextmanager
def _saving_copies():
    """A leaf whose `.data` is assigned is still followed, as it is without the hooks."""

    def pack(x):
        return x.detach().clone(), weakref.ref(x), x.data_ptr(), x._version

    def unpack(packed):
        copy, reference, address, version = packed
        x = reference()
        is_rebound = x is not None and x.is_leaf and x._version == version and x.data_ptr() != address
        return x.detach() if is_rebound else copy

    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        yield


def judge(steps, found, lockstep):
    """The difference that stands, or else the excuse for it. In two cases PyTorch is asked again, more carefully."""
    last = steps[-1]
    if found.kind == "a result, not RuntimeError" and "modified by an inplace" in found.details:
        with _saving_copies():
            found, position, lockstep = replay(steps)
        if not found:
            return None, "saves_less"
        steps, last = steps[: position + 1], steps[position]

    def agrees_with(their_text):
        return not replay(steps, lambda text, _: their_text if text is last.text else None)[0]

    overlaps = found.kind == "values" or "the input tensor and the written-to tensor" in found.details
    if overlaps and (careful := _reading_copies(last.text, lockstep)) not in (None, last.text) and agrees_with(careful):
        return None, "overlapping_write"
    excuse = excuse_for(steps, found, lockstep, agrees_with)
    return None if excuse else found, excuse


def run_program(seed, large=False, dtypes=DTYPES, show=None):
    lockstep, steps, count = Lockstep(Side(rushlight), CorrectedTorch()), [], 0

    def take(step):
        steps.append(step)
        if show:
            show(step)
        if (found := lockstep.take(step)) or lockstep.has_parted:
            raise _Differs(found)

    c = Choices(seed, large, lockstep.theirs, take, dtypes)
    families = c.choices(list(FAMILIES), WEIGHTS, k=c.randint(2, 4) if large else c.randint(4, 14))
    try:
        with np.errstate(all="ignore"):
            for family in families:
                text, count = family(c), count + 1
                take(Step(None if ASSIGNMENT.search(text) else c.new_name(), text, FAMILIES[family][1]))
            for _ in range(c.choice([1, 1, 2])):
                if text := gradients(c):
                    count += 1
                    take(Step(c.new_name(), text, "gradient"))
    except _Differs as stop:
        return Outcome(steps, count, *(judge(steps, stop.args[0], lockstep) if stop.args[0] else ()))
    return Outcome(steps, count, _across_threads(steps) if large else None)


def _across_threads(steps):
    for threads in (2, 3, 7):
        found = replay(steps, lockstep=Lockstep(Side(rushlight, threads), Side(rushlight, 1), exact=True))[0]
        if found:
            return found._replace(kind=f"{found.kind} at {threads} threads")
    return None


def _simpler(steps):
    """Programs with one step less, or with an operand in the place of a result, or with a shorter list."""
    for position in reversed(range(len(steps) - 1)):
        step, before, after = steps[position], steps[:position], steps[position + 1 :]
        if not any(step.name and step.name in later.text for later in after):
            yield before + after
        elif operand := TENSOR.search(step.text):
            yield before + [later._replace(text=later.text.replace(step.name, operand[0])) for later in after]
    last = steps[-1]
    for match in re.finditer(rf"(?<=\[){TENSOR.pattern}, |, {TENSOR.pattern}(?=[],])", last.text):
        yield [*steps[:-1], last._replace(text=last.text[: match.start()] + last.text[match.end() :])]


def shrink(steps, difference):
    """A shorter program that differs in the same way."""
    for shorter in _simpler(steps):
        with np.errstate(all="ignore"):
            found, position, lockstep = replay(shorter)
            found = found and position == len(shorter) - 1 and judge(shorter, found, lockstep)[0]
        if found and found.kind == difference.kind:
            return shrink(shorter, found)
    return steps, difference


def report(seed, outcome):
    steps, found = shrink(outcome.steps, outcome.difference)
    return "\n    ".join([f"program {seed}: {found.kind}: {found.details}", *map(str, steps)])
