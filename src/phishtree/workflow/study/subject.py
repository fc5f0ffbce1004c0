"""What the caller knows about a table that its file does not say."""

from dataclasses import dataclass

from phishtree.tree.algorithms import Scoring


@dataclass(frozen=True)
class Subject:
    """`title` heads the report in place of the file's name, and `credit` ends it.

    Precision, recall and F1 are those of `positive_class`, or with none, the mean over the classes.
    `scoring` chooses the recommended tree, unless the user names another.
    """

    title: str = ""
    credit: str = ""
    positive_class: str | None = None
    # A proper score like log loss, but bounded: textbook trees give probabilities of 0, which would swamp log loss.
    scoring: Scoring = "brier"
