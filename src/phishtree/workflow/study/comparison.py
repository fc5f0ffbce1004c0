"""Run every candidate on the same folds, and recommend one tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phishtree.learn.folds import assign_folds
from phishtree.learn.settings import PRUNINGS, Settings
from phishtree.learn.training import train
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.table.matching import quoted
from phishtree.tree.model import Model
from phishtree.workflow.defaults import FOLDS
from phishtree.workflow.preparing import Dataset
from phishtree.workflow.study.candidates import Candidate, HeldOutScores, score_folds
from phishtree.workflow.study.repeats import Repeats, find_repeats
from phishtree.workflow.study.subject import Subject

SEED = 0
TREES = (
    *(Settings("id3", pruning) for pruning in PRUNINGS),
    *(Settings("c45", pruning) for pruning in PRUNINGS),
    *(Settings("cart", pruning) for pruning in PRUNINGS),
)
FOREST = Settings("forest")
BOOSTING = Settings("boosted")
ENSEMBLES = (FOREST, BOOSTING)
# An ensemble counts as this many trees in the progress shown.
ENSEMBLE_WORK = 20
# Beyond this many cells a round, an ensemble would turn a study of seconds into one of many minutes.
MOST_ENSEMBLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Study:
    """`unseen_folds` keep rows with equal features together, and are `random_folds` where no row repeats.

    Precision, recall and F1 are those of the `positive` class, or with none, the mean over the classes.
    """

    data: Dataset
    subject: Subject
    repeats: Repeats
    random_folds: np.ndarray
    unseen_folds: np.ndarray
    positive: int | None
    candidates: list[Candidate]

    @property
    def trees(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if not candidate.is_ensemble]

    @property
    def ensembles(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.is_ensemble]

    @property
    def judged_folds(self) -> np.ndarray:
        """Unseen rows decide, unless repeats are natural: then new rows will repeat old ones too."""
        return self.random_folds if self.repeats.are_natural else self.unseen_folds

    def judged(self, candidate: Candidate) -> HeldOutScores:
        return candidate.random if self.repeats.are_natural else candidate.unseen

    @cached_property
    def best(self) -> Candidate:
        return max(self.trees, key=lambda candidate: (self.judged(candidate).accuracy, -candidate.nodes))

    @property
    def good_enough(self) -> float:
        """One standard error below the best single tree's accuracy."""
        scores = self.judged(self.best)
        return scores.accuracy - scores.standard_error

    @cached_property
    def recommended(self) -> Candidate:
        close = [candidate for candidate in self.trees if self.judged(candidate).accuracy >= self.good_enough]
        return min(close, key=lambda candidate: (candidate.nodes, -self.judged(candidate).accuracy))

    @cached_property
    def model(self) -> Model:
        """The recommended tree, grown on every row."""
        return train(self.data.table, self.data.target, self.recommended.settings)

    def to_list(self) -> list[dict[str, Any]]:
        return [candidate.to_dict() | {"recommended": candidate is self.recommended} for candidate in self.candidates]


def quick_ensembles(data: Dataset) -> tuple[Settings, ...]:
    """Those worth running unasked. With more than two classes, boosting grows a tree for each in every round."""
    n_classes = len(data.reading.classes)
    trees_a_round = {FOREST: 1, BOOSTING: n_classes if n_classes > 2 else 1}
    return tuple(
        settings for settings in ENSEMBLES if data.table.values.size * trees_a_round[settings] <= MOST_ENSEMBLE_CELLS
    )


def run_study(
    data: Dataset, all_settings: Sequence[Settings] = (*TREES, *ENSEMBLES), subject: Subject | None = None
) -> Study:
    """A table with fewer rows than folds holds out one row at a time."""
    require_choice(data)
    table, target = data.table, data.target
    repeats = find_repeats(table)
    random_folds = unseen_folds = assign_folds(target, min(FOLDS, len(table)), SEED)
    if repeats.n_rows:
        unseen_folds = assign_folds(target, min(FOLDS, repeats.n_distinct), SEED, repeats.groups)
    subject = subject or Subject()
    labels = list(data.reading.classes)
    positive = labels.index(subject.positive_class) if subject.positive_class in labels else None

    def try_out(settings: Settings) -> Candidate:
        random = unseen = score_folds(table, target, settings, random_folds, positive)
        progress.advance(_work(settings) / 2)
        if repeats.n_rows:
            unseen = score_folds(table, target, settings, unseen_folds, positive)
        model = train(table, target, settings)
        progress.advance(_work(settings) / 2)
        return Candidate(settings, random, unseen, model.n_nodes, model.n_leaves, model.is_ensemble)

    with Progress("Cross-validating", sum(map(_work, all_settings))) as progress:
        return Study(
            data, subject, repeats, random_folds, unseen_folds, positive, [try_out(each) for each in all_settings]
        )


def _work(settings: Settings) -> int:
    return ENSEMBLE_WORK if settings in ENSEMBLES else 1


def require_choice(data: Dataset) -> None:
    """Refuse a table on which classifiers cannot differ."""
    file, name = data.reading.file, quoted(data.target.name)
    if data.target.classes is None:
        raise InputError(
            f"{file}: the target {name} is continuous, but the study compares classifiers; choose another with "
            "--target, say --task classification if its numbers are classes, or use `phishtree train`"
        )
    if len(data.target.classes) < 2:
        raise InputError(f"{file}: the target {name} has only one class, so there is nothing to compare; see --target")
    if np.array_equal(data.table.values[1:], data.table.values[:-1], equal_nan=True):
        raise InputError(f"{file}: every row has the same features, so there is nothing to compare")
