"""The detector file: a versioned zip archive of JSON and raw numbers, which is only ever data."""

import json
import math
import os
import zipfile
import zlib
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np

from phishtree.phishing.urls.detector import Detector
from phishtree.phishing.urls.features.extraction import LearnedTables
from phishtree.phishing.urls.features.keywords import NUMBER_SHIFT
from phishtree.phishing.urls.features.lexicon import Lexicon
from phishtree.phishing.urls.features.ngrams import N_COUNTS, N_WEIGHTS, NgramModel
from phishtree.phishing.urls.model.calibration import Calibration
from phishtree.phishing.urls.parse.hashing import VALUE_MASK, HashTable, indexed
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable
from phishtree.tree.checks import require
from phishtree.tree.file import model_from_bytes, model_to_bytes

FORMAT = "phishtree-detector"
VERSION = 1
MAX_MEMBER_BYTES = 256 << 20
SHIPPED = Path(__file__).with_name("shipped.detector")

_BROKEN_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


@cache
def shipped_detector() -> Detector:
    return load_detector(SHIPPED)


def detector_to_bytes(detector: Detector) -> bytes:
    lexicon = detector.lexicon
    header = {
        "format": FORMAT,
        "version": VERSION,
        "scale": detector.calibration._asdict(),
        "brands": lexicon.brands,
    }
    tables = {name: getattr(lexicon, name) for name in ("hosts", "words", "lookalikes")}
    tables |= {"suffixes": detector.tables.suffixes, "sites": detector.tables.sites}
    members = {
        "header.json": json.dumps(header).encode(),
        "trees.json": model_to_bytes(detector.model),
        **{name: array.tobytes() for name, array in detector.tables.ngrams._asdict().items()},
        **{name: table.entries.astype("<i8").tobytes() for name, table in tables.items()},
    }
    data = BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            # Hashes do not shrink. A bare ZipInfo has a fixed date, so the same detector gives the same bytes.
            method = zipfile.ZIP_STORED if name in (*tables, "weights") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def load_detector(path: str | os.PathLike[str]) -> Detector:
    name = printable(str(path))
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            return _read(archive)
    except InputError as error:
        raise InputError(f"cannot use {name}: {error}") from None
    except _BROKEN_ARCHIVE:
        raise InputError(f"{name} is not a detector made by `phishtree check --learn`, or is damaged") from None


def _read(archive: zipfile.ZipFile) -> Detector:
    header = json.loads(_member(archive, "header.json"))
    require(isinstance(header, dict) and header.get("format") == FORMAT, "it is not a phishtree detector")
    require(header["version"] == VERSION, f"its format is not version {VERSION}; upgrade phishtree")

    model = model_from_bytes(_member(archive, "trees.json"), "its model")
    numeric = all(column.kind == "numeric" for column in model.columns)
    fits = model.aggregation == "sum" and model.link_function == "logistic" and len(model.labels) == 2
    require(fits and numeric, "its trees are not for links")

    ngrams = NgramModel(
        np.frombuffer(_member(archive, "weights"), np.int8),
        np.frombuffer(_member(archive, "familiarity"), np.uint8),
    )
    require(tuple(map(len, ngrams)) == (N_WEIGHTS, N_COUNTS), "its n-gram tables are of the wrong size")
    tables = LearnedTables(ngrams, _table(archive, "suffixes"), _table(archive, "sites"))
    return Detector(_lexicon(archive, header["brands"]), tables, model, _calibration(header["scale"]))


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    require(member.file_size <= MAX_MEMBER_BYTES, f"its {name} is over {MAX_MEMBER_BYTES >> 20} MiB")
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"its {name} is oddly packed")
    with archive.open(member) as stream:  # A read of stated length unpacks no more than that.
        return stream.read(member.file_size)


def _table(archive: zipfile.ZipFile, name: str) -> HashTable:
    entries = np.frombuffer(_member(archive, name), "<i8").astype(np.int64, copy=False)
    in_order = (entries[:1] >= 0).all() and (entries[1:] >= entries[:-1]).all()
    require(bool(in_order), f"its table of {name} is out of order")
    return indexed(entries)


def _lexicon(archive: zipfile.ZipFile, brands: object) -> Lexicon:
    if not (brands and isinstance(brands, list) and all(isinstance(b, str) and b.isprintable() for b in brands)):
        raise InputError("its brands are not a list of names")
    hosts, words, lookalikes = (_table(archive, name) for name in ("hosts", "words", "lookalikes"))
    numbers = (lookalikes.entries & VALUE_MASK) >> NUMBER_SHIFT
    require(numbers.max(initial=0) <= len(brands), "a lookalike names a brand that is not listed")
    return Lexicon(hosts, words, lookalikes, tuple(brands))


def _calibration(fields: object) -> Calibration:
    if not isinstance(fields, dict) or not all(type(fields.get(name)) is float for name in Calibration._fields):
        raise InputError("its calibration is not four numbers")
    calibration = Calibration(*(fields[name] for name in Calibration._fields))
    sound = (
        all(map(math.isfinite, calibration))
        and calibration.slope > 0
        and 0 < calibration.suspicious <= calibration.phishing <= 1
    )
    require(sound, "its calibration is out of range")
    return calibration
