"""Everything in which the databases differ: quoting, casts, collations and dates."""

import math
from datetime import datetime
from decimal import Decimal
from typing import Any

from phishtree.render.choices import SqlDialect
from phishtree.runtime.errors import InputError
from phishtree.table.cells import seconds

# In an ISO 8601 timestamp, a sign or a Z after the date starts the time zone.
_HAS_ZONE = "'[0-9][ T].*[-+Z]'"


class Dialect:
    """The SQL that SQLite, DuckDB and PostgreSQL have in common. Each subclass does better for one database.

    Methods that take `value` wrap an SQL expression in another.
    """

    # MySQL would take the quoted names for text, and give every row one answer. It alone runs this comment, and stops.
    preamble = "/*! : for MySQL or MariaDB, export with the dialect mysql */\n"
    # Whether a subquery's FROM or WITH may refer to the row of the query around it.
    has_correlated_tables = True
    # Whether an ensemble should convert each column once, in a subquery, and not at every split.
    converts_once = False

    def name(self, name: str) -> str:
        return _quoted(name, '"')

    def name_key(self, name: str) -> object:
        """What names share if the database cannot tell them apart."""
        return name.encode().lower()

    def literal(self, value: Any) -> str:
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, float):
            return _double(value)
        return str(value) if isinstance(value, int) else self.string(str(value))

    def string(self, text: str) -> str:
        return _quoted(text, "'")

    def double(self, value: str) -> str:
        """For the model's own numbers, which PostgreSQL would otherwise keep as decimals."""
        return f"CAST({value} AS DOUBLE PRECISION)"

    def number(self, value: str) -> str:
        """A column's number, or NULL. DuckDB and PostgreSQL put NaN above every number, where it should be missing."""
        return f"NULLIF({self.double(value)}, 'NaN')"

    def code(self, value: str) -> str:
        """A column whose categories are numbers."""
        return value

    def text(self, value: str) -> str:
        return f"CAST({value} AS TEXT)"

    def exact(self, value: str) -> str:
        """Text that is compared character for character, whatever its column's collation."""
        return value

    def date(self, value: str) -> str:
        """The databases share no date function, but ISO text sorts as time does."""
        return f"RTRIM(REPLACE({self.text(value)}, 'T', ' '), 'Z')"

    def date_literal(self, moment: datetime) -> str:
        return f"'{_iso(moment)}~'"  # "~" follows whatever else a timestamp's text may end in.

    def compare_date(self, column: str, date: str, operator: str, moment: datetime) -> str:
        """`date` is made from `column`. A zoned timestamp is not compared as text, which is in the session's zone."""
        zoned = f"{self.text(column)} LIKE '% %+%' OR {self.text(column)} LIKE '% %-%'"
        as_text = f"{date} {operator} {self.date_literal(moment)}"
        return f"CASE WHEN {zoned} THEN {column} {operator} '{_iso(moment)}+00:00' ELSE {as_text} END"


class _OneDatabase(Dialect):
    def code(self, value: str) -> str:
        return self.number(value)

    def date_literal(self, moment: datetime) -> str:
        return f"TIMESTAMP '{_iso(moment)}'"

    def compare_date(self, column: str, date: str, operator: str, moment: datetime) -> str:
        return f"{date} {operator} {self.date_literal(moment)}"


class SQLite(_OneDatabase):
    def name(self, name: str) -> str:
        return _quoted(name, "`")  # In double quotes, a name that matches no column would be taken for text.

    def number(self, value: str) -> str:
        """A cast alone would make 0 of text such as '' or 'NA'."""
        return f"CASE WHEN CAST({value} AS NUMERIC) = {value} THEN CAST({value} AS REAL) END"

    def exact(self, value: str) -> str:
        return f"{value} COLLATE BINARY"

    def date(self, value: str) -> str:
        """Seconds since 1970. JULIANDAY knows time zones but not microseconds, so the fraction is read apart."""
        fraction = f"CAST('0' || SUBSTR({value}, 20) AS REAL)"
        return f"ROUND((JULIANDAY({value}) - 2440587.5) * 86400 - {fraction}) + {fraction}"

    def date_literal(self, moment: datetime) -> str:
        return _double(seconds(moment))


class DuckDB(_OneDatabase):
    converts_once = True  # Its time to plan a query grows faster than the query's length.

    def number(self, value: str) -> str:
        return f"NULLIF(TRY_CAST({value} AS DOUBLE), 'NaN')"

    def exact(self, value: str) -> str:
        return f'({value} COLLATE "binary")'

    def date(self, value: str) -> str:
        zoned = f"REGEXP_MATCHES({self.text(value)}, {_HAS_ZONE})"
        in_utc = f"TRY_CAST({value} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
        return f"CASE WHEN {zoned} THEN {in_utc} ELSE TRY_CAST({value} AS TIMESTAMP) END"


class PostgreSQL(_OneDatabase):
    def name_key(self, name: str) -> object:
        return name.encode()[:63]

    def string(self, text: str) -> str:
        """What a backslash means in plain quotes depends on a setting."""
        return "E" + _quoted(text.replace("\\", "\\\\"), "'") if "\\" in text else _quoted(text, "'")

    def exact(self, value: str) -> str:
        return f'{value} COLLATE "C"'

    def date(self, value: str) -> str:
        zoned = f"{self.text(f'TO_JSON({value})')} ~ {_HAS_ZONE}"  # JSON has ISO 8601, whatever the DateStyle.
        in_utc = f"CAST({value} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
        return f"CASE WHEN {zoned} THEN {in_utc} ELSE CAST({value} AS TIMESTAMP) END"


class MySQL(_OneDatabase):
    preamble = ""
    has_correlated_tables = False

    def name(self, name: str) -> str:
        return _quoted(name, "`")

    def name_key(self, name: str) -> object:
        return name.lower()

    def string(self, text: str) -> str:
        """What a backslash means depends on the SQL mode, and the client drops carriage returns, so those go in hex."""
        if "\\" in text or not text.isprintable():
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return _quoted(text, "'") if text.isascii() else "_utf8mb4" + _quoted(text, "'")

    def double(self, value: str) -> str:
        return value

    def number(self, value: str) -> str:
        """Arithmetic alone would make 0 of text such as '' or 'NA'."""
        return f"CASE WHEN {value} <> 0 OR {value} REGEXP '^[-+. ]*0' THEN {value} + 0e0 END"

    def text(self, value: str) -> str:
        return f"CONVERT({value} USING utf8mb4)"

    def exact(self, value: str) -> str:
        return f"CAST({value} AS BINARY)"

    def date(self, value: str) -> str:
        """A cast would drop an offset such as +05:30."""
        text = self.text(value)
        local = f"CAST(LEFT({text}, CHAR_LENGTH({text}) - 6) AS DATETIME(6))"
        in_utc = f"SUBTIME({local}, REPLACE(RIGHT({text}, 6), '+', ''))"
        plain = f"CAST(REPLACE({text}, 'Z', '') AS DATETIME(6))"
        return f"CASE WHEN {text} REGEXP '[-+][0-9][0-9]:[0-9][0-9]$' THEN {in_utc} ELSE {plain} END"


DIALECTS: dict[SqlDialect | None, Dialect] = {
    None: Dialect(),
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "mysql": MySQL(),
}


def _iso(moment: datetime) -> str:
    return moment.isoformat(" ", "microseconds")


def _double(value: float) -> str:
    """With an exponent, or DuckDB and MySQL read a decimal. SQLite can misround digits midway between doubles."""
    text = repr(value).removesuffix(".0")
    if abs(Decimal(text) - Decimal(value)) > Decimal(math.ulp(value)) * Decimal("0.49"):
        text = f"{value:.17e}"
    return text if "e" in text else f"{text}e0"


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text[:60]!r}")
    return quote + text.replace(quote, 2 * quote) + quote
