"""The whole booster against a plain NumPy one, on columns with few enough values to have a bin each."""

import numpy as np
import pytest

import phishtree as pt
from phishtree.learn.boosting import state

ROUNDS, RATE, L2, LEAVES, LEAF_ROWS = 4, 0.4, 2.0, 7, 3
TIE = 1 + 1e-7


def best_split(X, rows, gradient, hessian, least_hessian):
    def strength(side):
        return gradient[side].sum() ** 2 / (hessian[side].sum() + L2)

    best = (0.0, None, None)
    for column in X[rows].T:
        for missing_left in (False, True):
            for threshold in np.unique(column[~np.isnan(column)]):
                goes_left = (column <= threshold) | (np.isnan(column) & missing_left)
                sides = rows[goes_left], rows[~goes_left]
                if all(len(side) >= LEAF_ROWS and hessian[side].sum() >= least_hessian for side in sides):
                    gain = sum(map(strength, sides)) - strength(rows)
                    if gain > best[0] * TIE + 1e-7 * strength(rows):
                        best = (gain, *sides)
    return best


def grow(X, gradient, hessian, least_hessian):
    leaves = [np.arange(len(X))]
    while len(leaves) < LEAVES:
        splits = [best_split(X, rows, gradient, hessian, least_hessian) for rows in leaves]
        chosen = int(np.argmax([gain for gain, *_ in splits]))
        if splits[chosen][0] == 0:
            break
        leaves += splits[chosen][1:]
        del leaves[chosen]
    return leaves


def quantile_of(values, weights, quantile):
    order = values.argsort()
    return values[order][weights[order].cumsum().searchsorted(quantile * weights.sum())]


def boost(X, y, weights, loss, quantile=0.5):
    """Raw scores, by row and output."""
    targets = np.eye(3)[y] if loss == "multinomial" else y[:, None].astype(float)
    mean = np.average(targets, axis=0, weights=weights)
    if loss == "binomial":
        start = np.log(mean / (1 - mean))
    elif loss in ("multinomial", "poisson"):
        start = np.log(mean)
    else:
        start = mean if loss == "squared_error" else [quantile_of(y, weights, quantile)]
    scores = np.tile(start, (len(y), 1))
    is_pinball = loss in ("absolute_error", "quantile")
    least_hessian = min(10 / min(quantile, 1 - quantile), weights.sum() / 20) if is_pinball else 0.1
    for _ in range(ROUNDS):
        if loss in ("binomial", "multinomial"):
            odds = np.exp(scores)
            shares = odds / (1 + odds if loss == "binomial" else odds.sum(axis=1, keepdims=True))
            gradients, hessians = shares - targets, shares * (1 - shares)
        elif loss == "poisson":
            gradients, hessians = np.exp(scores) - targets, np.exp(scores)
        elif loss == "squared_error":
            gradients, hessians = scores - targets, np.ones_like(scores)
        else:
            gradients = (scores > targets) * (1 - quantile) - (scores < targets) * quantile
            hessians = np.ones_like(scores)
        for output, (gradient, hessian) in enumerate(zip(gradients.T * weights, hessians.T * weights, strict=True)):
            for rows in grow(X, gradient, hessian, least_hessian):
                value = -gradient[rows].sum() / (hessian[rows].sum() + L2)
                if is_pinball:
                    value = quantile_of(y[rows] - scores[rows, 0], weights[rows], quantile)
                elif loss == "poisson" and value > 0:
                    value = np.log1p(value)
                scores[rows, output] += RATE * value
    return scores


def make_table(seed, n_rows, loss):
    random = np.random.default_rng(seed)
    X = random.integers(0, [2, 3, 12, 20], (n_rows, 4)).astype(float)
    signal = X @ [1, -0.5, 0.2, 0.05] + X[:, 0] * (X[:, 3] > 9) + random.normal(size=n_rows)
    X[:, 1:3][random.random((n_rows, 2)) < 0.15] = np.nan
    if loss in ("binomial", "multinomial"):
        y = np.digitize(signal, [2.0] if loss == "binomial" else [1.0, 2.5])
    else:
        y = random.poisson(np.exp(signal / 2)).astype(float) if loss == "poisson" else signal
    return X, y, random.uniform(0.5, 3, n_rows)


def assert_same_scores(X, y, weights, loss):
    own = {"quantile": 0.8} if loss == "quantile" else {}
    model = pt.BoostedClassifier() if loss.endswith("nomial") else pt.BoostedRegressor(loss=loss, **own)
    model.set_params(n_estimators=ROUNDS, learning_rate=RATE, l2_regularization=L2, early_stopping=False)
    model.set_params(max_leaf_nodes=LEAVES, min_samples_leaf=LEAF_ROWS, max_depth=None, max_features=None)
    scores = model.fit(X, y, weights).model_.scores(model._match(X))
    expected = boost(X, y, np.ones(len(y)) if weights is None else weights, loss, **own)
    np.testing.assert_allclose(scores, expected, atol=1e-6)


LOSSES = ["binomial", "multinomial", "squared_error", "absolute_error", "quantile", "poisson"]


@pytest.mark.parametrize("n_rows", [pytest.param(61, marks=pytest.mark.small), 3001])  # The larger has bundles.
@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss(loss, n_rows):
    assert_same_scores(*make_table(n_rows, n_rows, loss), loss)


@pytest.mark.parametrize("loss", ["binomial", "squared_error", "poisson"])
def test_without_weights(loss):
    X, y, _ = make_table(1, 700, loss)
    assert_same_scores(X, y, None, loss)


def test_leaves_that_gave_up_their_histograms_split_alike(monkeypatch):
    monkeypatch.setattr(state, "HISTOGRAM_BYTES", 0)
    assert_same_scores(*make_table(2, 700, "squared_error"), "squared_error")
