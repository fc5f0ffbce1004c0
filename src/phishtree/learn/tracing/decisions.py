"""Run each pruning again, and list what it weighed at every node.

Pruning renumbers nodes, but a split keeps its score. So the trees here carry, in place of each split's score, the
number that it had in the grown tree.
"""

from dataclasses import replace
from typing import get_args

import numpy as np

from phishtree.learn.builder import TreeBuilder
from phishtree.learn.exact.grower import grow_nodes
from phishtree.learn.exact.learner import ExactLearner
from phishtree.learn.exact.pruning.error_based import error_prune
from phishtree.learn.exact.pruning.error_estimate import collapse
from phishtree.learn.exact.pruning.reduced_error import compare_with_children, compare_with_subtrees
from phishtree.learn.exact.pruning.trimming import trim
from phishtree.learn.exact.sample import make_sample
from phishtree.learn.training_set import ValidationSet
from phishtree.tree.arrays import Tree
from phishtree.tree.trace import Decision, Method, Outcome, PruningPass


def grow_numbered(learner: ExactLearner, learned: np.ndarray | None) -> tuple[Tree, Tree, list[PruningPass]]:
    """The grown tree; what `learner.grow` makes of it, numbered; and the passes of C4.5's pruning between the two."""
    data, encoded, policy = learner.data, learner.encoded, learner.policy
    prunes_by_error = data.settings.pruning == "error"
    if not (prunes_by_error or policy.collapses):
        grown = learner.grow(learned, data.seed(), data.threads)
        return grown, replace(grown, score=np.arange(float(len(grown)))), []
    sample = make_sample(encoded, data.target, data.weights_of(learned), policy, last_tree=False)
    pruning_sample = learner.sample_for_pruning(sample)
    builder = grow_nodes(encoded, sample, policy, data.seed(), data.threads)
    unlimited = replace(learner, data=replace(data, settings=replace(data.settings, max_leaf_nodes=None)))
    grown = unlimited.finish(builder, is_regression=False)
    indices = _builder_indices(builder, grown)
    splits = np.flatnonzero(grown.n_children)
    builder.nodes["score"][indices[splits]] = splits
    collapse(builder)
    passes = [_collapsing(grown, builder.nodes["n_children"][indices] > 0)]
    if prunes_by_error:
        decisions: list[Decision] = []

        def record(figures: np.ndarray) -> None:
            number, outcome, as_leaf, as_subtree, as_raised = figures.tolist()
            raised = None if np.isnan(as_raised) else as_raised
            decisions.append(Decision(int(number), get_args(Outcome)[int(outcome)], as_leaf, as_subtree, raised))

        builder = error_prune(builder, encoded, pruning_sample, policy, data.settings.confidence, record)
        passes.append(PruningPass("error", decisions))
    return grown, learner.finish(builder, is_regression=False), passes


def validation_passes(tree: Tree, validation: ValidationSet, learner: ExactLearner) -> tuple[Tree, list[PruningPass]]:
    """The pruned tree, and the passes that made it."""
    settings, passes = learner.data.settings, []
    is_regression = learner.data.target.classes is None
    loss = (settings.scoring or settings.criterion or "squared_error") if is_regression else settings.pruning_score
    methods: tuple[Method, ...] = ("pre", "post")
    for method, compare in zip(methods, (compare_with_children, compare_with_subtrees), strict=True):
        if settings.pruning not in (method, "both"):
            continue
        as_leaf, as_split, weight, keeps = compare(tree, validation, settings)
        nodes = _reached_splits(tree, keeps) if method == "pre" else _bottom_up(tree)
        decisions = [
            _decision(tree, node, keeps[node], as_leaf.item(node), as_split.item(node), weight=weight.item(node))
            for node in nodes
        ]
        passes.append(PruningPass(method, decisions, loss=loss))
        tree = trim(tree, keeps)
    return tree, passes


def cost_pass(method: Method, tree: Tree, gains: np.ndarray, keeps: np.ndarray, price: float) -> PruningPass:
    """A subtree costs the price of its further leaves, and a leaf in its place costs the `gains` that are given up."""
    saved, n_leaves, decisions = np.zeros(len(tree)), np.ones(len(tree), int), []
    for node in _bottom_up(tree):
        children = _children(tree, node)
        as_leaf, size = float(gains[node] + saved[children].sum()), int(n_leaves[children].sum())
        # `keeps` is also false for a split that pays its way, but goes with an ancestor that does not.
        is_kept = keeps[node] or as_leaf > price * (size - 1) * (1 + 1e-6)
        decisions.append(_decision(tree, node, is_kept, as_leaf, price * (size - 1), n_leaves=size))
        if is_kept:
            saved[node], n_leaves[node] = as_leaf, size
    return PruningPass(method, decisions, price)


def _collapsing(grown: Tree, keeps: np.ndarray) -> PruningPass:
    as_leaf = grown.weight * (1 - grown.value.max(axis=1))
    as_subtree = as_leaf.copy()
    for node in _bottom_up(grown):
        as_subtree[node] = as_subtree[_children(grown, node)].sum()
    collapsed = [node for node in _reached_splits(grown, keeps) if not keeps[node]]
    decisions = [Decision(node, "pruned", as_leaf.item(node), as_subtree.item(node)) for node in collapsed]
    return PruningPass("collapse", decisions)


def _decision(
    tree: Tree,
    node: int,
    is_kept: bool,
    as_leaf: float,
    as_subtree: float,
    n_leaves: int | None = None,
    weight: float | None = None,
) -> Decision:
    return Decision(int(tree.score[node]), "kept" if is_kept else "pruned", as_leaf, as_subtree, None, n_leaves, weight)


def _builder_indices(builder: TreeBuilder, tree: Tree) -> np.ndarray:
    """By node of the tree. The leaf that stands for empty branches is not in the builder, and gets 0."""
    indices = np.zeros(len(tree), np.int64)
    for node in np.flatnonzero(tree.n_children):
        built = builder.nodes[indices[node]]
        branches = np.arange(built["n_children"])
        indices[tree.first_child[node] + branches] = built["first_child"] + branches
    return indices


def _reached_splits(tree: Tree, keeps: np.ndarray) -> list[int]:
    """Top down, the splits that have none pruned above them."""
    reached = np.arange(len(tree)) == 0
    splits = np.flatnonzero(tree.n_children).tolist()
    for node in splits:
        reached[_children(tree, node)] = reached[node] and keeps[node]
    return [node for node in splits if reached[node]]


def _bottom_up(tree: Tree) -> list[int]:
    """The splits, the deepest first, and from left to right."""
    depth = np.zeros(len(tree), int)
    splits = np.flatnonzero(tree.n_children).tolist()
    for node in splits:
        depth[_children(tree, node)] = depth[node] + 1
    return sorted(splits, key=lambda node: -depth[node])


def _children(tree: Tree, node: int) -> slice:
    return slice(tree.first_child[node], tree.first_child[node] + tree.n_children[node])
