"""Loops over a list of edges, each of which carries a row from its source to its target.

The operands, all dense, are the rows, the result, the targets, and then the sources and the weights if
there are any. Without sources, edge `n` carries row `n`. The parameters are the length of a row, the
number of rows, the number of targets, and the first and the last-plus-one edge to visit.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rushlight._compiler.arithmetic import isnan, minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, in_steps, loop
from rushlight._compiler.ir import Value, constant, select
from rushlight._compiler.lanes import halves
from rushlight._compiler.memory import Pointer
from rushlight._core import dtype, int32, int64
from rushlight._loops.cpu.frame import Frame, lanes_for, portable
from rushlight._loops.cpu.indexed import ROWS_AHEAD, prefetch_row
from rushlight._loops.cpu.owners import Owner, positions_with_later
from rushlight._loops.cpu.places import IndexRule

DOTS_CHUNK = 1024  # edges in one task of `dot_edges`


class EdgeForm(NamedTuple):
    source_rule: IndexRule | None  # None if there are no sources
    target_rule: IndexRule
    is_weighted: bool
    width: int  # the length of a row that is too short to share among threads, else 0


class _Edges:
    def __init__(self, frame: Frame, form: EdgeForm) -> None:
        self.frame, self.form = frame, form
        self.rows, self.result, self.targets, *rest = (operand.start for operand in frame.operands[:-1])
        self.sources = rest.pop(0) if form.source_rule else None
        self.weights = rest.pop(0) if form.is_weighted else None
        self.extra = rest
        length, self.row_count, self.target_count, self.first, self.stop = map(frame.parameter, range(5))
        self.length = constant(form.width, int64) if form.width else length
        self.row_bytes = self.length * self.rows.dtype.itemsize

    def source_row(self, edge: Value, checked: bool = True) -> Pointer:
        if self.sources is None or self.form.source_rule is None:
            return self.rows + edge * self.length
        index = self.sources[edge]
        row = self.form.source_rule.checked(index, self.row_count) if checked else cast(index, int64)
        return self.rows + row * self.length

    def target_offset(self, edge: Value) -> Value:
        """In bytes, in a table of the rows' dtype."""
        return self.form.target_rule.checked(self.targets[edge], self.target_count) * self.row_bytes

    def visit(
        self, first: Value, stop: Value, table: Pointer, owner: Owner | None = None
    ) -> Iterator[tuple[Value, Value]]:
        """The edges in order, each with its `target_offset`."""
        if self.form.width:
            yield from ((edge, self.target_offset(edge)) for edge in loop(first, stop))
            return

        def offsets_at(position: Value, lanes: int = 1, kind: dtype = int32) -> Value:
            targets = (self.targets + (first + position)).load(lanes)
            return self.form.target_rule.unchecked(targets, self.target_count, kind) * cast(self.row_bytes, kind)

        for position, later in positions_with_later(stop - first, ROWS_AHEAD, owner, offsets_at):
            row = self.source_row(first + later, checked=False)
            prefetch_row(row, self.length)
            (row + (self.length - 1)).prefetch()  # NumPy's rows, for one, do not start on a cache line
            prefetch_row(table.offset(offsets_at(later, 1, int64)), self.length, table is self.result)
            yield first + position, self.target_offset(first + position)

    def messages(self, table: Pointer) -> Iterator[tuple[Value, Value, Value]]:
        """An edge, a piece of its weighted row, and that piece's byte offset in `table`.

        Each task is a thread, which takes the targets that it owns. A last parameter counts them.
        """
        threads, kind = self.frame.parameter(5), self.rows.dtype
        for thread in self.frame.tasks():
            owner = Owner(thread, threads, self.target_count * self.row_bytes)
            for edge, offset in self.visit(self.first, self.stop, table, owner):
                row = self.source_row(edge)
                weight = None if self.weights is None else self.weights[edge]
                widths = [self.form.width] if self.form.width else [lanes_for(kind), min(lanes_for(kind), 4), 1]
                for i, lanes in in_steps(0, self.length, *widths):
                    piece = (row + i).load(lanes)
                    yield edge, piece if weight is None else piece * weight, offset + i * kind.itemsize


@portable
def combine_edges(frame: Frame, form: EdgeForm, combine: Callable[[Value, Value], Value]) -> int:
    """Combines each message into its target's row of the result."""
    edges = _Edges(frame, form)
    for _, message, offset in edges.messages(edges.result):
        place = edges.result.offset(offset)
        place.store(combine(place.load(message.lanes), message))
    return 1


@portable
def match_edges(frame: Frame, form: EdgeForm) -> int:
    """Lowers each element of the result to the first edge whose message equals that element of a last operand."""
    edges = _Edges(frame, form)
    (wanted,) = edges.extra
    for edge, message, offset in edges.messages(wanted):
        place = edges.result.offset(offset * (int64.itemsize // wanted.dtype.itemsize))
        earliest = place.load(message.lanes)
        matches = (message == wanted.offset(offset).load(message.lanes)) | isnan(message)
        place.store(select(matches & (edge < earliest), edge, earliest))
    return 2


def sort_edges(frame: Frame, form: EdgeForm) -> int:
    """A stable counting sort by target, in one task. The result is the sources in their new order.

    Two last operands are the weights in that order, if any, and zeros for two more than the targets,
    whose first ones become the pointers of a CSR matrix.
    """
    edges = _Edges(frame, form)
    pointers, last = edges.extra[-1], edges.stop - 1
    assert edges.sources is not None and form.source_rule is not None
    for edge in loop(0, edges.stop):
        count = pointers + (form.target_rule.checked(edges.targets[edge], edges.target_count) + 2)
        count.store(count.load() + 1)
    total = Variable(pointers[0])
    for place in loop(2, edges.target_count + 2):
        total.set(total.get() + pointers[place])
        pointers[place] = total.get()
    for edge in loop(0, edges.stop):
        cursor = pointers + (form.target_rule.checked(edges.targets[edge], edges.target_count) + 1)
        place = minimum(cast(cursor.load(), int64), last)  # another thread may have changed a target meanwhile
        cursor.store(cursor.load() + 1)
        edges.result[place] = cast(form.source_rule.checked(edges.sources[edge], edges.row_count), edges.result.dtype)
        if edges.weights is not None:
            edges.extra[0][place] = edges.weights[edge]
    return 1


@portable
def dot_edges(frame: Frame, form: EdgeForm) -> int:
    """For each edge, the dot product of its source's row with its target's row of a last operand."""
    edges = _Edges(frame, form)
    (others,) = edges.extra
    kind = others.dtype
    for task in frame.tasks():
        first = edges.first + task * DOTS_CHUNK
        for edge, offset in edges.visit(first, minimum(first + DOTS_CHUNK, edges.stop), others):
            row, other = edges.source_row(edge), others.offset(offset)
            sums = {lanes: Variable(constant(0, kind, lanes)) for lanes in (1 if form.width else lanes_for(kind), 1)}
            for i, lanes in in_steps(0, edges.length, *sums):
                sums[lanes].set(sums[lanes].get() + (row + i).load(lanes) * (other + i).load(lanes))
            total = constant(0, kind)
            for part in (each.get() for each in sums.values()):
                while part.lanes > 1:
                    low, high = halves(part)
                    part = low + high
                total += part
            edges.result[edge] = total
    return 1
