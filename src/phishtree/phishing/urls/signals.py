"""Links to named signals, by the same code for training and for checking."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls.anatomy import dissect
from phishtree.phishing.urls.homoglyphs import mark_homoglyphs
from phishtree.phishing.urls.lexicon import Lexicon
from phishtree.phishing.urls.links import MAX_HOST_LENGTH
from phishtree.phishing.urls.lookup import Lookup, find
from phishtree.phishing.urls.marks import Marked
from phishtree.phishing.urls.shapes import SHAPE_NAMES, measure_shapes
from phishtree.phishing.urls.wording import SCRATCH, WORDING_NAMES, Wording, judge_wording
from phishtree.phishing.urls.words import find_words
from phishtree.runtime.kernels import Kernel, frozen, kernel

RECORD_NAMES = ("known_site", "known_host", "suffix_record", "suffix_use")
SIGNAL_NAMES = (
    *m.FINDING_NAMES,
    *RECORD_NAMES,
    *(f"{part}_{shape}" for part in m.PART_NAMES for shape in SHAPE_NAMES),
    *(f"{part}_{wording}" for part in m.PART_NAMES for wording in WORDING_NAMES),
)
RECORDS, SHAPES, WORDINGS = map(SIGNAL_NAMES.index, ("known_site", "host_length", "host_score"))

# A suffix's entry is its use in legitimate links, above its log-odds of phishing in eighths from -16.
RECORD_BITS, RECORD_UNIT, RECORD_ZERO = 8, 1 / 8, 128
# A name's entry is the number of sources that list it as a host, above the number that list it as a site.
SOURCE_BITS = 2
# Interpreting this many links takes about as long as loading Numba.
FEW_LINKS = 50
_links_seen = 0


@dataclass(frozen=True)
class Memory:
    """What was learned from labelled links, apart from the trees."""

    wording: Wording
    suffixes: Lookup
    sites: Lookup


def run(job: Kernel, *arguments: Any) -> None:
    """Interpret a process's first few links, so that checking one never waits for Numba."""
    if _links_seen > FEW_LINKS or "numba" in sys.modules:
        job(*arguments)
    else:
        with np.errstate(over="ignore"):  # Hashes wrap around by design.
            job.plain(*arguments)


def mark_links(links: Sequence[str], lexicon: Lexicon) -> Marked:
    """`links` are as `read_link` gives them."""
    global _links_seen
    _links_seen += len(links)
    text = "\n".join([*links, ""])
    letters = np.frombuffer(text.encode().lower(), np.uint8)
    marks, keys = np.zeros((len(links), m.N_MARKS, 4), np.int32), np.zeros((len(links), 3), np.int64)
    run(dissect, letters, lexicon.hosts, marks, keys)
    run(find_words, letters, lexicon.words, lexicon.lookalikes, np.empty(MAX_HOST_LENGTH, np.uint8), marks)
    marked = Marked(text, letters, marks, keys)
    mark_homoglyphs(marked, lexicon.brands)
    return marked


def measure(marked: Marked, memory: Memory) -> np.ndarray:
    """Links by signals, in the order of `SIGNAL_NAMES`."""
    values = np.zeros((len(marked), len(SIGNAL_NAMES)))
    values[:, :RECORDS] = marked.marks[:, m.N_PARTS : m.FINDINGS_END, m.COUNT]
    run(_recall, marked.keys, memory.sites, memory.suffixes, values[:, RECORDS:SHAPES])
    text = frozen(np.frombuffer(marked.text.encode(), np.uint8))
    run(measure_shapes, text, marked.marks, values[:, SHAPES:WORDINGS])
    slots = np.empty(SCRATCH, np.int64)
    run(judge_wording, marked.letters, marked.marks, memory.wording, slots, values[:, WORDINGS:])
    return values


@kernel
def _recall(keys: np.ndarray, sites: Lookup, suffixes: Lookup, out: np.ndarray) -> None:
    for row in range(len(keys)):
        out[row, 0] = find(sites, keys[row, m.SITE_KEY]) & (1 << SOURCE_BITS) - 1
        out[row, 1] = find(sites, keys[row, m.HOST_KEY]) >> SOURCE_BITS
        entry = find(suffixes, keys[row, m.SUFFIX_KEY])
        if entry:
            out[row, 2] = ((entry & (1 << RECORD_BITS) - 1) - RECORD_ZERO) * RECORD_UNIT
            out[row, 3] = entry >> RECORD_BITS
