"""What each algorithm can do, and its defaults. The estimators, the command line and the page all read them here."""

from dataclasses import dataclass
from typing import Any

from phishtree.tree.algorithms import Algorithm


@dataclass(frozen=True)
class Traits:
    defaults: dict[str, Any]  # For the settings that are left as None.
    is_pruned: bool = True
    can_regress: bool = False
    takes_criterion: bool = False
    takes_loss: bool = False
    stops_early: bool = False
    is_multiway: bool = False
    is_textbook: bool = False  # It gives its published answers, whatever the settings.
    weights_are_cases: bool = False  # Its limits are numbers of cases, so the scale of the weights matters.
    validation_fraction: float = 0.25


TRAITS: dict[Algorithm, Traits] = {
    "id3": Traits(
        {"pruning": "none", "criterion": "entropy", "min_samples_leaf": 1}, is_multiway=True, is_textbook=True
    ),
    "c45": Traits(
        {"pruning": "error", "criterion": "entropy", "min_samples_leaf": 2},
        is_multiway=True,
        is_textbook=True,
        weights_are_cases=True,
    ),
    "cart": Traits({"pruning": "cost", "min_samples_leaf": 1}, can_regress=True, takes_criterion=True),
    "optimal": Traits(
        {"pruning": "none", "min_samples_leaf": 1, "max_leaf_nodes": 8, "search": "fast"}, is_pruned=False
    ),
    "forest": Traits(
        {"pruning": "none", "min_samples_leaf": 1, "n_estimators": 100, "max_features": "auto"},
        is_pruned=False,
        can_regress=True,
        takes_criterion=True,
    ),
    "boosted": Traits(
        {"pruning": "none", "min_samples_leaf": 1, "max_depth": 8, "max_features": 0.33},
        is_pruned=False,
        can_regress=True,
        weights_are_cases=True,
        takes_loss=True,
        stops_early=True,
        validation_fraction=0.1,
    ),
}
