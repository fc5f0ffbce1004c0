"""The best threshold of a presorted feature: one sweep along its sorted index, eight thresholds at a time."""

import numpy as np

from phishtree.learn.exact.impurity import gain_of_one_sum, is_quadratic, proxy, proxy_of_two, scores_by_one_sum, term
from phishtree.learn.exact.sample import label_of, row_of
from phishtree.learn.exact.splitting.limits import allows_means, large_enough, meets_side_share
from phishtree.learn.exact.state import CHUNK_ROWS, MASK_BITS, NO_SPLIT, GrowerState
from phishtree.learn.kernel_types import Floats, Record
from phishtree.learn.simd.masked import gather, is_odd, popcount, to_bitmask, trailing_zeros
from phishtree.learn.simd.reductions import broadcast_last, extract_lane, horizontal_max, prefix_sum, running_sum
from phishtree.learn.simd.strided import cell
from phishtree.learn.simd.vectors import WIDTH, broadcast, load, store, where
from phishtree.learn.simd.words import N_WORDS, load_words, low_bits
from phishtree.runtime.kernels import helper, inlined


@inlined
def sorted_index_of(state: GrowerState, task: Record, feature: int) -> np.ndarray:
    return state.sample.sorted_index[feature - state.features.first_presorted][task.start :]


@inlined
def value_of(state: GrowerState, task: Record, feature: int, entry: int) -> float:
    """The value behind one entry of a sorted index."""
    row = row_of(state.sample.rows[task.start + (entry >> 1)])
    return cell(state.features.cells, row, state.features.column_of[feature])


@helper
def count_known(state: GrowerState, task: Record, feature: int) -> int:
    """Missing values are the last run of a sorted index."""
    index, n_known = sorted_index_of(state, task, feature), task.n_rows
    if state.features.stats[feature].has_missing and np.isnan(value_of(state, task, feature, index[n_known - 1])):
        while n_known > N_WORDS and not low_bits(load_words(index, n_known - N_WORDS, 2**N_WORDS - 1)):
            n_known -= N_WORDS
        n_known -= 1
        while not index[n_known] & 1:
            n_known -= 1
    return n_known


@inlined
def is_constant(state: GrowerState, task: Record, feature: int) -> bool:
    """Whether the feature is known to have one value at the node. Its sorted index is then no longer kept."""
    number = feature - state.features.first_presorted
    return number < MASK_BITS and task.constant_features >> number & 1 == 1


@helper
def prepare_sweeps(state: GrowerState, task: Record) -> None:
    """Note the features that have become constant, and what the sweeps will look up for each row."""
    for number in range(min(len(state.sample.sorted_index), MASK_BITS)):
        index = state.sample.sorted_index[number][task.start :]
        if not task.constant_features >> number & 1 and _is_one_run(index, task.n_rows):
            task.constant_features |= 1 << number
    if scores_by_one_sum(state) or state.policy.is_monotonic:
        _measure_deviations(state, task)


@inlined
def _is_one_run(index: np.ndarray, n_rows: int) -> bool:
    rank, flags = 1, index[1] & 1
    while rank < n_rows and not flags:
        flags = low_bits(load_words(index, rank, (1 << min(n_rows - rank, N_WORDS)) - 1))
        rank += N_WORDS
    return not flags


@inlined
def _measure_deviations(state: GrowerState, task: Record) -> None:
    """Each row's weighted distance from the node's mean, worked out once for all the features."""
    sample, deviations = state.sample, state.deviations
    if sample.is_regression:
        targets, mean = sample.targets[task.start :], state.node[0].mean
        for position in range(task.n_rows):
            deviations[position] = targets[position] - mean
    else:
        items, first_class = sample.rows[task.start :], state.histograms.channels[0]
        mean = state.totals.node[first_class] / task.weight
        for position in range(task.n_rows):
            deviations[position] = (label_of(items[position]) == first_class) - mean
    if sample.weighted:
        weights = sample.weights[task.start :]
        for position in range(task.n_rows):
            deviations[position] *= weights[position]


@helper
def search_presorted(state: GrowerState, task: Record, feature: int, to_beat: float) -> None:
    """Record the feature's best threshold, if its gain exceeds `to_beat`."""
    n_known = count_known(state, task, feature) if state.features.stats[feature].has_missing else task.n_rows
    state.splits.gain[feature] = NO_SPLIT
    tries_both_sides = n_known < task.n_rows and not state.policy.fractional_missing
    for side in range(2 if tries_both_sides else 1):
        missing_left = side == 1
        to_beat = max(to_beat, state.splits.gain[feature] + state.node[0].tie)
        if not scores_by_one_sum(state):
            _sweep_classes(state, task, feature, n_known, missing_left, to_beat)
        elif is_quadratic(state) and not state.sample.weighted:  # Constants give the usual cases loops of their own.
            _sweep_one_sum(state, task, feature, n_known, missing_left, to_beat, True, False)
        elif is_quadratic(state):
            _sweep_one_sum(state, task, feature, n_known, missing_left, to_beat, True, True)
        else:
            _sweep_one_sum(state, task, feature, n_known, missing_left, to_beat, False, state.sample.weighted)


@inlined
def _count_candidates(state: GrowerState, task: Record, n_known: int, missing_left: bool) -> int:
    """A split may follow each known value. After the last, only missing values sent right can form the other side."""
    missing_right = n_known < task.n_rows and not missing_left and not state.policy.fractional_missing
    return n_known if missing_right else n_known - 1


@inlined
def _sweep_one_sum(
    state: GrowerState,
    task: Record,
    feature: int,
    n_known: int,
    missing_left: bool,
    to_beat: float,
    quadratic: bool,
    weighted: bool,
) -> None:
    index, deviations, weight = sorted_index_of(state, task, feature), state.deviations, task.weight
    weights = state.sample.weights[task.start :]
    n_missing_left = task.n_rows - n_known if missing_left else 0
    missing_sum = missing_weight = 0.0
    for rank in range(n_known, n_known + n_missing_left):
        missing_sum += deviations[index[rank] >> 1]
        missing_weight += weights[index[rank] >> 1] if weighted else 1.0

    sum_before, weight_before = broadcast(missing_sum), broadcast(missing_weight)
    one_to_eight = prefix_sum(broadcast(1.0))
    n_candidates = _count_candidates(state, task, n_known, missing_left)
    for rank in range(0, n_candidates, WIDTH):
        lanes = (1 << min(n_candidates - rank, WIDTH)) - 1
        left_sum, sum_before = running_sum(sum_before, gather(deviations, index, rank, lanes))
        if weighted:
            left_weight, weight_before = running_sum(weight_before, gather(weights, index, rank, lanes))
        else:
            left_weight, weight_before = weight_before + one_to_eight, weight_before + WIDTH
        numerator, denominator = gain_of_one_sum(state, quadratic, left_sum, left_weight, weight)
        # A split can fall only before a new value. No gain is negative, so -1 stands in for minus infinity.
        valid = (numerator > max(to_beat, -1.0) * denominator) & is_odd(index, rank + 1, lanes)
        if to_bitmask(valid):
            left_rows = one_to_eight + (n_missing_left + rank)
            valid &= large_enough(state, left_rows, left_weight)
            valid &= large_enough(state, task.n_rows - left_rows, weight - left_weight)
            valid &= allows_means(state, state.features.monotonic[feature], left_sum, left_weight, weight)
            gain = where(valid, numerator / denominator, NO_SPLIT)
            to_beat = _record_best(state, feature, gain, left_weight, rank, missing_left, to_beat)


@helper
def _sweep_classes(
    state: GrowerState, task: Record, feature: int, n_known: int, missing_left: bool, to_beat: float
) -> None:
    """Moving one row changes one class's term on each side, so a step costs the same for any number of classes."""
    policy, index = state.policy, sorted_index_of(state, task, feature)
    weights, weighted = state.sample.weights[task.start :], state.sample.weighted
    left_before, right_before = state.totals.before_move[0], state.totals.before_move[1]
    n_missing_left = task.n_rows - n_known if missing_left else 0
    n_rows = n_known if policy.fractional_missing else task.n_rows
    start_weight, weight, start_left_terms, start_right_terms = _start_sweep(
        state, task, feature, n_known, missing_left
    )
    node_proxy = proxy(state, start_right_terms if policy.fractional_missing else state.node[0].terms, weight)

    weight_before = broadcast(start_weight)
    left_terms_before, right_terms_before = broadcast(start_left_terms), broadcast(start_right_terms)
    one_to_eight = prefix_sum(broadcast(1.0))
    n_candidates = _count_candidates(state, task, n_known, missing_left)
    n_thresholds = 0
    direction, left_deviation = state.features.monotonic[feature], broadcast(0.0)
    if direction != 0:
        for rank in range(n_known, n_known + n_missing_left):
            left_deviation = left_deviation + state.deviations[index[rank] >> 1]
    for rank in range(0, n_candidates, WIDTH):
        if rank % CHUNK_ROWS == 0:
            _move_chunk_left(state, task, index[rank:], min(n_candidates - rank, CHUNK_ROWS))
        lanes = (1 << min(n_candidates - rank, WIDTH)) - 1
        moved = gather(weights, index, rank, lanes) if weighted else broadcast(1.0)
        on_left, on_right = load(left_before, rank % CHUNK_ROWS), load(right_before, rank % CHUNK_ROWS)
        left_change = term(state, on_left + moved) - term(state, on_left)
        right_change = term(state, on_right - moved) - term(state, on_right)
        left_terms, left_terms_before = running_sum(left_terms_before, left_change)
        right_terms, right_terms_before = running_sum(right_terms_before, right_change)
        left_weight, weight_before = running_sum(weight_before, moved)
        left_rows, right_weight = one_to_eight + (n_missing_left + rank), weight - left_weight

        valid = is_odd(index, rank + 1, lanes)  # A split can fall only before a new value.
        valid &= large_enough(state, left_rows, left_weight) & large_enough(state, n_rows - left_rows, right_weight)
        if direction != 0:
            left_deviation = broadcast_last(left_deviation) + prefix_sum(gather(state.deviations, index, rank, lanes))
            valid &= allows_means(state, direction, left_deviation, left_weight, weight)
        if policy.min_side_share > 0:
            valid &= meets_side_share(state, left_weight, right_weight, weight)
        if policy.penalises_thresholds:
            n_thresholds += popcount(to_bitmask(valid))
        if is_quadratic(state) or to_bitmask(valid):  # Logarithms cost more than a mispredicted branch.
            gain = proxy_of_two(state, left_terms, left_weight, right_terms, right_weight) - node_proxy
            gain = where(valid, gain, NO_SPLIT)
            to_beat = _record_best(state, feature, gain, left_weight, rank, missing_left, to_beat)
    state.splits.known_weight[feature] = weight
    state.splits.n_thresholds[feature] = n_thresholds


@inlined
def _start_sweep(
    state: GrowerState, task: Record, feature: int, n_known: int, missing_left: bool
) -> tuple[float, float, float, float]:
    """Put every known row on the right. Give the left side's weight, both sides' weight, and each side's terms."""
    left, swept, channels = state.totals.left, state.totals.swept, state.histograms.channels
    n_amounts = state.node[0].n_amounts
    for amount in range(n_amounts):
        left[channels[amount]] = 0.0
        swept[channels[amount]] = state.totals.node[channels[amount]]
    if n_known == task.n_rows or not (missing_left or state.policy.fractional_missing):
        return 0.0, task.weight, 0.0, state.node[0].terms

    # The missing values go left, or else stay out of the sweep.
    sample, index = state.sample, sorted_index_of(state, task, feature)
    missing_weight = 0.0
    for rank in range(n_known, task.n_rows):
        at = task.start + (index[rank] >> 1)
        weight = sample.weights[at] if sample.weighted else 1.0
        if missing_left:
            left[label_of(sample.rows[at])] += weight
        else:
            swept[label_of(sample.rows[at])] -= weight
        missing_weight += weight
    left_terms = right_terms = 0.0
    for amount in range(n_amounts):
        label = channels[amount]
        left_terms += term(state, left[label])
        right_terms += term(state, swept[label] - left[label])
    if missing_left:
        return missing_weight, task.weight, left_terms, right_terms
    return 0.0, task.weight - missing_weight, left_terms, right_terms


@inlined
def _move_chunk_left(state: GrowerState, task: Record, index: np.ndarray, n_rows: int) -> None:
    """Note how much of each row's own class lay on either side before it moved. This part cannot be vectorised."""
    items = state.sample.rows[task.start :]
    weights, weighted = state.sample.weights[task.start :], state.sample.weighted
    left, swept = state.totals.left, state.totals.swept
    left_before, right_before = state.totals.before_move[0], state.totals.before_move[1]
    if state.sample.n_outputs <= WIDTH:  # A sum in a register is ready for the next row sooner than one in memory.
        lanes, labels = load(left, 0), prefix_sum(broadcast(1.0)) - 1.0
        for rank in range(n_rows):
            position = index[rank] >> 1
            label = label_of(items[position])
            on_left = extract_lane(lanes, label)
            lanes = where(labels == label, lanes + (weights[position] if weighted else 1.0), lanes)
            left_before[rank], right_before[rank] = on_left, swept[label] - on_left
        store(left, 0, lanes)
        return
    for rank in range(n_rows):
        position = index[rank] >> 1
        label = label_of(items[position])
        on_left = left[label]
        left[label] = on_left + (weights[position] if weighted else 1.0)
        left_before[rank], right_before[rank] = on_left, swept[label] - on_left


@inlined
def _record_best(
    state: GrowerState, feature: int, gain: Floats, left_weight: Floats, rank: int, missing_left: bool, to_beat: float
) -> float:
    """Record the best of eight splits if it beats those so far, and give the new gain to beat."""
    splits, tie = state.splits, state.node[0].tie
    while to_bitmask(gain > to_beat):
        better = to_bitmask(gain > to_beat)
        if not state.policy.keeps_first_tied_threshold:  # Go straight to the highest.
            better &= to_bitmask(gain >= horizontal_max(gain) - tie)
        lane = trailing_zeros(better)
        splits.gain[feature] = extract_lane(gain, lane)
        splits.left_weight[feature] = extract_lane(left_weight, lane)
        splits.last_left[feature] = rank + lane
        splits.missing_left[feature] = missing_left
        to_beat = extract_lane(gain, lane) + tie
    return to_beat
