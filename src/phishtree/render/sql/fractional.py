"""Subqueries for ID3 and C4.5, where a row with a missing value goes down every branch and the leaves are averaged."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from phishtree.render.cascade import check_for
from phishtree.render.sql.choosing import NOT_CACHED
from phishtree.render.sql.writer import Writer, joined
from phishtree.tree.arrays import TIE
from phishtree.tree.view import Node, TreeView

_RECURSIVE = """(
  -- A row with a missing value goes down every branch, in proportion to its size, and the leaves are averaged.
  WITH RECURSIVE {p}branch({p}parent, {p}child, {p}part) AS (VALUES
    {branches}
  ), {p}leaf({p}end, {p}class, {p}value) AS (VALUES
    {leaves}
  ), {p}reach({p}node, {p}share) AS (
    SELECT 0, {whole}
    UNION ALL
    SELECT {p}child, {p}share * CASE {p}node
      {splits}
    END
    FROM {p}reach JOIN {p}branch ON {p}parent = {p}node WHERE {p}share > 0
  ), {p}total({p}class, {p}sum) AS (
    SELECT {p}class, SUM({p}share * {p}value) FROM {p}reach JOIN {p}leaf ON {p}end = {p}node GROUP BY {p}class
  )
  {answer}
)"""
_RECURSIVE_LABEL = """SELECT {label}
  FROM (SELECT {p}class, MAX({p}sum) OVER () - {p}sum AS {p}lag FROM {p}total) AS {p}ranked
  WHERE {p}lag <= {tie}"""

_FLAT = """(
  -- A row with a missing value goes down every branch, in proportion to its size, and the leaves are averaged.
  SELECT {answer}
  FROM (
    {leaves}
  ) AS {p}leaves {not_cached}
  GROUP BY {p}class ORDER BY {order} DESC, {p}class LIMIT 1
)"""


def averaged_label(writer: Writer, view: TreeView) -> str:
    """The most probable class. The earliest wins a tie."""
    p = writer.prefix
    if not writer.dialect.has_correlated_tables:
        return _flat(writer, view, None, writer.label_of(f"{p}class"), f"ROUND({_flat_sum(writer, view)}, 10)")
    return _recursive(
        writer, view, None, _RECURSIVE_LABEL.format(p=p, label=writer.label_of(f"MIN({p}class)"), tie=TIE)
    )


def averaged_value(writer: Writer, view: TreeView, output: int | None) -> str:
    """One of the tree's outputs, or the highest."""
    p = writer.prefix
    if not writer.dialect.has_correlated_tables:
        return _flat(writer, view, output, f"{_flat_sum(writer, view)} AS {p}sum", f"{p}sum")
    return _recursive(writer, view, output, f"SELECT MAX({p}sum) FROM {p}total")


def _recursive(writer: Writer, view: TreeView, output: int | None, answer: str) -> str:
    """Follows the row down from the root."""
    p = writer.prefix
    nodes = list(view.walk())
    branches = [f"({node.parent}, {node.id}, {writer.literal(node.share)})" for node in nodes[1:]]
    leaves = [f"({leaf.id}, {at}, {writer.literal(value)})" for leaf, at, value in _leaf_values(nodes, output)]

    def share_passed(node: Node) -> str:
        picks = _picks(writer, view, node, lambda child: f"CAST({p}child = {child} AS INTEGER)")
        return f"WHEN {node.id} THEN CASE {picks} ELSE {p}part END"

    return _RECURSIVE.format(
        p=p,
        branches=",\n    ".join(branches),
        leaves=",\n    ".join(leaves),
        whole=writer.dialect.double("1"),
        splits="\n      ".join(share_passed(node) for node in nodes if node.split),
        answer=answer,
    )


def _flat(writer: Writer, view: TreeView, output: int | None, answer: str, order: str) -> str:
    """For MySQL, whose recursive queries cannot see the row. Leaves are known by their position in reading order."""
    p = writer.prefix
    nodes = list(view.walk())
    position = {node.id: at for at, node in enumerate(nodes)}
    rows = [(position[leaf.id], at, writer.literal(value)) for leaf, at, value in _leaf_values(nodes, output)]
    selects = ["SELECT {} AS {p}leaf, {} AS {p}class, {} AS {p}value".format(*rows[0], p=p)]
    selects += ["SELECT {}, {}, {}".format(*row) for row in rows[1:]]
    return _FLAT.format(p=p, answer=answer, leaves="\n    UNION ALL ".join(selects), not_cached=NOT_CACHED, order=order)


def _flat_sum(writer: Writer, view: TreeView) -> str:
    """Over the leaves: the value, times a factor for each depth, which is the share that the split above passes on."""
    leaf = f"{writer.prefix}leaf"
    nodes = list(view.walk())
    # In reading order, the nodes of a subtree stand together, from its top to its `last`.
    first = {node.id: at for at, node in enumerate(nodes)}
    last = dict(first)
    for node in reversed(nodes):
        if node.parent is not None:
            last[node.parent] = max(last[node.parent], last[node.id])

    def is_below(top: int) -> str:
        return f"{leaf} BETWEEN {first[top]} AND {last[top]}"

    by_depth = defaultdict(list)
    for node in nodes:
        if node.split:
            parts = " ".join(
                f"WHEN {is_below(child.id)} THEN {writer.literal(child.share)}" for child in view.children(node)
            )
            picks = _picks(writer, view, node, is_below)
            by_depth[node.depth].append(f"WHEN {is_below(node.id)} THEN CASE {picks} {parts} END")
    factors = ["\n    ".join(["CASE", *splits, "ELSE 1 END"]) for splits in by_depth.values()]
    return f"SUM({writer.prefix}value * {joined(factors, '*')})"


def _picks(writer: Writer, view: TreeView, node: Node, result: Callable[[int], str]) -> str:
    """A WHEN for each child that a row's value may pick."""
    assert node.split is not None
    branches = node.split.branches
    return " ".join(
        f"WHEN {writer.condition(check_for(branch, branches))} THEN {result(child)}"
        for child, branch in enumerate(branches, view.arrays.first_child.item(node.id))
        if branch.is_possible
    )


def _leaf_values(nodes: list[Node], output: int | None) -> Iterator[tuple[Node, int, float]]:
    """Each leaf with the index and value of the one output, or else of each class that it holds."""
    for node in nodes:
        if node.split is None:
            for at, value in enumerate(node.value):
                if at == output or (output is None and value):
                    yield node, at, value
