"""ID3, C4.5 and CART, as the few choices in which they differ."""

import math

import numpy as np

from phishtree.learn.exact.encoding.encoder import MOST_LEVELS, Encoded
from phishtree.learn.exact.state import Policy
from phishtree.learn.settings import Settings
from phishtree.table.typed import Target

UNLIMITED = 2**30
# With fewer rows, laying out histograms takes longer than they save.
FEWEST_ROWS_COUNTED = 256
J48_TOLERANCE = 1e-6
# Merits closer than this share of a node's impurity differ by rounding alone.
ROUNDING = 1e-10
MANY_CATEGORIES_SHARE = 0.3
# From this many rows, ID3 no longer splits off less than one row's worth of spread gaps.
ID3_FULL_ROW_AT = 1000


def make_policy(settings: Settings, encoded: Encoded, target: Target, weights: np.ndarray | None) -> Policy:
    n_rows, total = len(target), float(len(target) if weights is None else weights.sum())
    policy = Policy(
        entropy=settings.criterion in ("entropy", "log_loss"),
        multiway=bool(settings.multiway),
        spreads=False,
        gain_ratio=False,
        prefers_room=settings.algorithm == "cart" and target.classes is not None and not settings.multiway,
        max_depth=int(min(settings.max_depth or UNLIMITED, (settings.max_leaf_nodes or UNLIMITED) - 1)),
        max_features=_count_features(settings.max_features, len(encoded.table.columns)),
        min_split_rows=_count_rows(settings.min_samples_split, n_rows),
        min_leaf_rows=_count_rows(settings.min_samples_leaf or 1, n_rows),
        min_leaf_weight=float(settings.min_weight_fraction_leaf) * total,
        min_gain=float(settings.min_impurity_decrease) * total,
        needs_gain=settings.algorithm == "boosted",
        min_minority=0.0,
        tolerance=ROUNDING,
        n_declared_classes=1,
        many_categories=math.inf,
    )
    if settings.algorithm not in ("id3", "c45"):
        return policy
    # Whole weights stand for repeated rows.
    n_cases, lightest = total, 1.0
    if weights is not None and (weights != np.floor(weights)).any():
        n_cases, lightest = n_rows, float(weights.min())
    if settings.algorithm == "id3":
        return _as_id3(policy, encoded.has_gaps * lightest * min(1, n_cases / ID3_FULL_ROW_AT))
    return _as_c45(policy, encoded, target, n_cases)


def _as_id3(policy: Policy, floor: float) -> Policy:
    """Without a floor on weight, a tree on a table with gaps would chase ever smaller fragments of rows."""
    floor *= 1 - J48_TOLERANCE
    return policy._replace(
        multiway=True,
        spreads=True,
        needs_gain=True,
        min_leaf_weight=max(policy.min_leaf_weight, floor),
        min_minority=floor / 2,
    )


def _as_c45(policy: Policy, encoded: Encoded, target: Target, n_cases: float) -> Policy:
    """C4.5 measures its smallest branch in weight, and compares everything with a tolerance."""
    many = MANY_CATEGORIES_SHARE * n_cases - J48_TOLERANCE
    return policy._replace(
        multiway=True,
        spreads=True,
        gain_ratio=True,
        min_leaf_rows=1,
        min_leaf_weight=max(policy.min_leaf_weight, policy.min_leaf_rows) - J48_TOLERANCE / 2,
        min_minority=J48_TOLERANCE,
        tolerance=J48_TOLERANCE,
        n_declared_classes=max(target.n_declared, 0 if target.classes is None else len(target.classes)),
        many_categories=math.inf if encoded.n_categories.min() >= many else many,
    )


def name_score(policy: Policy, target: Target) -> str:
    if policy.gain_ratio:
        return "gain ratio"
    if target.classes is None:
        return "variance decrease"
    return "gain" if policy.entropy else "Gini decrease"


def most_counted_levels(settings: Settings, target: Target) -> int:
    """Histograms cost by the node and sorted lists by the row, so trees with few nodes can count deeper columns."""
    n_rows, n_classes = len(target), 1 if target.classes is None else len(target.classes)
    if n_rows < FEWEST_ROWS_COUNTED:
        return 0
    shallow = settings.max_depth is not None and n_rows >> min(settings.max_depth, 60) >= 16
    return int(np.clip(n_rows // (8 * n_classes), 4, MOST_LEVELS if shallow else 64))


def _count_rows(size: int | float, n_rows: int) -> int:
    return math.ceil(size * n_rows) if isinstance(size, float | np.floating) else int(min(size, UNLIMITED))


def _count_features(choice: int | float | str | None, n_columns: int) -> int:
    if choice is None:
        return n_columns
    if isinstance(choice, str):
        return max(1, int(math.sqrt(n_columns) if choice == "sqrt" else math.log2(n_columns)))
    if isinstance(choice, float | np.floating):
        return max(1, int(choice * n_columns))
    return int(min(choice, n_columns))
