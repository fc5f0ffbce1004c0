"""The study's table and sentences, which the terminal and the report share."""

from phishtree.render.wording import ALGORITHM_NAMES, counted
from phishtree.workflow.study.candidates import Candidate
from phishtree.workflow.study.comparison import ENSEMBLES, Study

PRUNING_NAMES = {
    "none": "no pruning",
    "pre": "pre-pruning",
    "post": "post-pruning",
    "both": "pre- and post-pruning",
    "error": "error-based pruning",
    "cost": "cost-complexity pruning",
}


def title(candidate: Candidate) -> str:
    name = ALGORITHM_NAMES[candidate.settings.algorithm]
    return name if candidate.is_ensemble else f"{name} with {PRUNING_NAMES[str(candidate.settings.pruning)]}"


def header(study: Study) -> list[str]:
    unseen = ["unseen"] if study.repeats.n_rows else []
    return ["algorithm", "pruning", "accuracy", *unseen, "precision", "recall", "F1", "nodes"]


def cells(study: Study, candidate: Candidate) -> list[str]:
    unseen = [candidate.unseen.accuracy] if study.repeats.n_rows else []
    return [
        ALGORITHM_NAMES[candidate.settings.algorithm],
        "" if candidate.is_ensemble else str(candidate.settings.pruning),
        *(f"{share:.2%}" for share in (candidate.random.accuracy, *unseen, *candidate.random.of_classes)),
        f"{candidate.nodes:,}",
    ]


def method(study: Study) -> str:
    classes = (
        "are means over the classes" if study.positive is None else f"are for the class {study.subject.positive_class}"
    )
    return (
        f"Scores are by {study.random_folds.max() + 1}-fold cross-validation; pruning never sees the test fold. "
        f"Precision, recall and F1 {classes}, on random folds. Nodes are counted in the model grown on all rows."
    )


def why_two_accuracies(study: Study) -> str:
    repeats, n_rows = study.repeats, len(study.data.table)
    if not repeats.n_rows:
        return "No two rows have the same features, so every test row is unseen and one accuracy is enough."
    verdict = (
        "These columns leave rows so little room to differ that new rows will repeat old ones too, "
        "so random folds decide."
        if repeats.are_natural
        else "That is the score to expect on new cases, so it decides."
    )
    return (
        f"{repeats.n_rows:,} of the {n_rows:,} rows repeat{'s' if repeats.n_rows == 1 else ''} another row's features. "
        'With random folds ("accuracy") a model can be tested on a copy of a row that it learned. '
        f'"Unseen" keeps rows with equal features in one fold, where memory is no help. {verdict}'
    )


def judged_on(study: Study) -> str:
    return "unseen rows" if study.repeats.n_rows and not study.repeats.are_natural else "random folds"


def recommendation(study: Study) -> str:
    chosen, best = study.recommended, study.judged(study.best)
    figures = f"It has {counted(chosen.nodes, 'node')} and scores {study.judged(chosen).accuracy:.2%}"
    error = f"one standard error ({100 * best.standard_error:.2f} points)"
    reason = (
        f"the best of any single tree, and no smaller tree comes within {error}"
        if chosen is study.best
        else f"and is the smallest tree within {error} of the best: {title(study.best)}, at {best.accuracy:.2%}"
    )
    return f"{figures} on {judged_on(study)}, {reason}."


def ceiling(study: Study) -> str:
    tried = [candidate.settings for candidate in study.ensembles]
    skipped = [ALGORITHM_NAMES[settings.algorithm] for settings in ENSEMBLES if settings not in tried]
    note = f"Left out to save time: {' and '.join(skipped).lower()} (--ensembles overrides)." if skipped else ""
    if not tried:
        return note
    top = max(study.ensembles, key=lambda candidate: study.judged(candidate).accuracy)
    lead = 100 * (study.judged(top).accuracy - study.judged(study.recommended).accuracy)
    outcome = (
        f"{title(top).lower()} gains {lead:.2f} points on the recommended tree"
        if lead > 0
        else "here they gain nothing on the recommended tree"
    )
    return f"Ensembles use many trees, and mark the ceiling for a single one: {outcome}. {note}".strip()
