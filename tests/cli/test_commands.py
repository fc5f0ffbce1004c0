import csv
import io
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from shared_data import TABLES, UCI, needs_shared

from phishtree import load, read_table
from phishtree.cli.app import run
from phishtree.table.files import rows
from phishtree.table.frames import match_table
from phishtree.tree.file import load_model

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the examples; gives its output, or its message if it must fail."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(command, *paths, status=0):
        code = run([*command.split(), *map(str, paths)])
        out, call.remarks = capsys.readouterr()
        assert code == status, call.remarks
        return call.remarks if status else json.loads(out) if "--json" in command else out

    return call


@pytest.fixture
def fruit(cli):
    cli("train fruit.csv -o fruit.json --algorithm id3 --folds 0")
    return cli


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def parsed(text):
    return list(csv.DictReader(io.StringIO(text)))


def noise(n_rows=300, **columns):
    rng = np.random.default_rng(0)
    return pl.DataFrame({"a": rng.normal(size=n_rows), "b": rng.choice(list("uvw"), n_rows), **columns})


def test_train_says_how_it_read_the_table(cli):
    write(
        "t.csv",
        "Survey\n\nid;size;colour;y\n" + "".join(f"{n};{n % 5},5;{'rg?'[n % 3]};{n % 5 > 2}\n" for n in range(1, 31)),
    )
    report = cli("train t.csv -o m.json")
    for fact in ("30 rows", "semicolons", "Left out id: a row number", "cross-validation", "size <= 3", "Saved"):
        assert fact in report
    assert cli("train t.csv --json --categorical SIZE --keep id")["columns"] == [
        {"name": "id", "kind": "numeric", "gaps": 0, "categories": None},
        {"name": "size", "kind": "categorical", "gaps": 0, "categories": 5},
        {"name": "colour", "kind": "categorical", "gaps": 10, "categories": 2},
    ]
    summary = cli("train t.csv --json --ignore colour,id")
    assert summary["left_out"] == {"colour": "ignored", "id": "ignored"}


def test_scores_come_from_held_out_rows(cli):
    noise(y=np.random.default_rng(1).integers(0, 2, 300)).write_csv("t.csv")
    assert cli("train t.csv -o m.json --pruning none --json")["cross_validation"]["accuracy"] < 0.62
    assert cli("evaluate m.json t.csv --json")["accuracy"] == 1
    assert cli("train t.csv --folds 0 --json")["cross_validation"] is None


def test_a_continuous_target_trains_the_regressor(cli):
    noise().with_columns(y=3 * pl.col("a")).write_csv("t.csv")
    assert "regression" in cli("train t.csv -o m.json")
    answers = pl.read_csv(cli("predict m.json t.csv").encode())
    assert answers.columns == ["a", "b", "y", "prediction"]
    scores = cli("evaluate m.json t.csv --json")
    assert scores["r2"] > 0.95
    assert scores["mae"] == pytest.approx((answers["y"] - answers["prediction"]).abs().mean())
    assert "only cart, forest and boosted" in cli("train t.csv --algorithm c45", status=2)
    assert "continuous" in cli("rank t.csv", status=2)


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "forest --trees 5", "boosted --trees 5"])
def test_every_algorithm_goes_through_every_command(cli, algorithm, monkeypatch):
    noise().with_columns(y=(pl.col("a") > 0) ^ (pl.col("b") == "u")).write_csv("t.csv")
    cli(f"train t.csv -o m.json --folds 2 --algorithm {algorithm}")
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 2000)
    model, answers = load_model("m.json"), parsed(cli("predict m.json t.csv"))
    table = match_table(read_table("t.csv")[0], model.columns, True)
    assert [row["prediction"] for row in answers] == model.predict(table).tolist()
    assert [float(row["probability"]) for row in answers] == model.predict_proba(table).max(axis=1).tolist()
    right = np.mean([row["prediction"] == row["y"] for row in answers])
    assert cli("evaluate m.json t.csv --json")["accuracy"] == pytest.approx(right)
    assert cli("explain m.json t.csv --row 250 --json")["probability"] == float(answers[249]["probability"])
    assert "all rows" in cli("draw m.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,a\n2,\n3,a\n", "if a blank means a class, fill it in"),
        ("x,y\n1,a\ninf,b\n3,b\n", "line 3: column 'x' holds infinity"),
        ("c,y\nr,u\ng,v\nc,y\nr,u\n", "line 4: this row repeats the header"),
        ("x,y\n1,u\n2,v\nx,y\n3,u\n", "line 4: 'x' in column 'x' repeats the header"),
        ("name,y\n" + "".join(f"n{n},{n % 2}\n" for n in range(20)), "'name' is an identifier; --keep"),
    ],
)
def test_a_failed_training_keeps_the_old_model(cli, text, cause):
    write("t.csv", text)
    write("m.json", "old")
    assert cause in cli("train t.csv -o m.json", status=2)
    assert Path("m.json").read_text() == "old"


@pytest.mark.parametrize("command", ["train fruit.csv -o ./fruit.csv", "predict fruit.json fruit.csv -o fruit.json"])
def test_no_input_is_written_over(fruit, command):
    assert "is an input" in fruit(command, status=2)


def test_a_users_text_is_shown_and_never_obeyed(cli):
    write("t.csv", "[bold]x\x1b[2J,y\n" + "[/]\x07,[red]a\nb,\x1b]0;b\n" * 5)
    for command in ("train t.csv -o m.json", "rank t.csv", "explain m.json t.csv", "draw m.json", "export m.json"):
        out = cli(command)
        assert r"[bold]x\x1b[2J" in out and not {"\x1b", "\x07"} & set(out)


def test_predict_keeps_every_row_and_column(fruit):
    write(
        "t.csv",
        "=note,SIZE,Taste,colour,prediction\n007,,sweet,GREEN,x\n=1+1,large,sour, red ,-1\n,,,,\nNA,,,purple,\n",
    )
    answers = parsed(fruit("predict fruit.json t.csv"))
    assert [list(row.values())[:6] for row in answers] == [
        ["007", "", "sweet", "GREEN", "x", "pear"],
        ["'=1+1", "large", "sour", " red ", "-1", "apple"],
        ["NA", "", "", "purple", "", "apple"],
    ]
    assert list(answers[0]) == ["'=note", "SIZE", "Taste", "colour", "prediction", "prediction_2", "probability_2"]
    assert "'colour' has a category new to the model in 1 row" in fruit.remarks


def test_a_row_of_gaps_gets_an_answer(fruit):
    write("t.csv", "colour,taste,size\nred,sweet,large\n,,\n")
    answers = parsed(fruit("predict fruit.json t.csv --every-class"))
    assert float(answers[1]["probability_pear"]) == pytest.approx(6 / 14)


def test_the_models_types_decide(cli):
    write("t.csv", "code,size,day,y\n" + "007,1,2024-01-01,a\n7,2,2024-03-01,b\n" * 3)
    cli("train t.csv -o m.json --ignore size,day --pruning none")
    write("new.csv", "code\n7\n7\n")
    assert [row["prediction"] for row in parsed(cli("predict m.json new.csv"))] == ["b", "b"]
    cli("train t.csv -o m.json --ignore code --pruning none")
    write("new.csv", "size;day\n-(=1);1.1.2024\n")
    assert "line 2: '-(=1)' in column 'size' is not a number" in cli("predict m.json new.csv -o out.csv", status=2)
    assert not Path("out.csv").exists()
    write("new.csv", "size;day\n-$0,5;1.1.2024\n2,5;15.3.2024\n")
    answers = parsed(cli("predict m.json new.csv"))
    assert [(row["size"], row["prediction"]) for row in answers] == [("'-$0,5", "a"), ("2,5", "b")]


def test_a_missing_column_or_row_is_named(fruit):
    write("t.csv", "colour,size\nred,large\n")
    assert "no column 'taste'" in fruit("predict fruit.json t.csv", status=2)
    assert "no column 'fruit'" in fruit("evaluate fruit.json basket.csv", status=2)
    assert "its 4 rows count from 1" in fruit("explain fruit.json basket.csv --row 5", status=2)


def test_a_model_from_a_headerless_file_matches_by_place(cli):
    write("t.csv", "".join(f"{'ab'[n % 2]},{n % 2 + 5},{n % 3}\n" for n in range(30)))
    cli("train t.csv -o m.json --target x0")
    assert cli("evaluate m.json t.csv --json")["accuracy"] == 1
    write("new.csv", "6,0\n5,0\n")
    assert [row["prediction"] for row in parsed(cli("predict m.json new.csv"))] == ["b", "a"]


def test_parquet_in_and_out(fruit):
    pl.read_csv("fruit.csv").with_columns(n=pl.lit(1.5), tags=pl.lit([1, 2])).write_parquet("t.parquet")
    fruit("predict fruit.json t.parquet -o out.parquet")
    answers = pl.read_parquet("out.parquet")
    assert answers[:, :-2].equals(pl.read_parquet("t.parquet"))
    assert answers["prediction"].to_list() == answers["fruit"].to_list()
    assert parsed(fruit("predict fruit.json t.parquet"))[0]["tags"] == "[1, 2]"


def test_several_files_become_one_table_with_every_column(fruit):
    basket = pl.read_csv("basket.csv", infer_schema=False)
    alone = parsed(fruit("predict fruit.json basket.csv"))
    basket[:, ::-1].rename(str.upper).with_columns(prediction=pl.lit("=old")).write_csv("more.csv", separator=";")
    basket.clear().write_csv("none.csv")
    joined = parsed(fruit("predict fruit.json none.csv basket.csv more.csv"))
    assert list(joined[0]) == [*basket.columns, "prediction", "prediction_2", "probability_2"]
    assert [row["prediction"] for row in joined] == [""] * 4 + ["'=old"] * 4
    assert [row["prediction_2"] for row in joined] == [row["prediction"] for row in alone] * 2
    assert all(row[name] == own[name] for row, own in zip(joined, alone * 2, strict=True) for name in basket.columns)
    assert "basket.csv has no 'prediction'" in fruit.remarks and "none.csv has a header but no rows" in fruit.remarks
    assert "no rows" in fruit("predict fruit.json none.csv none.csv", status=2)


def test_a_file_that_does_not_fit_is_refused_before_any_row_is_written(fruit, capsys):
    Path("other.csv").write_text("a,b\n1,2\n")
    assert run(["predict", "fruit.json", "basket.csv", "other.csv"]) == 2
    out, message = capsys.readouterr()
    assert out == "" and "other.csv has no column" in message
    assert "is an input" in fruit("predict fruit.json basket.csv other.csv -o other.csv", status=2)


def test_files_of_different_types_join_in_parquet(cli):
    frame = pl.DataFrame({"x": [1, 2, 30, 40] * 5, "y": ["a", "a", "b", "b"] * 5})
    frame.write_csv("t.csv")
    frame.write_csv("bare.csv", include_header=False)
    frame.with_columns(n=pl.lit(7, pl.Int8)).write_parquet("a.parquet")
    frame.with_columns(n=pl.lit(2**60 + 1)).write_parquet("b.parquet")
    cli("train t.csv -o m.json --folds 0")
    cli("predict m.json bare.csv a.parquet t.csv b.parquet -o out.parquet")
    joined = pl.read_parquet("out.parquet")
    assert joined.columns == ["x", "y", "n", "prediction", "probability"]
    assert joined["x"].to_list() == ["1", "2", "30", "40"] * 20 and (joined["y"] == joined["prediction"]).all()
    assert joined["n"].to_list() == [None] * 20 + [7] * 20 + [None] * 20 + [2**60 + 1] * 20


def test_several_files_of_links_become_one_table_or_list(cli):
    Path("a.txt").write_text("http://example.com/\nhttp://paypa1-login.example/verify\n")
    Path("b.csv").write_text("ticket,URL\n7,http://example.com/\n")
    joined = parsed(cli("check -f a.txt -f b.csv"))
    assert list(joined[0]) == ["url", "ticket", "verdict", "probability", "reasons"]
    assert [row["ticket"] for row in joined] == ["", "", "7"] and joined[2] == {**joined[0], "ticket": "7"}
    assert cli("check -f a.txt -f b.csv --json") == cli("check -f a.txt --json") + cli("check -f b.csv --json")


def test_evaluate_counts_an_unknown_label_as_wrong(fruit):
    write("t.csv", "colour,taste,size,Kind\nred,sweet,large,Apple\nred,sweet,large,plum\n")
    scores = fruit("evaluate fruit.json t.csv --target kind --json")
    assert (scores["accuracy"], scores["confusion"]) == (0.5, [[1, 0, 0], [0, 0, 0], [1, 0, 0]])
    assert "none of the model's classes" in fruit("evaluate fruit.json t.csv --target size", status=2)


def test_exports_give_the_answers_of_predict(fruit):
    answers = parsed(fruit("predict fruit.json basket.csv"))
    expected = [row["prediction"] for row in answers]
    cells = [{name: row[name.title()] or None for name in ("colour", "taste", "size")} for row in answers]
    fruit("export fruit.json --to python -o tree.py")
    exec(Path("tree.py").read_text(encoding="utf-8"), scope := {})
    assert [scope["predict"](row) for row in cells] == expected
    query = f"SELECT {fruit('export fruit.json --to sql')} FROM (SELECT :colour colour, :taste taste, :size size)"
    database = sqlite3.connect(":memory:")
    assert [database.execute(query, row).fetchone()[0] for row in cells] == expected
    database.close()


def test_sql_takes_a_dialect_an_output_and_a_label(fruit):
    expression = fruit("export fruit.json --to sql --dialect sqlite --output probability --label apple")
    query = f"SELECT {expression} FROM (SELECT NULL colour, NULL taste, NULL size)"
    database = sqlite3.connect(":memory:")
    assert database.execute(query).fetchone()[0] == pytest.approx(8 / 14)
    database.close()
    assert "--dialect is only for --to sql" in fruit("export fruit.json --dialect mysql", status=2)


def test_onnx_is_written_to_a_file(fruit):
    assert "cannot express this id3 model" in fruit("export fruit.json --to onnx -o fruit.onnx", status=2)
    assert not Path("fruit.onnx").exists()
    fruit("train fruit.csv -o cart.json --pruning none --folds 0")
    assert "name a file" in fruit("export cart.json --to onnx", status=2)
    fruit("export cart.json --to onnx -o fruit.onnx")
    assert Path("fruit.onnx").read_bytes() == load("cart.json").to_onnx().SerializeToString()


@pytest.mark.parametrize("algorithm", ["c45", "cart", "boosted"])
@pytest.mark.parametrize("labels", [["no", "yes"], ["a", "b", "c"]])
def test_shap_values_add_up_to_the_explained_classs_score(cli, algorithm, labels):
    lines = [
        f"{at % 7},{'uvw'[at % 3] if at % 11 else ''},{labels[(at % 7 + at % 3) // 3 % len(labels)]}"
        for at in range(210)
    ]
    write("t.csv", "\n".join(["size,kind,y", *lines]))
    cli(f"train t.csv -o m.json --algorithm {algorithm} --folds 0")
    answers = pl.read_csv(cli("predict m.json t.csv --shap").encode())
    assert answers.columns[5:] == ["explained_class", "expected_value", "shap_size", "shap_kind"]
    assert (answers["explained_class"] == ("yes" if len(labels) == 2 else answers["prediction"])).all()
    model = load("m.json")
    scores = getattr(model, "decision_function", model.predict_proba)(answers)
    if scores.ndim == 2:
        scores = scores[np.arange(210), model.classes_.searchsorted(answers["explained_class"].to_list())]
    assert answers[:, 6:].sum_horizontal().to_numpy() == pytest.approx(scores)


def test_shap_values_of_a_regression_add_up_to_its_number(cli):
    write("t.csv", "\n".join(["a,b,y", *(f"{at % 7},{at % 5},{at % 7 * 1.5 + at % 5 / 7}" for at in range(210))]))
    cli("train t.csv -o m.json --folds 0")
    answers = pl.read_csv(cli("predict m.json t.csv --shap").encode())
    assert answers.columns[3:] == ["prediction", "expected_value", "shap_a", "shap_b"]
    assert answers[:, 4:].sum_horizontal().to_numpy() == pytest.approx(answers["prediction"].to_numpy())


@needs_shared
def test_rank_gives_the_published_figures(cli):
    best = cli("rank --json", UCI / "phishing-websites.arff")[0]
    expected = {"column": "SSLfinal_State", "gain": 0.499483, "gain_ratio": 0.375733, "gini_index": 0.195029}
    assert {key: best[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    assert cli("rank --json", TABLES / "watermelon2.csv")[0]["column"] == "纹理"
    assert "Left out 编号" in cli.remarks


@needs_shared
def test_the_shipped_tree_takes_the_uci_table_in_every_form(cli):
    X, y = read_table(UCI / "phishing-websites.arff")
    X.hstack([y])[:, ::-1].write_csv("sites.csv")
    files = (UCI / "phishing-websites.arff", UCI / "headerless.arff", "sites.csv")
    accuracies = {cli("evaluate uci --json", file)["accuracy"] for file in files}
    assert len(accuracies) == 1 and accuracies.pop() > 0.9
    assert {row["prediction"] for row in parsed(cli("predict uci", files[1]))} == {"phishing", "legitimate"}


@needs_shared
@pytest.mark.parametrize("path", sorted([*TABLES.glob("*.arff"), *TABLES.glob("*.csv*")]), ids=lambda path: path.name)
def test_every_real_table_trains_saves_reloads_predicts_and_draws(cli, path):
    summary = cli("train -o m.json --folds 0 --json", path)
    cli("predict m.json -o out.csv", path)
    assert len(pl.read_csv("out.csv", infer_schema=False)) == summary["rows"]
    cli("draw m.json -o tree.svg --max-depth 2")
    assert "<svg" in Path("tree.svg").read_text(encoding="utf-8")
    scores = cli("evaluate m.json --json", path)
    assert scores["r2"] > -1e-9 if "r2" in scores else scores["accuracy"] >= scores["baseline"]
