"""Simulated annealing over trees: change one at random, refit it, and keep it unless it is much worse."""

import math

from phishtree.learn.optimal.fast.nodes import (
    MOST_EXTRA_LEAVES,
    PreorderTree,
    collapse,
    copy_tree,
    insert_split,
    leaves_under,
    relink,
)
from phishtree.learn.optimal.fast.refitting import distribute, prune, refit, refit_split, set_losses, sum_classes
from phishtree.learn.optimal.fast.splitting import choose_split
from phishtree.learn.optimal.fast.state import Chain, draw_below, draw_fraction
from phishtree.learn.optimal.problem import TOTAL_WEIGHT
from phishtree.learn.simd.views import by_reference
from phishtree.runtime.kernels import helper, kernel

# The work of a change, apart from its rows.
WORK_PER_NODE = 100
# How often each kind of change is made. The rest regrow a subtree.
INSERT_SHARE, RESPLIT_SHARE = 0.3, 0.15
# A change draws this share of the orderings for each split, so that it does not always choose the same.
DRAWN_SHARE = 0.6
# In a search for risk bands, a new leaf starts by raising the odds of a class up to this many times.
MOST_EXTRA_ODDS = 8


@kernel
def anneal(state: Chain, n_new_nodes: int, until_work: int, temperature: float) -> float:
    """Search until the chain has done `until_work`, and return the cost of its best tree.

    A tree is accepted up to about `temperature` times dearer than the last, as a share of its cost.
    With `n_new_nodes`, first start afresh from the splits in that many nodes of `state.tree`.
    """
    chain = by_reference(state)
    if n_new_nodes:
        _start(chain, n_new_nodes)
    current_cost, best_cost = _cost(chain, chain.current), _cost(chain, chain.best)
    while chain.counters[0].work < until_work:
        chain.counters[0].work += WORK_PER_NODE * chain.current.nodes[0].end + len(chain.tree.rows) // 8
        copy_tree(chain.tree, chain.current)
        top = draw_below(chain, chain.tree.nodes[0].end)
        if chain.tree.nodes[top].depth == chain.data.max_depth:
            top = chain.tree.nodes[top].parent
        _change(chain, top)
        refit(chain, top, top)
        prune(chain, top)
        acceptable = current_cost * (1 - temperature * math.log(draw_fraction(chain)))
        cost = _cost(chain, chain.tree)
        if cost != current_cost and cost < acceptable:  # Only then is the rest of the tree worth refitting.
            refit(chain, 0, 0)
            prune(chain, 0)
            cost = _cost(chain, chain.tree)
        if cost <= acceptable:
            copy_tree(chain.current, chain.tree)
            current_cost = cost
        if cost < best_cost:
            copy_tree(chain.best, chain.tree)
            best_cost = cost
    return best_cost


@helper
def _start(chain: Chain, n_nodes: int) -> None:
    """Refit the given tree once. The better of the two is the best so far."""
    tree = chain.tree
    relink(tree, n_nodes)
    tree.nodes[0].start, tree.nodes[0].stop = 0, len(tree.rows)
    distribute(chain, 0)
    prune(chain, 0)
    copy_tree(chain.best, tree)
    refit(chain, 0, 0)
    prune(chain, 0)
    if _cost(chain, tree) <= _cost(chain, chain.best):
        copy_tree(chain.best, tree)
    copy_tree(chain.current, chain.best)


@helper
def _cost(chain: Chain, tree: PreorderTree) -> float:
    cost = 0.0
    for index in range(tree.nodes[0].end):
        cost += tree.nodes[index].loss if tree.nodes[index].is_leaf else chain.objective.split_price
    return cost


@helper
def _change(chain: Chain, top: int) -> None:
    choice = draw_fraction(chain)
    if choice < INSERT_SHARE:
        _insert_leaf(chain, top)
    elif choice < INSERT_SHARE + RESPLIT_SHARE and not chain.tree.nodes[top].is_leaf:
        # The subtrees adapt to the new split before it is judged, or refitting would undo it at once.
        refit_split(chain, top, DRAWN_SHARE / 2)
        distribute(chain, top)
        refit(chain, top, top + 1)
    else:
        _regrow(chain, top)


@helper
def _insert_leaf(chain: Chain, top: int) -> None:
    """Above a subtree, split off the rows that would do better in a new leaf that leans to a random class."""
    insert_split(chain.tree, top)
    sum_classes(chain, top)
    sums = chain.class_weights
    label = _draw_class(chain)
    if chain.objective.log_loss_price > 0:
        sums[label] *= 1 + MOST_EXTRA_ODDS * draw_fraction(chain)
    else:
        sums[label] = 2 * TOTAL_WEIGHT
    set_losses(chain, top + 1)
    refit_split(chain, top, 1.0)
    distribute(chain, top)


@helper
def _regrow(chain: Chain, top: int) -> None:
    """Replace a subtree with a random greedy one that has a few more leaves."""
    tree = chain.tree
    n_leaves = leaves_under(tree, top) + 1 + draw_below(chain, MOST_EXTRA_LEAVES)
    collapse(tree, top)
    distribute(chain, top)
    for _ in range(n_leaves - 1):
        chosen, highest = -1, 0.0
        for index in range(top, tree.nodes[top].end):
            node = tree.nodes[index]
            if node.is_leaf and node.depth < chain.data.max_depth:
                priority = node.loss * draw_fraction(chain)
                if highest < priority < math.inf:
                    chosen, highest = index, priority
        if chosen < 0:
            return
        insert_split(tree, chosen)
        _split_by_class(chain, chosen)
        distribute(chain, chosen)


@helper
def _split_by_class(chain: Chain, index: int) -> None:
    """Split to separate two random classes, each counting about as much as the other."""
    data, node, sums = chain.data, chain.tree.nodes[index], chain.class_weights
    sum_classes(chain, index)
    first = _draw_class(chain)
    first_weight = sums[first]
    sums[first] = 0.0
    second = _draw_class(chain)
    second_weight = sums[second]
    for label in range(len(sums)):
        sums[label] = 0.0
    sums[second] = -first_weight
    sums[first] = second_weight * (0.5 + draw_fraction(chain)) / (0.5 + draw_fraction(chain))
    for position in range(node.start, node.stop):
        row = chain.tree.rows[position]
        chain.gains[position] = data.weights[row] * sums[data.labels[row]]
    choose_split(chain, index, DRAWN_SHARE)


@helper
def _draw_class(chain: Chain) -> int:
    """A class that has weight in `chain.class_weights`; the heavier, the likelier."""
    chosen, highest = 0, 0.0
    for label in range(len(chain.class_weights)):
        priority = math.sqrt(chain.class_weights[label]) / -math.log(draw_fraction(chain))
        if priority > highest:
            chosen, highest = label, priority
    return chosen
