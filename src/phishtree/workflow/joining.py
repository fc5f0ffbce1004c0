"""Several files as one table, which has every column that any of them has."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from phishtree.table.files.rows import with_names
from phishtree.table.matching import listed, name_key


class ColumnMapping(NamedTuple):
    """The joined table's column names, and the position among them of each of one file's columns."""

    names: list[str]
    positions: list[int]

    def widened(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The file's rows under the joined columns, with missing values in those that it lacks."""
        own = dict(zip(self.positions, frame, strict=True))
        missing = pl.Series(dtype=pl.Null).clear(len(frame))
        return with_names((own.get(at, missing) for at in range(len(self.names))), self.names)

    def notes(self, file_name: str) -> list[str]:
        lacking = [self.names[at] for at in sorted(set(range(len(self.names))).difference(self.positions))]
        return [f"{file_name} has no {listed(lacking)}, so its rows are empty there."] if lacking else []


def join_columns(headers: Sequence[Sequence[str]]) -> list[ColumnMapping]:
    """Columns stand in the order in which they first appear. Names match exactly, or else but for case and padding."""
    known: dict[str, int] = {}
    joined = []
    for header in headers:
        own = set(header)
        free = {name_key(name): at for name, at in reversed(known.items()) if name not in own}
        positions = []
        for name in header:
            if name not in known and name_key(name) in free:  # Another spelling of an earlier file's column.
                positions.append(free.pop(name_key(name)))
            else:
                positions.append(known.setdefault(name, len(known)))
        joined.append(positions)
    names = list(known)
    return [ColumnMapping(names, positions) for positions in joined]
