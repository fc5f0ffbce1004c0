"""Thresholds are short, part the same rows, and survive a change between float32 and text."""

from decimal import ROUND_CEILING, Decimal

import numpy as np
import pytest

from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.typed import Column, Table, Target


def threshold(low, high, algorithm="cart", kind="numeric"):
    table = Table((Column("x", kind),), np.repeat([[low], [high]], 4, axis=0))
    target = Target("y", np.repeat([0, 1], 4), np.arange(2))
    return train(table, target, Settings(algorithm, "none")).trees[0].threshold[0]


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1799.2, 1800.8036089384, 1800),
        (30, 31, 30),
        (1.9, 3.0, 2),
        (1.7, 1.8, 1.75),
        (-0.3, 0.9, 0),
        (-20, -11, -20),
        (0.00012, 0.00093, 0.0005),
        (1_700_000_000, 1_700_000_030, 1_700_000_000),
    ],
)
def test_the_shortest_decimal_is_chosen(algorithm, low, high, expected):
    assert threshold(low, high, algorithm) == expected


def test_no_coarser_decimal_lies_between_the_two_sides():
    random = np.random.default_rng(0)
    for _ in range(300):
        low = random.normal() * 10.0 ** random.integers(-9, 12)
        high = low + abs(low) * 10 ** random.uniform(-3, 1)
        chosen = threshold(low, high)
        assert low <= chosen < high
        if chosen:
            coarser = Decimal(1).scaleb(Decimal(repr(float(chosen))).normalize().as_tuple().exponent + 1)
            assert Decimal(low).quantize(coarser, ROUND_CEILING) >= high


@pytest.mark.parametrize(("algorithm", "trained_as"), [("cart", "f4"), ("cart", "f8"), ("c45", "f4")])
def test_both_sides_stay_put_as_float32_and_as_text(algorithm, trained_as):
    for hundredths in range(-130, 130, 3):
        written = np.array([hundredths, hundredths + 1]) / 100
        chosen = threshold(*written.astype(trained_as).astype(float), algorithm)
        for low, high in (written, written.astype("f4").astype(float)):
            assert low <= chosen < high


def test_c45_keeps_a_training_value():
    assert threshold(1799.2, 1800.8, "c45") == 1799.2


def test_a_date_is_split_at_the_roundest_time():
    day = 19_000 * 86_400
    assert threshold(day + 5_000, day + 200_000, kind="date") == day + 86_400
    assert threshold(day + 5_000, day + 9_000, kind="date") == day + 7_200
    assert threshold(day, day + 86_400, kind="date") == day
