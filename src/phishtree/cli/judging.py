"""The options that say how `train` and `study` judge a model."""

from typing import Annotated, Any, TypedDict, get_args

from phishtree.cli.options import option
from phishtree.tree.algorithms import Scoring

JUDGING = "Pruning and scores"


def choices(literal: Any) -> str:
    return ", ".join(get_args(literal))


class FoldOptions(TypedDict, total=False):
    """Fields of `Roles`."""

    group: Annotated[str, option(JUDGING, "Keep rows with the same value here in one fold.", metavar="COLUMN")]
    time: Annotated[str, option(JUDGING, "Test only on rows later than those trained on.", metavar="COLUMN")]


ScoringOption = Annotated[
    Scoring | None, option(JUDGING, f"The score that chooses the tree: {choices(Scoring)}.", metavar="NAME")
]
