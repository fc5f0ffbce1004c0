"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from phishtree.table.files.layout import SAMPLE_ROWS, find_layout
from phishtree.table.files.locales import Locale
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.rows import Batch, TableFile, as_input_error, require_cells
from phishtree.table.matching import find_names

# A workbook is unpacked whole, with room for every cell up to the farthest one in use.
MAX_WORKBOOK_CELLS = 50_000_000
WORKBOOK_BYTES_PER_CELL = 60


def open_workbook(stream: IO[bytes], name: str, options: ReadOptions) -> TableFile:
    data = stream.read()
    skip = options.skip or 0
    with as_input_error(name, "xlsx workbook", fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError):
        _require_workbook_size(data, name, min(options.max_cells or MAX_WORKBOOK_CELLS, MAX_WORKBOOK_CELLS))
        book = fastexcel.read_excel(data)
        sheets = book.sheet_names
        sheet = find_names([options.sheet], sheets, name, "sheet")[0] if options.sheet else _table_sheet(book)
        cells = book.load_sheet(sheet, header_row=None, skip_rows=skip, dtypes="string").to_polars()
        sample = cells.head(SAMPLE_ROWS).fill_null("").rows()
        layout = find_layout(sample, options, f"sheet {sheets[sheet]!r} of {name}")
        skip += layout.start
        cells = cells.slice(layout.start)
        if len(cells):
            numbers = book.load_sheet(sheet, header_row=None, skip_rows=skip, dtypes="float").to_polars()
            cells = pl.DataFrame([_exact(*pair) for pair in zip(cells, numbers, strict=True)])

    def batches() -> Iterator[Batch]:
        yield layout.crop(Batch(cells, skip + 1 + np.arange(len(cells))), file)

    file = TableFile(name, "xlsx", [], batches, unit="row", locale=Locale("."))
    if len(sheets) > 1 and not options.sheet:
        file.notes.append(f"Read {sheets[sheet]!r}, one of {len(sheets)} sheets; --sheet picks another.")
    return layout.describe(file, sample, options)


def _table_sheet(book: fastexcel.ExcelReader) -> int:
    """The first visible sheet with several rows and columns, unlike a cover page; or else the longest."""
    heights = []
    for at in range(len(book.sheet_names)):
        sheet = book.load_sheet(at, header_row=None, dtypes="string")
        heights.append(sheet.height * (sheet.visible == "visible"))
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
                sheet = archive.read(part)
                letters = set(re.findall(rb' r="([A-Z]{1,9})', sheet))
                widths = (sum((c - 64) * 26**at for at, c in enumerate(word[::-1])) for word in letters)
                heights = map(int, re.findall(rb'row r="(\d{1,12})', sheet))
                require_cells(max(widths, default=0) * max(heights, default=0), limit, name)
