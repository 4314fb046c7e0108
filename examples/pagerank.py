"""Ranks the nodes of a directed graph by PageRank, with one gather and one scatter for each step.

The graph is an edge list in UTF-8: on each line a source and a target, with spaces, a tab or a comma
between them. A name that has a separator in it goes in double quotes. A `#` at the start of a line
or after a space starts a comment. An edge that is listed twice counts twice. A header must be a
comment too, unless it is `source target`, `source destination`, `src dst` or `from to`.

Without a file, the graph is that of the imports between the modules of Python's standard library.
"""

import argparse
import csv
import re
import sys
import sysconfig
import time
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import rushlight as torch

Edge = tuple[str, str]

DAMPING = 0.85
TOLERANCE = 1e-10  # on the sum of the changes in one step, which each step multiplies by at most DAMPING

BEFORE_COMMENT = re.compile(r'(?:"[^"]*"|[^#]|(?<=\S)#)*')
HEADERS = {"source target", "source destination", "src dst", "from to"}
IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))", re.MULTILINE)
NOT_LIBRARY = {"test", "tests", "idle_test"}


def pagerank(sources: torch.Tensor, targets: torch.Tensor, nodes: int) -> tuple[torch.Tensor, int]:
    """The rank of each node, and the number of steps that it took to converge."""
    zeros = torch.zeros(nodes, dtype=torch.float64)
    out_degree = zeros.scatter(0, sources, 1, reduce="add")
    is_dangling = out_degree == 0
    share = DAMPING / out_degree.clamp(min=1)

    rank, steps, change = zeros + 1 / nodes, 0, 1.0
    while change > TOLERANCE:
        # A walker at a node with no way out jumps to any node, as do 1 - DAMPING of all the others.
        jumps = (1 - DAMPING + DAMPING * (rank * is_dangling).sum()) / nodes
        updated = zeros.scatter_add(0, targets, (rank * share).gather(0, sources)) + jumps
        rank, steps, change = updated, steps + 1, (updated - rank).abs().sum().item()
    return rank, steps


def names_on(line: str) -> list[str]:
    """Splits at tabs if there are any, else at commas, else at spaces."""
    text = re.sub(r"\t*,\t+|\t+,", ",", BEFORE_COMMENT.match(line)[0].strip())  # tabs beside a comma only align
    unquoted = re.sub(r'"[^"]*"', "", text)
    separator = next((each for each in "\t," if each in unquoted), " ")
    fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [name for field in fields if (name := field.strip())]


def read_edges(path: Path) -> Iterator[Edge]:
    is_first = True
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            names = names_on(unicodedata.normalize("NFC", line))
            if not names:
                continue
            if len(names) != 2:
                raise ValueError(
                    f"line {number}: expected two names with spaces, a tab or a comma between them, "
                    f"but found {len(names)} in {line.strip()!r}"
                )
            if is_first and " ".join(names).lower() in HEADERS:
                print(f"{path}: line {number} is taken as a header, not as an edge", file=sys.stderr)
            else:
                yield names[0], names[1]
            is_first = False


def standard_library_imports() -> list[Edge]:
    """An edge from each top-level module to each that it imports. Lines are matched, as parsing takes seconds."""
    folder, known, edges = Path(sysconfig.get_path("stdlib")), sys.stdlib_module_names, set()
    for module in known:
        for file in [*folder.glob(f"{module}.py"), *(folder / module).glob("**/*.py")]:
            if NOT_LIBRARY.isdisjoint(file.relative_to(folder).parts):
                for package, listed in IMPORT.findall(file.read_bytes()):
                    imported = re.findall(r"(?:^|,)\s*(\w+)", (package or listed).decode())
                    edges.update((module, name) for name in imported if name in known and name != module)
    return sorted(edges)


def numbered(edges: Iterable[Edge]) -> tuple[list[str], torch.Tensor, torch.Tensor]:
    """The names of the nodes, and the positions among them of each edge's source and target."""
    numbers: dict[str, int] = {}
    ends = [numbers.setdefault(name, len(numbers)) for edge in edges for name in edge]
    if not ends:
        raise ValueError("there are no edges to rank")
    return list(numbers), torch.tensor(ends[0::2]), torch.tensor(ends[1::2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", nargs="?", type=Path, help="the edge list")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many nodes to list (default: 10)")
    args = parser.parse_args()
    if args.top < 1:
        parser.error("--top must be at least 1")

    title = args.edges or "Imports in Python's standard library"
    try:
        names, sources, targets = numbered(read_edges(args.edges) if args.edges else standard_library_imports())
    except OSError as error:
        sys.exit(f"{title}: {error.strerror}")
    except UnicodeDecodeError:
        sys.exit(f"{title}: is not UTF-8 text; save it in that encoding")
    except (ValueError, csv.Error) as error:
        sys.exit(f"{title}: {error}")

    start = time.perf_counter()
    rank, steps = pagerank(sources, targets, len(names))
    milliseconds = 1000 * (time.perf_counter() - start)

    print(f"{title}: {len(names):,} nodes, {len(sources):,} edges\n")
    # Rounded, so that nodes of equal rank come out by name whatever the order of the edges.
    ranked = sorted(zip(rank.tolist(), names, strict=True), key=lambda node: (-round(node[0], 12), node[1]))
    for place, (score, name) in enumerate(ranked[: args.top], 1):
        print(f"{place:4}  {score:.6f}  {name}")
    print(f"\nConverged in {steps} steps and {milliseconds:.1f} ms, which includes compiling or loading the kernels.")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal cannot show
    main()
