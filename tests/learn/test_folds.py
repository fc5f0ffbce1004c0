"""Which rows are held out together."""

import numpy as np
import pytest
from random_tables import mixed_table

from phishtree.learn.cross_validation import cross_predict
from phishtree.learn.folds import NEVER_HELD_OUT, RowStructure, Splitter, choose_folds
from phishtree.learn.repeats import find_repeats
from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.typed import Column, Table, Target


def numbers(X, y):
    return Table(tuple(Column(f"x{at}") for at in range(X.shape[1])), X), Target("y", y, np.arange(2))


@pytest.mark.parametrize("seed", range(5))
def test_repeats_are_the_rows_that_are_equal(seed):
    table = mixed_table(seed, 80, missing=0.2)[0].take(np.random.default_rng(seed).integers(0, 80, 200))
    keys = [tuple(row) for row in np.nan_to_num(table.values, nan=-99)]
    assert find_repeats(table).groups.tolist() == [keys.index(key) for key in keys]


def test_equal_rows_share_a_fold_and_the_folds_stay_even():
    random = np.random.default_rng(0)
    source = np.append(np.arange(1000), random.integers(0, 1000, 400))
    table, target = numbers(random.normal(size=(1000, 3))[source], (random.random(1000) < 0.1)[source] * 1)
    folds = choose_folds(table, target, 5, 0)
    assert (folds == folds[source]).all()
    assert np.ptp(np.bincount(folds)) <= 5
    assert np.ptp(np.bincount(folds, target.values)) <= 10
    held_out = Splitter(table, target, None, 0, RowStructure()).hold_out(0.25)
    assert (held_out == held_out[source]).all()


def test_rows_that_repeat_by_nature_are_spread_over_the_folds():
    random = np.random.default_rng(0)
    table, target = numbers(random.integers(0, 2, (400, 3)), random.integers(0, 2, 400))
    folds = choose_folds(table, target, 5, 0)
    assert set(folds[(table.values == 0).all(axis=1)]) == set(range(5))


def test_copies_in_a_table_of_one_measurement_are_not_natural():
    values = np.random.default_rng(0).normal(size=(400, 1)).repeat(3, axis=0)
    assert not find_repeats(Table((Column("x"),), values)).are_natural
    codes = Table((Column("x", "categorical", tuple(range(400))),), np.arange(400).repeat(3)[:, None])
    assert find_repeats(codes).are_natural


def test_groups_stay_together_whatever_the_order_of_the_rows():
    table, target = mixed_table(0, 300)
    random = np.random.default_rng(0)
    groups, order = random.integers(0, 40, 300) * 1000, random.permutation(300)
    folds = choose_folds(table, target, 5, 0, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert (choose_folds(table.take(order), target.take(order), 5, 0, groups[order]) == folds[order]).all()
    assert choose_folds(table, target, 5, 0, groups % 3).max() == 2


@pytest.mark.parametrize("n_times", [2, 3, 7, 300])
def test_folds_in_time_learn_only_from_the_past(n_times):
    table, target = mixed_table(0, 300)
    times = np.random.default_rng(0).integers(0, n_times, 300) * 1.0
    splitter = Splitter(table, target, None, 0, RowStructure(times=times))
    held_out = splitter.hold_out(0.25)
    pairs = [*splitter.folds(5), (~held_out, held_out)]
    assert len(pairs) > 1
    for learned, later in pairs:
        assert times[learned].max() < times[later].min()
    folds = splitter.assign(5)
    predictions, _ = cross_predict(table, target, Settings(), folds, times=times)
    assert (np.isnan(predictions[:, 0]) == (folds == NEVER_HELD_OUT)).all()


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        ({"groups": np.zeros(9, int)}, "same group"),
        ({"times": np.zeros(9)}, "same time"),
        ({"groups": np.arange(9), "times": np.arange(9.0)}, "not both"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(structure, cause):
    with pytest.raises(InputError, match=cause):
        choose_folds(*mixed_table(0, 9), 3, 0, **structure)
