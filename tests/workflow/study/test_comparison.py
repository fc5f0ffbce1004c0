from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from shared_data import UCI, needs_shared
from sklearn.metrics import precision_recall_fscore_support

from phishtree import ID3Classifier, read_table
from phishtree.learn.cross_validation import cross_predict
from phishtree.learn.repeats import find_repeats
from phishtree.learn.settings import Settings
from phishtree.phishing.uci import describe, open_model
from phishtree.phishing.uci.subject import UCI_SUBJECT
from phishtree.table.frames import to_table
from phishtree.workflow.preparing import prepare
from phishtree.workflow.study import comparison, wording
from phishtree.workflow.study.candidates import Estimate
from phishtree.workflow.study.comparison import TREES, run_study


def dataset(X, y):
    return prepare(pl.DataFrame(X).with_columns(label=pl.Series(y)).write_csv().encode())


def noise(n_rows, copies=1):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(n_rows, 4)), random.integers(2, size=n_rows)
    return dataset(np.tile(X, (copies, 1)), np.tile(y, copies))


def test_equal_rows_share_a_group_missing_values_included():
    X = np.random.default_rng(0).choice([0.0, 1.5, np.nan], (200, 4))
    keys = [str(row) for row in X]
    repeats = find_repeats(to_table(X))
    assert repeats.groups.tolist() == [keys.index(key) for key in keys]
    assert repeats.n_rows == len(keys) - len(set(keys))


def test_copies_of_noise_fool_random_folds_alone():
    study = run_study(noise(1000, copies=3), TREES)
    assert study.trees[0].random.accuracy.value > 0.95
    assert all(
        candidate.unseen.accuracy.value < 0.55 for candidate in study.trees
    )  # Nor does any pruning see the test fold.
    assert study.recommended.nodes < study.trees[0].nodes / 2
    assert "2,000 of the 3,000 rows" in wording.why_two_accuracies(study)


def test_natural_repeats_are_judged_on_random_folds():
    X = np.array([*product([0, 1], repeat=3)] * 8)
    study = run_study(dataset(X, X.sum(axis=1) >= 2), TREES)
    assert study.recommended.random.accuracy.value == 1 > study.recommended.unseen.accuracy.value
    assert "random folds decide" in wording.why_two_accuracies(study)


def test_without_repeats_the_folds_run_once(monkeypatch):
    calls, predict = [], comparison.predict_held_out
    monkeypatch.setattr(comparison, "predict_held_out", lambda *given: calls.append(given) or predict(*given))
    study = run_study(noise(50), TREES[:2])
    assert len(calls) == 2 and "unseen" not in wording.header(study)
    assert all(row["accuracy"] == row["unseen_accuracy"] for row in study.to_list())


def test_scores_are_those_of_a_plain_loop():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 3))
    y = np.digitize(X[:, 0] + random.normal(size=150) / 2, [-0.5, 0.8])
    study = run_study(dataset(X, y), [Settings("id3", "post")])
    predicted, tests = np.empty_like(y), [study.random_folds == fold for fold in range(10)]
    for test in tests:
        predicted[test] = ID3Classifier(pruning="post").fit(X[~test], y[~test]).predict(X[test])
    scores, by_fold = study.candidates[0].random, [np.mean(predicted[test] == y[test]) for test in tests]
    assert scores.accuracy.value == np.mean(predicted == y)
    assert scores.accuracy.standard_error == pytest.approx(np.std(by_fold, ddof=1) / 10**0.5)
    assert scores.of_classes == pytest.approx(precision_recall_fscore_support(y, predicted, average="macro")[:3])


@pytest.fixture(scope="module")
def recommend():
    """Gives the size of the tree recommended among some of given Brier score, size and AUC in standard errors."""
    study = run_study(noise(20), TREES[:1])
    [template] = study.candidates

    def candidate(brier, nodes, auc_above_chance=9, is_ensemble=False):
        of_probabilities = template.unseen.of_probabilities._replace(auc_above_chance=auc_above_chance)
        scores = template.unseen._replace(deciding=Estimate(brier, 0.02), of_probabilities=of_probabilities)
        return replace(template, unseen=scores, nodes=nodes, is_ensemble=is_ensemble)

    return lambda *figures: replace(study, candidates=[candidate(*each) for each in figures]).recommended.nodes


def test_the_smallest_single_tree_within_one_standard_error_is_recommended(recommend):
    assert recommend((0.1, 99), (0.115, 30), (0.125, 5), (0.01, 3, 9, True)) == 30


def test_one_leaf_is_never_recommended_over_a_tree_that_ranks_better(recommend):
    assert recommend((0.05, 1, 0), (0.06, 7, 1.5)) == 7
    assert recommend((0.05, 1, 0), (0.09, 300, 6)) == 300
    assert recommend((0.05, 1, 6), (0.06, 7, 6)) == 7  # The folds' trees split, though the final one does not.


def test_a_lucky_auc_does_not_win_a_large_tree_the_recommendation(recommend):
    assert recommend((0.25, 1, 0), (0.5, 300, 1.5)) == 1


def test_a_rare_outcome_gets_a_tree_with_risk_bands():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    study = run_study(dataset(X, random.random(3000) < np.where(X[:, 0] > 1, 0.2, 0.02)), TREES[12:])
    scores = study.judged(study.recommended).of_probabilities
    assert 1 < study.recommended.nodes < 15 and scores.roc_auc > 0.7 and not wording.warning(study)


def test_noise_is_said_to_be_no_better_than_the_base_rate():
    assert "no better than the base rate" in wording.warning(run_study(noise(300), TREES))


@pytest.fixture(scope="module")
def uci():
    return run_study(describe(prepare(UCI / "phishing-websites.arff")), subject=UCI_SUBJECT)


@needs_shared
def test_single_trees_reach_their_marks_on_the_uci_table(uci):
    assert uci.repeats.n_distinct == 5785 and not uci.repeats.are_natural
    assert max(candidate.random.accuracy.value for candidate in uci.trees) >= 0.964
    assert max(candidate.unseen.accuracy.value for candidate in uci.trees) >= 0.936


@needs_shared
@pytest.mark.parametrize(("algorithm", "on_random_folds"), [("forest", 0.971), ("boosted", 0.97)])
def test_ensembles_reach_their_marks_on_the_uci_table(uci, algorithm, on_random_folds):
    """Random folds reward memorising repeated rows, which boosting's early stopping does not."""
    [candidate] = [candidate for candidate in uci.ensembles if candidate.settings.algorithm == algorithm]
    assert candidate.random.accuracy.value >= on_random_folds and candidate.unseen.accuracy.value >= 0.952


@needs_shared
def test_recall_is_that_of_phishing(uci):
    shares, _ = cross_predict(uci.data.table, uci.data.target, uci.recommended.settings, uci.random_folds)
    is_phishing = (read_table(UCI / "phishing-websites.arff")[1].cast(str) == "-1").to_numpy()
    caught = uci.data.target.classes[shares.argmax(axis=1)][is_phishing] == "phishing"
    assert uci.recommended.random.of_classes.recall == caught.mean()


@needs_shared
def test_the_shipped_tree_is_the_recommended_one(uci):
    shipped, fresh = open_model("uci"), uci.model
    assert (shipped.algorithm, shipped.n_nodes) == (fresh.algorithm, fresh.n_nodes), "run scripts/rebuild_uci.py"
    assert np.allclose(shipped.predict_proba(uci.data.table), fresh.predict_proba(uci.data.table))


@needs_shared
def test_id3_post_pruned_on_the_test_rows_matches_the_thesis():
    (X, y), (X_test, y_test) = (read_table(UCI / f"thesis-{part}.arff") for part in ("train", "test"))
    model = ID3Classifier(pruning="post").fit(X, y, X_val=X_test, y_val=y_test)
    assert model.score(X_test, y_test) >= 0.95 and model.get_n_nodes() <= 260
