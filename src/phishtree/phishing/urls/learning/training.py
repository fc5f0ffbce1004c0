"""Labelled links to a detector: grow the trees, then calibrate them on sites that they have not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.features.extraction import FEATURE_NAMES
from phishtree.phishing.urls.learning.examples import CLASSES
from phishtree.phishing.urls.learning.matrix import FeatureMatrix, build_matrix
from phishtree.phishing.urls.model.calibration import DECIMALS, Calibration, sigmoid
from phishtree.phishing.urls.results import BASE_RATE
from phishtree.table.typed import Column, Table, Target
from phishtree.tree.arrays import Tree
from phishtree.tree.model import Model

COLUMNS = tuple(map(Column, FEATURE_NAMES))
SETTINGS = Settings(
    algorithm="boosted",
    n_estimators=400,
    learning_rate=0.08,
    max_depth=6,
    max_leaf_nodes=64,
    l2_regularization=10.0,
    max_features=0.25,
    early_stopping=False,
)
MIN_SAMPLES_LEAF = 50
HELD_OUT_FOLD = 0
KNOWN_FEATURES = ("known_site", "listed_site", "official_site")
# Verdicts turn on the few legitimate links that score worst, so the trees are made to mind them more.
LEGITIMATE_WEIGHT = 3.0
# The shares of legitimate links on unknown sites that may be called phishing, and at least suspicious.
# Links from a source left out of training raised two to four times as many alarms, so these leave room.
FALSE_PHISHING = 0.0015
FALSE_SUSPICIOUS = 0.05
# In log-odds. On sources left out of training, probabilities fitted on held-out sites ran about this much too high.
NEW_SOURCE_SHIFT = -0.5


class HoldoutScore(NamedTuple):
    """How the detector did on the held-out sites, which also set its thresholds."""

    n_phishing: int
    n_legitimate: int
    caught: float
    false_alarms: float


def learn_detector(
    links: Sequence[str], phishing: np.ndarray, source: np.ndarray, seed: int = 0, source_weights: Sequence[float] = ()
) -> tuple[Detector, HoldoutScore]:
    """`links` are as `read_link` gives them; `source` numbers the lists that they came from.

    `source_weights`, if given, has a factor for the weights of each source.
    """
    factors = np.array(source_weights) if source_weights else np.ones(source.max(initial=0) + 1)
    lexicon, tables, matrix = build_matrix(links, phishing, source, seed, factors)
    held = (matrix.fold == HELD_OUT_FOLD) & matrix.collected
    holdout_model = _grow(matrix, matrix.fold != HELD_OUT_FOLD, seed)
    scores = holdout_model.scores(Table(COLUMNS, matrix.features[held]))[:, 0]
    calibration = _calibrate(scores, matrix, held)
    flagged = calibration.probabilities(scores) >= calibration.phishing
    truth = matrix.phishing[held]
    holdout = HoldoutScore(int(truth.sum()), int((~truth).sum()), flagged[truth].mean(), flagged[~truth].mean())
    return Detector(lexicon, tables, _grow(matrix, slice(None), seed), calibration), holdout


def _grow(matrix: FeatureMatrix, rows: np.ndarray | slice, seed: int) -> Model:
    target = Target("label", matrix.phishing[rows].astype(np.int32), CLASSES)
    leaf = int(np.clip(len(target) // 200, 2, MIN_SAMPLES_LEAF))
    settings = replace(SETTINGS, min_samples_leaf=leaf, random_state=seed)
    weights = matrix.weights * np.where(matrix.phishing, 1, LEGITIMATE_WEIGHT)
    model = train(Table(COLUMNS, matrix.features[rows]), target, settings, weights[rows])
    at_even_odds = model.baseline[0] + math.log(LEGITIMATE_WEIGHT)
    return replace(model, trees=tuple(map(_rounded, model.trees)), baseline=(at_even_odds,))


def _rounded(tree: Tree) -> Tree:
    """Every check reads the trees, and fewer digits are quicker to read."""
    weight = np.ceil(tree.weight)
    return replace(tree, value=tree.value.round(5), weight=weight, score=tree.score.round(2), gain=tree.gain.round())


def _calibrate(scores: np.ndarray, matrix: FeatureMatrix, held: np.ndarray) -> Calibration:
    """On unknown sites, where the probability matters. Known ones are easy, and would make it run high elsewhere."""
    known = matrix.features[held][:, [FEATURE_NAMES.index(name) for name in KNOWN_FEATURES]].any(axis=1)
    phishing = matrix.phishing[held]
    if len(np.unique(phishing[~known])) < 2:
        known[:] = False
    scores = scores[~known]
    phishing = phishing[~known]
    weights = matrix.weights[held][~known]
    slope, intercept = _platt(scores, phishing, weights)
    intercept += math.log(BASE_RATE / (1 - BASE_RATE)) + NEW_SOURCE_SHIFT
    calibration = Calibration(slope, round(intercept, 6), 0.5, 0.5)
    honest = ~phishing
    shares = [1 - FALSE_SUSPICIOUS, 1 - FALSE_PHISHING]
    thresholds = np.quantile(
        calibration.probabilities(scores[honest]), shares, weights=weights[honest], method="inverted_cdf"
    )
    # A few easy links could put the thresholds anywhere, so they are kept where the verdicts have their plain sense.
    suspicious, flagged = np.clip(thresholds + 10**-DECIMALS, (BASE_RATE, 0.5), (0.3, 0.95)).round(DECIMALS).tolist()
    return calibration._replace(suspicious=suspicious, phishing=flagged)


def _platt(scores: np.ndarray, phishing: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of a logistic regression on the scores, at even odds.

    An L2 penalty pulls it towards slope 1 and intercept 0, which matters when the links are few or separable.
    """
    weights = weights * len(weights) / 2 / np.bincount(phishing, weights)[phishing.astype(np.intp)]
    inputs = np.column_stack([scores, np.ones(len(scores))])
    unchanged = np.array([1.0, 0.0])
    line = unchanged.copy()
    penalty = 10.0
    for _ in range(25):  # Newton's method
        probabilities = sigmoid(inputs @ line)
        gradient = inputs.T @ (weights * (probabilities - phishing)) + penalty * (line - unchanged)
        hessian = inputs.T * (weights * probabilities * (1 - probabilities)) @ inputs + penalty * np.eye(2)
        line -= np.linalg.solve(hessian, gradient).clip(-0.25, 0.25)
    return max(round(float(line[0]), 6), 0.05), float(line[1])
