"""Everything a fit can be told, checked in one place."""

from dataclasses import dataclass
from typing import Literal

from phishtree.tree.model import Algorithm

Pruning = Literal["none", "pre", "post", "both", "error", "cost"]


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to the algorithm's own default."""

    algorithm: Algorithm = "cart"
    pruning: Pruning | None = None
    multiway: bool = False
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float | None = None
    max_features: int | float | str | None = None
    ccp_alpha: float | None = None
    n_estimators: int | None = None
    learning_rate: float = 0.1
    l2_regularization: float = 1.0
    early_stopping: bool = True
    n_jobs: int | None = None
    random_state: int = 0
