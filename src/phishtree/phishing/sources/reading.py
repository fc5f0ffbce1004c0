"""A file, folder or upload of any kind to batches of links. No link goes unchecked in silence."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from phishtree.phishing.sources.cells import expected_links
from phishtree.phishing.sources.formats import MAIL_COLUMNS, FileReader
from phishtree.phishing.sources.found import LINK_COLUMN, Account, LinkBatch, Message, Section, source_frame
from phishtree.render.wording import counted
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.table.files.archives import MAX_UNPACKED_BYTES, Allowance
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.unpacking import InputFile, Source, TooLarge, open_file

# Messages are checked together, since a call to the detector costs as much as many links do.
MAIL_BATCH_ROWS = 8192


@dataclass
class LinkFile:
    """An open input. `columns` are all that its batches have among them, and `source_fields` likewise.

    It is `plain` if it is one list or table whose rows need no source. `account` is complete once `batches` ends.
    """

    name: str
    columns: list[str]
    source_fields: set[str]
    plain: bool
    batches: Iterator[LinkBatch]
    account: Account


@contextmanager
def open_links(
    source: Source,
    column: str | None = None,
    options: ReadOptions | None = None,
    max_bytes: int = MAX_UNPACKED_BYTES,
    account: Account | None = None,
) -> Iterator[LinkFile]:
    """Open a path, a folder, "-" for standard input, or a file's bytes. A bad row never stops the reading.

    `max_bytes` limits what the archives in any one file may unpack to. Pass an `account` to have it even if this fails.
    """
    account = account or Account()
    lenient = replace(options or ReadOptions(), lenient=True)

    def file_sections(file: InputFile, account: Account) -> Iterator[Section]:
        return FileReader(column, lenient, account, Allowance(file.name, max_bytes)).sections(file)

    if isinstance(source, str | os.PathLike) and source != "-" and Path(source).is_dir():
        paths = _files_under(Path(source))
        yield _open_several(printable(str(source)), partial(_folder_sections, paths, file_sections), account)
        return
    with open_file(source) as file:
        if file.kind == "text":  # It has just one section, which need not be opened twice.
            sections = file_sections(file, account)
            first = next(sections)
            yield _link_file(file.name, [first], chain([first], sections), account)
        else:
            yield _open_several(file.name, partial(file_sections, file), account)


@contextmanager
def links_of(texts: Sequence[str]) -> Iterator[LinkFile]:
    """Arguments, or the items of a request, as if they were the lines of a list."""
    found = expected_links(pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String))
    source = source_frame(len(found.rows), row=found.rows + 1)
    batch = LinkBatch(found.links.alias(LINK_COLUMN).to_frame(), LINK_COLUMN, source, found.evidence())
    yield LinkFile("", [LINK_COLUMN], {"row"}, True, iter([batch]), Account())


def _files_under(folder: Path) -> list[Path]:
    """A symbolic link to a folder is listed but not followed, since it may form a loop."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    walk = os.walk(folder, onerror=refuse)
    return sorted(Path(parent, name) for parent, folders, names in walk for name in names + _symbolic(parent, folders))


def _symbolic(parent: str, folders: list[str]) -> list[str]:
    return [name for name in folders if Path(parent, name).is_symlink()]


def _folder_sections(
    paths: list[Path], file_sections: Callable[[InputFile, Account], Iterator[Section]], account: Account
) -> Iterator[Section]:
    for path in paths:
        try:
            if not path.is_file():  # Opening a pipe could wait for ever.
                raise InputError(f"{printable(str(path))} is not an ordinary file")
            with open_file(path) as file:
                yield from (section._replace(plain=False) for section in file_sections(file, account))
        except TooLarge:
            raise
        except InputError as problem:
            account.unexamined.append(str(problem))


def _open_several(name: str, sections: Callable[[Account], Iterator[Section]], account: Account) -> LinkFile:
    """The output's header comes first, so every section is opened once for its columns and again for its links."""
    first_pass = Account(columns=account.columns, sheets=account.sheets)
    headers = [section._replace(content=()) for section in sections(first_pass)]
    return _link_file(name, headers, sections(account), account)


def _link_file(name: str, headers: list[Section], sections: Iterable[Section], account: Account) -> LinkFile:
    return LinkFile(
        name=name,
        columns=list(dict.fromkeys(column for section in headers for column in section.columns)),
        source_fields={field for section in headers for field in section.source_fields},
        plain=all(section.plain for section in headers),
        batches=_batches(name, sections, account),
        account=account,
    )


def _batches(name: str, sections: Iterable[Section], account: Account) -> Iterator[LinkBatch]:
    messages: list[Message] = []
    n_rows = n_messages = 0
    for item in chain.from_iterable(section.content for section in sections):
        if isinstance(item, Message):
            messages.append(item)
            n_messages += 1
            n_rows += 1 + len(item.links)
            account.unexamined += [f"{item.file}, message {item.number}: {part}" for part in item.unexamined]
        if messages and (n_rows >= MAIL_BATCH_ROWS or isinstance(item, LinkBatch)):
            yield _mail_batch(messages)
            messages = []
            n_rows = 0
        if isinstance(item, LinkBatch) and len(item):
            yield item
    if messages:
        yield _mail_batch(messages)
    if n_messages:
        account.notes.append(f"Read {counted(n_messages, 'message')} in {name}.")


def _mail_batch(messages: list[Message]) -> LinkBatch:
    cells: list[tuple[str | None, ...]] = []
    sources = []
    by_row = {}
    for message in messages:
        for link, (part, evidence) in message.links.items():
            if any(evidence):
                by_row[len(cells)] = evidence
            cells.append((message.sender, message.subject, None, link))
            sources.append((message.file, message.number, part or None))
    return LinkBatch(
        cells=pl.DataFrame(cells, dict.fromkeys(MAIL_COLUMNS, pl.String), orient="row"),
        column=LINK_COLUMN,
        source=pl.DataFrame(sources, {"file": pl.String, "message": pl.Int64, "part": pl.String}, orient="row"),
        evidence=by_row,
        messages=messages,
    )
