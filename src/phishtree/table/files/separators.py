"""Which separator a text file uses, told from its first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from phishtree.runtime.errors import InputError
from phishtree.table.files.layout import SAMPLE_ROWS
from phishtree.table.files.options import ReadOptions

ONE_COLUMN = "\x1f"
# In order of preference: a comma in a file of semicolons is likelier than the reverse.
SEPARATORS = {"\t": "TSV", ";": "CSV with semicolons", "|": "CSV with bars", ",": "CSV"}
_SPACES = re.compile(r'("[^"\n]*")|[ \t]+')
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


def find_separator(head: str) -> str:
    """The one that splits the most rows into the same number of cells."""

    def agreeing_rows(separator: str) -> int:
        rows = first_rows(head, separator)[0] if separator in head else []
        widths = [len(row) for row in rows if len(row) > 1 or "".join(row).strip()]
        agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
        first_is_split = bool(widths) and widths[0] > 1
        return agreeing if 2 * agreeing > len(widths) or (first_is_split and agreeing > 1) or widths[1:] == [] else 0

    scores = {separator: agreeing_rows(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ONE_COLUMN


def is_space_separated(head: str, separator: str, options: ReadOptions) -> bool:
    """Whether runs of spaces and tabs split the rows better than `separator`, the best of the usual ones, does."""
    if options.lenient or len(options.known_names) == 1 or not (" " in head or "\t\t" in head):
        return False
    rows = [row for row in first_rows(single_spaced(head), " ")[0] if row]
    width, n_agreeing = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or len(rows) < 2:
        return False
    if separator == ONE_COLUMN:
        return n_agreeing >= 0.8 * len(rows)
    # A tab may stand among the spaces, and a comma may be the decimal mark.
    others = [row for row in first_rows(head, separator)[0] if row]
    if n_agreeing < len(rows) or (width <= len(others[0]) and len(set(map(len, others))) == 1 and separator != ","):
        return False
    return _share_of_numbers(rows) > max(0.5, _share_of_numbers(others))


def _share_of_numbers(rows: list[list[str]]) -> float:
    cells = [cell.strip() for row in rows[-20:] for cell in row]
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) / len(cells)


def single_spaced(text: str) -> str:
    """With one space between cells, and none around a line."""
    text = _SPACES.sub(lambda found: found[1] or " ", text) if '"' in text else re.sub("[ \t]{2,}|\t", " ", text)
    return text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")


def first_rows(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    reader = csv_reader(io.StringIO(head), separator)
    try:
        pairs = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    except csv.Error as error:
        raise InputError(f"this is not a table: {error}") from None
    return [row for row, _ in pairs], [end for _, end in pairs]


def csv_reader(lines: Iterable[str], separator: str) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
