"""Reads a graph from a text file, as people and programs save one.

The file is UTF-8, and may be packed as .gz, .bz2 or .xz. Each line has a source, a target and perhaps a weight, with
spaces, a tab, a comma or a semicolon between them. A name that has a separator in it goes in double quotes. A `#` at
the start of a line or after a space starts a comment. An edge that is listed twice counts twice.

A header, such as `source,target,weight`, names the columns, which may then be in any order and among others.
NetworkX's edge lists, Gephi's tables and Matrix Market's coordinate files are read too.
"""

import ast
import bz2
import csv
import gzip
import lzma
import math
import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

Edge = tuple[str, str, float]

OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BEFORE_COMMENT = re.compile(r'(?:"[^"]*"|[^#]|(?<=\S)#)*')
NO_DATA = re.compile(r'\s*(%[%\s]|%$|"?sep=."?\s*$)')  # another kind of comment, and Excel's note of the separator
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = re.compile(r"(?i)nan|n/?a|null|none|-?inf|[-?]+|#.*[!?A]")
ROLES = {
    **dict.fromkeys(("source", "src", "from", "origin"), "source"),
    **dict.fromkeys(("target", "tgt", "destination", "dest", "dst", "to"), "target"),
    **dict.fromkeys(("weight", "weights", "value", "count", "strength"), "weight"),
    "type": "type",
}
LONGEST_TITLE = 10  # lines above a header
MOST_UNLINKED = 1_000_000  # nodes that a Matrix Market file may declare beyond those of its entries
NAME_THE_COLUMNS = "begin the file with a header such as source,target"


class Graph(NamedTuple):
    edges: list[Edge]
    nodes: tuple[str, ...] = ()  # if the file lists them, with those that have no edge


class Row(NamedTuple):
    number: int
    text: str
    separator: str
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def error(self, problem: str) -> ValueError:
        return ValueError(f"line {self.number}: {problem}")


def note(row: Row, remark: str) -> None:
    print(f"line {row.number}: {remark}", file=sys.stderr)


def rows_of(lines: list[str]) -> Iterator[Row]:
    """Splits at tabs if a line has any, else at semicolons if the last line has them too, at commas, or at spaces."""
    texts = [
        (number, text)
        for number, line in enumerate(lines, 1)
        if not NO_DATA.match(line) and (text := BEFORE_COMMENT.match(line)[0].strip(" \r\n")).strip("\t,; ")
    ]
    separators = "\t;," if texts and ";" in texts[-1][1] else "\t,"
    for number, text in texts:
        if found := re.fullmatch(r"(\S+ \S+) (\{.*\})", text):  # NetworkX's attributes
            try:
                text = f"{found[1]} {ast.literal_eval(found[2]).get('weight', 1)}"
            except (ValueError, SyntaxError, AttributeError):
                raise ValueError(f"line {number}: cannot read the attributes {found[2]}") from None
        aligned = re.sub(r"\t*,\t+|\t+,", ",", text)  # tabs beside a comma only align
        unquoted = re.sub(r'"[^"]*"', "", aligned).strip()
        separator = next((each for each in separators if each in unquoted), " ")
        cells = next(csv.reader([aligned], delimiter=separator, skipinitialspace=True))
        if (row := Row(number, text, separator, [cell.strip() for cell in cells])).filled:
            yield row


def roles_in(cells: list[str]) -> list[str | None]:
    """What each word of a header, such as `FromNodeId` or `edge_weight`, stands for."""
    return [ROLES.get(re.sub(r"\(.*\)|[\W_]|nodes?|vertex|page|edge|name|id$", "", cell.lower())) for cell in cells]


def named_header(rows: list[Row]) -> int | None:
    """The place of a row that names the source and the target, with only a title above it."""
    for place, row in enumerate(rows[:LONGEST_TITLE]):
        if {"source", "target"} <= set(roles_in(row.cells)):
            for above in rows[:place]:
                if (above.separator, len(above.filled)) == (row.separator, len(row.filled)):
                    raise above.error(f"{above.text!r} is above the header; move it down, or put a # before it")
                note(above, "taken as a title")
            return place
    return None


def is_unknown_header(first: Row, rest: list[Row]) -> bool:
    """Whether a first line that names no source and target is a header even so. Raises if there is no telling."""
    names, others = first.filled[:2], [name for row in rest for name in row.filled[:2]]
    distinct = set(others)
    own_numbers, has_numbers = (all(map(NUMBER.fullmatch, each)) for each in (names, distinct))
    is_pair = re.fullmatch(r"(node|vertex|id)[ _]?(1 \1[ _]?2|2 \1[ _]?1)", " ".join(names).lower())
    if not rest:
        return bool(is_pair)
    if all(name.isdecimal() for name in [*first.filled, *distinct]) and int(first.filled[-1]) == len(rest):
        if 0 <= int(names[0]) - max(map(int, distinct)) <= 1:
            problem = f"{first.text!r} may be an edge, or the numbers of nodes and edges"
            raise first.error(f"{problem}; put a # before it, or if it is an edge {NAME_THE_COLUMNS}")
    if len(first.filled) == len(rest[0].filled) == 3 and NUMBER.fullmatch(rest[0].filled[2]):
        return not NUMBER.fullmatch(first.filled[2])
    if not distinct.isdisjoint(names) or (own_numbers and has_numbers):
        return False
    if is_pair and not any(name.lower().startswith(is_pair[1]) for name in distinct):
        return True
    if has_numbers and not any(map(NUMBER.fullmatch, names)):
        return True
    if len(distinct) == len(others) and not is_pair:  # no other name comes twice either
        note(first, "taken as an edge, not as a header")
        return False
    problem = f"{first.text!r} may be a header or an edge, since neither name comes again"
    raise first.error(f"{problem}; put a # before it, or if it is an edge {NAME_THE_COLUMNS}")


def weights_of(written: list[tuple[Row, str]]) -> list[float]:
    """A comma is a decimal one if some weight shows that it cannot be marking thousands."""
    with_comma = [(row, text) for row, text in written if "," in text]
    if with_comma and (
        any("." in text for _, text in written) or all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", t) for _, t in with_comma)
    ):
        row, text = with_comma[0]
        raise row.error(f"the comma in the weight {text!r} may mark decimals or thousands; write it as 1234.5")
    weights = [float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan for _, text in written]
    for (row, text), weight in zip(written, weights, strict=True):
        if not 0 <= weight < math.inf:
            raise row.error(f"the weight must be a number that is not negative, but is {text!r}")
    return weights


def check_numbering(rows: list[Row], records: list[dict[str | None, str]]) -> None:
    """Among numbered nodes, a spreadsheet's mark for a gap is no node, and `1.0` is hardly another than `1`."""
    met = {record[role]: row for row, record in zip(rows, records, strict=True) for role in ("source", "target")}
    odd = [name for name in met if not name.isdecimal()]
    for name in odd:
        if re.fullmatch(r"\d+\.0+|[\d.]+[eE][-+]?\d+", name) and NUMBER.fullmatch(name) and f"{float(name):.0f}" in met:
            raise met[name].error(f"the node {name!r} is also written {float(name):.0f}; write it one way")
    if len(odd) < len(met) and odd and all(map(MISSING.fullmatch, odd)):
        raise met[odd[0]].error(f"{odd[0]!r} is not the number of a node; fill it in, or remove the line")


def edges_of(rows: list[Row], header: Row, roles: list[str | None], both_ways: bool = False) -> list[Edge]:
    """`roles` are those of the header's cells. Without a header, the first row stands in for it."""
    compact = [role for role, cell in zip(roles, header.cells, strict=True) if cell]
    records = []
    for row in rows:
        if len(row.filled) == len(compact) and (len(row.cells) != len(roles) or all(header.cells)):
            record = dict(zip(compact, row.filled, strict=True))
        else:
            record = dict(zip(roles, row.cells, strict=True)) if len(row.cells) == len(roles) else {}
        if not (record.get("source") and record.get("target")):
            raise row.error(
                f"expected {len(compact)} columns with spaces, a tab, a comma or a semicolon between them, "
                f"but found {len(row.filled)} in {row.text!r}"
            )
        if row.separator == "," and re.fullmatch(r"\S+ \S+ \d+,\d+", row.text):
            raise row.error(f"{row.text!r} may be two names, or have a weight; write that as 0.5, or quote the names")
        records.append(record)
    check_numbering(rows, records)
    weights = weights_of([(row, record.get("weight", "1")) for row, record in zip(rows, records, strict=True)])
    edges = []
    for record, weight in zip(records, weights, strict=True):
        edges.append((source := record["source"], target := record["target"], weight))
        if source != target and (both_ways or record.get("type", "").lower() == "undirected"):
            edges.append((target, source, weight))
    return edges


def by_position(first: Row) -> list[str | None]:
    """The roles of a row's cells, if the source comes first, and then the target and a weight."""
    if not 2 <= len(first.filled) <= 3:
        raise first.error(
            "expected two names and perhaps a weight, with spaces, a tab, a comma or a semicolon between them, "
            f"but found {len(first.filled)} in {first.text!r}; for more columns, {NAME_THE_COLUMNS}"
        )
    order = iter(("source", "target", "weight"))
    return [next(order) if cell else None for cell in first.cells]


def table(rows: list[Row]) -> Graph:
    if not rows:
        return Graph([])
    if (place := named_header(rows)) is not None:
        header, roles = rows[place], roles_in(rows[place].cells)
        if twice := next((role for role in roles if role and roles.count(role) > 1), None):
            raise header.error(f"more than one column may be the {twice}; rename the others")
    else:
        place, header, roles = 0, rows[0], by_position(rows[0])
        if not is_unknown_header(header, rows[1:]):
            edges = edges_of(rows, header, roles)
            if "weight" in roles:
                if all(weight > 1e8 and weight.is_integer() for _, _, weight in edges):
                    raise header.error(f"the third column may be weights or times; {NAME_THE_COLUMNS},weight or ,time")
                note(header, "the third column is taken as weights")
            return Graph(edges)
        if header.filled[0].endswith("2") and header.filled[0][:-1] + "1" == header.filled[1]:
            roles = [{"source": "target", "target": "source"}.get(role, role) for role in roles]
        if "weight" in roles and "weight" not in roles_in(header.filled[2:]):
            roles[roles.index("weight")] = None
    uses = [
        f"{cell} is {f'the {role}' if role else 'left out'}"
        for cell, role in zip(header.cells, roles, strict=True)
        if cell
    ]
    note(header, f"taken as a header: {', '.join(uses)}")
    return Graph(edges_of([row for row in rows[place + 1 :] if row.filled != header.filled], header, roles))


def matrix_market(lines: list[str]) -> Graph:
    """An entry is an edge from its row to its column."""
    kind = re.fullmatch(
        r"\S+ matrix coordinate (pattern|real|integer) (general|symmetric)", " ".join(lines[0].lower().split())
    )
    if not kind:
        raise ValueError("line 1: the matrix must be coordinate; pattern, real or integer; and general or symmetric")
    sizes, *entries = list(rows_of(["" if line.startswith("%") else line for line in lines])) or [Row(1, "", " ", [])]
    if len(sizes.filled) != 3 or not "".join(sizes.filled).isdecimal() or sizes.filled[0] != sizes.filled[1]:
        raise sizes.error(f"expected the size of a square matrix and its number of entries, but found {sizes.text!r}")
    count, _, declared = map(int, sizes.filled)
    if declared != len(entries):
        raise sizes.error(f"the file should have {declared} entries, but has {len(entries)}")
    if count > 2 * declared + MOST_UNLINKED:
        raise sizes.error(f"more than {MOST_UNLINKED:,} of the {count:,} nodes have no edge")
    nodes = dict.fromkeys(map(str, range(1, count + 1)))
    for row in entries:
        if not all(name in nodes for name in row.filled[:2]):
            raise row.error(f"the row and the column must be from 1 to {count}, in {row.text!r}")
    roles: list[str | None] = ["source", "target"] if kind[1] == "pattern" else ["source", "target", "weight"]
    return Graph(edges_of(entries, sizes._replace(cells=roles), roles, kind[2] == "symmetric"), tuple(nodes))


def read_graph(path: Path) -> Graph:
    with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
        lines = [unicodedata.normalize("NFKC", line) for line in file]
    if any("\0" in line for line in lines):
        raise UnicodeError
    is_matrix = bool(lines) and lines[0].lower().startswith("%%matrixmarket")
    return matrix_market(lines) if is_matrix else table(list(rows_of(lines)))
