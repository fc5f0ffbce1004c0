"""What the Grow page may offer for each kind of target."""

from typing import Any, get_args

from phishtree.learn.algorithms import TRAITS, Traits
from phishtree.learn.criteria import CRITERIA
from phishtree.learn.settings import PRUNINGS
from phishtree.tree.algorithms import RegressionLoss


def choices(is_regression: bool) -> dict[str, dict[str, Any]]:
    """By algorithm: the values that each setting may take. The first of each is the default."""
    return {
        name: _settings(traits, is_regression)
        for name, traits in TRAITS.items()
        if traits.can_regress or not is_regression
    }


def _settings(traits: Traits, is_regression: bool) -> dict[str, Any]:
    prunings = [name for name in PRUNINGS if not (is_regression and name == "error")]
    criteria: dict[int, str] = {}  # By code, since a criterion may have two names.
    for name, criterion in CRITERIA.items():
        if criterion.is_regression == is_regression:
            criteria.setdefault(criterion.code, name)
    return {
        "pruning": sorted(prunings, key=lambda name: name != traits.defaults["pruning"]) if traits.is_pruned else [],
        "criterion": list(criteria.values()) if traits.takes_criterion else [],
        "loss": list(get_args(RegressionLoss)) if traits.takes_loss and is_regression else [],
        "max_leaf_nodes": traits.defaults.get("max_leaf_nodes"),
    }
