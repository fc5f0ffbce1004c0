import csv
import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from messages import BAD, GOOD, mailbox, message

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
    (tmp_path / "links").write_text(f"{url}\npaypal.com")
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


def table(capsys):
    out, remarks = capsys.readouterr()
    return list(csv.DictReader(io.StringIO(out))), remarks


def test_each_link_in_an_argument_is_judged(capsys):
    assert run(["check", f"{GOOD}<{BAD}>", "--jsonl", "--fail-on", "phishing"]) == 1
    assert [json.loads(line)["url"] for line in capsys.readouterr().out.splitlines()] == [GOOD, BAD]


def test_mail_by_link_by_message_and_by_domain(tmp_path, capsys):
    (tmp_path / "inbox").write_bytes(mailbox(message(f"{GOOD} {BAD}"), message(attach={"a.pdf": b"%PDF-1"})))
    assert run(["check", "-f", "inbox", "--fail-on", "phishing"]) == 1
    rows, remarks = table(capsys)
    assert [(row["file"], row["message"], row["url"]) for row in rows] == [("inbox", "1", GOOD), ("inbox", "1", BAD)]
    assert "inbox, message 2: a.pdf is not text" in remarks and "2 messages: 1 phishing, 1 no-links" in remarks
    assert run(["check", "-f", "inbox", "--by", "message", "--fail-on", "unexamined"]) == 1
    assert [row["verdict"] for row in table(capsys)[0]] == ["phishing", "no-links"]
    assert run(["check", "-f", "inbox", "--by", "domain", "-o", "out.jsonl"]) == 0
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["domain"] for line in lines] == ["paypa1-secure.xyz", "bbc.co.uk"]


def test_files_of_different_kinds_make_one_table(tmp_path):
    (tmp_path / "a.eml").write_bytes(bytes(message(BAD)))
    (tmp_path / "b.csv").write_text(f"file,URL\nx.doc,{GOOD}\n")
    assert run(["check", "-f", "a.eml", "-f", "b.csv", "-o", "out.parquet"]) == 0
    rows = pl.read_parquet("out.parquet").select("file_2", "line", "file", "url").rows()
    assert rows == [("a.eml", None, None, BAD), ("b.csv", 2, "x.doc", GOOD)]


def test_a_plain_list_says_its_source_when_asked(tmp_path, capsys):
    (tmp_path / "links").write_text(f"url\n{GOOD}")
    assert run(["check", "-f", "links", "--source"]) == 0
    assert [(row["file"], row["line"]) for row in table(capsys)[0]] == [("links", "2")]


@pytest.mark.parametrize("out", ["out.csv", "out.json", "out.parquet"])
def test_a_message_with_no_link_is_no_success_and_replaces_nothing(out, tmp_path, capsys):
    (tmp_path / "a.eml").write_bytes(bytes(message(attach={"a.pdf": b"%PDF-1"})))
    (tmp_path / out).write_text("old")
    assert run(["check", "-f", "a.eml", "-o", out, "--fail-on", "phishing"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "no link" in line and "a.pdf" in line and (tmp_path / out).read_text() == "old"


def test_what_a_team_knows(tmp_path, capsys):
    (tmp_path / "allow").write_text("# Ours\r\npaypa1-secure.xyz\r\n", "utf-16")
    (tmp_path / "block").write_text("bbc.co.uk")
    (tmp_path / "links").write_text(f"{BAD}\n{GOOD}\nnorthwlnd.com")
    assert (
        run(["check", "-f", "links", "--json", "--allow", "allow", "--block", "block", "--brand", "northwind.com"]) == 0
    )
    codes = [record["codes"][0] for record in json.loads(capsys.readouterr().out)]
    assert codes == ["allowed", "blocked", "imitates_own_brand"]


def test_column_names_that_polars_would_take_for_patterns(tmp_path, capsys):
    (tmp_path / "in.csv").write_text(f"^a$,url,*\n=1,{GOOD},{BAD}\n")
    assert run(["check", "-f", "in.csv"]) == 0
    assert [(row["^a$"], row["checked_url"]) for row in table(capsys)[0]] == [("'=1", GOOD), ("'=1", BAD)]


@pytest.mark.parametrize("url", ["//a.com/x", r"\\a.com\x", r"/\a.com/x", r"\??\UNC\a.com\x", "file://a.com/x"])
def test_a_link_that_could_be_a_network_share_never_reaches_the_file_system(url, monkeypatch):
    asked = []
    exists = os.path.exists
    monkeypatch.setattr(os.path, "exists", lambda path: asked.append(path) or exists(path))
    assert run(["check", url, "b.com"]) == 0
    assert url not in asked and "b.com" in asked


def test_standard_input():
    command = [sys.executable, "-m", "phishtree", "check", "--file", "-"]
    out = subprocess.run(command, input=b"paypa1.com\n\xff\xfe\npaypal.com", capture_output=True, check=True).stdout
    assert [row["verdict"] for row in csv.DictReader(io.StringIO(out.decode()))] == ["phishing", "invalid", "low-risk"]


def test_learn_then_use(tmp_path, capsys):
    rows = [f"shop{n}.com/{'tulips,phishing' if n % 2 else 'roses,legitimate'}\n" for n in range(100)]
    (tmp_path / "team.csv").write_text("url,label\n" + "".join(rows))
    assert run(["check", "--learn", "team.csv", "-o", "team.detector"]) == 0
    assert "50 phishing and 50 legitimate" in capsys.readouterr().out
    assert run(["check", "--model", "team.detector", "--json", "shop777.com/tulips", "shop777.com/roses"]) == 0
    assert [record["verdict"] for record in json.loads(capsys.readouterr().out)] == ["phishing", "low-risk"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either"),
        (["a.example", "--file", "links"], "give either"),
        (["--file", "absent"], "cannot read absent"),
        (["--file", "links", "-o", "links"], "is an input"),
        (["links"], "use --file"),
        (["absent.txt", "-o", "out.csv"], "use --file"),
        (["--file", "links", "-o", "out.html"], ".json or .jsonl"),
        (["--file", ".", "-o", "links"], "would destroy"),
        (["--file", "links", "--by", "message"], "is for mail"),
        (["a.example", "--allow", "absent"], "cannot read absent"),
        (["--learn", "links"], "needs -o"),
        (["a.example", "--label", "x"], "go with --learn"),
        (["a.example", "--model", "links"], "not a detector"),
    ],
)
def test_bad_use_gets_one_line(arguments, cause, tmp_path, capsys):
    (tmp_path / "links").write_text("a.example")
    assert run(["check", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
