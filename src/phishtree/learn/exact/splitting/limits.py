"""Which splits are allowed: how small a branch may be, and where its mean may lie. These take scalars or vectors."""

from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Floats
from phishtree.learn.simd.vectors import where
from phishtree.runtime.kernels import inlined

# This much weight satisfies `Policy.min_side_share`, however large the node.
SIDE_WEIGHT_CAP = 25.0
# A side's targets must add up to more than this share of the node's, or they may be all zero but for rounding.
LEAST_TARGET_SHARE = 1e-10


@inlined
def large_enough(state: GrowerState, n_rows: Floats, weight: Floats) -> Floats:
    return (n_rows >= state.policy.min_leaf_rows) & (weight >= state.node[0].min_weight)


@inlined
def meets_side_share(state: GrowerState, left_weight: Floats, right_weight: Floats, known_weight: Floats) -> Floats:
    """C4.5's further rule for the lighter side of a threshold. The two weights must be vectors."""
    lighter = where(left_weight > right_weight, right_weight, left_weight)
    wanted, slack = known_weight * state.policy.min_side_share, state.policy.tie_tolerance
    return (lighter >= wanted - slack) | (lighter >= SIDE_WEIGHT_CAP - slack)


@inlined
def allows_means(
    state: GrowerState, direction: Floats, left_deviation: Floats, left_weight: Floats, weight: float
) -> Floats:
    """Whether a split follows a monotonic `direction` and, if the criterion needs that, leaves both means positive."""
    allowed = direction * left_deviation <= 0.0
    if state.policy.needs_positive_means:
        total = weight * state.node[0].mean
        left_total = left_deviation + left_weight * state.node[0].mean
        allowed &= (left_total > LEAST_TARGET_SHARE * total) & (left_total < (1 - LEAST_TARGET_SHARE) * total)
    return allowed
