"""Pointers, and what can be done through them."""

from rushlight._compiler.ir import Value, constant, current
from rushlight._compiler.lanes import lane, pack, shuffle
from rushlight._core import bool_, dtype, int64, uint8

ADDRESS = "address"  # stands for a dtype in the instructions that yield a pointer


def _integer(value: Value | int) -> Value:
    return value if isinstance(value, Value) else constant(value, int64)


class Pointer:
    """An address and the dtype found there. Indexing counts elements; `offset` counts bytes."""

    __slots__ = ("address", "dtype")

    def __init__(self, address: Value, kind: dtype) -> None:
        self.address, self.dtype = address, kind

    def offset(self, nbytes: Value | int) -> "Pointer":
        return Pointer(Value("offset", (self.address, _integer(nbytes)), ADDRESS), self.dtype)

    def __add__(self, elements: Value | int) -> "Pointer":
        return self.offset(elements * self.dtype.itemsize)

    def __getitem__(self, position: Value | int) -> Value:
        return (self + position).load()

    def __setitem__(self, position: Value | int, value: Value) -> None:
        (self + position).store(value)

    def as_integer(self) -> Value:
        return Value("address_bits", (self.address,), int64)

    def load_pointer(self, position: int, kind: dtype) -> "Pointer":
        """Reads from an array of addresses."""
        return Pointer(Value("load", (self.offset(8 * position).address,), ADDRESS), kind)

    def load(self, lanes: int = 1, stride: Value | None = None) -> Value:
        """Adjacent elements, or elements `stride` bytes apart. Any byte but 0 is a true bool."""
        if self.dtype is bool_:
            return Pointer(self.address, uint8).load(lanes, stride) != 0
        if stride is not None and lanes > 1:
            return pack([self.offset(stride * n).load() for n in range(lanes)])
        return Value("load", (self.address,), self.dtype, lanes)

    def load_every_other(self, lanes: int) -> Value:
        if lanes == 1:
            return self.load()
        # The second load begins one early, so as to end on the last element wanted.
        evens = [*range(0, lanes, 2), *range(lanes + 1, 2 * lanes, 2)]
        return shuffle(self.load(lanes), (self + (lanes - 1)).load(lanes), evens)

    def store(self, value: Value, stride: Value | None = None, streaming: bool = False) -> None:
        """A `streaming` store bypasses the cache. It must be aligned, and followed in time by `fence`."""
        if value.dtype is not self.dtype:
            raise TypeError(f"cannot store {value.dtype._name} as {self.dtype._name}; cast it first")
        if self.dtype is bool_:
            value = Value("convert", (value,), uint8, value.lanes)
        if stride is None or value.lanes == 1:
            Value("store", (self.address, value), None, detail=streaming)
            return
        for n in range(value.lanes):
            Value("store", (self.offset(stride * n).address, lane(value, n)), None, detail=False)

    def prefetch(self, for_writing: bool = False, once: bool = False) -> None:
        """Harmless at any address. What is wanted only `once` leaves the outer caches to other data."""
        Value("prefetch", (self.address,), None, detail=(int(for_writing), 0 if once else 3))


def select_pointer(condition: Value, then: Pointer, otherwise: Pointer) -> Pointer:
    return Pointer(Value("select", (condition, then.address, otherwise.address), ADDRESS), then.dtype)


def scratch(kind: dtype, count: int) -> Pointer:
    """An array that lasts for one call of the loop, aligned to a cache line and not cleared."""
    return Pointer(Value("scratch", (), ADDRESS, detail=count * kind.itemsize), kind)


def table(contents: bytes, kind: dtype) -> Pointer:
    """A constant array."""
    tables = current().tables
    tables.append(contents)
    return Pointer(Value("table", (), ADDRESS, detail=len(tables) - 1), kind)


def argument(name: str) -> Pointer:
    """A pointer parameter of the function being traced."""
    return Pointer(Value("argument", (), ADDRESS, detail=name), int64)


def integer_argument(name: str) -> Value:
    return Value("argument", (), int64, detail=name)


def fence() -> None:
    """Makes streaming stores visible to other threads."""
    Value("fence", (), None)
