"""With NUMBA_DISABLE_JIT=1, kernels run as plain Python and give the same answers as machine code."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import phishtree as pt
from phishtree.runtime.kernels import always_compile, kernel
from phishtree.tree.file import model_to_bytes

LINKS = ["http://paypal.com.account-check.top/signin", "https://docs.example.org/a?b=1", "http://xn--pypal-4ve.com/"]


def models_of(n_rows, max_depth):
    random = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "presorted": np.where(random.random(n_rows) < 0.2, np.nan, random.normal(size=n_rows)),
            "distinct": random.normal(size=n_rows),
            "binned": np.where(random.random(n_rows) < 0.2, np.nan, random.integers(0, 3, n_rows)),
            "whole": random.integers(0, 2, n_rows),
            "wide": random.integers(0, 20, n_rows),
            "category": random.choice(list("abcde"), n_rows),
        }
    )
    y, weights = random.integers(0, 3, n_rows), random.exponential(size=n_rows)
    fits = [
        (pt.CARTClassifier(pruning="none"), y, weights),
        (pt.CARTClassifier(pruning="none", criterion="entropy"), y, None),
        (pt.CARTClassifier(pruning="post"), y % 2, weights),
        (pt.C45Classifier(), y, None),
        (pt.ID3Classifier(pruning="post"), y, None),
        (pt.CARTRegressor(ccp_alpha=0.001), y + weights, None),
        (pt.ForestClassifier(n_estimators=2), y, None),
        (pt.BoostedClassifier(n_estimators=2), y, None),
        (pt.BoostedRegressor(n_estimators=2, loss="poisson"), y + weights, weights),
        (pt.BoostedRegressor(n_estimators=2, loss="quantile"), y + weights, None),
    ]
    for model, target, sample_weight in fits:
        model.set_params(max_depth=max_depth).fit(X, target, sample_weight)
        yield model_to_bytes(model.model_).decode(), model.predict(X[:50]).tolist()


def answers():
    """Deep trees on sorted indices, shallow ones on histograms too, and links. JSON keeps every bit of a float."""
    with always_compile():
        links = [result.to_dict() for result in pt.check_many(LINKS)]
        return json.dumps([*models_of(60, 10), *models_of(600, 2), links])


def test_plain_python_grows_the_same_trees_and_gives_the_same_answers():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    plain = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600)
    assert plain.stderr == ""
    assert json.loads(plain.stdout) == json.loads(answers())


class Arrays(NamedTuple):
    narrow: np.ndarray
    wide: np.ndarray
    records: np.ndarray


def some_arrays():
    return Arrays(np.array([255, 0], np.uint8), np.array([2**62, -7]), np.zeros(1, [("count", "u4"), ("mean", "f8")]))


@kernel
def arithmetic(arrays, zero):
    narrow, wide, record = arrays.narrow, arrays.wide, arrays.records[0]
    record.count = wide[1]
    record.mean = wide[0] / zero
    narrow[1] = narrow[0] + 2
    return (
        narrow[0] + narrow[0],
        narrow[1] - narrow[0] > 0,
        wide[0] * 6 >> 3,
        wide[1] // zero,
        np.uint8(wide[1]),
        np.int64(np.uint64(wide[1]) >> np.uint64(1)),
        (record.mean > 0) + (record.mean > 1),
        record.count == np.float64(2**32 - 7),
        np.log(zero * 1.0),
        np.exp(wide[1] / 3),
    )


def test_plain_python_calculates_as_machine_code_does():
    compiled, plain = some_arrays(), some_arrays()
    assert arithmetic(compiled, 0) == arithmetic.checked(plain, 0)
    assert [array.tobytes() for array in compiled] == [array.tobytes() for array in plain]


@pytest.mark.parametrize("index", [-1, 2])
def test_arrays_in_a_named_tuple_are_checked(index):
    with pytest.raises(IndexError):
        kernel(lambda arrays, index: arrays.wide[index]).checked(some_arrays(), index)


if __name__ == "__main__":
    print(answers())
