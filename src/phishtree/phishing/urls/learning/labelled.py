"""Labelled links from files. Each file counts as one source."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from phishtree.phishing.sources.tables import read_link_table
from phishtree.phishing.urls.detector import read_links
from phishtree.runtime.errors import InputError
from phishtree.table.files.options import ReadOptions
from phishtree.table.matching import find_names, listed, quoted

PHISHING = {"phishing", "phish", "phishy", "malicious", "fraud", "scam", "bad"}
LEGITIMATE = {"legitimate", "legit", "benign", "safe", "clean", "good", "ham", "low-risk"}
# These say nothing by themselves, so they are read only under a name that does not turn them around.
YES = {"1", "1.0", "true", "yes"}
NO = {"0", "0.0", "false", "no"}
LABEL_NAMES = (
    "label",
    "is_phishing",
    "phishing",
    "malicious",
    "class",
    "target",
    "verdict",
    "type",
    "status",
)


class LabelOptions(NamedTuple):
    """The columns of links and of labels, and the label that means phishing. None leaves each to be found."""

    column: str | None = None
    label: str | None = None
    phishing: str | None = None


class Labelled(NamedTuple):
    """Links in normal form. `notes` say how the files were read, and what was left out."""

    links: list[str]
    phishing: np.ndarray
    source: np.ndarray
    notes: list[str]


def read_labelled(paths: Sequence[str], names: LabelOptions, options: ReadOptions | None = None) -> Labelled:
    """A folder stands for the files in it."""
    files = [str(file) for path in paths for file in _files(path)]
    notes: list[str] = []
    links, labels, source = [], [], []
    for number, file in enumerate(files):
        frame, link_column = read_link_table(file, names.column, options)
        label = _label_column(frame, link_column, names.label, file)
        phishing = _meanings(frame.get_column(label), names.phishing, file, notes)
        valid, causes = read_links(frame.get_column(link_column).to_list())
        if causes:
            row, cause = next(iter(causes.items()))
            notes.append(f"{file}: left out {len(causes):,} invalid; the first is row {row + 1}, where {cause}.")
        links += valid
        labels.append(np.delete(phishing, list(causes)))
        source += [number] * len(valid)
    return Labelled(links, np.concatenate(labels), np.array(source, np.int64), notes)


def _files(path: str) -> Sequence[str | Path]:
    if not Path(path).is_dir():
        return [path]
    files = sorted(file for file in Path(path).iterdir() if file.is_file() and not file.name.startswith("."))
    if not files:
        raise InputError(f"the folder {path} has no files")
    return files


def _label_column(frame: pl.DataFrame, links: str, wanted: str | None, file: str) -> str:
    if wanted:
        return frame.columns[find_names([wanted], frame.columns, file)[0]]
    others = [name for name in frame.columns if name != links]
    named = [name for usual in LABEL_NAMES for name in others if name.casefold() == usual]
    if not others:
        raise InputError(f"{file} has no labels: it needs a column of links and one of phishing or legitimate")
    if not named and len(others) > 1:
        raise InputError(f"cannot tell which of {listed(others)} holds the labels in {file}; name it with --label")
    return (named or others)[0]


def _meanings(column: pl.Series, chosen: str | None, file: str, notes: list[str]) -> np.ndarray:
    labels = column.fill_null("").str.strip_chars().str.to_lowercase()
    unlabelled = (labels == "").arg_true()
    if len(unlabelled):
        raise InputError(f"{file}: row {unlabelled[0] + 1} has no label")
    seen = set(labels.unique())
    if chosen is not None:
        others = seen - {chosen.strip().lower()}
        if len(others) > 1:
            raise InputError(f"{file} has the labels {listed(sorted(others))} besides {quoted(chosen)}; it needs two")
        return (~labels.is_in(list(others))).to_numpy()
    if seen and seen <= YES | NO and column.name.casefold() in LABEL_NAMES:
        notes.append(f"{file}: read 1, true and yes as phishing; --phishing-label overrides.")
        return labels.is_in(list(YES)).to_numpy()
    if unknown := seen - PHISHING - LEGITIMATE:
        raise InputError(
            f"{file}: cannot tell what the label {quoted(min(unknown))} means; "
            "use phishing and legitimate, or name the phishing one with --phishing-label"
        )
    return labels.is_in(list(PHISHING)).to_numpy()
