"""The key under a tree, which holds the lists of categories that are too long for their line."""

import textwrap
from collections.abc import Iterator

from phishtree.table.typed import Column
from phishtree.tree.conditions import category_names

LINE_WIDTH = 80


class Key:
    """Pass `name` to a condition's `comparison` or `sentence`. A list that is met again keeps its name."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, tuple[int, ...]], str] = {}
        self.lists: dict[str, list[str]] = {}

    def name(self, column: Column, codes: list[int]) -> str:
        name = self._names.setdefault((column.name, tuple(codes)), f"list {len(self._names) + 1}")
        if name not in self.lists:
            self.lists[name] = category_names(column, codes)
        return name

    def lines(self) -> Iterator[str]:
        for name, categories in self.lists.items():
            yield from list_lines(name, categories)


def list_lines(name: str, categories: list[str], width: int = LINE_WIDTH) -> Iterator[str]:
    """Lines break only between categories, so that each can be searched for."""
    line = f"{name}:"
    for position, category in enumerate(categories, 1):
        entry = f" {category}," if position < len(categories) else f" {category}"
        if position > 1 and len(line) + len(entry) > width:
            yield line
            line = " "
        line += entry
    yield line


def count_list(column: Column, codes: list[int]) -> str:
    """Stands for a long list where there is no key."""
    return f"a list of {len(codes):,} categories"


def footer(key: Key, notes: list[str]) -> Iterator[str]:
    """The key and the notes, each after a blank line."""
    if key.lists:
        yield ""
        yield from key.lines()
    if notes:
        yield ""
        yield from textwrap.wrap(" ".join(notes), LINE_WIDTH)
