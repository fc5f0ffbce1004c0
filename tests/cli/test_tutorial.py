import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
from shared_data import UCI, needs_shared

from phishtree.cli.app import run

ROOT = Path(__file__).parents[2]
FRUIT, _, PHISHING = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8").partition("## A real table")


@pytest.mark.parametrize("part", [FRUIT, pytest.param(PHISHING, marks=needs_shared)], ids=["fruit", "phishing"])
def test_each_command_prints_what_the_tutorial_shows(part, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    if part is PHISHING:
        shutil.copyfile(UCI / "phishing-websites.arff", tmp_path / "sites.arff")
    monkeypatch.chdir(tmp_path)
    sessions = re.findall(r"^\$ phishtree (.*)\n((?:(?!\$ |```).*\n)*)", part, re.MULTILINE)
    assert len(sessions) == part.count("$ phishtree") > 0
    for command, shown in sessions:
        assert run(shlex.split(command)) == 0
        printed = capsys.readouterr().out
        pattern = r"(?:.*\n)*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, printed), f"{command}\n{printed}"
    assert list(tmp_path.glob("*.svg"))


def test_the_python_session_prints_what_the_tutorial_shows():
    failed, attempted = doctest.testfile(str(ROOT / "docs" / "tutorial.md"), module_relative=False, encoding="utf-8")
    assert attempted > 0 and not failed
