import gzip
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from phishtree import InputError, check_many
from phishtree.phishing.urls import file
from phishtree.phishing.urls.file import SHIPPED, detector_to_bytes, load_detector, shipped_detector

SAVED = Path(__file__).with_name("saved")


def altered(folder, member, change):
    path = folder / "altered.detector"
    with zipfile.ZipFile(SHIPPED) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            if (content := change(source.read(name)) if name == member else source.read(name)) is not None:
                copy.writestr(name, content)
    return path


def header(**changes):
    return lambda data: json.dumps(json.loads(data) | changes)


def test_saving_and_loading_changes_nothing(tmp_path):
    (tmp_path / "copy").write_bytes(detector_to_bytes(shipped_detector()))
    urls = ["paypa1.com", "garden.example/roses", "github.com/login"]
    assert load_detector(tmp_path / "copy").check_batch(urls) == shipped_detector().check_batch(urls)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("header.json", header(version=2), "upgrade phishtree"),
        ("header.json", header(format="other"), "not a phishtree detector"),
        ("header.json", header(brands=["paypal"]), "brand that is not listed"),
        ("header.json", header(brands=["\x1b[2J"]), "not a list of names"),
        ("header.json", header(scale=[1, 2]), "not four numbers"),
        ("header.json", header(scale={"slope": 1.0, "intercept": 0.0, "suspicious": 0.9, "phishing": 0.1}), "range"),
        ("header.json", lambda data: b"[" * 100_000, "damaged"),
        ("trees.json", lambda data: data[:-99], "cut short"),
        (
            "trees.json",
            lambda data: data.replace(b"known_site", b"other_site"),
            "unknown feature 'other_site'; upgrade",
        ),
        ("weights", lambda data: data[:-1], "wrong size"),
        ("sites", lambda data: np.frombuffer(data, "<i8")[::-1].tobytes(), "out of order"),
        ("hosts", lambda data: b"\xff" * 8, "out of order"),
        ("words", lambda data: data[:-1], "damaged"),
        ("suffixes", lambda data: None, "damaged"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, member, change, message):
    with pytest.raises(InputError, match=message):
        load_detector(altered(tmp_path, member, change))


def test_other_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        load_detector(tmp_path / "absent")
    for content in (b"", b"{}", SHIPPED.read_bytes()[:100_000]):
        (tmp_path / "other").write_bytes(content)
        with pytest.raises(InputError, match="not a detector"):
            load_detector(tmp_path / "other")


def test_an_oversized_member_is_refused_unread(monkeypatch):
    monkeypatch.setattr(file, "MAX_MEMBER_BYTES", 1000)
    with pytest.raises(InputError, match="is over"):
        load_detector(SHIPPED)


@pytest.fixture
def version_1(tmp_path):
    path = tmp_path / "version-1.detector"
    path.write_bytes(gzip.decompress((SAVED / "version-1.detector.gz").read_bytes()))
    return path


def answers_of(results):
    return [[result.url, result.verdict, result.probability, result.reasons] for result in results]


def assert_same_answers(answers, expected):
    """A reason about wording may have given way to a concrete one. Every other reason is still there."""
    assert [answer[:3] for answer in answers] == [answer[:3] for answer in expected]
    for (*_, reasons), (*_, old_reasons) in zip(answers, expected, strict=True):
        assert len(reasons) == len(old_reasons)
        for lost in set(old_reasons) - set(reasons):
            assert re.search("worded like|runs of characters|not among the sites", lost)


def test_a_detector_saved_by_the_first_release_gives_the_answers_it_gave(version_1):
    expected = json.loads((SAVED / "version-1.json").read_text())
    results = load_detector(version_1).check_batch([url for url, *_ in expected])
    assert_same_answers(answers_of(results), expected)


def test_policies_overrule_a_saved_detector_too(version_1):
    urls = ["http://[::1]:8000/", "forms.gle/Ab12", "u1.ct.sendgrid.net/ls/click?upn=Xk2", "vk.cc/Ab12", "gnu.org"]
    assert [(r.verdict, r.reasons[0].code) for r in check_many(urls, version_1, block=["gnu.org"])[::2]] == [
        *(("low-risk", "private_address"), ("suspicious", "hidden_destination"), ("phishing", "blocked"))
    ]
    assert "low-risk" not in [result.verdict for result in check_many(urls[1:4], version_1)]


def test_adding_a_feature_leaves_saved_detectors_working(version_1):
    """A fresh interpreter declares one more feature ahead of most others, which moves their columns."""
    code = """
        import json, sys
        from phishtree.phishing.urls.features import reputation
        reputation.REPUTATION_FEATURES += ("brand_new",)
        from phishtree.phishing.urls.features.extraction import FEATURE_NAMES
        from phishtree.phishing.urls.file import load_detector
        assert FEATURE_NAMES.index("brand_new") < FEATURE_NAMES.index("host_score")
        results = load_detector(sys.argv[1]).check_batch(sys.argv[2:])
        print(json.dumps([[r.url, r.verdict, r.probability, r.reasons] for r in results]))
    """
    expected = json.loads((SAVED / "version-1.json").read_text())[:30]
    command = [sys.executable, "-c", dedent(code), version_1, *(url for url, *_ in expected)]
    assert_same_answers(json.loads(subprocess.check_output(command)), expected)
