"""ID3, C4.5 and CART, as the settings in which they differ."""

import math
from typing import NamedTuple

import numpy as np

from phishtree.learn.criteria import criterion_for
from phishtree.learn.exact.encoding.encoder import EncodedTable
from phishtree.learn.limits import UNLIMITED, count_features, count_rows
from phishtree.learn.training_set import TrainingSet

# Gains closer than this share of a node's impurity differ by rounding alone.
ROUNDING = 1e-10
J48_TOLERANCE = 1e-6
# C4.5 wants a tenth of the average class on each side of a threshold.
C45_SIDE_SHARE = 0.1
# C4.5 leaves a column out of its average gain if it has as many levels as this share of the rows.
C45_MANY_LEVELS_SHARE = 0.3
# From this many rows, ID3 no longer splits off fractional instances that weigh less than one row.
ID3_WHOLE_ROW_FROM = 1000


class Policy(NamedTuple):
    """How an algorithm scores splits, makes branches and stops. The defaults are CART's."""

    criterion: int  # A `Criterion.code`.
    max_depth: int
    max_features: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_weight: float
    min_gain: float  # In total, not for each unit of weight.
    needs_positive_gain: bool = False
    needs_positive_means: bool = False
    predicts_medians: bool = False
    is_monotonic: bool = False  # Some feature has a monotonic constraint.
    min_minority_weight: float = 0.0  # A node with no more than this outside its main class counts as pure.
    multiway: bool = False  # One branch for each level, rather than two sets of levels.
    fractional_missing: bool = False  # A missing value goes down every branch in part, not down the best one.
    tie_tolerance: float = ROUNDING  # Gains this close, for each unit of the node's impurity scale, are tied.
    prefers_wide_margin: bool = False  # Of tied columns, take the one whose two sides lie furthest apart.
    discounts_many_levels: bool = False  # Take off a categorical split's gain what it owes to chance.

    # C4.5's rules.
    uses_gain_ratio: bool = False  # Choose among columns by gain ratio.
    max_averaged_levels: float = math.inf  # Columns with this many levels stay out of the average gain.
    penalises_thresholds: bool = False  # Gain ratio charges a column log2 of its number of possible thresholds.
    min_side_share: float = 0.0  # The share of the known weight that each side of a threshold needs.
    keeps_first_tied_threshold: bool = False  # A later threshold must beat the one before by the tolerance.
    observed_thresholds: bool = False  # Lower each threshold to a value that the training table holds.
    collapses: bool = False  # Undo subtrees that get no more training rows right than a leaf would.


def make_policy(data: TrainingSet, encoded: EncodedTable) -> Policy:
    settings = data.settings
    total_weight = float(len(data) if data.weights is None else data.weights.sum())
    deepest_for_leaves = (settings.max_leaf_nodes or UNLIMITED) - 1
    criterion = criterion_for(settings.criterion, data.target)
    policy = Policy(
        criterion=criterion.code,
        max_depth=int(min(settings.max_depth or UNLIMITED, deepest_for_leaves)),
        max_features=count_features(settings.max_features, len(data.table.columns)),
        min_split_rows=count_rows(settings.min_samples_split, len(data)),
        min_leaf_rows=count_rows(settings.min_samples_leaf or 1, len(data)),
        min_leaf_weight=float(settings.min_weight_fraction_leaf) * total_weight,
        min_gain=float(settings.min_impurity_decrease) * total_weight,
        needs_positive_means=criterion.needs_positive_means,
        predicts_medians=criterion.predicts_medians,
        is_monotonic=bool(encoded.features.monotonic.any()),
        multiway=settings.is_multiway,
        discounts_many_levels=not settings.is_textbook,
    )
    specialise = _SINGLE_TREE_RULES.get(settings.algorithm)
    return specialise(policy, data, encoded) if specialise else policy


def _as_cart(policy: Policy, data: TrainingSet, encoded: EncodedTable) -> Policy:
    return policy._replace(prefers_wide_margin=data.target.classes is not None and not policy.multiway)


def _as_id3(policy: Policy, data: TrainingSet, encoded: EncodedTable) -> Policy:
    """Without a least weight, a tree on a table with missing values would chase ever smaller fractions of rows."""
    least_weight = 0.0
    if encoded.has_missing:
        n_cases, lightest_case = count_cases(data)
        least_weight = lightest_case * min(1, n_cases / ID3_WHOLE_ROW_FROM) * (1 - J48_TOLERANCE)
    return policy._replace(
        fractional_missing=True,
        needs_positive_gain=True,
        min_leaf_weight=max(policy.min_leaf_weight, least_weight),
        min_minority_weight=least_weight / 2,
    )


def _as_c45(policy: Policy, data: TrainingSet, encoded: EncodedTable) -> Policy:
    """C4.5 measures its smallest branch in weight, and compares everything with a tolerance."""
    assert data.target.classes is not None
    n_cases, _ = count_cases(data)
    many_levels = C45_MANY_LEVELS_SHARE * n_cases - J48_TOLERANCE
    all_have_many = encoded.n_levels.min() >= many_levels
    return policy._replace(
        fractional_missing=True,
        min_leaf_rows=1,
        min_leaf_weight=max(policy.min_leaf_weight, policy.min_leaf_rows) - J48_TOLERANCE / 2,
        min_minority_weight=J48_TOLERANCE,
        tie_tolerance=J48_TOLERANCE,
        uses_gain_ratio=True,
        max_averaged_levels=math.inf if all_have_many else many_levels,
        penalises_thresholds=True,
        min_side_share=C45_SIDE_SHARE / max(data.target.n_declared, len(data.target.classes)),
        keeps_first_tied_threshold=True,
        observed_thresholds=True,
        collapses=True,
    )


_SINGLE_TREE_RULES = {"cart": _as_cart, "id3": _as_id3, "c45": _as_c45}


def count_cases(data: TrainingSet) -> tuple[float, float]:
    """How many cases the rows stand for, and the lightest case's weight. Whole weights stand for repeated rows."""
    if data.weights is None:
        return len(data), 1.0
    if (data.weights == np.floor(data.weights)).all():
        return float(data.weights.sum()), 1.0
    return len(data), float(data.weights.min())
