import csv
import io
import json
import subprocess
import sys

import pytest

from phishtree.cli.app import run

HOSTILE = "http://a.example/\x1b]0;title\x07\x9b2J\u202e[bold]"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_link_gets_a_verdict_reasons_and_the_base_rate(capsys):
    assert run(["check", "hxxp://paypa1[.]com", "nonsense"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("phishing ")
    for words in ("judged as: http://paypa1.com/", "- 'paypa1' is spelt almost like", "invalid ", "assume that 10%"):
        assert words in out


@pytest.mark.parametrize("arguments", [[HOSTILE], [HOSTILE, "--json"], ["-f", "links"], ["-f", "links", "--json"]])
def test_control_characters_never_reach_standard_output(arguments, tmp_path, capsys):
    (tmp_path / "links").write_text(HOSTILE, encoding="utf-8")
    assert run(["check", *arguments]) == 0
    out = capsys.readouterr().out
    assert "[bold]" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("url", "fail_on", "status"),
    [
        ("paypa1.com", "phishing", 1),
        ("paypa1.com", "suspicious", 1),
        ("bit.ly/3xYz9Qa", "phishing", 0),
        ("paypal.com", "suspicious", 0),
        ("nonsense", "suspicious", 0),
        ("nonsense", "invalid", 1),
        ("paypal.com", "safe", 2),
    ],
)
def test_fail_on(url, fail_on, status, tmp_path):
    (tmp_path / "links").write_text(url)
    for source in ([url], ["--file", "links"], ["--file", "links", "--json"]):
        assert run(["check", *source, "--fail-on", fail_on]) == status


def test_a_table_keeps_its_rows_and_runs_no_formula(tmp_path):
    (tmp_path / "in.csv").write_text("id;Link;domain\n007;paypa1.com;x\n008;=1+1;y\n009;;z\n")
    assert run(["check", "--file", "in.csv", "-o", "out.csv"]) == run(["check", "-f", "in.csv", "-o", "out.json"]) == 0
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert rows[0] == ["id", "Link", "domain", "verdict", "probability", "reasons"]
    assert [row[:4] for row in rows[1:]] == [
        ["007", "paypa1.com", "x", "phishing"],
        ["008", "'=1+1", "y", "invalid"],
        ["009", "", "z", "invalid"],
    ]
    record = json.loads((tmp_path / "out.json").read_text())[0]
    assert (record["id"], record["domain"], record["domain_2"]) == ("007", "paypa1.com", "x")


def test_standard_input():
    command = [sys.executable, "-m", "phishtree", "check", "--file", "-"]
    out = subprocess.run(command, input=b"paypa1.com\n\xff\xfe\npaypal.com", capture_output=True, check=True).stdout
    assert [row["verdict"] for row in csv.DictReader(io.StringIO(out.decode()))] == ["phishing", "invalid", "low-risk"]


def test_learn_then_use(tmp_path, capsys):
    rows = [f"shop{n}.example/{'tulips,phishing' if n % 2 else 'roses,legitimate'}\n" for n in range(100)]
    (tmp_path / "team.csv").write_text("url,label\n" + "".join(rows))
    assert run(["check", "--learn", "team.csv", "-o", "team.detector"]) == 0
    assert "50 phishing and 50 legitimate" in capsys.readouterr().out
    assert run(["check", "--model", "team.detector", "--json", "shop777.example/tulips", "shop777.example/roses"]) == 0
    assert [record["verdict"] for record in json.loads(capsys.readouterr().out)] == ["phishing", "low-risk"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either"),
        (["a.example", "--file", "links"], "give either"),
        (["--file", "absent"], "cannot read absent"),
        (["--file", "links", "-o", "links"], "is an input"),
        (["--learn", "links"], "needs -o"),
        (["a.example", "--label", "x"], "go with --learn"),
        (["a.example", "--model", "links"], "not a detector"),
    ],
)
def test_bad_use_gets_one_line(arguments, message, tmp_path, capsys):
    (tmp_path / "links").write_text("a.example")
    assert run(["check", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
