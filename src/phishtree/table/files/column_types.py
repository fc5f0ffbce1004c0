"""A column of text gets its type: from its own cells for training, or from the model for prediction."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.locales import (
    DATE_LIKE,
    EITHER,
    clean_text,
    parse_dates,
    parse_numbers,
    without_missing_words,
)
from phishtree.table.files.rows import TableFile
from phishtree.table.matching import MISSING_MARKS, quoted

# Words among numbers are mistakes if they are this rare, or are a few spellings among this many distinct numbers.
STRAY_SHARE = 0.05
MANY_NUMBERS = 20
# Digits that a float would change: leading zeros, or more of them than it can hold.
_CODE = r"^0[0-9]+$|^(9|[0-9]{2,})[0-9]{15}$"
_WITH_UNIT = r"^[+-]?[0-9][0-9.,]* ?([^0-9\s.,][^0-9]{0,9})$"
_KEEP_AS_TEXT = "or treat the column as categories with --categorical"


def plain_numbers(texts: pl.Series, decimal: str | None) -> pl.Series | None:
    """The quick way for the usual column, whose every cell is a plain number or missing."""
    if decimal in (",", EITHER):
        if texts.str.contains_any(["."] if decimal == "," else [".", ","]).any():
            return None
        texts = texts.str.replace(",", ".", literal=True)

    def cast(part: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
        numbers = part.cast(dtype, strict=False)
        failed = numbers.null_count() > part.null_count()
        return None if failed and not part.filter(numbers.is_null()).is_in(MISSING_MARKS).all() else numbers

    head = texts.slice(0, 16)
    if head.cast(pl.Int8, strict=False).null_count() == head.null_count():
        return small if (small := cast(texts, pl.Int8)) is not None else cast(texts, pl.Float64)
    return None if cast(head, pl.Float64) is None else cast(texts, pl.Float64)


def has_codes(texts: pl.Series) -> bool:
    """Whether any cell is like 007, or too long to be a quantity."""
    return bool(texts.str.contains(_CODE).any())


@dataclass(frozen=True)
class TextColumn:
    """One column's cells, with what it takes to say where a bad one is."""

    name: str
    texts: pl.Series
    lines: np.ndarray
    file: TableFile

    def inferred(self) -> pl.Series:
        """Numbers or dates if the cells are, and otherwise cleaned text."""
        distinct = self._distinct()
        values = without_missing_words(clean_text(distinct))
        known = values.drop_nulls()
        if known.str.contains(DATE_LIKE).any():
            typed = self._dates(values, distinct)
        elif known.str.contains(r"\d").any() and not has_codes(known):
            typed = self._numbers(values, distinct)
        else:
            return self.as_text()
        words = distinct.filter(typed.is_null() & values.is_not_null())
        if len(words) == 0:
            return self._expanded(distinct, typed)
        n_words = self.texts.is_in(words.implode()).sum()
        n_typed = self.texts.is_in(distinct.filter(typed.is_not_null()).implode()).sum()
        rare = n_words <= max(1, STRAY_SHARE * int(n_typed)) or (len(words) <= 3 and typed.count() > MANY_NUMBERS)
        if rare and n_typed > n_words:
            raise self._error(words, f"is not {_kind(typed)} like the rest; correct it, {_KEEP_AS_TEXT}")
        self._refuse_units(known)
        return self.as_text()

    def as_text(self) -> pl.Series:
        distinct = self._distinct()
        return self._expanded(distinct, clean_text(distinct))

    def as_kind(self, kind: str) -> pl.Series:
        """Numbers or dates, as a model needs."""
        distinct = self._distinct()
        values = without_missing_words(clean_text(distinct))
        typed = self._dates(values, distinct) if kind == "date" else self._numbers(values, distinct)
        if len(words := distinct.filter(typed.is_null() & values.is_not_null())):
            raise self._error(words, f"is not {_kind(typed)}, as it must be there")
        return self._expanded(distinct, typed)

    def _numbers(self, values: pl.Series, distinct: pl.Series) -> pl.Series:
        if not values.str.contains("[.,]").any():
            return parse_numbers(values, ".")
        readings = {mark: parse_numbers(values, mark) for mark in ".,"}
        # A point is a decimal mark unless the file shows otherwise, but 1,234 is ambiguous.
        convention = self.file.locale.decimal or (None if values.str.contains(",").any() else ".")
        return self._settle(readings, convention, distinct, "name the decimal mark with --decimal . or --decimal ,")

    def _dates(self, values: pl.Series, distinct: pl.Series) -> pl.Series:
        if not values.str.contains("^[0-9]{1,2}[-/][0-9]").any():
            return parse_dates(values, "dmy")
        readings = {order: parse_dates(values, order) for order in ("dmy", "mdy")}
        return self._settle(readings, self.file.locale.dates, distinct, "say --dates dmy or --dates mdy")

    def _settle(
        self, readings: dict[str, pl.Series], convention: str | None, distinct: pl.Series, remedy: str
    ) -> pl.Series:
        """Of two ways to parse the column, the one that parses more cells or, on a tie, the file's convention."""
        one, other = readings.values()
        if one.count() != other.count():
            return max(one, other, key=pl.Series.count)
        if convention in readings:
            return readings[convention]
        if (differs := (one != other).fill_null(False)).any():
            raise self._error(distinct.filter(differs), f"can be read two ways; {remedy}")
        return one

    def _refuse_units(self, known: pl.Series) -> None:
        """Measurements typed with their unit would otherwise each become a category."""
        units = known.str.extract(_WITH_UNIT)
        varied = len(known) > MANY_NUMBERS or (len(known) > 3 and 2 * len(known) > len(self.texts))
        if varied and not units.has_nulls() and units.n_unique() == 1:
            raise self._error(
                self._distinct(), f"has a unit; remove {quoted(units[0])} from the cells, {_KEEP_AS_TEXT}"
            )

    def _distinct(self) -> pl.Series:
        return self.texts.unique().drop_nulls()

    def _expanded(self, distinct: pl.Series, values: pl.Series) -> pl.Series:
        """The whole column, given the value of each distinct cell."""
        if values.dtype == pl.String and values.equals(distinct):
            return self.texts
        return values.gather(self.texts.cast(pl.Enum(distinct)).to_physical())

    def _error(self, culprits: pl.Series, problem: str) -> InputError:
        row = self.texts.is_in(culprits.implode()).arg_true()[0]
        return self.file.error(self.lines[row], f"{quoted(self.texts[row])} in column {quoted(self.name)} {problem}")


def _kind(typed: pl.Series) -> str:
    return "a number" if typed.dtype.is_numeric() else "a date"
