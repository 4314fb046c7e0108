"""Trains a two-layer graph convolutional network to label the nodes of a graph, from a few labelled ones.

Without a folder, the graph is synthetic: a seeded one with planted communities.

A folder holds four text files, in which nodes are numbered from 0:
  labels.txt    line i is the class of node i, from 0
  features.txt  line i lists the numbers of the words that node i has, and may be empty
  edges.txt     two nodes on each line; direction and repeats do not count
  split.txt     the lines `train START STOP`, `val START STOP` and `test START STOP`, with STOP excluded
"""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import nn

PARTS = ("train", "val", "test")


class Graph(NamedTuple):
    features: torch.Tensor  # (nodes, words), 1 where a node has a word
    labels: torch.Tensor
    links: list[list[int]]
    split: dict[str, slice]


class GraphConvolution(nn.Module):
    """A linear map, and then for each node a weighted sum over its neighbours."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs))
        nn.init.xavier_uniform_(self.linear.weight)

    def forward(self, x, sources, targets, weights):
        x = self.linear(x)
        messages = x.index_select(0, sources) * weights
        return torch.zeros_like(x).index_add(0, targets, messages) + self.bias


class GCN(nn.Module):
    def __init__(self, words: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = GraphConvolution(words, hidden)
        self.dropout = nn.Dropout(0.5)
        self.second = GraphConvolution(hidden, classes)

    def forward(self, x, *edges):
        return self.second(self.dropout(F.relu(self.first(x, *edges))), *edges)


def weighted_edges(links: list[list[int]], nodes: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each link in both directions and a loop at each node, weighted by 1 / sqrt(degree * degree)."""
    pairs = {pair for a, b in links for pair in ((a, b), (b, a))} | {(node, node) for node in range(nodes)}
    targets, sources = torch.tensor(sorted(pairs)).t().contiguous()
    scale = torch.zeros(nodes).scatter_add(0, targets, torch.ones(len(targets))).rsqrt()
    return sources, targets, (scale[sources] * scale[targets]).unsqueeze(1)


def planted_communities(nodes: int = 3000, classes: int = 6, words: int = 300) -> Graph:
    """Most links stay within a community, and each community favours some of the words."""
    labels = torch.arange(nodes) % classes
    is_favoured = labels.unsqueeze(1) == torch.arange(words) % classes
    features = (torch.rand(nodes, words) < torch.where(is_favoured, 0.11, 0.04)).float()
    sources, anywhere = torch.randint(nodes, (2, 3 * nodes))
    within = anywhere // classes * classes + labels[sources]
    targets = torch.where(torch.rand(len(sources)) < 0.7, within, anywhere)
    split = {"train": slice(0, 20 * classes), "val": slice(500, 1000), "test": slice(1000, nodes)}
    return Graph(features, labels, torch.stack([sources, targets], 1).tolist(), split)


def read_lines(path: Path) -> list[list[str]]:
    try:
        return [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise ValueError(f"{path}: is not UTF-8 text; save it in that encoding") from None


def numbers(path: Path, line: int, fields: list[str], count: int | None = None, below: int = 10**6) -> list[int]:
    if count not in (None, len(fields)) or not all(field.isdecimal() and int(field) < below for field in fields):
        wanted = f"{count or 'only'} whole number{'' if count == 1 else 's'} from 0 to {below - 1}"
        raise ValueError(f"{path}, line {line}: expected {wanted}, but found {' '.join(fields)!r}")
    return [int(field) for field in fields]


def read_graph(folder: Path) -> Graph:
    lines = read_lines(path := folder / "labels.txt")
    while lines and not lines[-1]:
        lines.pop()
    labels = [numbers(path, n, fields, 1)[0] for n, fields in enumerate(lines, 1)]
    nodes = len(labels)

    lines = read_lines(path := folder / "features.txt")
    if len(lines) < nodes or any(lines[nodes:]) or not any(lines):
        raise ValueError(f"{path}: must have some words, and one line for each of the {nodes} labels")
    places = [(node, word) for node, fields in enumerate(lines) for word in numbers(path, node + 1, fields)]
    rows, columns = torch.tensor(places).t()
    features = torch.zeros(nodes, columns.max().item() + 1)
    features[rows, columns] = 1

    lines = read_lines(path := folder / "edges.txt")
    links = [numbers(path, n, fields, 2, nodes) for n, fields in enumerate(lines, 1) if fields]

    lines = read_lines(path := folder / "split.txt")
    split = {
        fields[0]: slice(*numbers(path, n, fields[1:], 2, nodes + 1)) for n, fields in enumerate(lines, 1) if fields
    }
    for part in PARTS:
        if part not in split or split[part].start >= split[part].stop:
            raise ValueError(f"{path}: needs a line `{part} START STOP` that holds at least one node")
    return Graph(features, torch.tensor(labels), links, split)


def train(graph: Graph, epochs: int, hidden: int) -> float:
    """Prints the progress, and returns the accuracy on the test nodes."""
    x = graph.features / graph.features.sum(1, keepdim=True).clamp(min=1)
    edges = weighted_edges(graph.links, len(x))
    model = GCN(x.size(1), hidden, graph.labels.max().item() + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    labelled = graph.split["train"]

    @torch.no_grad()
    def accuracy(part: str) -> float:
        is_right = model.eval()(x, *edges).argmax(1) == graph.labels
        return is_right[graph.split[part]].float().mean().item()

    for epoch in range(1, epochs + 1):
        optimizer.zero_grad()
        loss = F.cross_entropy(model.train()(x, *edges)[labelled], graph.labels[labelled])
        loss.backward()
        optimizer.step()
        if epoch % 20 == 0 or epoch in (1, epochs):
            print(f"epoch {epoch:4}/{epochs}  loss {loss.item():.4f}  validation {accuracy('val'):6.1%}", flush=True)
    return accuracy("test")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="a graph such as Cora, in the files above")
    parser.add_argument("--epochs", type=int, default=200, metavar="N", help="steps of training (default: 200)")
    parser.add_argument("--hidden", type=int, default=16, metavar="N", help="features between the layers (default: 16)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for all that is random (default: 0)")
    args = parser.parse_args()
    if args.epochs < 1 or args.hidden < 1:
        parser.error("--epochs and --hidden must be at least 1")

    torch.manual_seed(args.seed)
    try:
        graph = read_graph(args.folder) if args.folder else planted_communities()
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    except ValueError as error:
        sys.exit(str(error))
    title = args.folder or "A synthetic graph with planted communities"
    labelled = len(graph.labels[graph.split["train"]])
    print(f"{title}: {len(graph.labels):,} nodes, {len(graph.links):,} links, {labelled:,} labels to learn from\n")

    start = time.perf_counter()
    test_accuracy = train(graph, args.epochs, args.hidden)
    seconds = time.perf_counter() - start
    print(
        f"\nTest accuracy {test_accuracy:.1%} after {seconds:.1f} s, which includes compiling or loading the kernels."
    )


if __name__ == "__main__":
    main()
