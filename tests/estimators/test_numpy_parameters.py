"""A grid made with NumPy gives its values as NumPy scalars."""

import numpy as np
import pytest

import phishtree as pt


@pytest.mark.parametrize(
    ("name", "value", "plain"),
    [
        ("max_depth", np.uint8(3), 3),
        ("min_samples_leaf", np.int8(100), 100),
        ("max_leaf_nodes", np.uint8(200), 200),
        ("max_features", np.float16(0.5), 0.5),
        ("max_features", np.longdouble(0.5), 0.5),
    ],
)
def test_a_numpy_scalar_gives_the_same_saved_model_as_a_plain_number(tmp_path, name, value, plain):
    X = np.random.default_rng(0).normal(size=(800, 4))
    for file, number in (("numpy.json", value), ("plain.json", plain)):
        pt.CARTClassifier(**{name: number}).fit(X, X[:, 0] > X[:, 1]).save(tmp_path / file)
    assert (tmp_path / "numpy.json").read_bytes() == (tmp_path / "plain.json").read_bytes()
