"""Looking a host up among domains, each of which includes its subdomains."""

from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import can_ada

from phishtree.phishing.urls.lists import read_suffix_list

Value = TypeVar("Value")


def matching_domains(host: str, domains: Mapping[str, Value]) -> list[str]:
    """The keys that are `host` or a parent of it, longest first."""
    found = []
    while host:
        if host in domains:
            found.append(host)
        host = host.partition(".")[2]
    return found


def is_top_level_domain(label: str) -> bool:
    """By the Public Suffix List: true of "top" and "zip", false of "pdf"."""
    return label.lower() in _top_level_domains()


@cache
def _top_level_domains() -> frozenset[str]:
    labels = {rule.rpartition(".")[2] for rule in read_suffix_list()[0]}
    return frozenset(labels | {can_ada.idna_encode(label).decode() for label in labels})
