"""How well the default models predict held-out rows, on tables that no default was tuned on.

python benchmarks/accuracy.py ../shared [classic] [risk] [flights]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

import phishtree as pt
from phishtree.learn import metrics


def take(frame, marked):
    return frame.filter(marked) if isinstance(frame, pl.DataFrame) else frame[marked]


def cross_validate(fit, X, y, folds):
    """The mean over the folds of accuracy, log loss, ROC AUC and leaves. `fit` gives a fitted classifier."""
    classes, labels = np.unique(y.cast(pl.String).to_numpy(), return_inverse=True)
    scores = []
    for fold in np.unique(folds):
        held_out = folds == fold
        model = fit(take(X, ~held_out), labels[~held_out])
        probabilities = np.zeros((held_out.sum(), len(classes)))
        probabilities[:, model.classes_] = model.predict_proba(take(X, held_out))
        actual = labels[held_out]
        scores.append(
            (
                metrics.is_right(actual, probabilities).mean(),
                metrics.log_losses(actual, probabilities).mean(),
                metrics.roc_auc(actual, probabilities),
                model.get_n_leaves() if hasattr(model, "get_n_leaves") else np.nan,
            )
        )
    return np.mean(scores, axis=0)


def show(name, scores):
    accuracy, log_loss, auc, leaves = scores
    print(f"{name:<28}{accuracy:>8.2%}{log_loss:>10.3f}{auc:>8.3f}{leaves:>10.1f}", flush=True)


def header(title):
    print(f"\n{title:<28}accuracy  log loss     AUC    leaves")


def classic(shared):
    tables = [
        (*pt.read_table(shared / "data" / "tables" / f"{path.stem}.arff"), np.loadtxt(path, int))
        for path in sorted((shared / "oracles" / "folds").glob("*.txt"))
    ]
    header(f"{len(tables)} classic tables")
    for model in (pt.CARTClassifier(), pt.C45Classifier(), pt.ID3Classifier()):
        show(type(model).__name__, np.mean([cross_validate(model.fit, *table) for table in tables], axis=0))
    peers = pl.read_csv(shared / "oracles" / "cv-peers.csv").drop("dataset")
    for peer in peers.group_by("program", maintain_order=True).mean().iter_rows(named=True):
        show(peer["program"], (peer["mean_accuracy"], np.nan, np.nan, peer["mean_leaves"]))


def read_risk_table(path):
    X, y = pt.read_table(path, target="target")
    folds = np.empty(len(y), int)
    for fold, (_, rows) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y.to_numpy())):
        folds[rows] = fold
    return X, y, folds


def risk(shared):
    header("Default CART on risk tables")
    scores = []
    for path in sorted((shared / "data" / "risk").glob("*.csv.gz")):
        if path.name != "flights.csv.gz":
            scores.append(cross_validate(pt.CARTClassifier().fit, *read_risk_table(path)))
            show(path.name.split(".")[0], scores[-1])
    show("Mean", np.mean(scores, axis=0))


def flights(shared):
    from lightgbm import LGBMClassifier

    header("flights")
    X, y, folds = read_risk_table(shared / "data" / "risk" / "flights.csv.gz")
    for name, table in {"with tailnum": X, "without": X.drop("tailnum")}.items():
        for title, kind in {"CART": pt.CARTClassifier, "Boosting": pt.BoostedClassifier}.items():
            show(f"{title}, {name}", cross_validate(kind().fit, table, y, folds))
        frame = table.to_pandas()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        show(f"LightGBM, {name}", cross_validate(LGBMClassifier(verbose=-1, n_jobs=1).fit, frame, y, folds))


if __name__ == "__main__":
    sections = {"classic": classic, "risk": risk, "flights": flights}
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]))
