"""Excel workbooks, new (xlsx) and old (xls)."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from phishtree.runtime.errors import InputError
from phishtree.table.files.footers import MAX_FOOTNOTE_ROWS, count_footnotes
from phishtree.table.files.layout import SAMPLE_ROWS, find_layout
from phishtree.table.files.locales import Locale
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, as_input_error, require_cells
from phishtree.table.matching import find_names

# A workbook is unpacked whole, with room for every cell up to the farthest one in use.
MAX_WORKBOOK_CELLS = 50_000_000
WORKBOOK_BYTES_PER_CELL = 60
_READER_ERRORS = (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError)
_VALUE = re.compile(rb"<(?:\w+:)?(?:v|is)[ >]")
# A cell's address, if the cell holds more than a format.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,9})(\d{1,12})"[^<>]*+(?<!/)>\s*+<(?!/)')


def open_workbook(stream: IO[bytes], name: str, options: ReadOptions) -> TableFile:
    data = stream.read()
    skip = options.skip or 0
    kind = "xlsx" if data.startswith(b"PK") else "xls"
    limit = min(options.max_cells or MAX_WORKBOOK_CELLS, MAX_WORKBOOK_CELLS)
    if kind == "xls" and "EncryptedPackage".encode("utf-16-le") in data:
        raise InputError(f"{name} is protected by a password; save it without one")
    with as_input_error(name, f"{kind} workbook", *_READER_ERRORS):
        if kind == "xlsx":  # An xls sheet has at most 65,536 rows of 256 cells.
            _require_workbook_size(data, name, limit)
        book = fastexcel.read_excel(data)
        sheets = book.sheet_names
        sheet = find_names([options.sheet], sheets, name, "sheet")[0] if options.sheet else _table_sheet(book)
        cells = book.load_sheet(sheet, header_row=None, skip_rows=skip, dtypes="string").to_polars()
        require_cells(cells.height * cells.width, limit, name)
        sample = cells.head(SAMPLE_ROWS).fill_null("").rows()
        layout = find_layout(sample, options, f"sheet {sheets[sheet]!r} of {name}")
        skip += layout.start
        cells = cells.slice(layout.start)
        if len(cells):
            numbers = book.load_sheet(sheet, header_row=None, skip_rows=skip, dtypes="float").to_polars()
            cells = pl.DataFrame([_exact(*pair) for pair in zip(cells, numbers, strict=True)])

    def batches() -> Iterator[Batch]:
        batch = Batch(cells, skip + 1 + np.arange(len(cells)))
        yield layout.crop(batch if options.lenient else _above_footnotes(batch, layout.positions, file), file)

    file = TableFile(name, kind, [], batches, unit="row", locale=Locale("."), sheet=sheets[sheet])
    if len(sheets) > 1 and not options.sheet:
        file.notes.append(f"Read {sheets[sheet]!r}, one of {len(sheets)} sheets; --sheet picks another.")
    return layout.describe(file, sample, options)


def sheet_names(data: bytes) -> list[str]:
    """Empty for what is not a workbook, or cannot be read as one."""
    try:
        return fastexcel.read_excel(data).sheet_names
    except _READER_ERRORS:
        return []


def _above_footnotes(batch: Batch, positions: list[int], file: TableFile) -> Batch:
    last_rows = batch.frame.tail(MAX_FOOTNOTE_ROWS).fill_null("").rows()
    n_rows = len(batch.lines) - count_footnotes(last_rows, len(positions), file)
    return Batch(batch.frame.head(n_rows), batch.lines[:n_rows])


def _table_sheet(book: fastexcel.ExcelReader) -> int:
    """The first visible sheet with several rows and columns, unlike a cover page; or else the longest."""
    heights = []
    for at in range(len(book.sheet_names)):
        sheet = book.load_sheet(at, header_row=None, dtypes="string")
        heights.append(sheet.height if sheet.visible == "visible" else 0)
        if heights[-1] > 1 and sheet.width > 1:
            return at
    return int(np.argmax(heights))


def _exact(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a number comes rounded to nine decimals; put back the digits that this loses."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts).str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _require_workbook_size(data: bytes, name: str, limit: int) -> None:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
        require_cells(unpacked // WORKBOOK_BYTES_PER_CELL - 10_000, limit, name)
        for part in archive.namelist():
            if "worksheets/" in part and part.endswith(".xml"):
                require_cells(_extent(archive.read(part), limit), limit, name)


def _extent(sheet: bytes, limit: int) -> int:
    """The number of cells up to the farthest one. Past the limit, those with a format but no value do not count."""
    rows = re.findall(rb'row r="(\d{1,12})', sheet)
    extent = _area(re.findall(rb' r="([A-Z]{1,9})', sheet), rows)
    if extent > limit:
        filled = _FILLED_CELL.findall(sheet)
        if len(filled) >= len(_VALUE.findall(sheet)):  # Otherwise some values have no address, and may be anywhere.
            return _area([letters for letters, _ in filled], [row for _, row in filled])
    return extent


def _area(columns: list[bytes], rows: list[bytes]) -> int:
    widths = (sum((letter - 64) * 26**at for at, letter in enumerate(word[::-1])) for word in set(columns))
    return max(widths, default=0) * max(map(int, rows), default=0)
