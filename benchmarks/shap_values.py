"""SHAP values against LightGBM's and XGBoost's own, as ratios in one run. Prints a Markdown table.

    pip install ".[benchmark]" && python benchmarks/shap_values.py [--cpu]

Each library explains its own boosted model of the same rows, with the same rounds and limit on leaves, on two threads.
The table also gives each model's leaves, to show that the models are alike.
"""

import argparse
import time

import lightgbm
import numpy as np
import xgboost

import phishtree as pt

THREADS = 2
TRAINING_ROWS = 10_000
EXPLAINED_ROWS = 2_000
ROUNDS = 30
REPEATS = 2

SHAPES = {
    "30 columns": {},
    "5 columns": {"n_columns": 5},
    "300 columns": {"n_columns": 300},
    "20% missing": {"missing": 0.2},
    "10 categorical columns of 30": {"n_categorical": 10},
    "5 classes": {"n_classes": 5},
    "regression": {"n_classes": 0},
    "4 leaves": {"leaves": 4},
    "8 leaves": {"leaves": 8},
    "127 leaves": {"leaves": 127},
}


def make_table(n_columns, n_categorical, missing, n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(TRAINING_ROWS, n_columns))
    effects = X.copy()
    X[:, :n_categorical] = random.integers(0, 20, (TRAINING_ROWS, n_categorical))
    effects[:, :n_categorical] = random.normal(size=20)[X[:, :n_categorical].astype(int)]
    signal = effects @ (1 / np.arange(1, n_columns + 1) ** 0.5) + effects[:, 0] * effects[:, 1]
    signal += random.normal(size=TRAINING_ROWS)
    X[random.random(X.shape) < missing] = np.nan
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def ours(X, y, n_classes, categorical, leaves):
    """Each of these three gives a function that explains rows, and the model's number of leaves."""
    kind = pt.BoostedClassifier if n_classes else pt.BoostedRegressor
    model = kind(n_estimators=ROUNDS, max_leaf_nodes=leaves, max_depth=None, max_features=None, early_stopping=False)
    model.set_params(min_samples_leaf=1, learning_rate=0.1, categorical_features=categorical or None, n_jobs=THREADS)
    return model.fit(X, y).shap_values, model.get_n_leaves()


def with_lightgbm(X, y, n_classes, categorical, leaves):
    kind = lightgbm.LGBMClassifier if n_classes else lightgbm.LGBMRegressor
    model = kind(n_estimators=ROUNDS, num_leaves=leaves, min_child_samples=1, reg_lambda=1, n_jobs=1, verbose=-1)
    booster = model.fit(X, y, categorical_feature=categorical).booster_
    n_leaves = sum(tree["num_leaves"] for tree in booster.dump_model()["tree_info"])
    return lambda rows: booster.predict(rows, pred_contrib=True, num_threads=THREADS), n_leaves


def with_xgboost(X, y, n_classes, categorical, leaves):
    kind = xgboost.XGBClassifier if n_classes else xgboost.XGBRegressor
    types = ["c" if column in categorical else "q" for column in range(X.shape[1])]
    typed = {"feature_types": types, "enable_categorical": True}
    model = kind(n_estimators=ROUNDS, max_leaves=leaves, max_depth=0, grow_policy="lossguide", **typed)
    booster = model.set_params(learning_rate=0.1, n_jobs=1).fit(X, y).get_booster()
    booster.set_param("nthread", THREADS)
    n_leaves = sum(tree.count("leaf=") for tree in booster.get_dump())
    return lambda rows: booster.predict(xgboost.DMatrix(rows, nthread=THREADS, **typed), pred_contribs=True), n_leaves


def measure(clock, n_columns=30, n_categorical=0, missing=0.0, n_classes=2, leaves=31):
    """For each library, the least of a few timings, and the number of leaves."""
    X, y = make_table(n_columns, n_categorical, missing, n_classes)
    for library in (ours, with_lightgbm, with_xgboost):
        explain, n_leaves = library(X, y, n_classes, list(range(n_categorical)), leaves)
        timings = []
        for _ in range(REPEATS):
            start = clock()
            explain(X[:EXPLAINED_ROWS])
            timings.append(clock() - start)
        yield min(timings), n_leaves


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, for a machine that is not quiet")
    clock = time.process_time if parser.parse_args().cpu else time.perf_counter
    print("| Table | Leaves: ours, LightGBM, XGBoost | Ours | LightGBM | XGBoost | Against the faster |")
    print("|---|---|--:|--:|--:|--:|")
    ratios = []
    for name, shape in SHAPES.items():
        seconds, leaves = zip(*measure(clock, **shape), strict=True)
        ratios.append(min(seconds[1:]) / seconds[0])
        timings = " | ".join(f"{1000 * each:,.0f} ms" for each in seconds)
        print(f"| {name} | {', '.join(map(str, leaves))} | {timings} | {ratios[-1]:.1f}x |", flush=True)
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.1f}x")


if __name__ == "__main__":
    main()
