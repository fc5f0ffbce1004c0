"""C4.5's choice among features: the best gain ratio among splits of at least average gain."""

from phishtree.learn.exact.impurity import log2, x_log2_x
from phishtree.learn.exact.state import NO_FEATURE, NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.vectors import WIDTH, load, store, where
from phishtree.runtime.kernels import helper, inlined

# A gain may fall short of the average by this much.
AVERAGE_GAIN_SLACK = 1e-3


@helper
def choose_by_gain_ratio(state: GrowerState, task: Record) -> tuple[int, float]:
    """The winning feature or NO_FEATURE, and its gain ratio. Every feature must have been searched."""
    _compute_gain_ratios(state, task.weight)
    features, policy = state.features, state.policy
    gains, ratios = state.splits.penalised_gain, state.splits.gain_ratio

    total_gain, n_averaged = 0.0, 0
    for column in range(len(features.feature_of)):
        feature = features.feature_of[column]
        is_averaged = (gains[feature] > NO_SPLIT) & (features.n_levels[feature] < policy.max_averaged_levels)
        total_gain += gains[feature] if is_averaged else 0.0
        n_averaged += is_averaged
    if n_averaged == 0:
        return NO_FEATURE, 0.0

    least_gain = total_gain / n_averaged - AVERAGE_GAIN_SLACK
    winner, best_ratio = NO_FEATURE, 0.0
    for column in range(len(features.feature_of)):
        feature = features.feature_of[column]
        if (gains[feature] >= least_gain) & (ratios[feature] > best_ratio + policy.tie_tolerance):
            winner, best_ratio = feature, ratios[feature]
    return winner, best_ratio


@inlined
def _compute_gain_ratios(state: GrowerState, weight: float) -> None:
    """Gain ratio is gain over split information: the entropy of the branches' sizes, missing values as one more."""
    splits, tolerance = state.splits, state.policy.tie_tolerance
    node_term = x_log2_x(weight)
    for feature in range(0, len(state.features.column_of), WIDTH):
        is_categorical = load(state.features.n_levels, feature) > 0.0
        left, known = load(splits.left_weight, feature), load(splits.known_weight, feature)
        threshold_terms = x_log2_x(left) + x_log2_x(known - left) + x_log2_x(weight - known)
        branch_terms = where(is_categorical, load(splits.branch_terms, feature), threshold_terms)
        split_information = (node_term - branch_terms) / weight

        gain = load(splits.gain, feature)
        if state.policy.penalises_thresholds:  # Picking the best of many thresholds flatters a feature.
            gain = gain - where(is_categorical, 0.0, log2(load(splits.n_thresholds, feature)))
        gain = gain / weight
        store(splits.penalised_gain, feature, where(is_categorical | (gain > tolerance), gain, NO_SPLIT))
        store(splits.gain_ratio, feature, where(split_information > tolerance, gain / split_information, 0.0))
