"""Whether a link's shown text names another site than the one that it leads to."""

from functools import cache

from phishtree.phishing.urls.lists import read_list
from phishtree.phishing.urls.results import Result


def misleads(shown: Result, target: Result) -> bool:
    """`shown` is the text checked as a link. A shortener, tracker or gateway explains any difference."""
    if not shown.domain or not target.domain or same_owner(shown.domain, target.domain):
        return False
    return all(reason.code != "hidden_destination" for reason in target.reasons)


def same_owner(first: str, second: str) -> bool:
    """Of two registrable domains."""
    return first == second or not _owners().get(first, set()).isdisjoint(_owners().get(second, ()))


@cache
def _owners() -> dict[str, set[int]]:
    owners: dict[str, set[int]] = {}
    brands = [line for line in read_list("brands") if "." not in line[0]]  # The other lines mix several owners.
    for owner, domains in enumerate([*read_list("generated/owners"), *brands]):
        for domain in domains:
            owners.setdefault(domain, set()).add(owner)
    return owners
