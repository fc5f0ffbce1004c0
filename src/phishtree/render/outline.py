"""Which nodes a picture shows."""

import heapq
from dataclasses import dataclass, field
from itertools import islice

from phishtree.runtime.errors import InputError
from phishtree.tree.view import Node, TreeView

# With no depth given, a tree of up to this many nodes is drawn whole.
WHOLE_TREE_NODES = 100
# A larger one is unfolded until it is this wide or this deep.
MOST_ABREAST = 16
MOST_DEPTH = 12
MOST_NODES = 3_000


@dataclass
class Outline:
    """`nodes` has parents before children. `left_out` has, by parent, the branches that found no room."""

    nodes: list[Node]
    left_out: dict[int, list[Node]] = field(default_factory=dict)

    def folded(self) -> set[int]:
        return {node.id for node in self.nodes if node.split} - {node.parent for node in self.nodes}


def outline(view: TreeView, max_depth: int | None) -> Outline:
    if max_depth is None and len(view) > WHOLE_TREE_NODES:
        return _heaviest(view)
    nodes = list(islice(view.walk(max_depth), MOST_NODES + 1))
    if len(nodes) > MOST_NODES:
        raise InputError(
            f"a depth of {max_depth} gives more than the {MOST_NODES:,} nodes that one picture can hold: "
            "give a smaller depth, or draw to .html"
        )
    return Outline(nodes)


def _heaviest(view: TreeView) -> Outline:
    """Unfold the nodes that hold most rows, while there is room."""
    shown = Outline([view.root])
    free_width = MOST_ABREAST - 1
    waiting = [(0.0, 0, view.root)]
    while waiting and free_width:
        node = heapq.heappop(waiting)[-1]
        children = view.children(node)
        if len(children) - 1 > free_width:
            if free_width < MOST_ABREAST // 2:
                continue
            children.sort(key=lambda child: -child.weight)
            kept = free_width * 2 // 3
            shown.left_out[node.id] = children[kept:]
            children = sorted(children[:kept], key=lambda child: child.id)
            free_width -= 1  # For the box that stands for those left out.
        free_width -= len(children) - 1
        shown.nodes += children
        for child in children:
            if child.split and child.depth < MOST_DEPTH:
                heapq.heappush(waiting, (-child.weight, child.id, child))
    return shown
