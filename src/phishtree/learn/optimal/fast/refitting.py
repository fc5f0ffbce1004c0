"""Send rows down a subtree, and on the way give each node the best split for the subtrees that it already has.

This is the step of tree alternating optimisation (Carreira-Perpinan and Tavallali, 2018). With both subtrees held
fixed, each row has a known loss on either side, so the best split is one pass over a histogram.
"""

import math

import numpy as np

from phishtree.learn.optimal.fast.nodes import collapse, leaves_under, remove_leaf
from phishtree.learn.optimal.fast.splitting import choose_split
from phishtree.learn.optimal.fast.state import Chain
from phishtree.runtime.kernels import helper


@helper
def distribute(chain: Chain, top: int) -> None:
    """Part the rows of `top` among the nodes below it, and fit the leaves to them."""
    refit(chain, top, len(chain.tree.nodes))


@helper
def refit(chain: Chain, top: int, first_refitted: int) -> None:
    """As `distribute`, but the nodes from `first_refitted` on get their best split first."""
    nodes = chain.tree.nodes
    index = top
    while index < nodes[top].end:
        node = nodes[index]
        if not node.is_leaf and node.depth == chain.data.max_depth:
            collapse(chain.tree, index)
        if node.is_leaf:
            _fit_leaf(chain, index)
        else:
            if index >= first_refitted:
                refit_split(chain, index, 1.0)
            _partition(chain, index)
        index += 1


@helper
def refit_split(chain: Chain, index: int, share: float) -> None:
    node = chain.tree.nodes[index]
    _clear_gains(chain, node.start, node.stop)
    _add_losses(chain, node.second, node.start, node.stop, 1.0)
    _add_losses(chain, node.first, node.start, node.stop, -1.0)
    choose_split(chain, index, share)


@helper
def prune(chain: Chain, top: int) -> None:
    """After a change under `top`, remove leaves that are too many, too small, or not worth a split."""
    tree = chain.tree
    _appraise_leaves(chain, top)
    while not tree.nodes[0].is_leaf:
        weakest = tree.nodes[0].end - 1
        for index in range(tree.nodes[0].end):
            if tree.nodes[index].is_leaf and tree.nodes[index].worth < tree.nodes[weakest].worth:
                weakest = index
        if leaves_under(tree, 0) <= chain.data.max_leaves and tree.nodes[weakest].worth >= chain.objective.split_price:
            return
        # A leaf's worth is out of date if its sibling's subtree has changed since.
        supposed_worth = tree.nodes[weakest].worth
        _appraise_leaves(chain, weakest)
        if tree.nodes[weakest].worth <= supposed_worth:
            sibling = remove_leaf(tree, weakest)
            distribute(chain, sibling)
            _appraise_leaves(chain, sibling)


@helper
def sum_classes(chain: Chain, index: int) -> float:
    """Fill `chain.class_weights` for a node's rows, and return their size."""
    data, node, sums = chain.data, chain.tree.nodes[index], chain.class_weights
    for label in range(len(sums)):
        sums[label] = 0.0
    size = 0.0
    for position in range(node.start, node.stop):
        row = chain.tree.rows[position]
        sums[data.labels[row]] += data.weights[row]
        size += data.sizes[row]
    chain.counters[0].work += 2 * (node.stop - node.start) + len(sums)
    return size


@helper
def set_losses(chain: Chain, leaf: int) -> float:
    """Make a leaf predict from `chain.class_weights`. Returns the loss of rows that have those weights."""
    objective, sums, losses = chain.objective, chain.class_weights, chain.tree.losses[leaf]
    majority, total = 0, 0.0
    for label in range(len(sums)):
        total += sums[label] + objective.prior[label]
        if sums[label] > sums[majority]:
            majority = label
    loss = 0.0
    for label in range(len(sums)):
        losses[label] = 0.0 if label == majority else objective.error_price
        if objective.log_loss_price > 0:
            losses[label] -= objective.log_loss_price * math.log((sums[label] + objective.prior[label]) / total)
        loss += sums[label] * losses[label]
    return loss


@helper
def _fit_leaf(chain: Chain, leaf: int) -> None:
    is_too_small = sum_classes(chain, leaf) < chain.data.min_leaf_size and leaf > 0
    loss = set_losses(chain, leaf)
    chain.tree.nodes[leaf].loss = np.inf if is_too_small else loss


@helper
def _appraise_leaves(chain: Chain, top: int) -> None:
    nodes = chain.tree.nodes
    for index in range(max(top, 1), nodes[top].end):
        leaf = nodes[index]
        if leaf.is_leaf:
            parent = nodes[leaf.parent]
            _clear_gains(chain, leaf.start, leaf.stop)
            _add_losses(chain, parent.second if index == parent.first else parent.first, leaf.start, leaf.stop, 1.0)
            loss_in_sibling = 0.0
            for position in range(leaf.start, leaf.stop):
                loss_in_sibling += chain.gains[position]
            leaf.worth = loss_in_sibling - leaf.loss


@helper
def _clear_gains(chain: Chain, start: int, stop: int) -> None:
    gains = chain.gains
    for position in range(start, stop):
        gains[position] = 0.0


@helper
def _add_losses(chain: Chain, top: int, start: int, stop: int, sign: float) -> None:
    """Add to `chain.gains` the loss that each row in a range would have in the subtree at `top`, times `sign`."""
    nodes, rows, bins, reached = chain.tree.nodes, chain.tree.rows, chain.data.bins, chain.reached
    for position in range(start, stop):
        reached[position] = top
    # All the rows take one step before any takes the next, so that the processor need not wait or guess.
    for _ in range(nodes[top].height):
        for position in range(start, stop):
            node = nodes[reached[position]]
            goes_second = (bins[rows[position]][node.ordering] > node.threshold) != node.flipped
            reached[position] = node.first + goes_second * (node.second - node.first)
    gains, losses, labels, weights = chain.gains, chain.tree.losses, chain.data.labels, chain.data.weights
    for position in range(start, stop):
        row = rows[position]
        gains[position] += sign * weights[row] * losses[reached[position]][labels[row]]
    chain.counters[0].work += (stop - start) * (2 * nodes[top].height + 2)


@helper
def _partition(chain: Chain, index: int) -> None:
    nodes, rows, spare, bins = chain.tree.nodes, chain.tree.rows, chain.spare_rows, chain.data.bins
    node = nodes[index]
    ordering, threshold, flipped = node.ordering, node.threshold, node.flipped
    middle, n_second = node.start, 0
    for position in range(node.start, node.stop):
        row = rows[position]
        goes_second = (bins[row][ordering] > threshold) != flipped
        rows[middle] = spare[n_second] = row
        middle += 1 - goes_second
        n_second += goes_second
    for moved in range(n_second):
        rows[middle + moved] = spare[moved]
    nodes[node.first].start, nodes[node.first].stop = node.start, middle
    nodes[node.second].start, nodes[node.second].stop = middle, node.stop
    chain.counters[0].work += 2 * (node.stop - node.start)
