"""How small a branch may be. These take scalars or vectors."""

from phishtree.learn.exact.state import GrowerState
from phishtree.learn.kernel_types import Floats
from phishtree.learn.simd.vectors import where
from phishtree.runtime.kernels import inlined

# This much weight satisfies `Policy.min_side_share`, however large the node.
SIDE_WEIGHT_CAP = 25.0


@inlined
def large_enough(state: GrowerState, n_rows: Floats, weight: Floats) -> Floats:
    return (n_rows >= state.policy.min_leaf_rows) & (weight >= state.node[0].min_weight)


@inlined
def meets_side_share(state: GrowerState, left_weight: Floats, right_weight: Floats, known_weight: Floats) -> Floats:
    """C4.5's further rule for the lighter side of a threshold. The two weights must be vectors."""
    lighter = where(left_weight > right_weight, right_weight, left_weight)
    wanted, slack = known_weight * state.policy.min_side_share, state.policy.tie_tolerance
    return (lighter >= wanted - slack) | (lighter >= SIDE_WEIGHT_CAP - slack)
