import gzip
import io
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from messages import BAD, GOOD, mailbox, message

from phishtree import check_many
from phishtree.cli.app import run
from phishtree.phishing.uci import open_model
from phishtree.tree.file import model_to_bytes
from phishtree.web import jobs
from phishtree.web.routes.pages import STATIC
from phishtree.web.schemas import FileReport, LinkResult, TrainingQuery, TrainingResult

EXAMPLE = STATIC / "emails.csv"
LINKS = ["hxxp://paypa1-login[.]example/verify", "https://github.com/login", "", "=cmd|' /C calc'!A0", "bücher.example"]


def saved_as(kind):
    frame, out = pl.read_csv(EXAMPLE), io.BytesIO()
    if kind == "csv.gz":
        return gzip.compress(frame.write_csv(separator=";").encode("utf-16"))
    {"csv": frame.write_csv, "parquet": frame.write_parquet, "xlsx": frame.write_excel}[kind](out)
    return out.getvalue()


@pytest.mark.parametrize(
    "urls", [[], [f"{GOOD} or {BAD}"], LINKS[:1], LINKS, LINKS * 200, ["http://a.example/\udc80", "a.example"]]
)
def test_check_answers_as_the_library_does(server, urls):
    answer = server.post("/api/check", content=json.dumps({"urls": urls})).json()
    assert answer == [result.to_dict() for result in check_many(urls)]
    assert all(record.keys() == LinkResult.model_fields.keys() for record in answer)


def test_requests_that_arrive_together_each_get_their_own_answers(server):
    lists = [[f"site-{n}.example/{at}" if (n + at) % 3 else "?" for at in range(n % 5)] for n in range(400)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda urls: server.post("/api/check", json={"urls": urls}).json(), lists))
    assert answers == [[result.to_dict() for result in check_many(urls)] for urls in lists]


def test_csv_is_the_command_lines_and_holds_no_formula(server, tmp_path):
    assert run(["check", *LINKS, "-o", str(tmp_path / "out.csv")]) == 0
    answer = server.post("/api/check/csv", json={"urls": LINKS})
    assert answer.content == (tmp_path / "out.csv").read_bytes()
    assert "\n'=cmd" in answer.text


@pytest.mark.parametrize(
    "text",
    ["\n".join(LINKS), "ticket;url\n007;a.example/x\n008;not a link\n", message(BAD).as_string()],
    ids=["list", "table", "mail"],
)
@pytest.mark.parametrize("kind", ["csv", "json"])
def test_a_file_of_links_is_answered_as_on_the_command_line(server, tmp_path, text, kind):
    source, out = tmp_path / "links.txt", tmp_path / f"out.{kind}"
    source.write_text(text, "utf-8")
    assert run(["check", "--file", str(source), "-o", str(out)]) == 0
    answer = server.post(
        "/api/check/file", params={"format": kind, "name": str(source)}, content=gzip.compress(text.encode())
    )
    read = json.loads if kind == "json" else bytes
    assert read(answer.content) == read(out.read_bytes())


def test_a_report_says_what_was_read_and_sums_it_up(server):
    inbox = mailbox(message(f"{GOOD} {BAD}"), message(attach={"a.pdf": b"%PDF-1"}))
    answer = server.post("/api/check/file?format=report&name=inbox", content=inbox)
    report = FileReport.model_validate(answer.json())
    assert [row["verdict"] for row in report.messages] == ["phishing", "no-links"]
    assert [row["domain"] for row in report.domains] == ["paypa1-secure.xyz", "bbc.co.uk"]
    assert report.notes == ["Read 2 messages in inbox."]
    assert report.unexamined == ["inbox, message 2: a.pdf is not text"] and answer.headers["x-unexamined"] == "1"


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "c45", "pruning": "post", "target": "sender", "seed": 3}, {"target": "domain age in days"}],
)
def test_training_gives_the_command_lines_report_and_model(server, tmp_path, capsys, options):
    source, out = tmp_path / "emails.csv", tmp_path / "model.json"
    pl.read_csv(EXAMPLE).drop_nulls().write_csv(source)
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert run(["train", str(source), "-o", str(out), "--json", *flags]) == 0
    answer = server.post("/api/train", params={"name": str(source), **options}, content=source.read_bytes()).json()
    TrainingResult.model_validate(answer)
    assert answer.pop("explorer")["n_nodes"] == answer["nodes"]
    assert answer == json.loads(capsys.readouterr().out) | {"model": out.read_text()}


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "xlsx"])
def test_each_format_is_read_with_no_temporary_file(monkeypatch, tmp_path, kind):
    data, query = saved_as(kind), TrainingQuery(folds=0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))  # Any use of it now fails.
    assert jobs.read_columns("x", query.options(), data) == pl.read_csv(EXAMPLE).columns
    assert json.loads(jobs.train("x", query.options(), query.plan(), data))["rows"] == 800


def test_a_word_for_a_missing_value_is_passed_on():
    assert TrainingQuery(missing=["TBD"]).options().missing == ("TBD",)


def test_a_tree_too_large_to_explore_can_still_be_saved(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_EXPLORED_NODES", 10)
    model = open_model("uci")
    assert jobs.model_view(model) == {"model": model_to_bytes(model).decode(), "explorer": None}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/check", b"", 400, "not JSON"),
        ("/api/check", b"\xff\xfe\xfd", 400, "not JSON"),
        ("/api/check", b"[" * 100_000, 400, "not JSON"),
        ("/api/check", b'["a.example"]', 422, '{"urls"'),
        ("/api/check", b'{"urls": "a.example"}', 422, "a list"),
        ("/api/check", b'{"urls": ["a.example", 7]}', 422, "urls[1]"),
        ("/api/check/file", b"colour,taste\nred,sweet\ngreen,sour\n", 422, "--column"),
        ("/api/check/file?format=csv", b"Dear Sir", 422, "no link"),
        ("/api/check", json.dumps({"urls": ["a.com " * 50_000]}).encode(), 413, "/api/check/file"),
        ("/api/train?name=mine.csv", b"", 422, "mine.csv"),
        ("/api/train", gzip.compress(b"a,b\n1,2\n" * 99)[:-9], 422, "cut short"),
        ("/api/train", gzip.compress(gzip.compress(b"a,b\n1,2\n")), 422, "twice"),
        ("/api/train?target=nope", b"a,b\nx,y\nx,z\n", 422, "nope"),
        ("/api/train?algorithm=oak", b"", 422, "algorithm"),
        ("/api/train?algoritm=c45", b"", 422, "algoritm: there is no such parameter"),
        ("/api/train?algorithm=forest&pruning=cost", b"a,b\nx,y\n", 422, "not pruned"),
        ("/api/train?folds=1000", b"", 422, "folds"),
        ("/api/columns?encoding=klingon", b"a,b\n", 422, "klingon"),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_bad_input_gets_its_cause(server, path, body, status, cause):
    answer = server.post(path, content=body)
    assert answer.status_code == status and cause in answer.json()["detail"]


def test_an_optimal_tree_is_grown_within_its_leaf_limit(server):
    rows = "".join(f"{a},{b},{'odd' if (a > 4) != (b > 4) else 'even'}\n" for a in range(10) for b in range(10))
    answer = server.post("/api/train?algorithm=optimal&max_leaf_nodes=4&folds=2", content=f"a,b,kind\n{rows}").json()
    assert (answer["algorithm"], answer["leaves"], answer["proved_optimal"]) == ("optimal", 4, False)
