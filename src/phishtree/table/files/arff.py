"""Weka's ARFF format, dense or sparse."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.layout import require_distinct
from phishtree.table.files.rows import Batch, TableFile, text_frame
from phishtree.table.files.text import TextFile, regular_rows
from phishtree.table.matching import quoted

# Commas and white space both separate values. A quote that is never closed is left as a token of its own.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}'"]|[^\x00- ,{}'"%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_JAVA_DATE |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%3f", "a": "%p", "Z": "%z"}


class Attribute(NamedTuple):
    name: str
    dtype: pl.DataType
    date_format: str = ""

    @property
    def sparse_default(self) -> str:
        """What a sparse row means by leaving this attribute out."""
        return self.dtype.categories[0] if isinstance(self.dtype, pl.Enum) else "0"


def is_arff(head: str) -> bool:
    for line in head.split("\n"):
        if line.strip() and not line.lstrip().startswith("%"):
            return bool(re.match(r"\s*@(relation|attribute)\s", line, re.IGNORECASE))
    return head.lstrip().startswith("%") and head.count("\n") > 1


def open_arff(source: TextFile) -> TableFile:
    def lazy_batches() -> Iterator[Callable[[], Batch]]:
        with source.reading(skip=data_line) as text:
            first = data_line + 1
            for block in source.blocks(text):
                yield partial(_read_block, block, first, attributes, file.metadata())
                first += block.count("\n")

    file = TableFile(
        source.name, "ARFF", [], lambda: (read() for read in lazy_batches()), typed=True, lazy_batches=lazy_batches
    )
    attributes, data_line = _read_header(source, file)
    file.names = require_distinct([attribute.name for attribute in attributes], file.name)
    return file


def _read_header(source: TextFile, file: TableFile) -> tuple[list[Attribute], int]:
    attributes: list[Attribute] = []
    with source.reading() as text:
        declaration: list[str] = []
        for number, line in enumerate(source.lines(text), 1):
            declaration += _tokens(line, number, file)
            keyword = declaration[0].lower() if declaration else "@relation"
            if keyword == "@data" and attributes:
                return attributes, number
            if keyword == "@attribute":
                if declaration[2:3] == ["{"] and declaration[-1] != "}" and declaration[-1] != "@data":
                    continue  # A list of values may run over several lines.
                attributes.append(_attribute(declaration, number, file))
            elif keyword != "@relation":
                raise file.error(number, f"@attribute is expected, not {quoted(declaration[0])}")
            declaration = []
    raise InputError(f"{file.name} ends before its @data line")


def _attribute(tokens: list[str], number: int, file: TableFile) -> Attribute:
    if len(tokens) < 3:
        raise file.error(number, "an attribute needs a name and a type")
    name, kind = _unquoted(tokens[1]), tokens[2].lower()
    if kind == "{":
        if len(tokens) < 5 or "{" in tokens[3:] or tokens[-1] != "}":
            raise file.error(number, f"the values of {quoted(name)} are not one list in braces")
        return Attribute(name, pl.Enum(list(dict.fromkeys(map(_unquoted, tokens[3:-1])))))
    if kind.partition("[")[0] in ("numeric", "real", "integer"):
        return Attribute(name, pl.Float64())
    if kind == "string":
        return Attribute(name, pl.String())
    if kind == "date":
        pattern = _unquoted(tokens[3]) if tokens[3:] else "yyyy-MM-dd'T'HH:mm:ss"
        pieces = re.finditer(r"'[^']*'|(.)\1*", pattern)
        return Attribute(name, pl.Datetime("us"), "".join(_JAVA_DATE.get(p[0], p[0].strip("'")) for p in pieces))
    raise file.error(number, f"attributes of type {quoted(tokens[2])} are not supported")


def _tokens(line: str, number: int, file: TableFile) -> list[str]:
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise file.error(number, "a quote is never closed")
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _read_block(block: str, first: int, attributes: list[Attribute], file: TableFile) -> Batch:
    texts, lines = _split_block(block, first, attributes, file)
    return Batch(pl.DataFrame([_typed(*pair, lines, file) for pair in zip(texts, attributes, strict=True)]), lines)


def _split_block(block: str, first: int, attributes: list[Attribute], file: TableFile) -> Batch:
    if not any(char in block for char in "'\"%{ \t"):
        body = block.lstrip("\n")
        frame = regular_rows(body, ",", len(attributes))
        if frame is not None and not any(column.has_nulls() for column in frame):
            frame = frame.select(pl.all().replace("?", None)) if "?" in body else frame
            return Batch(frame, first + len(block) - len(body) + np.arange(len(frame)))
    rows, lines = [], []
    for number, line in enumerate(block.split("\n"), first):
        if tokens := _tokens(line, number, file):
            rows.append(_row(tokens, attributes, number, file))
            lines.append(number)
    return Batch(text_frame(rows, len(attributes)), np.array(lines, np.int64))


def _row(tokens: list[str], attributes: list[Attribute], number: int, file: TableFile) -> list[str | None]:
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        raise file.error(number, "row weights are not supported in files; pass sample_weight to fit")
    values = [None if token == "?" else _unquoted(token) for token in tokens]
    if tokens[0] != "{":
        if len(values) != len(attributes):
            raise file.error(number, f"{len(values)} values, but there are {len(attributes)} attributes")
        return values
    indices = tokens[1:-1:2]
    in_range = all(index.isdecimal() and len(index) < 10 and int(index) < len(attributes) for index in indices)
    if tokens[-1] != "}" or len(tokens) % 2 or not in_range:
        raise file.error(number, "a sparse row must be {index value, ...} with each index an attribute's")
    row: list[str | None] = [attribute.sparse_default for attribute in attributes]
    for index, value in zip(indices, values[2:-1:2], strict=True):
        row[int(index)] = value
    return row


def _typed(texts: pl.Series, attribute: Attribute, lines: np.ndarray, file: TableFile) -> pl.Series:
    if attribute.date_format:
        try:
            column = texts.str.to_datetime(attribute.date_format, time_unit="us", strict=False)
        except pl.exceptions.PolarsError:
            raise InputError(f"{file.name}: the date format of {attribute.name!r} is not supported") from None
    else:
        column = texts.cast(attribute.dtype, strict=False)
    if column.null_count() > texts.null_count():
        row = (column.is_null() & texts.is_not_null()).arg_true()[0]
        expected = {pl.Enum: "a declared value", pl.Float64: "a number"}.get(type(attribute.dtype), "a date")
        raise file.error(lines[row], f"{quoted(texts[row])} is not {expected} of {quoted(attribute.name)}")
    return column
