"""What the caller knows about a table that its file does not say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subject:
    """`title` heads the report in place of the file's name, and `credit` ends it.

    Precision, recall and F1 are those of `positive_class`, or with none, the mean over the classes.
    """

    title: str = ""
    credit: str = ""
    positive_class: str | None = None
