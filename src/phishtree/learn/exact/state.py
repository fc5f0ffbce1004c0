"""What the growth kernels read and write. Kernels call the whole of it `g`."""

from typing import Any, NamedTuple

import numpy as np

from phishtree.learn.draft import Draft
from phishtree.learn.exact.encoding.encoder import Columns
from phishtree.learn.simd.sorting import SortBuffers

# A Numba record: one item of a structured array, whose fields read as attributes.
Record = Any

NO_TEST = -np.inf
ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
# A sweep takes this many sorted rows at a time, so that its notes on them stay in the fastest cache.
STRETCH = 256


class Policy(NamedTuple):
    """How an algorithm scores, branches and stops."""

    entropy: bool  # Otherwise Gini impurity, or squared error in regression.
    multiway: bool  # One branch a category, rather than two sets of them.
    spreads: bool  # A gap goes down every branch in part, rather than down the best one.
    gain_ratio: bool  # C4.5's way of choosing among tests.
    prefers_room: bool  # Of columns that tie, take the one whose two sides lie furthest apart.
    max_depth: int
    max_features: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_weight: float
    min_gain: float  # In total, not for each unit of weight.
    needs_gain: bool  # A test that gains nothing is refused.
    min_minority: float  # A node with no more than this weight outside its main class counts as pure.
    tolerance: float  # Merits this close, for each unit of the node's impurity scale, are tied.
    n_declared_classes: int
    many_categories: float  # C4.5 leaves columns with this many out of its average gain.


class Sample(NamedTuple):
    """The rows that one tree learns from. Each node owns one stretch of every array here.

    `entries` holds each ordered column's sorted list, with places counted from the start of the node.
    """

    n_classes: int  # 0 in regression.
    weighted: bool
    whole: bool  # All weights are whole numbers that fit in a byte, and rows need no count of their own.
    items: np.ndarray  # label << ROW_BITS | row of the table
    weights: np.ndarray  # Empty unless `weighted`.
    targets: np.ndarray  # Empty unless in regression.
    entries: np.ndarray


# A node that awaits the grower.
VISIT = np.dtype(
    [
        ("node", "i8"),
        ("start", "i8"),
        ("rows", "i8"),
        ("depth", "i8"),
        ("seed", "i8"),
        ("layer", "i8"),  # Which of the histograms is the node's.
        ("weight", "f8"),
        ("scale", "f8"),  # The size of its impurity: its weight, or in regression its squared error.
        ("centre", "f8"),  # What was subtracted from the targets in its histogram.
        ("counted_size", "f8"),  # The `size` of the ancestor whose histogram its own derives from.
        ("splittable", "?"),
        ("uncounted", "?"),
        ("owes_sibling", "?"),  # Its histogram must be subtracted from the layer below.
        ("may_move", "?"),  # Another thread may take it.
    ],
    align=True,
)

# Counters, then facts about the node in hand.
STATUS = np.dtype(
    [
        ("n_visits", "i8"),
        ("n_nodes", "i8"),
        ("n_links", "i8"),
        ("wanted_branches", "i8"),
        ("wanted_places", "i8"),
        ("spread_column", "i8"),
        ("finished_weight", "f8"),
        ("n_present", "i8"),
        ("n_planes", "i8"),
        ("tie", "f8"),
        ("min_weight", "f8"),
        ("terms", "f8"),
    ],
    align=True,
)


class Found(NamedTuple):
    """Each slot's best test at the node in hand. All are float64, so that a panel is stored at once."""

    merit: np.ndarray  # The weighted impurity removed, or NO_TEST.
    cut: np.ndarray  # The last level, or last place in the sorted list, that goes left.
    ceiling: np.ndarray  # No test of a counted categorical column has more merit than this.
    gaps_left: np.ndarray
    left_weight: np.ndarray
    known_weight: np.ndarray
    n_cuts: np.ndarray
    branch_terms: np.ndarray  # The sum of w log w over the branches and the gaps, for split information.


# A category that occurs at the node in hand; the gaps, if any, are listed last as one more.
LEVEL = np.dtype([("source", "i8"), ("rows", "f8"), ("weight", "f8"), ("branch", "i8")])

# A child of the node in hand. `rows` and `weight` leave out the gaps that are spread.
BRANCH = np.dtype([("rows", "i8"), ("weight", "f8"), ("start", "i8"), ("filled", "i8"), ("run", "i8")])


class Scratch(NamedTuple):
    histograms: np.ndarray  # By layer and plane, then by lane.
    tallies: np.ndarray  # By class.
    planes: np.ndarray  # The classes present (plane 0 in regression), then the planes of rows and weight.
    place_of_class: np.ndarray
    totals: np.ndarray  # This and the next three are by plane.
    left: np.ndarray
    right: np.ndarray
    axis: np.ndarray
    levels: np.ndarray
    level_sums: np.ndarray  # By level, then by class present.
    keys: np.ndarray
    sorter: SortBuffers
    branches: np.ndarray
    branch_of_code: np.ndarray
    draw_order: np.ndarray
    deviations: np.ndarray  # This and the next three are by place in the node. It shares memory with `spare`.
    branch_of_place: np.ndarray
    moved: np.ndarray
    spare: np.ndarray
    notes: np.ndarray  # Two rows, by place in a STRETCH.


class Growth(NamedTuple):
    policy: Policy
    columns: Columns
    sample: Sample
    draft: Draft
    found: Found
    scratch: Scratch
    status: np.ndarray
    visits: np.ndarray
    current: np.ndarray
