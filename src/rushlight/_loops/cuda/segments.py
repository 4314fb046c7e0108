"""Loops over ranges of entries and over lists of edges. The CPU's modules list the operands and the parameters."""

from collections.abc import Callable, Iterator

from rushlight._compiler.arithmetic import isnan
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, require, when
from rushlight._compiler.gpu.threads import atomically
from rushlight._compiler.ir import ErrorMaker, Number, Value, constant
from rushlight._core import dtype, int64
from rushlight._loops.cpu.edges import EdgeForm
from rushlight._loops.cpu.places import IndexRule
from rushlight._loops.cuda.call import Call, Dim
from rushlight._loops.cuda.frame import Frame
from rushlight._loops.cuda.teams import Team, teams_for
from rushlight._loops.cuda.updates import Offsets, Update, apply_updates, plan_updates


def plan_segments(call: Call) -> None:
    """A team takes one column of one segment."""
    length, segments, entries = call.parameters[:3]
    teams = teams_for(length * segments, entries // max(segments, 1), length == 1)
    call.launch(None, [[(length, (1, 0)), (segments, (0, 1))]], (), teams, length * segments * teams.size)


def _entries(frame: Frame, team: Team, error: ErrorMaker) -> Iterator[Value]:
    start, end = (cast(operand.at()[team.offsets[1]], int64) for operand in frame.operands[2:4])
    require((start >= 0) & (start <= end) & (end <= frame.parameter(2)), error, start, end)
    return team.share(start, end)


def reduce_segments(
    frame: Frame, error: ErrorMaker, column_rule: IndexRule | None, identity: Callable[[dtype], Number], combine: Update
) -> None:
    table, result, _, _, *extra = (operand.at() for operand in frame.operands[:-1])
    team, length = Team(frame), frame.parameter(0)
    i, segment = team.offsets
    total = Variable(constant(identity(result.dtype), result.dtype))
    for entry in _entries(frame, team, error):
        row = entry if column_rule is None else column_rule.checked(extra[0][entry], frame.parameter(4))
        element = cast(table[row * length + i], result.dtype)
        total.set(combine(total.get(), element * extra[1][entry] if extra[1:] else element))
    (found,) = team.total(lambda a, b: [combine(a[0], b[0])], [total.get()])
    with when(team.leads):
        result[segment * length + i] = found


def spread_segments(frame: Frame, error: ErrorMaker) -> None:
    table, result = (operand.at() for operand in frame.operands[:2])
    team, length = Team(frame), frame.parameter(0)
    i, segment = team.offsets
    for entry in _entries(frame, team, error):
        result[entry * length + i] = table[segment * length + i]


class _Edges:
    """An edge's number counts from the first of the launch."""

    def __init__(self, frame: Frame, form: EdgeForm) -> None:
        self.form = form
        self.rows, self.result, self.targets, *self.extra = (operand.at() for operand in frame.operands[:-1])
        self.sources = self.extra.pop(0) if form.source_rule else None
        self.weights = self.extra.pop(0) if form.is_weighted else None
        self.length, self.row_count, self.target_count, self.first = map(frame.parameter, range(4))

    def source_start(self, edge: Value) -> Value:
        if self.sources is None or self.form.source_rule is None:
            return (self.first + edge) * self.length
        return self.form.source_rule.checked(self.sources[self.first + edge], self.row_count) * self.length

    def target_start(self, edge: Value) -> Value:
        return self.form.target_rule.checked(self.targets[self.first + edge], self.target_count) * self.length

    def message(self, offsets: Offsets) -> Value:
        _, i, edge = offsets
        element = self.rows[self.source_start(edge) + i]
        return element if self.weights is None else element * self.weights[self.first + edge]


def _messages(call: Call) -> list[Dim]:
    """The offsets are the bytes along a row of the result, the position along it, and the edge."""
    length, _, _, first, stop = call.parameters[:5]
    return [(length, (call.operands[1].dtype.itemsize, 1, 0)), (stop - first, (0, 0, 1))]


def plan_combined_edges(call: Call) -> None:
    plan_updates(call, call.operands[1].dtype, _messages(call), (True, False))


def combine_edges(frame: Frame, form: EdgeForm, combine: Update) -> None:
    edges, result = _Edges(frame, form), frame.operands[1]
    itemsize = result.dtype.itemsize
    apply_updates(frame, result, lambda offsets: edges.target_start(offsets[2]) * itemsize, edges.message, combine)


def plan_matched_edges(call: Call) -> None:
    call.launch(None, [_messages(call)])


def match_edges(frame: Frame, form: EdgeForm) -> None:
    edges = _Edges(frame, form)
    for offsets in frame.positions():
        _, i, edge = offsets
        message, place = edges.message(offsets), edges.target_start(edge) + i
        with when((message == edges.extra[0][place]) | isnan(message)):
            atomically("min", edges.result + place, edges.first + edge)


def plan_dots(call: Call) -> None:
    length, _, _, first, stop = call.parameters[:5]
    teams = teams_for(stop - first, length, True)
    call.launch(None, [[(stop - first, (1,))]], (), teams, (stop - first) * teams.size)


def dot_edges(frame: Frame, form: EdgeForm) -> None:
    edges, team = _Edges(frame, form), Team(frame)
    (edge,), (others,) = team.offsets, edges.extra
    row, other = edges.rows + edges.source_start(edge), others + edges.target_start(edge)
    total = Variable(constant(0, others.dtype))
    for i in team.share(0, edges.length):
        total.set(total.get() + row[i] * other[i])
    (found,) = team.total(lambda a, b: [a[0] + b[0]], [total.get()])
    with when(team.leads):
        edges.result[edges.first + edge] = found
