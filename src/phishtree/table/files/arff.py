"""Weka's ARFF format, dense or sparse."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.java_dates import DatePattern
from phishtree.table.files.layout import distinct_names
from phishtree.table.files.rows import Batch, TableFile, text_frame
from phishtree.table.files.text import TextFile, regular_rows
from phishtree.table.matching import quoted

# Commas and white space both separate values. A quote that is never closed is left as a token of its own.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}'"]|[^\x00- ,{}'"%]+""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{0,2}|[4-7][0-7]?|.)")
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Stands for a date that a sparse row leaves out, which is 1970-01-01 whatever its pattern.
_EPOCH = "\n"


class Attribute(NamedTuple):
    name: str
    dtype: pl.DataType
    date_pattern: DatePattern | None = None

    @property
    def sparse_default(self) -> str:
        """What a sparse row means by leaving this attribute out."""
        if self.date_pattern:
            return _EPOCH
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
    file.names = distinct_names([attribute.name for attribute in attributes], file.notes)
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
        try:
            return Attribute(name, pl.Datetime("us"), DatePattern(pattern))
        except ValueError:
            raise file.error(number, f"the date format {quoted(pattern)} is not supported") from None
    raise file.error(number, f"attributes of type {quoted(tokens[2])} are not supported")


def _tokens(line: str, number: int, file: TableFile) -> list[str]:
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise file.error(number, "a quote is never closed")
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda escape: _unescaped(escape[1]), token[1:-1])


def _unescaped(code: str) -> str:
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, code)


def _read_block(block: str, first: int, attributes: list[Attribute], file: TableFile) -> Batch:
    batch = _split_block(block, first, attributes, file)
    columns = [_typed(*pair, batch.lines, file) for pair in zip(batch.frame, attributes, strict=True)]
    return batch._replace(frame=pl.DataFrame(columns))


def _split_block(block: str, first: int, attributes: list[Attribute], file: TableFile) -> Batch:
    if not any(char in block for char in "'\"%{ \t"):
        body = block.lstrip("\n")
        frame = regular_rows(body, ",", len(attributes))
        if frame is not None and not any(column.has_nulls() for column in frame):
            frame = frame.select(pl.all().replace("?", None)) if "?" in body else frame
            return Batch(frame, first + len(block) - len(body) + np.arange(len(frame)))
    rows = []
    lines = []
    weights = []
    for number, line in enumerate(block.split("\n"), first):
        if tokens := _tokens(line, number, file):
            has_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
            weights.append(_weight(tokens[-2], number, file) if has_weight else 1.0)
            rows.append(_row(tokens[:-3] if has_weight else tokens, attributes, number, file))
            lines.append(number)
    is_weighted = any(weight != 1 for weight in weights)
    return Batch(
        text_frame(rows, len(attributes)), np.array(lines, np.int64), np.array(weights) if is_weighted else None
    )


def _weight(token: str, number: int, file: TableFile) -> float:
    try:
        weight = float(token)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise file.error(number, f"a row's weight must be a number of at least 0, not {quoted(token)}")
    return weight


def _row(tokens: list[str], attributes: list[Attribute], number: int, file: TableFile) -> list[str | None]:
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
    if attribute.date_pattern:
        column = attribute.date_pattern.parse(texts).scatter((texts == _EPOCH).arg_true(), dt.datetime(1970, 1, 1))
    else:
        column = texts.cast(attribute.dtype, strict=False)
    if column.null_count() > texts.null_count():
        row = (column.is_null() & texts.is_not_null()).arg_true()[0]
        expected = {pl.Enum: "a declared value", pl.Float64: "a number"}.get(type(attribute.dtype), "a date")
        raise file.error(lines[row], f"{quoted(texts[row])} is not {expected} of {quoted(attribute.name)}")
    return column
