"""The demo, against a dense linear solve and on files as users write them."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

DEMO = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "pagerank.py"))


@pytest.fixture
def run(monkeypatch, capsys):
    def run_demo(*args):
        monkeypatch.setattr(sys, "argv", ["pagerank.py", *map(str, args)])
        DEMO["main"]()
        return capsys.readouterr().out.splitlines()

    return run_demo


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "edges.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def solved(edges, names):
    """The ranks as the solution of a linear system."""
    count = len(names)
    links = np.zeros((count, count))
    for source, target in edges:
        links[names.index(target), names.index(source)] += 1
    links[:, links.sum(0) == 0] = 1
    return np.linalg.solve(np.eye(count) - 0.85 * links / links.sum(0), np.full(count, 0.15 / count))


def random_edges():
    """With repeated edges, loops, and ten nodes that are never a source."""
    return np.random.default_rng(0).integers(0, (30, 40), (300, 2)).tolist()


@pytest.mark.parametrize(
    "graph",
    [random_edges, DEMO["standard_library_imports"], lambda: ["aa"], lambda: ["ab", "ba", "ca"]],
    ids=["random", "standard library", "one node", "periodic"],
)
def test_ranks_agree_with_a_linear_solve(graph):
    edges = graph()
    names, sources, targets = DEMO["numbered"](edges)
    rank, _ = DEMO["pagerank"](sources, targets, len(names))
    np.testing.assert_allclose(rank.tolist(), solved(edges, names), rtol=0, atol=1e-9)


def test_the_default_graph_is_the_standard_library(run):
    assert "sys" in [line.split()[-1] for line in run()[2:12]]


def test_the_top_names_are_printed_in_order(run, saved):
    path = saved("a b\n")
    lines = run(path)
    assert lines[:4] == [f"{path}: 2 nodes, 1 edges", "", "   1  0.649123  b", "   2  0.350877  a"]
    assert run(path, "--top", 1)[3] == ""


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("a b\nb\tc\nc,d\n  d   e  \ne , f\nf\t\tg", ["ab", "bc", "cd", "de", "ef", "fg"]),
        ("\ufeffa,b\r\n\r\n,\r\nb,c,,\r\n", ["ab", "bc"]),
        ("# a title\n  # indented\na b # why, then\nb,c\t# d\n", ["ab", "bc"]),
        ("# export\nSource,Target\na,\tb\nfrom,to\n", ["ab", ("from", "to")]),
        ("zo\u00eb zoe\u0308\n", [("zo\u00eb", "zo\u00eb")]),
        ("C# F#\npage#top page\n", [("C#", "F#"), ("page#top", "page")]),
        ("New York,São Paulo\nParis, TX\tRome\n", [("New York", "São Paulo"), ("Paris, TX", "Rome")]),
        ('"a","b"\n"Paris, TX" "no. #1"\n', ["ab", ("Paris, TX", "no. #1")]),
    ],
)
def test_edge_lists_as_people_write_them(saved, content, edges):
    assert list(DEMO["read_edges"](saved(content))) == [tuple(edge) for edge in edges]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# title\na b\n\nc\n", "line 4: .* found 1 in 'c'"),
        ("a b\r\na b 0.5\r\n", "line 2: .* found 3"),
        ("a;b\n", "line 1: .* a tab or a comma"),
        ("a,\n", "line 1: .* found 1"),
        ("# nothing\n", "no edges"),
        ("a b\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_reported(run, saved, content, message):
    with pytest.raises(SystemExit, match=message):
        run(saved(content))


def test_a_missing_file_is_reported(run, tmp_path):
    with pytest.raises(SystemExit, match=r"absent\.txt: No such file"):
        run(tmp_path / "absent.txt")
