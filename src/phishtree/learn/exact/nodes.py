"""The loop that grows a subtree, depth first, until it needs something from Python."""

from phishtree.learn.exact.branching import UNSEEN, assign_branches
from phishtree.learn.exact.choice import NO_SLOT, choose
from phishtree.learn.exact.counting import update_histogram
from phishtree.learn.exact.histograms import take_in_hand
from phishtree.learn.exact.partition import lay_out, move_entries, move_rows
from phishtree.learn.exact.state import Growth, Record
from phishtree.learn.exact.totals import start_node
from phishtree.learn.simd.hashing import splitmix64
from phishtree.learn.simd.views import by_reference, copy
from phishtree.runtime.kernels import helper, inlined, kernel
from phishtree.tree.arrays import FRACTIONAL

DONE, PAUSED, HAND_OVER, FULL = range(4)


@kernel
def grow(growth: Growth, planting: bool, hand_over_rows: int, row_budget: int) -> int:
    """Work off the stack of visits. With `planting`, its one visit is a root that has not been totalled yet.

    Stops early, ready to resume, when `row_budget` is spent (PAUSED), when the top visit is worth giving to
    another thread (HAND_OVER), or when an array is too short for the `wanted` figures in the status (FULL).
    """
    g = by_reference(growth)
    status = g.status[0]
    if planting:
        start_node(g, g.visits[0])
    while status.n_visits > 0:
        visit = g.visits[status.n_visits - 1]
        if row_budget < 0:
            return PAUSED
        row_budget -= visit.rows
        take_in_hand(g, visit)
        update_histogram(g, visit)
        if visit.splittable and visit.may_move and visit.rows >= hand_over_rows:
            return HAND_OVER
        slot, score = choose(g, visit) if visit.splittable else (NO_SLOT, 0.0)
        if slot == NO_SLOT:
            status.finished_weight += visit.weight * visit.splittable
            status.n_visits -= 1
        elif not _split(g, visit, slot, score):
            return FULL
    return DONE


@helper
def _split(g: Growth, visit: Record, slot: int, score: float) -> bool:
    """Replace the top visit by its children's, unless there is no room for them."""
    status, node = g.status[0], g.draft.nodes[visit.node]
    status.wanted_branches = max(2, min(g.columns.n_categories[slot], visit.rows))
    if (
        status.n_nodes + status.wanted_branches > len(g.draft.nodes)
        or status.n_links + status.wanted_branches > len(g.draft.links)
        or status.n_visits + status.wanted_branches > len(g.visits)
    ):
        return False
    n_branches = assign_branches(g, visit, slot, node)
    largest, n_gaps = lay_out(g, visit, n_branches, node.missing_branch == FRACTIONAL)
    status.wanted_places, status.spread_column = (
        visit.start + visit.rows + (n_branches - 1) * n_gaps,
        node.column,
    )
    if status.wanted_places > len(g.sample.items):
        return False
    node.first_child, node.n_children, node.score = status.n_nodes, n_branches, score
    status.n_nodes += n_branches
    status.n_links += node.n_links
    status.n_visits -= 1
    copy(g.current, g.visits[status.n_visits :], 1)
    parent = g.current[0]
    move_rows(g, parent, n_branches, largest, n_gaps)
    if _add_children(g, parent, node, largest, n_gaps):
        move_entries(g, parent, n_branches, largest, n_gaps)
    return True


@inlined
def _add_children(g: Growth, parent: Record, node: Record, largest: int, n_gaps: int) -> bool:
    """Total each child and stack those with work to do, the largest first. Say whether any may split."""
    status, branches, any_splittable = g.status[0], g.scratch.branches, False
    subtracts, heaviest = False, largest
    for step in range(node.n_children):
        branch = largest if step == 0 else step - (step <= largest)
        copy(g.visits[status.n_visits :], g.current, 1)
        child = g.visits[status.n_visits]
        child.node, child.depth = node.first_child + branch, parent.depth + 1
        child.start, child.rows = parent.start + branches[branch].start, branches[branch].rows + n_gaps
        child.seed = splitmix64(parent.seed - 1 - branch)
        start_node(g, child)
        if step == 0:
            subtracts = child.splittable and n_gaps == 0 and g.columns.panels.n_columns > 0
        child.uncounted, child.owes_sibling, child.may_move = not subtracts, subtracts and step > 0, step > 0
        child.layer = parent.layer + child.owes_sibling
        any_splittable |= child.splittable
        status.n_visits += child.splittable or child.owes_sibling
        if child.weight > g.draft.nodes[node.first_child + heaviest].weight:
            heaviest = branch
    if node.missing_branch == UNSEEN:
        node.missing_branch = FRACTIONAL if g.policy.spreads else _first_as_heavy(g, node, heaviest)
    return any_splittable


@inlined
def _first_as_heavy(g: Growth, node: Record, heaviest: int) -> int:
    """Equal weights must give the same branch however they are made up of rows."""
    children, branch = g.draft.nodes[node.first_child :], 0
    while children[branch].weight < children[heaviest].weight:
        branch += 1
    return branch
