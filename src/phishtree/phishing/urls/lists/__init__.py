"""The lists that ship with the detector. Those in generated/ are written by scripts/build_domain_lists.py."""

import re
from pathlib import Path

LISTS = Path(__file__).parent


def read_list(name: str) -> list[list[str]]:
    """The words on each line of a list, comments left out."""
    lines = (LISTS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def read_entries(name: str) -> list[str]:
    return [entry for line in read_list(name) for entry in line]


def read_suffix_list() -> tuple[list[str], list[str]]:
    """The Public Suffix List's rules, as written there: those of registries, and the private ones."""
    text = (LISTS / "public_suffix_list.dat").read_text(encoding="utf-8")
    sections = text.split("===BEGIN PRIVATE DOMAINS===")
    public, private = (re.findall(r"^[^/\s]+$", section, re.MULTILINE) for section in sections)
    return public, private
