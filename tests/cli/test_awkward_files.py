"""Files that were once misread, through the commands that a user would run."""

import csv
import io
import json
import sqlite3
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from phishtree import CARTClassifier, load, read_table
from phishtree.cli.app import run

FILES = Path(__file__).with_name("awkward")
pytestmark = pytest.mark.filterwarnings("ignore:t.csv")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(command, *paths, status=0):
        code = run([*command.split(), *map(str, paths)])
        out, call.remarks = capsys.readouterr()
        assert code == status, call.remarks
        return json.loads(out) if "--json" in command else out

    return call


@pytest.mark.parametrize(
    ("name", "n_rows", "target", "classes", "kinds"),
    [
        ("pandas-index.parquet", 36, "grade", 2, ["numeric"] * 2),
        ("shuffled-index.csv", 36, "grade", 2, ["numeric"] * 2),
        ("header-one-short.csv", 16, "grade", 2, ["numeric"] * 2),
        ("orange.tab", 18, "ride", 2, ["categorical"] * 2),
        ("two-header-rows.csv", 30, "grade", 2, ["numeric"] * 2),
        ("spaces.data", 16, "x2", 2, ["numeric"] * 2),
        ("one-leading-zero.csv", 60, "failed", 2, ["numeric", "categorical"]),
        ("small-quantity.csv", 14, "visitors", 0, ["categorical"] * 2),
        ("unlabelled-rows.arff", 13, "ok", 2, ["numeric"]),
        ("row-weights.arff", 12, "ok", 2, ["numeric"]),
        ("sparse-date.arff", 9, "k", 2, ["date", "numeric"]),
        ("old-excel.xls", 16, "sales", 2, ["categorical"] * 2),
        ("formatted-blank-cell.xlsx", 30, "y", 2, ["numeric"] * 8),
    ],
)
def test_it_trains_and_the_model_reads_the_same_file(cli, name, n_rows, target, classes, kinds):
    summary = cli("train --json --folds 0 -o m.json", FILES / name)
    assert (summary["rows"], summary["target"], len(summary["classes"])) == (n_rows, target, classes)
    assert [column["kind"] for column in summary["columns"]] == kinds
    assert cli("evaluate m.json --json", FILES / name)["rows"] == n_rows


def test_a_stray_word_is_offered_as_missing_and_then_remembered(cli):
    cli("train", FILES / "stray-word.xlsx", status=2)
    assert "--missing TBD" in cli.remarks and "--categorical" not in cli.remarks
    summary = cli("train --json --folds 0 -o m.json --missing TBD", FILES / "stray-word.xlsx")
    assert cli("evaluate m.json --json", FILES / "stray-word.xlsx")["rows"] == summary["rows"]


def test_the_uci_table_is_known_under_other_names_but_only_in_its_own_order(cli):
    assert cli("evaluate uci --json", FILES / "uci-renamed.csv")["accuracy"] == 1
    frame = pd.read_csv(FILES / "uci-renamed.csv")
    frame[[frame.columns[2], *frame.columns.drop(frame.columns[2])[1:]]].to_csv("moved.csv", index=False)
    cli("evaluate uci moved.csv", status=2)
    assert "has no columns" in cli.remarks


@pytest.mark.parametrize("algorithm", ["c45", "cart", "id3"])
def test_float32_and_its_decimals_go_the_same_way(cli, algorithm):
    cli(f"train --algorithm {algorithm} --folds 0 -o m.json", FILES / "float32.parquet")
    for name in ("float32.parquet", "float32-same-rows.csv"):
        assert cli("evaluate m.json --json", FILES / name)["accuracy"] == 1


def test_categories_that_are_numbers_keep_their_decimal_comma(cli):
    Path("t.csv").write_text("dose;y\n" + "0,5;a\n1,5;b\n2,5;a\n" * 3)
    cli("train t.csv --categorical dose --algorithm id3 --folds 0 -o m.json")
    assert cli("evaluate m.json t.csv --json")["accuracy"] == 1


def answers_everywhere(cli, cells):
    """What the command line, `predict`, the Python export and the SQL in two databases say of a column `x`."""
    frame = pd.DataFrame({"x": cells, "at": range(len(cells))})
    frame.to_csv("new.csv", index=False)
    model = load("m.json")
    exec(model.to_python(), exported := {})
    database = sqlite3.connect(":memory:")
    frame.to_sql("frame", database)
    query = f'SELECT {model.to_sql()} FROM frame ORDER BY "at"'
    answers = {
        "command": [row["prediction"] for row in csv.DictReader(io.StringIO(cli("predict m.json new.csv")))],
        "predict": model.predict(frame).tolist(),
        "python": [exported["predict"]({"x": cell}) for cell in cells],
        "sqlite": [answer for (answer,) in database.execute(query)],
        "duckdb": [answer for (answer,) in duckdb.sql(query).fetchall()],
    }
    database.close()
    return answers


@pytest.mark.parametrize("trained_by", ["id3", "c45", "cart", "read_table"])
def test_every_interface_reads_a_spelling_as_training_did(cli, trained_by):
    rows = ["red,a", "red,a", "RED,a", "crème,a", "crème,a", "Aa,a", "Aa,a", *["green,b"] * 12]
    Path("t.csv").write_text("x,y\n" + "\n".join(rows * 3) + "\n", encoding="utf-8")
    if trained_by == "read_table":
        CARTClassifier(pruning="none").fit(*read_table("t.csv")).save("m.json")
    else:
        cli(f"train t.csv -o m.json --folds 0 --pruning none --algorithm {trained_by}")
    known = ["red", "RED", "Red.", " red ", "CRÈME", "cre\u0300me", "Aa"]
    new = ["rEd", "AA", "blue", None]
    for interface, answers in answers_everywhere(cli, known + new).items():
        assert answers == ["a"] * len(known) + ["b"] * len(new), interface


@pytest.mark.parametrize(
    ("rows", "options", "cells"),
    [
        ("red,a\n" * 5 + "ｒｅｄ,a\n" + "green,b\n" * 9, "", ["ｒｅｄ", "green"]),
        ("true,a\n" * 5 + "FALSE,b\n" * 9, "", ["TRUE", "false"]),
        ("1,b\n2,b\n7,a\n8,a\n9,a\nTBD,a\n-99,a\n" * 3, "--missing TBD --missing -99", ["tbd", "1"]),
        ("1,b\n2,b\n7,a\n8,a\n9,a\n-99,a\n" * 3, "--missing x=-99", [-99.0, 1.0]),
        (
            "2024-01-01,b\n2024-06-01,a\n2024-07-01,a\n1900-01-01,a\n" * 3,
            "--missing 1900-01-01",
            ["1900-01-01", "2024-01-01"],
        ),
    ],
    ids=["full width", "booleans", "missing word", "missing number", "missing date"],
)
def test_every_interface_remembers_how_training_read_a_cell(cli, rows, options, cells):
    Path("t.csv").write_text("x,y\n" + rows, encoding="utf-8")
    cli(f"train t.csv -o m.json --folds 0 --pruning none {options}")
    for interface, answers in answers_everywhere(cli, cells).items():
        assert answers == ["a", "b"], interface


def test_a_pair_of_initials_is_read_in_either_case(cli):
    rows = ["M,Y", "M,Y", "m,y", *["F,N"] * 4, "F,n"]
    Path("t.csv").write_text("x,smoker\n" + "\n".join(rows * 3) + "\n")
    cli("train t.csv -o m.json --folds 0")
    assert load("m.json").classes_.tolist() == ["N", "Y"]
    for interface, answers in answers_everywhere(cli, ["M", "m", "F", "f"]).items():
        assert answers == ["Y", "Y", "N", "N"], interface


@pytest.mark.parametrize("letters", ["YyYy", "YyNnAa", "AaBb"])
def test_other_single_letters_keep_their_case(letters):
    X, _ = read_table(("x,y\n" + "".join(f"{letter},yes\n" for letter in letters)).encode(), header=True)
    assert X["x"].to_list() == list(letters)


def test_a_released_model_still_takes_another_spelling_for_a_new_category():
    model = load(Path(__file__).parents[1] / "tree/saved/version-1/id3.json")
    rows = [{"size": 7.0, "colour": colour, "shelf": 1, "picked": None} for colour in ("RED", None, "red")]
    other, missing, red = model.predict_proba(rows).tolist()
    assert other == missing != red
