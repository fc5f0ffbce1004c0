"""Grow one tree and prune it as the settings say."""

import numpy as np

from phishtree.learn.exact.pruning.cost import LossCurve, choose_alpha, cost_prune, find_links, loss_curve
from phishtree.learn.exact.pruning.held_out import HeldOut, post_prune, pre_prune
from phishtree.learn.lesson import Lesson
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map
from phishtree.tree.arrays import Tree

VALIDATION_FRACTION = 0.25
# Small tables get more folds, and several rounds of them, since their held-out losses are noisy.
MANY_ROWS = 5_000
FEW_FOLDS, MANY_FOLDS, MOST_ROUNDS = 3, 10, 3
# Beyond this many cells, folds take turns rather than each holding its own copy of the data.
SIDE_BY_SIDE_CELLS = 4_000_000


def grow_single(lesson: Lesson, held_out: HeldOut | None) -> tuple[Tree, float | None]:
    """The pruned tree, and the alpha that cost-complexity pruning used."""
    settings, seed = lesson.settings, lesson.seed()
    if settings.pruning == "cost":
        return _grow_by_cost(lesson, held_out, seed)
    if settings.pruning in ("none", "error"):
        return lesson.grow(seed=seed, last=True), None
    learned = None
    if held_out is None:
        held = lesson.hold_out(settings.validation_fraction or VALIDATION_FRACTION)
        learned, held_out = ~held, lesson.held_out(held)
    tree = lesson.grow(learned, seed, last=True)
    if settings.pruning in ("pre", "both"):
        tree = pre_prune(tree, held_out)
    if settings.pruning in ("post", "both"):
        tree = post_prune(tree, held_out)
    return tree, None


def _grow_by_cost(lesson: Lesson, held_out: HeldOut | None, seed: int) -> tuple[Tree, float]:
    alpha = lesson.settings.ccp_alpha
    folds = _make_folds(lesson) if alpha is None and held_out is None else []
    side_by_side = lesson.encoded.table.values.size <= SIDE_BY_SIDE_CELLS

    def try_fold(held: np.ndarray) -> LossCurve:
        curve = loss_curve(lesson.grow(~held, seed, threads=int(side_by_side)), lesson.held_out(held))
        progress.advance()
        return curve

    with Progress("Growing and pruning", len(folds) + 1) as progress:
        curves = parallel_map(try_fold, folds, lesson.threads if side_by_side else 1)
        tree = lesson.grow(seed=seed, last=True)
    links = find_links(tree)
    if alpha is None:
        curves = curves if held_out is None else [loss_curve(tree, held_out)]
        alpha = choose_alpha(links, curves) if curves else 0.0
    return cost_prune(tree, links, alpha), float(alpha)


def _make_folds(lesson: Lesson) -> list[np.ndarray]:
    n_rows = len(lesson.target)
    n_folds = min(n_rows, MANY_FOLDS if n_rows < MANY_ROWS else FEW_FOLDS)
    n_rounds = min(MOST_ROUNDS, max(1, MANY_ROWS // n_rows)) if n_rows > 1 else 0
    rounds = [lesson.deal(number) % n_folds for number in range(n_rounds)]
    return [fold_of_row == fold for fold_of_row in rounds for fold in range(n_folds)]
