from collections.abc import Sequence
from typing import Any, TypeAlias

from rushlight._core.graph import Node

_Edges: TypeAlias = Sequence[tuple[Node, int] | None]

def nodes_behind(roots: _Edges, earliest: int = 0) -> list[Node]: ...
def ways_to(targets: set[Node], roots: _Edges) -> tuple[list[Node], dict[Node, _Edges]]: ...
def traverse(
    order: list[Node],
    roots: _Edges,
    seeds: Sequence[Any],
    retain_graph: bool,
    guide: Any,
    ways: dict[Node, _Edges] | None,
    watched: set[Node],
) -> None: ...
