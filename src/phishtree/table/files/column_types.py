"""A column of text gets its type: from its own cells for training, or from the model for prediction."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.locales import (
    CURRENCY,
    DATE_LIKE,
    EITHER,
    clean_text,
    parse_dates,
    parse_numbers,
    without_missing_words,
)
from phishtree.table.files.rows import TableFile
from phishtree.table.matching import MISSING_MARKERS, listed, missing_numbers, quoted

# Words among numbers are mistakes if they are this rare, or are a few spellings among this many distinct numbers.
STRAY_SHARE = 0.05
MANY_NUMBERS = 20
# Among this many distinct numbers, a few with a leading zero are slips of typing rather than codes.
FEW_NUMBERS = 8
PADDED_SHARE = 0.1
# Digits that a float would change: leading zeros, or more of them than it can hold.
_PADDED = r"^0[0-9]+$"
_TOO_LONG = r"^(9|[0-9]{2,})[0-9]{15}$"
_WITH_UNIT = r"^[+-]?[0-9][0-9.,]* ?([^0-9\s.,][^0-9]{0,9})$"
_NO_LABEL = ("#n/a", "n/a", "null", "nan", "<na>", "\\n")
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
        return None if failed and not part.filter(numbers.is_null()).is_in(MISSING_MARKERS).all() else numbers

    head = texts.slice(0, 16)
    if head.cast(pl.Int8, strict=False).null_count() == head.null_count():
        return small if (small := cast(texts, pl.Int8)) is not None else cast(texts, pl.Float64)
    return None if cast(head, pl.Float64) is None else cast(texts, pl.Float64)


def may_have_codes(texts: pl.Series) -> bool:
    """Whether any cell is like 007, or too long to be a quantity."""
    return bool(texts.str.contains(f"{_PADDED}|{_TOO_LONG}").any())


def without_missing_labels(labels: pl.Series, classes: Collection[object] = ()) -> pl.Series:
    """With null for labels such as NULL and #N/A, which programs write for no value, unless they are `classes`."""
    return without_words(labels, [word for word in _NO_LABEL if word not in {str(each).lower() for each in classes}])


def without_words(column: pl.Series, words: Sequence[str]) -> pl.Series:
    """A column of any type, with null for the user's words for a missing value. Case and padding do not matter."""
    if not words:
        return column
    if column.dtype.is_numeric():
        is_missing = column.cast(pl.Float64).is_in(missing_numbers(words))
    elif column.dtype in (pl.Date, pl.Datetime):
        is_missing = (column.dt.epoch("us") / 1e6).is_in(missing_numbers(words, "date"))
    elif column.dtype in (pl.String, pl.Enum, pl.Categorical):
        texts = column.cast(pl.String).str.strip_chars()
        is_missing = texts.str.to_lowercase().is_in([word.lower() for word in words])
        if numbers := missing_numbers(words):
            is_missing |= texts.cast(pl.Float64, strict=False).is_in(numbers).fill_null(False)
    else:
        return column
    if isinstance(column.dtype, pl.Enum):
        kept = without_words(pl.Series(list(column.dtype.categories), dtype=pl.String), words).drop_nulls()
        return column.cast(pl.String).cast(pl.Enum(kept), strict=False)
    return pl.select(pl.when(~is_missing).then(column)).to_series().alias(column.name)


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
        elif known.str.contains(r"\d").any() and not self._are_codes(known):
            typed = self._numbers(values, distinct)
        else:
            return self.as_text()
        words = distinct.filter(typed.is_null() & values.is_not_null())
        if len(words) == 0:
            if typed.dtype.is_numeric():
                self._check_scales(values, typed, distinct)
            return self._expanded(distinct, typed)
        n_words = self.texts.is_in(words.implode()).sum()
        n_typed = self.texts.is_in(distinct.filter(typed.is_not_null()).implode()).sum()
        rare = n_words <= max(1, STRAY_SHARE * int(n_typed)) or (len(words) <= 3 and typed.count() > MANY_NUMBERS)
        if rare and n_typed > n_words:
            if (words == self.name).any():  # Files that were joined end to end.
                raise self._error(words.filter(words == self.name), "repeats the header; remove this row")
            # As categories, many numbers would lose their order.
            advice = (
                f"{_missing_advice(words)}, {_KEEP_AS_TEXT}"
                if typed.count() <= MANY_NUMBERS
                else f"or {_missing_advice(words)}"
            )
            raise self._error(words, f"is not {_kind(typed)} like the rest; correct it, {advice}")
        self._refuse_units(known)
        if n_typed > n_words and typed.count() > MANY_NUMBERS:
            examples = listed(words.sort().head(3).to_list())
            self.file.note(
                f"Read {quoted(self.name)} as categories, since it holds words such as {examples}; "
                "--missing WORD reads a word as missing."
            )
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
            if kind == "date" and words.cast(pl.Float64, strict=False).count() == len(words):
                raise self._error(words, "is a number, not a date; format the column as dates")
            advice = f"; correct it, or {_missing_advice(words)}" if len(words) <= 3 else ", as the model needs"
            raise self._error(words, f"is not {_kind(typed)}{advice}")
        return self._expanded(distinct, typed)

    def _are_codes(self, known: pl.Series) -> bool:
        """Whether numbers must stay text, as postal codes must. One 03 among quantities does not make them codes."""
        if known.str.contains(_TOO_LONG).any():
            return True
        padded = known.filter(known.str.contains(_PADDED))
        if len(padded) == 0:
            return False
        widths = known.str.len_bytes()
        if widths.n_unique() == 1 and widths[0] > 2:
            return True
        n_padded = int(self.texts.str.strip_chars().is_in(padded.implode()).sum())
        are_slips = len(known) >= FEW_NUMBERS and n_padded <= max(1, PADDED_SHARE * self.texts.count())
        have_fractions = (padded.str.len_bytes() == 2).all() and known.str.contains(r"^-?[0-9]+[.,][0-9]+$").any()
        return not (are_slips or have_fractions)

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

    def _check_scales(self, values: pl.Series, numbers: pl.Series, distinct: pl.Series) -> None:
        """Numbers in one column should be in one currency, and all or none of them per cent."""
        if len(currencies := values.str.extract(f"({CURRENCY})").drop_nulls().str.strip_chars().unique().sort()) > 1:
            self.file.note(f"{quoted(self.name)} mixes {listed(currencies.to_list())}, which are not converted.")
        is_percent = values.str.ends_with("%").fill_null(False)
        if 2 * is_percent.sum() > values.count():
            is_too_large = numbers > max(1, numbers.filter(is_percent).to_numpy().max())
            if len(bare := distinct.filter(is_too_large.fill_null(False))):
                raise self._error(bare, "has no % sign, unlike the rest; add it, or write the number as a fraction")

    def _refuse_units(self, known: pl.Series) -> None:
        """Measurements typed with their unit would otherwise each become a category."""
        units = known.str.extract(_WITH_UNIT)
        varied = len(known) > MANY_NUMBERS or (len(known) > 3 and 2 * len(known) > len(self.texts))
        are_magnitudes = units.is_in(["k", "K", "M", "B", "bn"]).all() and known.str.contains(".", literal=True).any()
        if varied and not units.has_nulls() and (units.n_unique() == 1 or are_magnitudes):
            raise self._error(self._distinct(), f"has a unit; write the cells as plain numbers, {_KEEP_AS_TEXT}")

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


def _missing_advice(words: pl.Series) -> str:
    shown = [word for word in words.str.strip_chars().unique().sort() if len(word) <= 30 and word.isprintable()]
    options = " ".join(f"--missing {shlex.quote(word)}" for word in shown[:3])
    return f"read it as missing with {options or '--missing WORD'}"


def _kind(typed: pl.Series) -> str:
    return "a number" if typed.dtype.is_numeric() else "a date"
