"""Boosting on rows that arrive in batches. Only their one-byte bins and targets are kept."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from phishtree.learn.boosting.binning import bin_columns, find_features, has_missing
from phishtree.learn.boosting.booster import Booster, with_features
from phishtree.learn.boosting.bundling import bundle_features
from phishtree.learn.boosting.loss import loss_for
from phishtree.learn.boosting.target_encoding import N_FOLDS, NO_FOLD, Outcomes
from phishtree.learn.fitted import FittedTrees
from phishtree.learn.monotonic import monotonic_directions
from phishtree.learn.repeats import find_repeats, hash_rows
from phishtree.learn.training_set import TrainingSet, scale_weights
from phishtree.table.typed import Table, Target

# Each row draws one of this many lots, which settles whether it is held out.
N_LOTS = 2**16


class StreamedRows:
    """Up to `most_rows` rows, in the bins that a sample of them suggests."""

    def __init__(self, sample: TrainingSet, batches: Iterable[tuple[Table, np.ndarray]], most_rows: int) -> None:
        self.settings, self._columns, self._threads = sample.settings, sample.table.columns, sample.threads
        loss_for(self.settings, sample.target)  # These two raise any error before the long part.
        monotonic_directions(self.settings.monotonic_cst, self._columns, sample.target)
        self._features = find_features(sample.table, self.settings.max_bins, self._threads)
        bins = [np.empty(most_rows, np.uint8 if feature else np.int32) for feature in self._features]
        classes = sample.target.classes
        targets = np.empty(most_rows, np.float64 if classes is None else np.min_scalar_type(len(classes)))
        random = np.random.default_rng(self.settings.random_state)
        lots = random.integers(0, N_LOTS, most_rows, np.uint16)
        # Equal rows draw the same lot, unless rows repeat by nature.
        lot_of_hash = None if find_repeats(sample.table).are_natural else random.permutation(N_LOTS)
        n_rows = 0
        for table, batch_targets in batches:
            rows = slice(n_rows, n_rows + len(table))
            for whole, part in zip(bins, bin_columns(table, self._features, self._threads), strict=True):
                whole[rows] = part
            targets[rows] = batch_targets
            if lot_of_hash is not None:
                lots[rows] = lot_of_hash[hash_rows(table) % N_LOTS]
            n_rows = rows.stop
        self._bins, self._lots = [each[:n_rows] for each in bins], lots[:n_rows]
        self.target = replace(sample.target, values=targets[:n_rows])

    def fit(self, weights: np.ndarray | None, test_share: float) -> tuple[FittedTrees, Target, np.ndarray]:
        """Trees from all the rows; then the targets of the test rows, and raw scores from a fit without them.

        It can be called only once, since it gives up the bins as it lays them out.
        """
        settings, lots = self.settings, self._lots
        if weights is not None:
            weights = scale_weights(weights, settings)
        is_test = lots >= N_LOTS - round(test_share * N_LOTS)
        stopping_share = settings.held_out_fraction if settings.early_stopping else 0
        held_out = (lots < stopping_share * N_LOTS) & ~is_test

        def outcomes() -> Outcomes:
            folds = np.where(held_out | is_test, np.uint16(NO_FOLD), lots % N_FOLDS)
            return Outcomes(self.target, weights, folds, settings.loss)

        missing = tuple(map(has_missing, self._bins))
        binned = with_features(self._columns, self._features, self._bins, outcomes)
        table = bundle_features(self._columns, binned, self._threads, saves_memory=True)
        del binned, self._bins
        booster = Booster(table, self.target, weights, settings)
        if is_test.any():
            booster.fit(~is_test, held_out)
        test_scores = booster.scores[:, is_test].T
        booster.fit(np.ones(len(lots), bool), held_out)
        test_values = self.target.values[is_test].astype(np.float64 if self.target.classes is None else np.int64)
        return booster.result(missing), replace(self.target, values=test_values), test_scores
