"""Dates in the patterns of Java's SimpleDateFormat, by which ARFF declares them."""

import re

import polars as pl

from phishtree.table.files.locales import MONTHS

# Each letter's part of a moment. Patterns with any other letter, such as a week's number, are not supported.
_PARTS = {"y": "year", "M": "month", "L": "month", "d": "day", "D": "day_of_year", "m": "minute", "s": "second"}
_PARTS |= {"H": "hour", "k": "hour", "h": "hour", "K": "hour", "S": "millisecond", "a": "half"}
_PARTS |= {"z": "zone", "Z": "zone", "X": "zone", "E": "weekday", "u": "weekday", "G": "era"}
_WORDS = {
    "half": "am|pm",
    "weekday": "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|[1-7]",
    "era": "ad",
    "zone": "(?:gmt|utc)?[+-][0-9]{1,2}(?::?[0-9]{2})?|[a-z]{1,4}",
}
# Hours ahead of UTC. Abbreviations that several zones share, such as IST, are left out; CST is America's, as in Java.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"msk": 3, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "hst": -10}


class DatePattern:
    """Raises ValueError for a pattern that is not supported."""

    def __init__(self, pattern: str) -> None:
        self._letters: dict[str, str] = {}
        pieces = [found[0] for found in re.finditer(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", pattern, re.DOTALL)]
        body = "".join(map(self._expression, pieces, [*pieces[1:], ""]))
        if not self._letters:
            raise ValueError(pattern)
        self._regex = f"^{body}$"

    def parse(self, texts: pl.Series) -> pl.Series:
        """Moments in UTC, or null for text that does not fit. Parts that the pattern lacks are those of 1970-01-01."""
        parts = texts.str.strip_chars().str.to_lowercase().str.extract_groups(self._regex).struct.unnest()
        fits = pl.first().is_not_null()
        moment = self._day() + (self._milliseconds() * 1000).round().cast(pl.Int64).cast(pl.Duration("us"))
        return parts.select(pl.when(fits).then(moment)).to_series().alias(texts.name)

    def _expression(self, piece: str, following: str) -> str:
        if not (piece[0].isascii() and piece[0].isalpha()):
            text = piece[1:-1].replace("''", "'") or "'" if piece[0] == "'" else piece
            return pl.escape_regex(text.lower())
        part = _PARTS.get(piece[0])
        if part is None or part in self._letters:
            raise ValueError(piece)
        self._letters[part] = piece
        if part == "month" and len(piece) > 2:
            return f"(?<month>{'|'.join(MONTHS)})[a-z]*"
        # A number takes any count of digits, unless another number follows it directly.
        is_packed = following[:1] in _PARTS and _PARTS[following[0]] not in _WORDS and following[:3] != "MMM"
        digits = f"[0-9]{{{len(piece)}}}" if is_packed else "[0-9]{1,9}"
        return f"(?<{part}>{_WORDS.get(part, digits)})"

    def _number(self, part: str, default: int = 0) -> pl.Expr:
        return pl.col(part).cast(pl.Int64) if part in self._letters else pl.lit(default, pl.Int64)

    def _day(self) -> pl.Expr:
        year = self._number("year", 1970)
        if len(self._letters.get("year", "yyyy")) <= 2:
            century = pl.when(pl.col("year").str.len_bytes() != 2).then(0).when(year < 69).then(2000).otherwise(1900)
            year += century
        if "day_of_year" in self._letters:
            parts, layout = [year, self._number("day_of_year")], "%Y-%j"
        else:
            numbers = [str(number) for number in range(1, 13)]
            month = pl.col("month").replace(MONTHS, numbers) if "month" in self._letters else pl.lit("1")
            parts, layout = [year, month, self._number("day", 1)], "%Y-%m-%d"
        return pl.concat_str(parts, separator="-").str.to_datetime(layout, time_unit="us", strict=False)

    def _milliseconds(self) -> pl.Expr:
        """Since midnight in UTC, or null if a part is out of range."""
        letter = self._letters.get("hour", "K")[0]
        hour, minute, second = (self._number(part) for part in ("hour", "minute", "second"))
        low, high = {"H": (0, 23), "k": (1, 24), "h": (1, 12), "K": (0, 11)}[letter]
        in_range = hour.is_between(low, high) & (minute < 60) & (second < 60)
        hour %= 24 if letter in "Hk" else 12
        if letter in "hK" and "half" in self._letters:
            hour += 12 * (pl.col("half") == "pm")
        milliseconds = ((hour * 60 + minute - self._zone_minutes()) * 60 + second) * 1000.0
        if "millisecond" in self._letters:
            # Java counts milliseconds, so that ".5" is 5 of them. Digits past the third can only be a fraction.
            n_digits = pl.col("millisecond").str.len_bytes().cast(pl.Int64)
            milliseconds += self._number("millisecond") / 10.0 ** (n_digits - 3).clip(0)
        return pl.when(in_range).then(milliseconds)

    def _zone_minutes(self) -> pl.Expr:
        if "zone" not in self._letters:
            return pl.lit(0)
        offset = pl.col("zone").str.extract_groups("(?<sign>[+-])(?<hours>[0-9]{1,2}?):?(?<minutes>[0-9]{2})?$").struct
        hours = offset.field("hours").cast(pl.Int64)
        minutes = hours * 60 + offset.field("minutes").cast(pl.Int64).fill_null(0)
        signed = pl.when(offset.field("sign") == "-").then(-minutes).otherwise(minutes)
        return signed.fill_null(pl.col("zone").replace_strict(_ZONES, default=None, return_dtype=pl.Int64) * 60)
