"""Bring the document of an earlier model file up to what today's reader expects."""

from typing import Any


def state_aggregation(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 leaves the aggregation and link function to be told from the algorithm's name."""
    aggregation, link_function = "single", "identity"
    if document.get("algorithm") == "forest":
        aggregation = "mean"
    elif document.get("algorithm") == "boosted":
        baseline = document.get("baseline")
        aggregation = "sum"
        link_function = "softmax" if isinstance(baseline, list) and len(baseline) > 1 else "logistic"
    return {**document, "aggregation": aggregation, "link_function": link_function}
