"""The lists that ship with the detector. Those in generated/ are written by scripts/build_domain_lists.py."""

from pathlib import Path

LISTS = Path(__file__).parent


def read_list(name: str) -> list[list[str]]:
    """The words on each line of a list, comments left out."""
    lines = (LISTS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def read_entries(name: str) -> list[str]:
    return [entry for line in read_list(name) for entry in line]
