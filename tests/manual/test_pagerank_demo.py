"""The demo, against a dense linear solve and on files as users write them."""

import gzip
import runpy
import sys

import numpy as np
import pytest
from paths import ROOT

EXAMPLES = ROOT / "examples"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(EXAMPLES)
    DEMO = runpy.run_path(str(EXAMPLES / "pagerank.py"))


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
    for source, target, weight in edges:
        links[names.index(target), names.index(source)] += weight
    links[:, links.sum(0) == 0] = 1
    return np.linalg.solve(np.eye(count) - 0.85 * links / links.sum(0), np.full(count, 0.15 / count))


def weighted(edges):
    return [(*edge, 1)[:3] for edge in edges]


def random_edges():
    """With repeated edges, loops, weights of 0, and ten nodes that are never a source."""
    return np.random.default_rng(0).integers(0, (30, 40, 3), (300, 3)).tolist()


@pytest.mark.parametrize(
    "graph",
    [
        random_edges,
        lambda: DEMO["standard_library_imports"]().edges,
        lambda: weighted(["aa"]),
        lambda: weighted(["ab", "ba", "ca", ("d", "a", 0), ("e", "a", 0.25)]),
    ],
    ids=["random", "standard library", "one node", "periodic"],
)
def test_ranks_agree_with_a_linear_solve(graph):
    edges = graph()
    names, *tensors = DEMO["numbered"](DEMO["Graph"](edges))
    rank, _ = DEMO["pagerank"](*tensors, len(names))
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
        ("node_1,node_2\n1,2\n2,1\n", ["12", "21"]),
        ("node_1,node_2\na,b\nb,a\n", ["ab", "ba"]),
        ("node_1,node_2\nnode_2,a\n", [("node_1", "node_2"), ("node_2", "a")]),
        ("node_2,node_1\n1,2\n", ["21"]),
        ("citing cited\n1 2\n2 1\n", ["12", "21"]),
        ("Our links\n\n,Target,Source\n0,a,b\n,Target,Source\n1,b,c\n", ["ba", "cb"]),
        ("sep=;\nfrom;to;weight\na;b;0,5\nb;c;1,250\n", [("a", "b", 0.5), ("b", "c", 1.25)]),
        ("Source,Target,Type,Label,Weight\na,b,Undirected,,2\n", [("a", "b", 2), ("b", "a", 2)]),
        ("u v year\na b 1999\n", ["ab"]),
        ("% a comment\na b 2\nb c 1e-3\n", [("a", "b", 2), ("b", "c", 0.001)]),
        ("a b {}\nb c {'weight': 3, 'kind': 'x'}\n", ["ab", ("b", "c", 3)]),
        (
            "%%MatrixMarket matrix coordinate real symmetric\n%\n2 2 2\n1 1 5\n2 1 .5\n",
            [("1", "1", 5), ("2", "1", 0.5), ("1", "2", 0.5)],
        ),
    ],
)
def test_edge_lists_as_people_write_them(saved, content, edges):
    assert DEMO["read_graph"](saved(content)).edges == weighted(edges)


def test_a_packed_matrix_keeps_its_nodes_without_edges(run, tmp_path):
    path = tmp_path / "graph.mtx.gz"
    path.write_bytes(gzip.compress(b"%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n"))
    assert run(path)[0].endswith("3 nodes, 1 edges")
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(SystemExit, match="ended before"):
        run(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# title\na b\n\nc\n", "line 4: .* found 1 in 'c'"),
        ("a b\r\na b 0.5\r\n", "line 2: .* found 3"),
        ("a|b\n", "line 1: .* a comma or a semicolon"),
        ("follower,followed\nann,bo\nbo,cy\n", "line 1: 'follower,followed' may be a header or an edge"),
        ("node_1,node_2\nnode_3,node_4\n", "line 1: .* may be a header or an edge"),
        ("3 2\n1 2\n2 3\n", "line 1: .* the numbers of nodes and edges"),
        ("a b 1700000000\nb a 1700000005\n", "line 1: .* weights or times"),
        ("1,2.0\n2,1.0\n", "line 1: the node '2.0' is also written 2"),
        ("1,2\n2,NaN\n", "line 2: 'NaN' is not the number of a node"),
        ("a b 1 2\n", "line 1: .* found 4 .* header"),
        ("a b 0,5\nb a 0,5\n", "line 1: .* may be two names, or have a weight"),
        ("a;b;1,000\nb;a;2\n", "line 1: .* decimals or thousands"),
        ("source,target,weight\na,b,-1\n", "line 2: .* not negative, but is '-1'"),
        ("source,target,weight\na,b,\n", "line 2: the weight"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", "should have 2 entries"),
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
