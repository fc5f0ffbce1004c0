"""Mean accuracy and size of each default tree on the fixed folds of 34 classic tables, beside the peers'.

python benchmarks/accuracy.py ../shared
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import phishtree as pt


def cross_validate(model, X, y, folds):
    scores = []
    for fold in np.unique(folds):
        model.fit(X.filter(folds != fold), y.filter(folds != fold))
        scores.append((model.score(X.filter(folds == fold), y.filter(folds == fold).to_numpy()), model.get_n_leaves()))
    return np.mean(scores, axis=0)


def main(shared):
    tables = [
        (*pt.read_table(shared / "data" / "tables" / f"{path.stem}.arff"), np.loadtxt(path, int))
        for path in sorted((shared / "oracles" / "folds").glob("*.txt"))
    ]
    print(f"{len(tables)} tables\n{'':<18}accuracy  leaves")
    for model in (pt.CARTClassifier(), pt.C45Classifier(), pt.ID3Classifier()):
        accuracy, leaves = np.mean([cross_validate(model, *table) for table in tables], axis=0)
        print(f"{type(model).__name__:<18}{accuracy:>8.2%}{leaves:>8.1f}")
    peers = (
        pl.read_csv(shared / "oracles" / "cv-peers.csv").drop("dataset").group_by("program", maintain_order=True).mean()
    )
    for peer in peers.iter_rows(named=True):
        print(f"{peer['program']:<18}{peer['mean_accuracy']:>8.2%}{peer['mean_leaves']:>8.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
