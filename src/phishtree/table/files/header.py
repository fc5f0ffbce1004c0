"""Finding the header among a file's first rows, under any titles, in the forms that programs write it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from phishtree.runtime.errors import InputError
from phishtree.table.files.options import ReadOptions
from phishtree.table.matching import MISSING_MARKERS, NUMBER_MISSING_MARKERS, listed, name_key

MAX_TITLE_ROWS = 50
MAX_HEADER_ROWS = 3
_FIGURE = re.compile(r"[-+−($€£¥]*[.,]?\d[\d.,:/ '\xa0-]*+([eE][+-]?\d+|T[\d:.Z+-]+)?[ %)€]*")
# The words of the two rows that Orange writes under its header.
_ORANGE_TYPES = {"", "d", "c", "s", "t", "discrete", "continuous", "string", "time"}
_ORANGE_ROLES = {"": "", **{word: role for role in ("class", "meta", "ignore", "weight") for word in (role, role[0])}}

Row = Sequence[str]


class Header(NamedTuple):
    """`cells` holds each column's name, and is all blank if the table is not `named`.

    `start` indexes the first row of data, and `n_titles` counts the rows above the table that are not blank.
    `types` and `roles` are what an Orange header says of each column.
    """

    cells: list[str]
    start: int
    named: bool = True
    n_titles: int = 0
    note: str | None = None
    types: Sequence[str] = ()
    roles: Sequence[str] = ()


def find_header(sample: Sequence[Row], options: ReadOptions, name: str) -> Header:
    has_rule = len(sample) > 1 and _is_rule(sample[1]) and bool("".join(sample[0]).strip())
    indices = [at for at, row in enumerate(sample) if "".join(row).strip() and not (has_rule and at == 1)]
    if not indices:
        raise InputError(f"{name} is empty")
    rows = [[cell.strip() for cell in sample[at]] for at in indices]
    # Lenient reading is for links, and any row that is taken for part of a header would go unchecked.
    may_be_unusual = options.header is not False and not options.lenient
    if may_be_unusual:
        if declared := _orange_header(sample[indices[0] :]):
            return Header(rows[0], indices[0] + 3, types=declared[0], roles=declared[1])
        if rows[1:] and rows[0][0] == "#" and len(rows[0]) == len(rows[1]) + 1:  # As NumPy's savetxt writes it.
            del rows[0][0]
        elif _lacks_index_name(rows):
            rows[0].insert(0, "")
    top, named = _find_top(rows, options, name)
    if not named:
        return Header([""] * len(rows[top]), indices[top], named=False, n_titles=top)
    n_extra = _count_extra_headers(rows[top:], options) if may_be_unusual else 0
    start = max(indices[top + n_extra] + 1, 2 if has_rule else 0)
    if n_extra == 0:
        return Header(rows[top], start, n_titles=top)
    chosen = _choose_header(rows[top : top + 2], options)
    names = listed([cell for cell in rows[top + chosen] if cell], 3)
    other = (options.skip or 0) + indices[top + 1 - chosen]
    note = f"The header has {n_extra + 1} rows. The names are {names}; --skip {other} takes others."
    return Header(rows[top + chosen], start, n_titles=top, note=note)


def _find_top(rows: list[list[str]], options: ReadOptions, name: str) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    candidates = rows[: MAX_TITLE_ROWS if options.skip is None else 1]
    known = {name_key(name) for name in options.known_names}
    if known and options.header is not False:
        hits = [len(known.intersection(map(name_key, row))) for row in candidates]
        # A title may hold one of the names by chance, so half of them must be there, or half the row.
        best = hits.index(max(hits))
        if hits[best] and 2 * hits[best] >= min(len(known), len(rows[best])):
            return best, True
    width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    first = next((at for at, row in enumerate(candidates) if not _is_title(row, rows[at + 1 :], width)), 0)
    named = options.header if options.header is not None else _is_header(rows[first], rows[first + 1 :])
    if named is None:
        raise InputError(
            f"cannot tell whether {name} starts with a header or with data ({listed(rows[first], 4)}); "
            "say --header or --no-header"
        )
    if not named:  # With no header to mark the start, a row of mostly missing values is data.
        first = next(at for at, row in enumerate(rows) if at == first or len(row) == width)
    return first, named


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    """A title, a note or a row of group names: it leaves most of the table's columns without a name."""
    filled = _filled(row)
    fullest = max(map(_filled, below[:MAX_TITLE_ROWS]), default=0)
    if filled >= fullest:
        return False
    if len(row) != width:
        return filled == 1 or any(len(other) == width and _is_names(other) for other in below[:MAX_TITLE_ROWS])
    if filled == fullest - 1 and not row[0]:  # pandas leaves its index unnamed.
        return False
    at = next(at for at, other in enumerate(below) if _filled(other) == fullest)
    return bool(_is_header(below[at], below[at + 1 :]))


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_names(row: Row) -> bool:
    return len(set(row)) == len(row) and not any(map(_FIGURE.fullmatch, row))


def _is_header(row: Row, below: Sequence[Row]) -> bool | None:
    """Compare each cell with the column under it, and take a vote. None where the vote is split."""
    below = [other for other in below if len(other) == len(row) and other != row]
    votes: Counter[str] = Counter()
    figures = []
    for at, cell in enumerate(row):
        if _FIGURE.fullmatch(cell):
            figures.append(cell)
        elif cell not in MISSING_MARKERS:
            votes[_evidence(cell, [other[at] for other in below if other[at] not in MISSING_MARKERS])] += 1
    if votes["above figures"] >= max(1, votes["recurs"]):
        return True
    if not figures:
        return votes["recurs"] == 0 or votes["recurs"] < votes["apart"] + votes["above figures"]
    if _count_up(figures) and not votes["recurs"] and (votes["apart"] or (figures[0] == "0" and figures[2:])):
        return True  # Numbered columns, or years.
    return None if votes["apart"] > votes["recurs"] and len(below) > 20 else False


def _evidence(cell: str, column: list[str]) -> str:
    """How a word relates to the column under it.

    One that "recurs" there suggests data. One "above figures", or "apart" from a few repeated words, suggests a name.
    """
    distinct = set(column)
    if cell in distinct:
        return "recurs"
    if 2 * sum(bool(_FIGURE.fullmatch(value)) for value in column[:50]) > len(column[:50]):
        return "none" if cell.lower() in NUMBER_MISSING_MARKERS else "above figures"
    return "apart" if 2 * len(distinct) <= len(column) else "none"


def _count_up(figures: list[str]) -> bool:
    if len(figures) < 2 or not all(figure.isdecimal() and len(figure) < 10 for figure in figures):
        return False
    return [int(figure) - int(figures[0]) for figure in figures] == list(range(len(figures)))


def _is_rule(row: Row) -> bool:
    """A line of dashes, as Markdown and database clients put under a header."""
    return bool(re.fullmatch(r"[-=+:| ]*", text := "".join(row)) and re.search("---|===", text))


def _lacks_index_name(rows: list[list[str]]) -> bool:
    """Whether the header is one cell short because each row starts with its own name, as R writes a table."""
    header, *body = rows
    body = [row for row in body if len(row) > 1]  # Footnotes aside.
    if len(header) < 2 or not body or any(len(row) != len(header) + 1 for row in body):
        return False
    if not any(row[-1] for row in body) or len({row[0] for row in body}) < len(body):
        return False
    # A title above a header may be one cell short too.
    return bool(_is_header(["", *header], body)) and not (body[1:] and _is_header(body[0], body[1:]))


def _count_extra_headers(rows: list[list[str]], options: ReadOptions) -> int:
    """How many rows under the header are no data either, but other names, units or the text of questions."""
    body = [row for row in rows[MAX_HEADER_ROWS:] if len(row) == len(rows[0])]
    n_extra = 0
    if len(body) >= 3:
        while n_extra + 1 < MAX_HEADER_ROWS and _is_extra_header(rows[n_extra + 1], body, options):
            n_extra += 1
    return n_extra


def _is_extra_header(row: Row, body: Sequence[Row], options: ReadOptions) -> bool:
    """It has no figures and no word of the body's. One stray word in a row of data is not enough to make it so."""
    if len(row) != len(body[0]) or any(map(_FIGURE.fullmatch, row)):
        return False
    if set(row) <= {"", "-"}:  # Columns with no unit, unless the table marks missing values that way.
        return not any("-" in other for other in body)
    missing = {*MISSING_MARKERS, *NUMBER_MISSING_MARKERS, *(word.lower() for word in options.missing)}
    votes = Counter(
        _evidence(cell, [other[at] for other in body if other[at] not in MISSING_MARKERS])
        for at, cell in enumerate(row)
        if cell not in missing and cell.lower() not in missing and not cell[0].isdecimal()
    )
    if votes["recurs"]:
        return False
    if not votes["above figures"]:  # In a table of keywords, a row that is new in every column.
        return votes["apart"] == len(row) > 2 and len(body) >= 20
    return votes["above figures"] + votes["apart"] > 1 or _filled(row) - row.count("-") == 1


def _choose_header(rows: list[list[str]], options: ReadOptions) -> int:
    """Which of a header's first two rows names the columns. Names are longer than codes or units."""

    def fullness(row: list[str]) -> tuple[int, int]:
        return len(set(row) - {""}), len("".join(row))

    is_settled = options.skip is not None or bool(set(rows[0]) & set(options.known_names))
    are_questions = any(len(cell.split()) > 4 for cell in rows[1])
    return 0 if is_settled or are_questions or fullness(rows[0]) >= fullness(rows[1]) else 1


def _orange_header(rows: Sequence[Row]) -> tuple[list[str], list[str]] | None:
    """Each column's type and role, if the second and third rows give them as in Orange's .tab files."""
    width = len(rows[0])
    if len(rows) < 4 or width < 2 or len(rows[1]) != width or len(rows[2]) > width:
        return None
    types = [cell.strip() for cell in rows[1]]
    flags = [cell.strip().partition(" ")[0] for cell in rows[2]] + [""] * (width - len(rows[2]))
    flags = ["" if "=" in flag else flag for flag in flags]
    # A discrete column may list its values instead. Rows of single letters may be data, unless some role is blank.
    if not all(kind in _ORANGE_TYPES or " " in kind for kind in types) or not set(flags) <= set(_ORANGE_ROLES):
        return None
    if not ({"class", "meta", "ignore"} & set(flags) or ("" in flags and set(types) <= _ORANGE_TYPES and all(types))):
        return None
    if "" not in flags and not set(types) & _ORANGE_TYPES:
        return None
    return types, [_ORANGE_ROLES[flag] for flag in flags]
