"""The wheel holds the machine code that packaging/warm_up.py calls for. No use of phishtree may call for more."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import phishtree as pt
from phishtree.cli.app import run
from phishtree.runtime.kernels import always_compile, frozen

ROOT = Path(__file__).resolve().parents[1]


def tables():
    random = np.random.default_rng(0)
    X = random.integers(0, [2, 9, 120], (800, 3))
    yield from (X.astype(dtype) for dtype in ("f8", "f4", "f2", "i8", "i2", "u1", "?", ">f8"))
    yield from (np.asfortranarray(X), X[::2, ::-1], frozen(X * 1.0), X[:, :1], X[:20], X.tolist(), X.astype(str))
    yield pd.DataFrame({"many": random.integers(0, 900, 5000).astype(str), "real": random.normal(size=5000)})
    yield pd.DataFrame({"a": X[:, 0], "b": pd.Categorical(X[:, 1]), "c": np.where(X[:, 2] > 90, np.nan, X[:, 2])})


# Each table is fitted with the next value of every parameter here that the estimator has.
OPTIONS = {
    "n_estimators": [np.int32(3)],
    "max_depth": [np.int32(3), 2],
    "min_impurity_decrease": [0],
    "learning_rate": [1],
    "random_state": [np.uint32(7)],
    "pruning": ["none", "pre", "post", "both", "error", "cost"],
    "max_leaf_nodes": [4, np.int64(6), 100],
    "class_weight": [None, None, "balanced"],
    "loss": ["squared_error", "absolute_error", "quantile", "poisson"],
    "max_bins": [255, 8, 64],
    "subsample": [1, 0.5],
    "early_stopping": [False, True, "auto"],
    "search": ["fast", "exact"],
    "time_limit": [1],
    "n_jobs": [1, 2, 3],
}
REGRESSION_OPTIONS = {"pruning": ["none", "pre", "post", "both", "cost"]}


def use_estimators():
    names = [name for name in pt.__all__ if name.endswith(("Classifier", "Regressor"))]
    for (number, X), name in product(enumerate(tables()), names):
        rows = np.arange(2 * len(X))
        y = (rows % (4 + 2 * (number % 2)) // 2).astype(["i8", "i1", "f4"][number % 3])[::2]
        weights = [None, (rows % 3 + 1)[::2], (rows + 1).astype("f4")[::-2], [1] * len(X)][number % 4]
        model = getattr(pt, name)()
        options = OPTIONS | REGRESSION_OPTIONS if name.endswith("Regressor") else OPTIONS
        known = options.keys() & model.get_params()
        model.set_params(**{key: options[key][number % len(options[key])] for key in known}).fit(X, y, weights)
        for method, some in product(("predict", "predict_proba", "apply", "shap_values"), (X, X[:1])):
            if hasattr(model, method):
                getattr(model, method)(some)
        if hasattr(model, "candidates") and not model.model_.is_ensemble:
            model.candidates(X, y, sample_weight=weights)


def use_commands(folder):
    fruit, model, links = str(ROOT / "examples" / "fruit.csv"), str(folder / "model.json"), folder / "links.txt"
    links.write_text("paypa1.com/login\nno link\nhttp://пример.рф/\n" * 400, encoding="utf-8")
    for command in (
        ["train", fruit, "-o", model],
        ["predict", model, fruit],
        ["evaluate", model, fruit],
        ["explain", model, fruit, "--row", "1"],
        ["rank", fruit],
        ["study", fruit, "--out", str(folder / "study")],
        ["check", "no link"],
        ["check", "--file", str(links)],
    ):
        assert run(command) == 0


@pytest.fixture(scope="module")
def signatures():
    """By kernel, after the warm-up and after other uses. Only a new process has no kernel loaded."""
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_the_warm_up_calls_every_kernel(signatures):
    warmed, _ = signatures
    assert len(warmed) > 20
    assert [name for name in warmed if not warmed[name]] == []


def test_no_type_or_shape_of_input_needs_other_machine_code(signatures):
    warmed, used = signatures
    assert [(name, each) for name in used for each in used[name] if each not in warmed[name]] == []


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "packaging"))
    from warm_up import all_kernels, warm_up

    def loaded():
        return {
            f"{each.__module__}.{each.__name__}": list(map(str, each.machine_code.loaded)) for each in all_kernels()
        }

    warm_up()
    warmed = loaded()
    with always_compile(), TemporaryDirectory() as folder:
        use_estimators()
        use_commands(Path(folder))
    print(json.dumps([warmed, loaded()]))
