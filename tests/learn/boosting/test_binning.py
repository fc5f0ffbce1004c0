import numpy as np
import pytest

from phishtree.learn.boosting.binning import MISSING, bin_columns, find_edges, find_features
from phishtree.table.frames import to_table

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "normal": RANDOM.normal(size=30_000),
    "float32": RANDOM.lognormal(size=30_000).astype(np.float32),
    "whole": RANDOM.integers(-500, 500, 30_000),
    "mostly zero": np.where(RANDOM.random(30_000) < 0.9, 0, RANDOM.normal(size=30_000)),
    "huge": RANDOM.normal(size=30_000) * 1e300,
    "adjacent": 1 + RANDOM.integers(0, 400, 30_000) * 2.0**-52,
}


@pytest.mark.parametrize("max_bins", [2, 16, 17, 255])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_bin_holds_what_its_thresholds_say(name, max_bins):
    table = to_table(COLUMNS[name][:, None])
    (feature,) = find_features(table, max_bins, 1)
    (bins,) = bin_columns(table, [feature], 1)
    np.testing.assert_array_equal(bins, feature.edges["threshold"].searchsorted(COLUMNS[name].astype(float)))
    assert 0.7 * max_bins <= feature.n_bins <= max_bins
    assert np.bincount(bins).min() > 0


def test_few_values_get_a_bin_each_between_short_thresholds():
    assert find_edges(np.array([0.123, 0.123, 0.871, 1799.2, np.nan, 1803.7]), 255)["threshold"].tolist() == [
        0.5,
        1000,
        1800,
    ]


def test_bins_are_of_like_size_and_their_edges_round():
    thresholds = find_edges(COLUMNS["normal"], 50)["threshold"]
    sizes = np.bincount(thresholds.searchsorted(COLUMNS["normal"]))
    assert 0.4 < sizes.min() / sizes.mean() < sizes.max() / sizes.mean() < 1.6
    assert (thresholds.round(2) == thresholds).all()


def test_a_common_value_has_a_bin_to_itself():
    values = COLUMNS["mostly zero"]
    bins = find_edges(values, 64)["threshold"].searchsorted(values)
    assert not values[bins == bins[values == 0][0]].any()


def test_missing_values_have_their_own_bin():
    table = to_table(np.array([[1.0, np.nan], [np.nan, np.nan], [2.0, np.nan]]))
    bins = bin_columns(table, find_features(table, 255, 1), 1)
    assert [each.tolist() for each in bins] == [[0, MISSING, 1], [MISSING] * 3]
