"""Tapes each sample's call, and repeats it with other elements at other offsets.

Every repeat must give what it gives with replay off: the same bits, strides, aliasing, versions,
gradients, warnings and errors.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import rushlight
import torch
from rushlight import _core
from torch.testing._internal.opinfo.core import OpInfo

from opinfo import ENTRIES, lookup, matches
from opinfo_bridge import BITS, Arguments, Call, Function, Library, describe_call, leaves, tree_map
from opinfo_checks import Entry, Options

OURS = Library(rushlight)
UNINITIALISED = ["empty*", "new_empty*", "resize_", "resize_as_"]
Change = Callable[[torch.Tensor], torch.Tensor]


def shuffled(data: torch.Tensor) -> torch.Tensor:
    return data[torch.randperm(len(data))]


def spoiled(data: torch.Tensor) -> torch.Tensor:
    """Elements that a front may have to refuse or treat apart: NaN, and indices out of range."""
    data = shuffled(data)
    if data.dtype == torch.bool:
        return ~data
    if data.is_floating_point() or data.is_complex():
        data[::3] = torch.nan
        return -data
    return (data.long() + 7).to(data.dtype)


# With the number of elements by which every tensor moves in its storage. The first call is taped.
REPEATS: dict[str, tuple[Change, int]] = {
    "first": (torch.clone, 0),
    "same": (torch.clone, 0),
    "shuffled": (shuffled, 0),
    "moved": (shuffled, 3),
    "zeros": (torch.zeros_like, 1),
    "spoiled": (spoiled, 16),
    "same again": (torch.clone, 0),
}


def changed(call: Call, change: Change, shift: int) -> Call:
    """Tensors that were one, or shared a storage, still do."""
    storages: dict[Any, torch.Tensor] = {}
    tensors: dict[int, torch.Tensor] = {}

    def moved(old: Any) -> Any:
        if not isinstance(old, torch.Tensor) or old.layout != torch.strided or old.is_meta:
            return old
        if (key := (old.untyped_storage().data_ptr(), old.dtype)) not in storages:
            data = torch.empty(0, dtype=old.dtype).set_(old.untyped_storage())
            storages[key] = torch.cat([data.new_zeros(shift), change(data)])
        new = storages[key].as_strided(old.shape, old.stride(), old.storage_offset() + shift)
        return tensors.setdefault(id(old), new.detach().requires_grad_(old.requires_grad))

    return tree_map(moved, call)


def bits_of(x: Any) -> bytes:
    data = OURS.read(x)
    return data.view(BITS.get(data.dtype, data.dtype)).numpy().tobytes()


def facts(values: list[Any], with_bits: bool) -> Iterator[tuple[str, Any]]:
    tensors = [each for each in values if isinstance(each, rushlight.Tensor)]
    for n, x in enumerate(values):
        if not isinstance(x, rushlight.Tensor):
            yield f"value {n}", repr(x)
            continue
        yield f"type of {n}", (x.dtype, x.shape, x.layout, x.requires_grad)
        if with_bits:
            yield f"bits of {n}", bits_of(x)
        if x.layout is rushlight.strided:
            yield f"strides of {n}", (x.stride(), x.storage_offset(), x._storage.nbytes, x._flags)
            aliases = [(x is y, x._storage is y._storage, x._base is y) for y in tensors]
            yield f"aliasing of {n}", (x._base is None, aliases)
            yield f"version of {n}", x._version


def outcome(op: OpInfo, fn: Function, call: Call) -> dict[str, Any]:
    """Numbers count the arguments' tensors, then the results, and then the gradients."""
    arguments, found = Arguments(OURS, call), {}
    values = list(arguments.tensors)
    rushlight.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            returned = arguments.apply(OURS.bind(op.name, fn))
            found["class"] = type(returned)
            values += (results := leaves(returned))
            if live := [x for x in results if getattr(x, "requires_grad", False)]:
                inputs = [x for x in arguments.tensors if x.requires_grad]
                seeds = [x.detach().clone() for x in live]
                values += rushlight.autograd.grad(live, inputs, seeds, allow_unused=True)
        except Exception as error:
            found["error"] = repr(error)
    found["warnings"] = [str(each.message) for each in caught]
    return found | dict(facts(values, not matches(op, UNINITIALISED)))


def difference(op: OpInfo, fn: Function, call: Call) -> str | None:
    calls = {name: changed(call, *repeat) for name, repeat in REPEATS.items()}
    _core.tape_at(0)
    plain = {name: outcome(op, fn, each) for name, each in calls.items()}
    _core.tape_at(1)
    for name, each in calls.items():
        got, want = outcome(op, fn, each), plain[name]
        for key in got | want:
            if got.get(key) != want.get(key):
                return f"{name}: {key} is {got.get(key)!s:.150}, not {want.get(key)!s:.150}"
    return None


def cases(op: OpInfo, options: Options) -> Iterator[tuple[str, Function, Call]]:
    entry = Entry(op, OURS, options)
    for check, fn in ("values", op.op), ("inplace", op.inplace_variant), ("grad", op.op):
        for label, call, _ in entry.cases(check):
            yield f"{check} {label}", fn, call
    for label, (args, kwargs), _ in entry.cases("out"):
        try:
            out = tree_map(torch.zeros_like, op.op(*args, **kwargs))
        except Exception:
            continue
        yield f"out {label}", op.op, (args, kwargs | {"out": out})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--op", nargs="+", default=["*"], metavar="NAME", help="name or a glob")
    add("--dtypes", default="float32,int64", help="comma-separated (default: %(default)s)")
    add("--max-samples", type=int, default=3, metavar="N", help="per entry, form and dtype")
    add("--noncontiguous", action="store_true", help="also run each sample on strided tensors")
    add("--seed", type=int, default=0, metavar="N")
    args = parser.parse_args()
    dtypes = args.dtypes.split(",")
    options = Options(dtypes, [], args.seed, args.max_samples, False, args.noncontiguous)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    count = failures = 0
    for name, op in ENTRIES.items():
        if not matches(op, args.op) or lookup("excluded", op):
            continue
        for label, fn, call in cases(op, options):
            count += 1
            if why := difference(op, fn, call):
                print(f"{name} {label} ({describe_call(call)}): {why}", flush=True)
                failures += 1
                break
    replays = _core.replay_statistics()[0]
    print(f"replayed: {failures} entries differ, in {count} samples with {replays} replayed calls")
    return int(failures > 0 or not replays)


if __name__ == "__main__":
    sys.exit(main())
