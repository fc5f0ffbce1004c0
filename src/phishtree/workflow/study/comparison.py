"""Run every candidate on the same folds, and recommend one tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from phishtree.learn.folds import assign_folds
from phishtree.learn.repeats import Repeats, find_repeats
from phishtree.learn.settings import PRUNINGS, Settings
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.table.matching import quoted
from phishtree.tree.algorithms import Scoring
from phishtree.tree.model import Model
from phishtree.workflow.cross_validation import fit, folds_of, predict_held_out
from phishtree.workflow.defaults import FOLDS
from phishtree.workflow.preparing import Dataset
from phishtree.workflow.probability_scores import CLEARLY_ABOVE_CHANCE
from phishtree.workflow.study.candidates import SCORERS, Candidate, HeldOutScores, Scorer, score_held_out
from phishtree.workflow.study.subject import Subject

SEED = 0
TREES = (
    *(Settings("id3", pruning) for pruning in PRUNINGS),
    *(Settings("c45", pruning) for pruning in PRUNINGS),
    *(Settings("cart", pruning) for pruning in PRUNINGS),
)
OPTIMAL_TREES = tuple(Settings("optimal", max_leaf_nodes=leaves) for leaves in (4, 8, 16, 32))
FOREST = Settings("forest")
BOOSTING = Settings("boosted")
ENSEMBLES = (FOREST, BOOSTING)
# An ensemble or a search counts as this many greedy trees in the progress shown.
SLOW_WORK = 20
# Beyond this many cells a round, an ensemble would turn a study of seconds into one of many minutes.
MOST_ENSEMBLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Study:
    """`unseen_folds` keep rows with equal features together.

    They are `random_folds` where no row repeats, or where groups or times decide the folds.
    Precision, recall and F1 are those of the `positive` class, or with none, the mean over the classes.
    """

    data: Dataset
    subject: Subject
    scorer: Scorer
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
    def has_two_kinds_of_fold(self) -> bool:
        return self.random_folds is not self.unseen_folds

    @property
    def judged_folds(self) -> np.ndarray:
        """Unseen rows decide, unless repeats are natural: then new rows will repeat old ones too."""
        return self.random_folds if self.repeats.are_natural else self.unseen_folds

    def judged(self, candidate: Candidate) -> HeldOutScores:
        return candidate.random if self.repeats.are_natural else candidate.unseen

    def loss(self, candidate: Candidate) -> float:
        """The deciding score, with its sign such that lower is better."""
        value = self.judged(candidate).deciding.value
        return value if self.scorer.is_loss else -value

    def worst_allowed(self, best: Candidate) -> float:
        """The loss that is one standard error worse than that of `best`."""
        return self.loss(best) + self.judged(best).deciding.standard_error

    @cached_property
    def contenders(self) -> list[Candidate]:
        """The trees that rank rows better than one leaf does or, if none does, all the trees.

        Among so many trees some AUC is always above 0.5 by luck. So a tree that scores worse than the best must rank
        clearly better than chance to count.
        """
        close = self._close_to_best(self.trees)

        def ranks_better(tree: Candidate) -> bool:
            needed = 1 if tree in close else CLEARLY_ABOVE_CHANCE
            return tree.nodes > 1 and self.judged(tree).of_probabilities.auc_above_chance > needed

        return [tree for tree in self.trees if ranks_better(tree)] or self.trees

    @cached_property
    def best(self) -> Candidate:
        return self._best_of(self.contenders)

    @cached_property
    def recommended(self) -> Candidate:
        """The one-standard-error rule: the smallest contender that is about as good as the best."""
        return min(self._close_to_best(self.contenders), key=lambda tree: (tree.nodes, self.loss(tree)))

    @cached_property
    def model(self) -> Model:
        """The recommended tree, grown on every row."""
        return fit(self.data, self.recommended.settings)

    def to_list(self) -> list[dict[str, Any]]:
        return [candidate.to_dict() | {"recommended": candidate is self.recommended} for candidate in self.candidates]

    def _best_of(self, trees: list[Candidate]) -> Candidate:
        return min(trees, key=lambda tree: (self.loss(tree), tree.nodes))

    def _close_to_best(self, trees: list[Candidate]) -> list[Candidate]:
        best = self._best_of(trees)
        return [tree for tree in trees if self.loss(tree) <= self.worst_allowed(best)]


def quick_ensembles(data: Dataset) -> tuple[Settings, ...]:
    """Those worth running unasked. With more than two classes, boosting grows a tree for each in every round."""
    n_classes = len(data.reading.classes)
    trees_a_round = {FOREST: 1, BOOSTING: n_classes if n_classes > 2 else 1}
    return tuple(
        settings for settings in ENSEMBLES if data.table.values.size * trees_a_round[settings] <= MOST_ENSEMBLE_CELLS
    )


def run_study(
    data: Dataset,
    all_settings: Sequence[Settings] = (*TREES, *OPTIMAL_TREES, *ENSEMBLES),
    subject: Subject | None = None,
    scoring: Scoring | None = None,
) -> Study:
    """`scoring` chooses the recommended tree, and steers each pruning or search that can judge by it."""
    require_choice(data)
    subject = subject or Subject()
    scorer = SCORERS.get(scoring or subject.scoring)
    if scorer is None:
        raise InputError(f"--scoring {scoring} is for numbers; the study takes one of {', '.join(SCORERS)}")
    labels = list(data.reading.classes)
    positive = labels.index(subject.positive_class) if subject.positive_class in labels else None
    repeats = find_repeats(data.table)
    random_folds, unseen_folds = _both_kinds_of_fold(data, repeats)

    def try_out(settings: Settings) -> Candidate:
        work = _work(settings)
        judges_nodes = settings.pruning in ("pre", "post", "both") and scoring != "roc_auc"
        if judges_nodes or settings.pruning == "cost" or settings.algorithm == "optimal":
            settings = replace(settings, scoring=scoring)
        random = unseen = score_held_out(predict_held_out(data, settings, random_folds), scorer, positive)
        progress.advance(work / 2)
        if unseen_folds is not random_folds:
            unseen = score_held_out(predict_held_out(data, settings, unseen_folds), scorer, positive)
        model = fit(data, settings)
        progress.advance(work / 2)
        return Candidate(settings, random, unseen, model.n_nodes, model.n_leaves, model.is_ensemble)

    with Progress("Cross-validating", sum(map(_work, all_settings))) as progress:
        candidates = [try_out(settings) for settings in all_settings]
    return Study(data, subject, scorer, repeats, random_folds, unseen_folds, positive, candidates)


def _both_kinds_of_fold(data: Dataset, repeats: Repeats) -> tuple[np.ndarray, np.ndarray]:
    """Random and unseen folds. The kind that decides is the one that `train` and pruning use."""
    deciding = folds_of(data, FOLDS, SEED)
    if not repeats.n_rows or data.groups is not None or data.times is not None:
        return deciding, deciding
    if repeats.are_natural:
        return deciding, assign_folds(data.target, min(FOLDS, repeats.n_distinct), SEED, repeats.groups)
    return assign_folds(data.target, min(FOLDS, len(data.table)), SEED), deciding


def _work(settings: Settings) -> int:
    return 1 if settings.traits.is_pruned else SLOW_WORK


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
