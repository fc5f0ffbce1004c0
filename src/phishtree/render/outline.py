"""Which nodes a picture shows."""

import heapq
from dataclasses import dataclass, field
from itertools import islice

from phishtree.runtime.errors import InputError
from phishtree.tree.view import Node, TreeView

# With no depth given, a tree of up to WHOLE nodes is drawn whole; a larger one keeps COLUMNS nodes abreast.
WHOLE = 100
COLUMNS = 16
LEVELS = 12
MOST_NODES = 3_000


@dataclass
class Outline:
    """`nodes` has parents before children. `left_out` has, by parent, the branches that found no room."""

    nodes: list[Node]
    left_out: dict[int, list[Node]] = field(default_factory=dict)

    def folded(self) -> set[int]:
        return {node.id for node in self.nodes if node.split} - {node.parent for node in self.nodes}


def outline(view: TreeView, max_depth: int | None) -> Outline:
    if max_depth is None and len(view) > WHOLE:
        return _heaviest(view)
    nodes = list(islice(view.walk(max_depth), MOST_NODES + 1))
    if len(nodes) > MOST_NODES:
        raise InputError(
            f"a depth of {max_depth} gives more than the {MOST_NODES:,} nodes that one picture can hold: "
            "draw fewer levels, or draw to .html"
        )
    return Outline(nodes)


def _heaviest(view: TreeView) -> Outline:
    """Unfold the nodes that hold most rows, while there is room."""
    shown, room = Outline([view.root]), COLUMNS - 1
    waiting = [(0.0, 0, view.root)]
    while waiting and room:
        node = heapq.heappop(waiting)[-1]
        children = view.children(node)
        if len(children) - 1 > room:
            if room < COLUMNS // 2:
                continue
            children.sort(key=lambda child: -child.weight)
            kept = room * 2 // 3
            children, shown.left_out[node.id] = sorted(children[:kept], key=lambda c: c.id), children[kept:]
        room -= len(children) - (node.id not in shown.left_out)
        shown.nodes += children
        for child in children:
            if child.split and child.depth < LEVELS:
                heapq.heappush(waiting, (-child.weight, child.id, child))
    return shown
