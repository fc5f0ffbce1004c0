"""Scores of probabilities, and the warning for a model that does no better than the base rate."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

from phishtree.table.typed import Target
from phishtree.workflow.scoring import score

RANDOM = np.random.default_rng(0)
RISK = RANDOM.choice([0.02, 0.2], 2000)
ACTUAL = (RANDOM.random(2000) < RISK).astype(np.int64)


def scores_of(risk, **options):
    return score(Target("y", ACTUAL, np.array(["good", "bad"])), np.column_stack([1 - risk, risk]), **options)


def test_true_risks_beat_the_base_rate_though_accuracy_cannot_tell():
    scores = scores_of(RISK)
    assert scores.accuracy == scores.baseline and scores.beats_base_rate and scores.warning is None
    assert scores.log_loss == pytest.approx(log_loss(ACTUAL, RISK))
    assert scores.baseline_log_loss == pytest.approx(log_loss(ACTUAL, np.full(2000, ACTUAL.mean())))


def test_the_base_rate_does_not_beat_itself():
    assert scores_of(np.full(2000, ACTUAL.mean())).warning.startswith("This model does no better than the base rate")


def test_a_good_ranking_with_bad_probabilities_is_told_apart():
    assert "ranks rows better than chance, but" in scores_of(RISK * 4.9).warning


def test_an_accurate_model_that_is_sometimes_certain_and_wrong_beats_the_base_rate():
    scores = scores_of((ACTUAL ^ (np.arange(2000) % 40 == 0)).astype(float))
    assert scores.log_loss > scores.baseline_log_loss and scores.warning is None


def test_auc_is_the_mean_over_the_folds():
    folds = np.arange(2000) % 4
    expected = np.mean([roc_auc_score(ACTUAL[folds == fold], RISK[folds == fold]) for fold in range(4)])
    assert scores_of(RISK + folds / 10, folds=folds).roc_auc == pytest.approx(expected)
    assert scores_of(RISK, folds=np.arange(2000)).roc_auc == pytest.approx(roc_auc_score(ACTUAL, RISK))


def test_weights_count_in_the_scores_but_not_in_the_rows():
    weights = np.where(ACTUAL, 2.5, 1)
    scores = scores_of(RISK, weights=weights)
    assert scores.accuracy == pytest.approx(accuracy_score(ACTUAL, RISK > 0.5, sample_weight=weights))
    assert [each.rows for each in scores.classes] == np.bincount(ACTUAL).tolist()


def test_rows_of_one_class_have_no_auc_and_no_warning():
    scores = score(Target("y", np.zeros(3, np.int64), np.array(["a", "b"])), np.full((3, 2), 0.5))
    assert scores.roc_auc is None and scores.warning is None


def test_a_regression_that_is_no_better_than_the_mean_says_so():
    assert "always predicting the mean" in score(Target("y", RISK), np.full((2000, 1), 0.5)).warning
