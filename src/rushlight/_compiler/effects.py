"""Which operands a traced loop reads and writes, found by following each address back to where it starts."""

from rushlight._compiler.ir import Program, Value
from rushlight._compiler.memory import ADDRESS

_OWN_MEMORY = ("argument", "scratch", "table")
_TOUCH_NOTHING = ("offset", "select", "read", "write", "prefetch", "address_bits")


def _addresses_in(value: Value) -> list[Value]:
    return [each for each in value.operands if each.dtype is ADDRESS]  # type: ignore[comparison-overlap]


def _origins(address: Value, known: dict[int, set[int]], everything: set[int]) -> set[int]:
    """The operands that an address may point into. `known` has the answers so far, by instruction."""
    found: set[int] = set()
    seen, waiting = set(), [address]
    while waiting:
        if (value := waiting.pop()).number in seen:
            continue
        seen.add(value.number)
        if value.number in known:
            found |= known[value.number]
        elif value.op in ("offset", "select", "read"):
            waiting += _addresses_in(value)
        elif value.op == "variable":
            waiting += value.detail
        elif value.op not in _OWN_MEMORY:
            found |= everything
    known[address.number] = found
    return found


def reads_and_writes(program: Program) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The places of the operands that may be read, and of those that may be written. In doubt, one is listed."""
    known = {start.number: {place} for place, start in enumerate(program.operands)}
    everything = set(range(len(program.operands)))
    reads: set[int] = set()
    writes: set[int] = set()
    for value in program.instructions:
        if value.op in _TOUCH_NOTHING:
            continue
        for address in _addresses_in(value):
            origins = _origins(address, known, everything)
            if value.op != "store":
                reads |= origins
            if value.op != "load":
                writes |= origins
    return tuple(sorted(reads)), tuple(sorted(writes))
