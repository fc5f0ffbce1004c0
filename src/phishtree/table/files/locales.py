"""Numbers and dates as different locales write them."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from phishtree.table.files.options import ReadOptions
from phishtree.table.matching import MISSING_MARKERS, NUMBER_MISSING_MARKERS

# Letters need a space beside the number, since CAD12 is more likely a code than a sum of money.
_CURRENCY_CODE = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|kr|zł|Kč"
CURRENCY = rf"(?:US|R|A|C|NZ|HK)?\$|[€£¥₹₩₽₺₪₫₱₦฿]|^(?:{_CURRENCY_CODE}) | (?:{_CURRENCY_CODE})$"
_GROUPING = {".": "[, '’]", ",": "[. '’]"}
_NUMBER = {
    mark: rf"(?i)^[+-]?(([0-9]*|[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+)([{mark}][0-9]*)?(e[+-]?[0-9]+)?"
    "|inf|infinity)$"
    for mark, grouping in _GROUPING.items()
}

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?<y>[0-9]{4})"
_SMALL = "[0-9]{1,2}"
_MONTH_NAME = rf"(?<m>{'|'.join(MONTHS)})[a-z]*\.?"
_ANY_YEAR = r"(?<y>[0-9]{4}|[0-9]{2})"
_PLAIN_DATES = (
    rf"{_YEAR}[-/.年](?<m>{_SMALL})[-/.月](?<d>{_SMALL})日?",
    rf"(?<d>{_SMALL})\.(?<m>{_SMALL})\.{_YEAR}",
    r"(?<d>[0-3][0-9])\.(?<m>[01][0-9])\.(?<y>[0-9]{2})",  # Two digits each, since 1.2.10 is likelier a version.
    rf"(?<d>{_SMALL})\.?[- ]{_MONTH_NAME},?[- ]{_ANY_YEAR}",
    rf"(?<d>[0-9]{{2}})(?<m>{'|'.join(MONTHS)}){_YEAR}",
    rf"{_MONTH_NAME} (?<d>{_SMALL}),? {_YEAR}",
)
_ORDERED_DATES = {
    "dmy": rf"(?<d>{_SMALL})[-/](?<m>{_SMALL})[-/]{_ANY_YEAR}",
    "mdy": rf"(?<m>{_SMALL})[-/](?<d>{_SMALL})[-/]{_ANY_YEAR}",
}
_TIME = (
    rf"(?:(?:t|,? )(?<H>{_SMALL}):(?<M>[0-5][0-9])(?::(?<S>[0-5][0-9](?:\.[0-9]+)?))? ?(?<half>am|pm)?"
    r" ?(?:z|utc|(?<sign>[+-])(?<zH>[0-9]{2}):?(?<zM>[0-9]{2})?)?)?"
)
DATE_LIKE = "(?i)^(?:{})(?:$|[t, ])".format("|".join([*_PLAIN_DATES, _ORDERED_DATES["dmy"]]))
DATE_LIKE = DATE_LIKE.replace("?<y>", "?:").replace("?<m>", "?:").replace("?<d>", "?:")


# The decimal mark of a file in which either is likely, so that even 1.234 is ambiguous.
EITHER = "either"


@dataclass(frozen=True)
class Locale:
    """A file's decimal mark and order of dates, for columns that could be read two ways. None if unknown."""

    decimal: str | None = None
    dates: str | None = None

    def inferred_from(self, cells: pl.Series, options: ReadOptions) -> Self:
        """This locale, corrected by the cells that can be read only one way, and then by the options."""
        cells = cells.str.strip_chars().unique()
        decimal, dates = self.decimal, self.dates
        point, comma = (cells.str.contains(_NUMBER[mark]) for mark in ".,")
        if (points := (point & ~comma).sum()) != (commas := (comma & ~point).sum()):
            decimal = "." if points > commas else ","
        slashed = cells.filter(cells.str.contains("^[0-9]{1,2}[-/][0-9]{1,2}[-/]"))
        if len(slashed):
            day_first, month_first = (parse_dates(slashed, order).count() for order in _ORDERED_DATES)
            if day_first != month_first:
                dates = "dmy" if day_first > month_first else "mdy"
        return replace(self, decimal=options.decimal or decimal, dates=options.dates or dates)


def clean_text(texts: pl.Series) -> pl.Series:
    """Without padding, with accents composed, and with null for a missing value."""
    texts = texts.str.strip_chars().str.strip_chars("\0").str.normalize("NFC")
    return texts.set(texts.is_in(MISSING_MARKERS).fill_null(False), None)


def without_missing_words(texts: pl.Series) -> pl.Series:
    """With null for words such as n/a, which are missing values among numbers or dates."""
    return texts.set(texts.str.to_lowercase().is_in(NUMBER_MISSING_MARKERS).fill_null(False), None)


def parse_numbers(texts: pl.Series, decimal: str) -> pl.Series:
    """Floats, or null for text that is not a number. Takes thousands marks, currency, per cent, (5) and 5-."""
    text = (
        pl.first()
        .str.normalize("NFKC")
        .str.replace("[−–]", "-")
        .str.replace(rf"^(?:{CURRENCY}) *-$|^- *(?:{CURRENCY})$", "0")  # As Excel's accounting format shows it.
        .str.replace(rf" *(?:{CURRENCY}) *", "")
        .str.replace(r"^\((.*)\)$|^(.*[0-9])-$", "-$1$2")
        .str.replace(" ?%$", "e-2")
    )
    texts = texts.to_frame("text").select(text).to_series()
    digits = texts.str.replace_all(_GROUPING[decimal], "").str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).set(~texts.str.contains(_NUMBER[decimal]).fill_null(True), None)


def parse_dates(texts: pl.Series, order: str) -> pl.Series:
    """Moments in UTC, or null for text that is not a date. `order` says how to read 01/02/2024."""
    texts = texts.str.to_lowercase()
    moments = pl.repeat(None, len(texts), dtype=pl.Datetime("us"), eager=True)
    for date in (*_PLAIN_DATES, _ORDERED_DATES[order]):
        if moments.null_count() > texts.null_count():
            parts = texts.str.extract_groups(f"^{date}{_TIME}$").struct.unnest()
            moments = moments.fill_null(parts.select(_moment()).to_series())
    return moments


def _moment() -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64).fill_null(0)

    century = pl.when(pl.col("y").str.len_bytes() == 4).then(0).when(number("y") < 69).then(2000).otherwise(1900)
    month = pl.col("m").replace(MONTHS, [str(month) for month in range(1, 13)])
    day = pl.concat_str(pl.col("y").cast(pl.Int32) + century, month, "d", separator="-")
    twelve_hour = number("H") % 12 + 12 * (pl.col("half") == "pm")
    hour = twelve_hour.fill_null(pl.when(number("H") <= 24).then(number("H")))
    zone = (number("zH") * 60 + number("zM")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    microseconds = (((hour * 60 + number("M") - zone) * 60 + number("S")) * 1e6).round().cast(pl.Int64)
    return day.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + microseconds.cast(pl.Duration("us"))
