"""Encoding must keep every value's order and every tie, however the values are spread."""

import numpy as np
import pytest

from phishtree.learn.exact.encoding.encoder import encode
from phishtree.table.typed import Column, Table

SPREADS = {
    "normal": lambda random, n: random.normal(size=n),
    "heavy tails": lambda random, n: random.standard_cauchy(n) ** 5,
    "ties": lambda random, n: random.normal(size=n).round(2),
    "neighbouring floats": lambda random, n: 1 + random.integers(0, n, n) * 2.0**-52,
    "timestamps and a sentinel": lambda random, n: np.where(random.random(n) < 0.1, -1e300, 1.7e9 + random.random(n)),
    "both zeros and missing": lambda random, n: random.choice([0.0, -0.0, 5e-324, np.nan, 1.79e308, -1.79e308], n),
    "falling": lambda random, n: -np.arange(n) / 7,
    "one value": lambda random, n: np.full(n, 0.5),
    "only missing": lambda random, n: np.full(n, np.nan),
}


@pytest.mark.parametrize("n_rows", [1, 2, 47, 48, 1_000, 70_000, 1_100_000])
@pytest.mark.parametrize("spread", SPREADS)
def test_the_sorted_index_is_a_stable_sort_with_ties_marked(spread, n_rows):
    values = SPREADS[spread](np.random.default_rng(n_rows), n_rows)
    (entries,) = encode(Table((Column("x"),), values[:, None]), most_bins=0, threads=1).features.sorted_index
    order = values.argsort(kind="stable")
    np.testing.assert_array_equal(entries >> 1, order)
    ranked = np.nan_to_num(values[order], nan=np.inf)
    np.testing.assert_array_equal(entries & 1, np.append(True, ranked[1:] != ranked[:-1]))
