"""A batch of links as one text, and the stretches of it that signals measure and reasons quote."""

from dataclasses import dataclass

import numpy as np

from phishtree.runtime.kernels import inlined

# Parts, whose shape and wording are measured. None includes the scheme, "www." or a closing slash.
N_PARTS = 6
HOST, SUBDOMAIN, NAME, PATH, FILE, QUERY = range(N_PARTS)
PART_NAMES = ("host", "subdomain", "name", "path", "file", "query")

# Findings, each a signal by its COUNT.
FINDING_NAMES = (
    "official_site",
    "tenant",
    "user_content",
    "shortener",
    "restricted_suffix",
    "country_suffix",
    "ip_address",
    "user_name",
    "port",
    "brand_as_name",
    "brand_in_name",
    "brand_in_subdomain",
    "brand_in_path",
    "lookalike",
    "false_suffix",
    "lure_in_host",
    "lure_in_path",
    "system_folder",
    "script_file",
    "email_address",
    "inner_link",
    "international",
)
FINDINGS_END = N_PARTS + len(FINDING_NAMES)
(
    OFFICIAL_SITE,
    TENANT,
    USER_CONTENT,
    SHORTENER,
    RESTRICTED_SUFFIX,
    COUNTRY_SUFFIX,
    IP_ADDRESS,
    USER_NAME,
    PORT,
    BRAND_AS_NAME,
    BRAND_IN_NAME,
    BRAND_IN_SUBDOMAIN,
    BRAND_IN_PATH,
    LOOKALIKE,
    FALSE_SUFFIX,
    LURE_IN_HOST,
    LURE_IN_PATH,
    SYSTEM_FOLDER,
    SCRIPT_FILE,
    EMAIL_ADDRESS,
    INNER_LINK,
    INTERNATIONAL,
) = range(N_PARTS, FINDINGS_END)

# DOMAIN is the registrable domain. SITE is what one owner controls: the same, but for a tenant of a platform
# that the Public Suffix List lacks. SUFFIX is what the site shares with others.
N_MARKS = FINDINGS_END + 4
LINK, DOMAIN, SITE, SUFFIX = range(FINDINGS_END, N_MARKS)

# A mark's fields. BRAND is the place in the brand list, counted from 1, of the brand that it concerns.
START, END, COUNT, BRAND = range(4)
SITE_KEY, HOST_KEY, SUFFIX_KEY = range(3)

DOT, SLASH, HYPHEN, COLON, AT, PERCENT = b"./-:@%"


@dataclass(frozen=True)
class Marked:
    """`letters` is `text` in lower case, as bytes. A key is 0 where the link has no such part."""

    text: str
    letters: np.ndarray
    marks: np.ndarray  # links by marks by fields
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.marks)

    def take(self, rows: np.ndarray) -> "Marked":
        return Marked(self.text, self.letters, self.marks[rows], self.keys[rows])

    def has(self, mark: int) -> np.ndarray:
        return self.marks[:, mark, COUNT] > 0

    def quotes(self, mark: int) -> list[str]:
        starts, ends = self.marks[:, mark, START].tolist(), self.marks[:, mark, END].tolist()
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]


@inlined
def note(marks: np.ndarray, mark: int, start: int, end: int) -> None:
    """Count a stretch that is not empty. The longest of a mark's stretches is the one kept."""
    if end > start:
        marks[mark, COUNT] += 1
        if end - start > marks[mark, END] - marks[mark, START]:
            marks[mark, START], marks[mark, END] = start, end


@inlined
def is_letter(byte: int) -> bool:
    return 97 <= byte <= 122


@inlined
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@inlined
def seek(letters: np.ndarray, byte: int, start: int, end: int) -> int:
    """The first place of `byte`, or `end`."""
    while start < end and letters[start] != byte:
        start += 1
    return start


@inlined
def after_last(letters: np.ndarray, byte: int, start: int, end: int) -> int:
    """The place after the last `byte`, or `start`."""
    while end > start and letters[end - 1] != byte:
        end -= 1
    return end
