"""One open file to its sections: each format is recognised by its content, and handed to its reader."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO

import orjson
import polars as pl

from phishtree.phishing.sources import lines, records, sniffing, zeek
from phishtree.phishing.sources.found import (
    LINK_COLUMN,
    MESSAGE_VERDICT,
    Account,
    Evidence,
    LinkBatch,
    Section,
    source_frame,
)
from phishtree.phishing.sources.mail import is_mail, is_raw_mail, read_mail
from phishtree.phishing.sources.pages import is_page, page_links
from phishtree.phishing.sources.tables import read_table_links
from phishtree.phishing.sources.workbooks import read_workbook_links
from phishtree.runtime.errors import InputError
from phishtree.table.files.archives import Allowance, Archive, read_whole
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import InputFile, TooLarge

MAIL_COLUMNS = ["from", "subject", MESSAGE_VERDICT, LINK_COLUMN]


@dataclass
class FileReader:
    """Reads one file, and whatever is packed in it. `column` and `options` are what the user has said."""

    column: str | None
    options: ReadOptions
    account: Account
    allowance: Allowance

    def sections(self, file: InputFile, depth: int = 0) -> Iterator[Section]:
        """Each section can be read until the next is asked for. `depth` counts the archives around the file."""
        if file.kind == "text":
            yield from self._text_sections(file, depth)
        elif file.kind == "parquet":
            yield from read_table_links(file, self.column, self.options, self.account)
        elif file.kind == "ole":
            if "__substg1.0_".encode("utf-16-le") in read_whole(file):
                raise InputError(f"{file.name} is an Outlook .msg file, which cannot be read; save it as .eml")
            yield from read_workbook_links(file, None, self.column, self.options, self.account)
        else:
            yield from self._zip_sections(file, depth)

    def _zip_sections(self, file: InputFile, depth: int) -> Iterator[Section]:
        archive = Archive(file, self.allowance)
        if sniffing.is_workbook(archive):
            yield from read_workbook_links(file, archive, self.column, self.options, self.account)
            return
        if sniffing.is_office_document(archive):
            raise InputError(f"{file.name} is an Office document, of which only Excel workbooks can be read")
        self.allowance.require_depth(depth + 1)
        for member in archive.members:
            try:
                with archive.open(member, f"{file.name}/{member.filename}") as inner:
                    yield from (section._replace(plain=False) for section in self.sections(inner, depth + 1))
            except TooLarge:
                raise
            except InputError as problem:
                self.account.unexamined.append(str(problem))

    def _text_sections(self, file: InputFile, depth: int) -> Iterator[Section]:
        if is_raw_mail(file):
            yield self._mail_section(file, depth)
            return
        text = TextFile(file.rewound(), file.name, self.options)
        skip = self.options.skip or 0
        with text.reading(skip) as reader:
            head = reader.read(sniffing.HEAD_CHARACTERS)
        if not sniffing.is_text(head):
            raise InputError(f"{file.name} is not text, nor a Parquet, Excel or zip file")
        if is_mail(head, file.name):  # An editor has saved it.
            yield self._mail_section(replace(file, stream=BytesIO(_whole_text(file, text).encode())), depth)
            return
        first_lines = sniffing.first_lines(head)
        if section := self._log_or_document(file, text, head, first_lines):
            yield section
            return
        layout = sniffing.text_layout(first_lines, self.column, self.options)
        if layout.is_table:
            options = replace(layout.applied_to(self.options), encoding=text.encoding)
            yield from read_table_links(file, self.column, options, self.account, head=enumerate(first_lines, skip + 1))
            return
        if self.column and not layout.header and file.name == self.allowance.name:
            raise InputError(f"{file.name} is a plain list or text, with no column named {self.column!r}")
        if layout.is_list:
            yield self._noted(file, "a list of links", lines.read_list(text, skip + (layout.skip or 0), layout.header))
        else:
            yield self._noted(file, "free text", lines.read_free_text(text, skip))

    def _log_or_document(self, file: InputFile, text: TextFile, head: str, first_lines: list[str]) -> Section | None:
        skip = self.options.skip or 0
        if zeek.is_zeek_log(first_lines):
            return zeek.read_zeek_log(text, skip, first_lines, self.column, self.account)
        if records.is_json_lines(first_lines):
            section = records.read_json_lines(text, skip, first_lines, self.column, self.account)
            return self._noted(file, "JSON lines", section)
        if records.starts_like_json(head):
            try:
                document = orjson.loads(_whole_text(file, text))
            except orjson.JSONDecodeError:
                return self._noted(file, "free text, since it is not whole JSON", lines.read_free_text(text, skip))
            return self._noted(file, "JSON", records.read_json(file.name, document, self.column, self.account))
        if is_page(head):
            return self._noted(file, "HTML", Section([LINK_COLUMN], ("file",), _page_batches(file, text)))
        if lines.is_squid_log(first_lines):
            return self._noted(file, "a Squid log", lines.read_squid_log(text, skip))
        if lines.is_hosts_file(first_lines):
            return self._noted(file, "a hosts file, less its comments", lines.read_hosts_file(text, skip))
        if lines.is_adblock_list(first_lines):
            description = "an adblock list, less its comments and the rules that hide elements"
            return self._noted(file, description, lines.read_adblock_list(text, skip))
        return None

    def _mail_section(self, file: InputFile, depth: int) -> Section:
        return Section(MAIL_COLUMNS, ("file", "message", "part"), read_mail(file, self.allowance, depth))

    def _noted(self, file: InputFile, description: str, section: Section) -> Section:
        self.account.notes.append(f"Read {file.name} as {description}.")
        return section


def _whole_text(file: InputFile, text: TextFile) -> str:
    return read_whole(file).decode(text.encoding, "replace").removeprefix("\ufeff")


def _page_batches(file: InputFile, text: TextFile) -> Iterator[LinkBatch]:
    links: dict[str, Evidence] = {}
    for link, evidence in page_links(_whole_text(file, text), file.name):
        links[link] = links.get(link, Evidence()).merged(evidence)
    cells = pl.DataFrame({LINK_COLUMN: list(links)}, {LINK_COLUMN: pl.String})
    by_row = {row: evidence for row, evidence in enumerate(links.values()) if any(evidence)}
    yield LinkBatch(cells, LINK_COLUMN, source_frame(len(cells), file=file.name), by_row)
