"""Bring the document of an earlier model file up to the current version.

A document is not yet validated here, so a migration must pass on whatever it does not understand.
"""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]

# What a version 1 file means by leaving out the fields that `Column` has gained since.
_NEW_COLUMN_FIELDS = {"ordered": False, "merges_spellings": False, "other_spellings": [], "missing_words": []}


def migrate(document: Document) -> Document:
    while document["version"] in _MIGRATIONS:
        document = _MIGRATIONS[document["version"]](document) | {"version": document["version"] + 1}
    return document


def _from_version_1(document: Document) -> Document:
    """Version 1 left the aggregation and link function to the algorithm's name, and had no smoothing."""
    aggregation, link_function = "single", "identity"
    if document.get("algorithm") == "forest":
        aggregation = "mean"
    elif document.get("algorithm") == "boosted":
        aggregation = "sum"
        link_function = "softmax" if len(_get(document, "baseline", list)) > 1 else "logistic"
    columns = _get(document, "columns", list)
    return document | {
        "aggregation": aggregation,
        "link_function": link_function,
        "weighted": aggregation == "sum" or _looks_weighted(document),  # Boosted nodes weighed their hessians.
        "has_missing": [],
        "class_rows": [],
        "columns": [_NEW_COLUMN_FIELDS | column if isinstance(column, dict) else column for column in columns],
        "nodes": _get(document, "nodes", dict) | {"unsmoothed_value": []},
    }


def _looks_weighted(document: Document) -> bool:
    """Version 1 did not record sample weights, but fractions give them away.

    In ID3 and C4.5 missing values make fractions too, everywhere but at the root.
    """
    if _get(document, "parameters", dict).get("class_weight"):
        return True
    weights = _get(_get(document, "nodes", dict), "weight", list)
    if document.get("algorithm") in ("id3", "c45"):
        weights = weights[:1]
    return any(isinstance(weight, float) and abs(weight - round(weight)) > 1e-6 for weight in weights)


def _get(entry: Document, name: str, kind: type) -> Any:
    """The field, or an empty one if it is absent or of another type."""
    return entry[name] if isinstance(entry.get(name), kind) else kind()


# By the version that each one reads.
_MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_version_1}
