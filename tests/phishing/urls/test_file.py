import json
import zipfile

import numpy as np
import pytest

from phishtree import InputError
from phishtree.phishing.urls import file
from phishtree.phishing.urls.file import SHIPPED, detector_to_bytes, load_detector, shipped_detector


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
        ("trees.json", lambda data: data.replace(b"known_site", b"other_site"), "not for links"),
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
