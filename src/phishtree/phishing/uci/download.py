"""Fetch the UCI table once, and keep it in the user's cache."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import IO
from urllib.request import urlopen

import numpy as np
import platformdirs

from phishtree.phishing.uci.labelling import describe
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import replacing
from phishtree.workflow.preparing import prepare

ADDRESS = "https://archive.ics.uci.edu/static/public/327/phishing+websites.zip"
MIRROR_VARIABLE = "PHISHTREE_UCI_URL"
MEMBER = "Training Dataset.arff"
# Of the rows as read rather than of the bytes, so that line endings or a new archive do not matter.
ROWS_SHA256 = "d7c92dff23b86e257043fe4eb2f9d8e47d03b6af255bb9ee307e356eb901cde0"
MAX_BYTES = 16 << 20
TIMEOUT_SECONDS = 20


def cached_table(announce: Callable[[str], None] = lambda _: None) -> Path:
    """The path of a verified copy. `announce` is told if a download starts."""
    path = platformdirs.user_cache_path("phishtree") / "phishing-websites.arff"
    if path.is_file() and _has_the_rows(path.read_bytes()):
        return path
    address = os.environ.get(MIRROR_VARIABLE) or ADDRESS
    announce(f"Downloading the UCI table to {path}")
    try:
        table = _download(address)
    except (OSError, ValueError, HTTPException, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"cannot download the UCI table ({getattr(error, 'reason', error)}); fetch {address} another way, "
            f'unzip it, and pass the file: phishtree study "{MEMBER}"'
        ) from None
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(table)
    return path


def _download(address: str) -> bytes:
    with urlopen(address, timeout=TIMEOUT_SECONDS) as response:
        archive = zipfile.ZipFile(io.BytesIO(_read_limited(response)))
    if MEMBER not in archive.namelist():
        raise ValueError(f"the archive has no {MEMBER}")
    with archive.open(MEMBER) as member:
        table = _read_limited(member)
    if not _has_the_rows(table):
        raise ValueError("its rows are not the published ones")
    return table


def _read_limited(stream: IO[bytes]) -> bytes:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    return data


def _has_the_rows(table: bytes) -> bool:
    try:
        data = describe(prepare(table))
    except InputError:
        return False
    rows = np.column_stack([data.table.values, data.target.values]).astype("<f8")
    return hashlib.sha256(rows.tobytes()).hexdigest() == ROWS_SHA256
