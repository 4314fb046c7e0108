"""Ranks the nodes of a directed graph by PageRank, with one gather and one scatter for each step.

Without a file, the graph is that of the imports between the modules of Python's standard library.
"""

import argparse
import csv
import lzma
import re
import sys
import sysconfig
import time
import zlib
from pathlib import Path

import edge_lists
from edge_lists import Graph, read_graph

import rushlight as torch

DAMPING = 0.85
TOLERANCE = 1e-10  # on the sum of the changes in one step, which each step multiplies by at most DAMPING

IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))", re.MULTILINE)
NOT_LIBRARY = {"test", "tests", "idle_test"}


def pagerank(
    sources: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor, nodes: int
) -> tuple[torch.Tensor, int]:
    """The rank of each node, and the number of steps that it took to converge."""
    zeros = torch.zeros(nodes, dtype=torch.float64)
    weights = weights / weights.max().clamp(min=1)  # so that no sum overflows
    outgoing = zeros.scatter_add(0, sources, weights)
    is_dangling = outgoing == 0
    shares = DAMPING * weights / outgoing.masked_fill(is_dangling, 1).gather(0, sources)

    rank, steps, change = zeros + 1 / nodes, 0, 1.0
    while change > TOLERANCE:
        # A walker at a node with no way out jumps to any node, as do 1 - DAMPING of all the others.
        jumps = (1 - DAMPING + DAMPING * (rank * is_dangling).sum()) / nodes
        updated = zeros.scatter_add(0, targets, rank.gather(0, sources) * shares) + jumps
        rank, steps, change = updated, steps + 1, (updated - rank).abs().sum().item()
    return rank, steps


def standard_library_imports() -> Graph:
    """An edge from each top-level module to each that it imports. Lines are matched, as parsing takes seconds."""
    folder, known, edges = Path(sysconfig.get_path("stdlib")), sys.stdlib_module_names, set()
    for module in known:
        for file in [*folder.glob(f"{module}.py"), *(folder / module).glob("**/*.py")]:
            if NOT_LIBRARY.isdisjoint(file.relative_to(folder).parts):
                for package, listed in IMPORT.findall(file.read_bytes()):
                    imported = re.findall(r"(?:^|,)\s*(\w+)", (package or listed).decode())
                    edges.update((module, name, 1.0) for name in imported if name in known and name != module)
    return Graph(sorted(edges))


def numbered(graph: Graph) -> tuple[list[str], torch.Tensor, torch.Tensor, torch.Tensor]:
    """The names of the nodes, the positions among them of each edge's source and target, and its weight."""
    if not graph.edges:
        raise ValueError("there are no edges to rank")
    numbers = {name: number for number, name in enumerate(graph.nodes)}
    ends = [numbers.setdefault(name, len(numbers)) for edge in graph.edges for name in edge[:2]]
    weights = torch.tensor([weight for _, _, weight in graph.edges], dtype=torch.float64)
    return list(numbers), torch.tensor(ends[0::2]), torch.tensor(ends[1::2]), weights


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=edge_lists.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("edges", nargs="?", type=Path, help="the edge list")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many nodes to list (default: 10)")
    args = parser.parse_args()
    if args.top < 1:
        parser.error("--top must be at least 1")

    title = args.edges or "Imports in Python's standard library"
    try:
        names, sources, targets, weights = numbered(
            read_graph(args.edges) if args.edges else standard_library_imports()
        )
    except OSError as error:
        sys.exit(f"{title}: {error.strerror or error}")
    except UnicodeError:
        sys.exit(f"{title}: is not UTF-8 text; save it in that encoding")
    except (ValueError, EOFError, csv.Error, lzma.LZMAError, zlib.error) as error:
        sys.exit(f"{title}: {error}")

    start = time.perf_counter()
    rank, steps = pagerank(sources, targets, weights, len(names))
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
