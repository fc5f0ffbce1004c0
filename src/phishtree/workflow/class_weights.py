"""Class weights as a person types them."""

from typing import Any

from phishtree.runtime.errors import InputError
from phishtree.table.matching import listed, quoted
from phishtree.table.typed import Target

ClassWeight = dict[Any, float] | str | None


def parse_class_weight(text: str | None, target: Target) -> ClassWeight:
    """From "balanced", or pairs such as "bad=5,good=1". The keys of the result are the target's own labels."""
    if text is None:
        return None
    if target.classes is None:
        raise InputError(f"--class-weight needs classes, but the target {quoted(target.name)} is continuous")
    if text == "balanced":
        return text
    labels = {str(label): label for label in target.classes.tolist()}
    weights = {}
    for name, number in _pairs(text):
        matches = [name] if name in labels else [each for each in labels if each.casefold() == name.casefold()]
        if len(matches) != 1:
            raise InputError(f"--class-weight names {quoted(name)}, but the classes are {listed(list(labels), 6)}")
        weights[labels[matches[0]]] = number
    return weights


def _pairs(text: str) -> list[tuple[str, float]]:
    """A label may itself hold "=" or ",", as "<=50K" does: a pair ends only at an "=" that a number follows."""
    pairs = []
    pending: list[str] = []
    for part in text.split(","):
        pending.append(part)
        name, separator, number = ",".join(pending).rpartition("=")
        if separator and _is_number(number):
            pairs.append((name.strip(), float(number)))
            pending = []
    if pending:
        raise InputError(f"--class-weight must be balanced, or pairs such as bad=5,good=1; got {quoted(text)}")
    return pairs


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
