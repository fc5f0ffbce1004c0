"""The study's table and sentences, which the terminal and the report share."""

from phishtree.render.wording import ALGORITHM_NAMES, counted
from phishtree.workflow.cross_validation import describe_folds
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
    if candidate.settings.algorithm == "optimal":
        return f"{name} with up to {variant(candidate)}"
    return name if candidate.is_ensemble else f"{name} with {PRUNING_NAMES[str(candidate.settings.pruning)]}"


def variant(candidate: Candidate) -> str:
    """What keeps a tree small: its pruning, or its limit of leaves."""
    if candidate.settings.algorithm == "optimal":
        return f"{candidate.settings.max_leaf_nodes} leaves"
    return "" if candidate.is_ensemble else str(candidate.settings.pruning)


def header(study: Study, with_classes: bool = True) -> list[str]:
    """Precision, recall and F1 are optional, because with them the table is too wide for a terminal."""
    unseen = ["unseen"] if study.has_two_kinds_of_fold else []
    of_classes = ["precision", "recall", "F1"] if with_classes else []
    return ["algorithm", "pruning", "accuracy", *unseen, *of_classes, "AUC", "log loss", "Brier", "nodes"]


def cells(study: Study, candidate: Candidate, with_classes: bool = True) -> list[str]:
    shares = [candidate.random.accuracy.value]
    if study.has_two_kinds_of_fold:
        shares.append(candidate.unseen.accuracy.value)
    if with_classes:
        shares.extend(candidate.random.of_classes)
    scores = study.judged(candidate).of_probabilities
    return [
        ALGORITHM_NAMES[candidate.settings.algorithm],
        variant(candidate),
        *(f"{share:.2%}" for share in shares),
        "" if scores.roc_auc is None else f"{scores.roc_auc:.3f}",
        f"{scores.log_loss:.3f}",
        f"{scores.brier_score:.4f}",
        f"{candidate.nodes:,}",
    ]


def method(study: Study) -> str:
    baseline = study.judged(study.recommended).of_probabilities.baseline_log_loss
    where = f" on {judged_on(study)}" if study.has_two_kinds_of_fold else ""
    return (
        f"Scores are by {describe_folds(study.data, study.judged_folds)}; pruning never sees the test fold. "
        f"AUC, log loss and Brier score judge the probabilities{where}; lower is better for the last two. "
        f"The base rate alone has a log loss of {baseline:.3f}. Nodes are counted in the model grown on all rows."
    )


def class_scores(study: Study) -> str:
    precision, recall, f1 = study.recommended.random.of_classes
    classes = "as means over the classes" if study.positive is None else f"for {study.subject.positive_class}"
    where = " on random folds" if study.has_two_kinds_of_fold else ""
    return f"Its precision is {precision:.2%}, recall {recall:.2%} and F1 {f1:.2%}, {classes}{where}."


def why_two_accuracies(study: Study) -> str:
    repeats, n_rows = study.repeats, len(study.data.table)
    if not repeats.n_rows:
        return "No two rows have the same features, so every test row is unseen and one accuracy is enough."
    if not study.has_two_kinds_of_fold:
        return ""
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
    if not study.has_two_kinds_of_fold:
        return "held-out rows"
    return "random folds" if study.repeats.are_natural else "unseen rows"


def score_text(study: Study, candidate: Candidate) -> str:
    return format(study.judged(candidate).deciding.value, study.scorer.format)


def recommendation(study: Study) -> str:
    chosen, best = study.recommended, study.best
    figures = (
        f"It has {counted(chosen.nodes, 'node')}, and its {study.scorer.title} on {judged_on(study)} "
        f"is {score_text(study, chosen)}."
    )
    error = f"one standard error ({study.judged(best).deciding.standard_error:{study.scorer.format}})"
    rivals = "any single tree"
    if any(tree not in study.contenders and study.loss(tree) <= study.worst_allowed(best) for tree in study.trees):
        rivals = "the trees that rank rows better than one leaf does"
    if chosen is best:
        return f"{figures} That is the best of {rivals}, and no smaller one comes within {error}."
    return (
        f"{figures} The best of {rivals} is {title(best)}, at {score_text(study, best)}, "
        f"and this is the smallest within {error} of it."
    )


def warning(study: Study) -> str:
    return study.judged(study.recommended).of_probabilities.warning("The recommended tree") or ""


def ceiling(study: Study) -> str:
    tried = [candidate.settings for candidate in study.ensembles]
    skipped = [ALGORITHM_NAMES[settings.algorithm] for settings in ENSEMBLES if settings not in tried]
    note = f"Left out to save time: {' and '.join(skipped).lower()} (--ensembles overrides)." if skipped else ""
    if not tried:
        return note
    top = min(study.ensembles, key=study.loss)
    outcome = (
        f"the {study.scorer.title} of {title(top).lower()} is {score_text(study, top)}"
        if study.loss(top) < study.loss(study.recommended)
        else "here they gain nothing on the recommended tree"
    )
    return f"Ensembles use many trees, and mark the ceiling for a single one: {outcome}. {note}".strip()
