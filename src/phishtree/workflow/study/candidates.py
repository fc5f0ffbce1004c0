"""Cross-validate one algorithm with one pruning."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phishtree.learn.folds import cross_predict
from phishtree.learn.metrics import ClassScores, accuracy, class_scores, confusion_matrix
from phishtree.learn.settings import Settings
from phishtree.table.typed import Table, Target


class HeldOutScores(NamedTuple):
    """Figures pooled over the folds. `nodes` is the mean size of their models."""

    accuracy: float
    standard_error: float
    of_classes: ClassScores
    nodes: float

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        figures = {"accuracy": self.accuracy, **self.of_classes._asdict(), "standard_error": self.standard_error}
        return {prefix + name: value for name, value in figures.items()}


@dataclass(frozen=True)
class Candidate:
    """Scores on random folds and on unseen rows, and the size of the model that the whole table gives."""

    settings: Settings
    random: HeldOutScores
    unseen: HeldOutScores
    nodes: int
    leaves: int
    is_ensemble: bool

    def to_dict(self) -> dict[str, Any]:
        return {
            "algorithm": self.settings.algorithm,
            "pruning": self.settings.pruning,
            **self.random.to_dict(),
            **self.unseen.to_dict("unseen_"),
            "nodes": self.nodes,
            "leaves": self.leaves,
            "mean_fold_nodes": self.random.nodes,
            "ensemble": self.is_ensemble,
        }


def score_folds(
    table: Table, target: Target, settings: Settings, folds: np.ndarray, positive: int | None
) -> HeldOutScores:
    """Each fold's model is grown and pruned on the other folds alone."""
    shares, sizes = cross_predict(table, target, settings, folds)
    predicted = shares.argmax(axis=1)
    by_fold = np.bincount(folds, predicted == target.values) / np.bincount(folds)
    return HeldOutScores(
        accuracy(target.values, predicted),
        float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))),
        class_scores(confusion_matrix(target.values, predicted, shares.shape[1]), positive),
        float(np.mean(sizes)),
    )
