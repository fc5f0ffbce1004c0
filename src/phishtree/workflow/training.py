"""Cross-validate and fit: the whole of training, as the command line and the web page do it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phishtree.learn.algorithms import TRAITS
from phishtree.learn.criteria import CRITERIA
from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.matching import quoted
from phishtree.table.typed import Target
from phishtree.tree.model import Model
from phishtree.workflow.class_weights import parse_class_weight
from phishtree.workflow.cross_validation import describe_folds, fit, folds_of, predict_held_out
from phishtree.workflow.defaults import FOLDS
from phishtree.workflow.preparing import Dataset, ReadReport
from phishtree.workflow.roles import Roles
from phishtree.workflow.scoring import Scores, score


@dataclass(frozen=True)
class Training:
    """A model fitted to every row. `scores` come from held-out folds, as `method` says; both may be None."""

    model: Model
    settings: Settings
    reading: ReadReport
    folds: int = 0
    method: str | None = None
    scores: Scores | None = None
    data: Dataset | None = None  # None if the file was streamed.

    @property
    def remarks(self) -> list[str]:
        """What the user should know about the fit."""
        asked = self.settings.n_estimators or 0
        if self.model.aggregation != "sum" or self.model.n_rounds >= asked:
            return []
        return [f"Early stopping kept {self.model.n_rounds:,} of {asked:,} rounds; --no-early-stopping keeps them all."]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the model itself, ready for JSON."""
        model = self.model
        return {
            **self.reading.to_dict(),
            "notes": self.reading.notes + self.remarks,
            "algorithm": model.algorithm,
            "pruning": self.settings.pruning,
            **_search_outcome(model),
            "trees": len(model.trees),
            "nodes": model.n_nodes,
            "leaves": model.n_leaves,
            "importances": importances(model),
            "folds": self.folds,
            "method": self.method,
            "cross_validation": self.scores and self.scores.to_dict(),
        }


def train_and_score(data: Dataset, settings: Settings, folds: int = FOLDS, class_weight: str | None = None) -> Training:
    """`folds=0` skips cross-validation. A table with fewer rows than folds holds out one row at a time."""
    check_folds(folds)
    if data.target.classes is None and not TRAITS[settings.algorithm].can_regress:
        raise InputError(
            f"the target {quoted(data.target.name)} is continuous, which only cart, forest and boosted predict; "
            "if its numbers are classes, say --task classification"
        )
    by_class = parse_class_weight(class_weight, data.target)
    model = fit(data, settings, by_class)
    if min(folds, len(data.table)) < 2:
        return Training(model, settings, data.reading, data=data)
    assigned = folds_of(data, folds, settings.random_state)
    fold_settings = settings
    if settings.time_limit:  # All the folds together take as long as the model itself.
        fold_settings = replace(settings, time_limit=settings.time_limit / folds)
    held_out = predict_held_out(data, fold_settings, assigned, by_class)
    scores = score(held_out.target, held_out.predictions, held_out.weights, held_out.folds)
    scores = with_coverage(scores, settings, held_out.target, held_out.predictions)
    if by_class and scores.warning:
        scores = replace(scores, warning=f"{scores.warning} Class weights shift probabilities from the true rates.")
    return Training(model, settings, data.reading, len(held_out.nodes), describe_folds(data, assigned), scores, data)


def with_coverage(scores: Scores, settings: Settings, target: Target, predictions: np.ndarray) -> Scores:
    """A quantile is not meant to lie near the actual values, so say how many of them it covers."""
    if settings.loss != "quantile":
        return scores
    covered = np.mean(target.values <= predictions[:, 0])
    warning = (
        f"These figures judge the {settings.quantile:g} quantile as if it were a mean. "
        f"{covered:.1%} of the rows are at or below their prediction."
    )
    return replace(scores, warning=warning)


def roles_for(settings: Settings, roles: Roles) -> Roles:
    """A regression loss or criterion settles that a target such as 0, 1, 2 holds counts, not classes."""
    is_regression = settings.loss or (settings.criterion and CRITERIA[settings.criterion].is_regression)
    return replace(roles, task=roles.task or "regression") if is_regression else roles


def check_folds(folds: int) -> None:
    if folds < 0 or folds == 1:
        raise InputError(f"the number of folds must be 2 or more, or 0 for no cross-validation, not {folds}")


def _search_outcome(model: Model) -> dict[str, Any]:
    """For an optimal tree, what its search achieved."""
    if "search" not in model.parameters:
        return {}
    outcome = {name: model.parameters[name] for name in ("search", "proved_optimal", "risk_bands")}
    sentences = []
    if outcome["proved_optimal"]:
        sentences.append("Proved: no tree within these limits makes fewer errors on the training rows.")
    elif model.parameters["timed_out"]:
        sentences.append("Not proved optimal: this is the best tree found within the time limit.")
    elif outcome["search"] == "exact":
        sentences.append("Not proved optimal: a column has too many categories to try every set of them.")
    if outcome["risk_bands"]:
        sentences.append("The leaves were chosen to tell risks apart, and not by errors alone.")
    elif model.parameters["lacks_risk_bands"]:
        sentences.append("That left no leaves for the risk bands of a rare outcome, which fast search would give.")
    return outcome | {"search_note": " ".join(sentences)}


def importances(model: Model) -> dict[str, float]:
    """The columns that the model uses, the most important first."""
    shares = model.importances()
    return {model.columns[at].name: shares.item(at) for at in np.argsort(-shares, kind="stable") if shares[at]}
