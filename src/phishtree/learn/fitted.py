"""What a learner hands back."""

from dataclasses import dataclass, field
from typing import Any

from phishtree.tree.arrays import Tree
from phishtree.tree.link_functions import LinkFunction
from phishtree.tree.model import Aggregation


@dataclass(frozen=True)
class FittedTrees:
    """The parts of a `Model` that depend on the learner. `chosen` holds the settings that it tuned for itself."""

    trees: list[Tree]
    score_name: str
    has_missing: tuple[bool, ...]  # By column.
    aggregation: Aggregation = "single"
    link_function: LinkFunction = "identity"
    baseline: tuple[float, ...] = ()
    chosen: dict[str, Any] = field(default_factory=dict)
