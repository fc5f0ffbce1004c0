"""Links in mail: single messages, mailboxes, and whatever is attached to a message."""

import re
from collections.abc import Iterable, Iterator
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message as MimePart
from io import BytesIO
from typing import IO

from phishtree.phishing.sources.found import Evidence, Message
from phishtree.phishing.sources.pages import has_markup, page_links
from phishtree.phishing.sources.sniffing import is_office_document, is_text
from phishtree.phishing.urls.finding import find_links
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.table.files.archives import MAX_WHOLE_BYTES, Allowance, Archive, open_inner, read_whole
from phishtree.table.files.options import ReadOptions
from phishtree.table.files.text import TextFile
from phishtree.table.files.unpacking import InputFile, TooLarge

HEAD_BYTES = 1 << 15
MAX_PART_DEPTH = 50
MAX_HEADER_LENGTH = 1_000

# "From ", a sender and a date with a time. In a body, a sentence may start with the word too.
_MAILBOX_SEPARATOR = re.compile(rb"From \S*.{0,200} \d\d?:\d\d")
_HEADER_BLOCK = re.compile(r"(?:From .*\n)?(?:[!-9;-~]+:(?!//).*\n(?:[ \t].*\n)*)+")
_ADDRESS_HEADER = re.compile(r"^(?:from|to|subject):", re.IGNORECASE | re.MULTILINE)
# Text that is copied from a mail program has none of these.
_TRANSPORT_HEADER = re.compile(
    r"^(?:received|return-path|message-id|mime-version|content-type|content-transfer-encoding):"
    r"|^date:.* \d\d:\d\d(?::\d\d)? (?:[+-]\d{4}|GMT|UTC?)",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_HEADER = re.compile(rb"From |[!-9;-~]+:(?!//)")
# The commonest attachments, which are large and not worth decoding.
_BINARY_SIGNATURES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
# Abuse reports have these, and so may a ticket that quotes a message's headers above its own fields.
_LINK_HEADER = re.compile(r"(?:reported-)?(?:ur[il]|link)s?", re.IGNORECASE)
_FOLDED_LINE = re.compile(r"\r?\n[ \t]")


def is_raw_mail(file: InputFile) -> bool:
    """Mail as it was sent has ASCII headers, and each part names its own character set."""
    return is_mail(file.rewound().read(HEAD_BYTES).decode("latin-1"))


def is_mail(head: str, name: str = "") -> bool:
    if name.lower().endswith((".eml", ".eml.gz")):
        return True
    headers = _HEADER_BLOCK.match(head.lstrip() + "\n")
    if headers is None:
        return False
    is_addressed = _ADDRESS_HEADER.search(headers[0]) or headers[0].count("\n") > 1
    return headers[0].startswith("From ") or bool(is_addressed and _TRANSPORT_HEADER.search(headers[0]))


def read_mail(file: InputFile, allowance: Allowance, depth: int) -> Iterator[Message]:
    """`depth` counts the archives that the file is in."""
    for number, root in enumerate(_parsed_messages(file), 1):
        message = Message(file.name, number, _header(root, "from"), _header(root, "subject"), _header(root, "date"))
        _MessageReader(message, allowance).read_message(root, "", depth)
        yield message


def _parsed_messages(file: InputFile) -> Iterator[MimePart]:
    is_mailbox = file.rewound().read(HEAD_BYTES).lstrip().startswith(b"From ")
    messages = _split_mailbox(file.rewound(), file.name) if is_mailbox else [read_whole(file)]
    return (_parsed(data, file.name) for data in messages if not is_mailbox or data.strip())


def _split_mailbox(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The messages of an mbox file, one at a time. The `mailbox` module can read only a path."""
    message = bytearray()
    while line := stream.readline(1 << 20):
        if line.startswith(b"From ") and _MAILBOX_SEPARATOR.match(line) and message:
            yield bytes(message)
            message.clear()
        message += line
        if len(message) > MAX_WHOLE_BYTES:
            raise TooLarge(f"{name} has a message of more than the {MAX_WHOLE_BYTES >> 20} MiB that are allowed")
    yield bytes(message)


class _MessageReader:
    """Adds links to one `Message`. A `part` names an attachment, and is "" for the message's own body."""

    def __init__(self, message: Message, allowance: Allowance) -> None:
        self._message = message
        self._allowance = allowance

    def read_message(self, root: MimePart, part: str, depth: int) -> None:
        self._allowance.require_depth(depth)
        self._read_part(root, part, depth, 0)
        self._add_text(_header(root, "subject"), part, bare_names=False)
        for name, value in root.raw_items():
            if _LINK_HEADER.fullmatch(name):
                self._add_text(_decoded(value), part)

    def _read_part(self, mime: MimePart, part: str, depth: int, part_depth: int) -> None:
        if part_depth > MAX_PART_DEPTH:
            raise _too_deep(self._message.file)
        content_type = mime.get_content_type()
        name = _decoded(mime.get_filename() or "")
        if mime.get_content_maintype() == "multipart" and mime.is_multipart():
            for child in _children(mime):
                self._read_part(child, part, depth, part_depth + 1)
            # Mailing lists add their footers after the last part. Such text has no declared encoding.
            for text in filter(None, (mime.preamble, mime.epilogue)):
                self._add_text(_as_text(text.encode(errors="surrogateescape"), None), part, bare_names=False)
        elif mime.is_multipart():
            self._read_attached_messages(mime, _within(part, name or "attached message"), depth + 1)
        elif not name and mime.get_content_disposition() != "attachment" and _is_body(content_type):
            self._read_body(mime, part)
        else:
            self._read_attachment(_payload(mime), _within(part, name or f"unnamed {content_type}"), depth)

    def _read_attached_messages(self, mime: MimePart, part: str, depth: int) -> None:
        encoding = str(mime.get("content-transfer-encoding", "")).strip().lower()
        for child in _children(mime):
            if encoding == "base64":  # The standard forbids this, so the parser has left it encoded.
                child["content-transfer-encoding"] = encoding
                child = _parsed(_payload(child), self._message.file)
            self.read_message(child, part, depth)

    def _read_body(self, mime: MimePart, part: str) -> None:
        text = _as_text(_payload(mime), mime.get_content_charset())
        if str(mime.get_param("delsp")).lower() == "yes":  # Flowed text, whose lines may break within a link.
            text = re.sub(r"(?<!^--) \r?\n(?:>+ ?| )?", "", text, flags=re.MULTILINE)
        if mime.get_content_subtype() == "html" or has_markup(text):
            self._add(page_links(text, self._message.file, "message"), part)
        if mime.get_content_subtype() == "calendar":
            self._add_text(_unfolded(text), part)
        elif mime.get_content_subtype() != "html":
            self._add_text(text, part)

    def _read_attachment(self, data: bytes, part: str, depth: int) -> None:
        """Its content says what it is, since senders may give any type and name."""
        if not data.strip():
            self._message.unexamined.append(f"{part} is empty")
            return
        try:
            with open_inner(BytesIO(data), part, self._allowance) as file:
                self._read_file(file, depth)
        except TooLarge:
            raise
        except InputError as problem:
            self._message.unexamined.append(str(problem))

    def _read_file(self, file: InputFile, depth: int) -> None:
        if file.kind == "zip":
            self._read_archive(file, depth + 1)
            return
        if file.kind != "text" or file.rewound().read(8).startswith(_BINARY_SIGNATURES):
            raise InputError(f"{file.name} is not text")
        if is_raw_mail(file):
            for root in _parsed_messages(file):
                self.read_message(root, file.name, depth + 1)
            return
        text = _as_text(read_whole(file), TextFile(file.rewound(), file.name, ReadOptions()).encoding)
        if not is_text(text[:HEAD_BYTES]):
            raise InputError(f"{file.name} is not text")
        if is_mail(text[:HEAD_BYTES], file.name):
            self.read_message(_parsed(text.removeprefix("\ufeff").encode(), file.name), file.name, depth + 1)
        elif has_markup(text) or file.name.lower().endswith(("htm", "html")):
            self._add(page_links(text, file.name, "attachment"), file.name)
        else:
            self._add_text(_unfolded(text) if text.lstrip().startswith("BEGIN:V") else text, file.name)

    def _read_archive(self, file: InputFile, depth: int) -> None:
        self._allowance.require_depth(depth)
        archive = Archive(file, self._allowance)
        if is_office_document(archive):
            raise InputError(f"{file.name} is an Office document")
        for member in archive.members:
            try:
                with archive.open(member, _within(file.name, member.filename)) as inner:
                    self._read_file(inner, depth)
            except TooLarge:
                raise
            except InputError as problem:
                self._message.unexamined.append(str(problem))

    def _add_text(self, text: str, part: str, bare_names: bool = True) -> None:
        self._add(((link, Evidence()) for link in find_links(text, bare_names)), part)

    def _add(self, found: Iterable[tuple[str, Evidence]], part: str) -> None:
        """A link that a message repeats is listed once, with all that is known of it."""
        links = self._message.links
        for link, evidence in found:
            if link not in links:
                links[link] = part, evidence
            elif any(evidence):
                links[link] = part, links[link][1].merged(evidence)


def _parsed(data: bytes, name: str) -> MimePart:
    """The default policy keeps headers as text, which is several times quicker, and accepts any that are malformed."""
    data = data.lstrip()
    try:
        return message_from_bytes(data if _FIRST_HEADER.match(data) else b"\n" + data)
    except RecursionError:
        raise _too_deep(name) from None


def _too_deep(name: str) -> TooLarge:
    return TooLarge(f"{name} has a message whose parts are nested more than {MAX_PART_DEPTH} deep")


def _children(mime: MimePart) -> list[MimePart]:
    return [child for child in mime.get_payload() if isinstance(child, MimePart)]


def _is_body(content_type: str) -> bool:
    """A multipart whose boundary is missing is read as text."""
    return content_type.startswith(("text/", "multipart/"))


def _payload(mime: MimePart) -> bytes:
    # The parser takes "base64 " for an unknown encoding, though mail programs decode it.
    if (encoding := mime.get("content-transfer-encoding")) is not None:
        mime.replace_header("content-transfer-encoding", str(encoding).strip(" \t\r\n;\"'"))
    payload = mime.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _within(part: str, name: str) -> str:
    return printable(f"{part}/{name}" if part else name)


def _unfolded(calendar: str) -> str:
    """A calendar file breaks long lines anywhere, even in a link, and escapes its punctuation."""
    return _FOLDED_LINE.sub("", calendar).replace("\\n", "\n").replace("\\,", ",").replace("\\;", ";")


def _as_text(data: bytes, charset: str | None) -> str:
    """Mail often names a character set that does not exist, or is not the one in use."""
    try:
        text = data.decode("utf-8" if charset in (None, "us-ascii") else str(charset), "replace")
    except (LookupError, ValueError):
        text = data.decode("utf-8", "replace")
    return text.encode(errors="replace").decode()  # UTF-7 and its like can spell half a character.


def _header(mime: MimePart, name: str) -> str:
    return _decoded(next((value for key, value in mime.raw_items() if key.lower() == name), ""))


def _decoded(header: str) -> str:
    text = _as_text(str(header)[:MAX_HEADER_LENGTH].encode(errors="surrogateescape"), None)
    if "=?" in text and text.isascii():
        try:
            words = decode_header(text)
        except HeaderParseError:
            words = [(text, None)]
        text = "".join(word if isinstance(word, str) else _as_text(word, charset) for word, charset in words)
    return " ".join(text.split())
