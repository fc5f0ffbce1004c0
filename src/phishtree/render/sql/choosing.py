"""Subqueries that choose among a model's classes."""

from phishtree.render.sql.writer import Writer

# MariaDB reuses a subquery's result for rows whose values are equal by their columns' collations, as 'aB' and 'Ab'
# are by default. It does not if the subquery seems random.
NOT_CACHED = "WHERE RAND() >= 0"


def class_index(writer: Writer) -> str:
    """The name by which a `score` given to the functions below refers to the class's index."""
    return f"{writer.prefix}class"


def best_label(writer: Writer, score: str) -> str:
    """The class with the highest score. The earliest wins a tie."""
    index = class_index(writer)
    source, score = _scored_classes(writer, score)
    return f"(SELECT {writer.label_of(index)}\nFROM {source}\nORDER BY {score} DESC, {index} LIMIT 1)"


def over_classes(writer: Writer, aggregate: str, score: str) -> str:
    """`aggregate` is such as "MAX({score})"."""
    source, score = _scored_classes(writer, score)
    return f"(SELECT {aggregate.format(score=score)}\nFROM {source})"


def _scored_classes(writer: Writer, score: str) -> tuple[str, str]:
    """A table with a row for each class, and the expression for the score in it."""
    prefix = writer.prefix
    indices = range(len(writer.model.labels))
    if not writer.dialect.has_correlated_tables:
        rows = " UNION ALL ".join(f"SELECT {at} AS {prefix}class" for at in indices)
        return f"({rows}) AS {prefix}classes {NOT_CACHED}", score
    rows = ", ".join(f"({at})" for at in indices)
    scored = f"SELECT {prefix}class, {score} AS {prefix}score FROM {prefix}classes"
    return f"(WITH {prefix}classes({prefix}class) AS (VALUES {rows})\n{scored}) AS {prefix}scores", f"{prefix}score"
