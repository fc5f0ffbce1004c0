"""Scores and folds, against scikit-learn's."""

import numpy as np
import pytest
from random_tables import mixed_table
from sklearn import metrics as theirs

from phishtree.learn import metrics
from phishtree.learn.folds import assign_folds
from phishtree.learn.measures import rank_columns
from phishtree.table.typed import Column, Table, Target


def test_scores():
    random = np.random.default_rng(0)
    actual, predicted, scores = random.integers(0, 3, 200), random.integers(0, 4, 200), random.random(200).round(1)
    confusion = metrics.confusion_matrix(actual, predicted, 5)
    expected = theirs.precision_recall_fscore_support(actual, predicted, average="macro", zero_division=0)[:3]
    assert metrics.class_scores(confusion) == pytest.approx(expected)
    assert metrics.class_scores(confusion, 1).f1 == pytest.approx(theirs.f1_score(actual == 1, predicted == 1))
    assert metrics.roc_curve(actual == 1, scores).area == pytest.approx(theirs.roc_auc_score(actual == 1, scores))
    assert metrics.r2(actual, scores) == pytest.approx(theirs.r2_score(actual, scores))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_weighted_scores_of_probabilities(n_classes):
    random = np.random.default_rng(0)
    actual, weights = random.integers(0, n_classes, 300), random.random(300)
    probabilities = random.multinomial(5, np.ones(n_classes) / n_classes, 300) / 5  # With ties and zeros.
    given = probabilities[:, 1] if n_classes == 2 else probabilities
    assert [
        np.average(metrics.log_losses(actual, probabilities), weights=weights),
        np.average(metrics.brier_scores(actual, probabilities), weights=weights),
        metrics.roc_auc(actual, probabilities, weights),
        metrics.r2(actual, probabilities[:, 0], weights),
    ] == pytest.approx(
        [
            theirs.log_loss(actual, given, sample_weight=weights),
            theirs.brier_score_loss(actual, given, sample_weight=weights),
            theirs.roc_auc_score(actual, given, sample_weight=weights, multi_class="ovr"),
            theirs.r2_score(actual, probabilities[:, 0], sample_weight=weights),
        ]
    )


def test_folds_spread_classes_and_keep_groups_together():
    _, target = mixed_table(0, 600, 3)
    assert set(np.bincount(assign_folds(target, 10, 0) * 3 + target.values)) == {20}
    assert np.ptp(assign_folds(target, 10, 0, np.arange(600) // 4).reshape(-1, 4), axis=1).max() == 0


def test_ranking_splits_numbers_where_the_gain_is_highest():
    columns = Column("noise", "categorical", ("a", "b")), Column("size"), Column("flat")
    table = Table(columns, np.array([[0, 1, 7], [1, 2, 7], [0, 5, 7], [1, 9, 7]]))
    best, *rest = rank_columns(table, Target("y", np.array([0, 0, 1, 1]), np.arange(2)))
    assert (best.name, best.gain, best.gain_ratio, best.gini_index, best.threshold) == ("size", 1, 1, 0, 3)
    assert [(each.gain, each.gini_index) for each in rest] == [(0, 0.5), (0, 0.5)]
