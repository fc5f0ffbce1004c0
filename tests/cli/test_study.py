import json
import shutil
from itertools import product
from pathlib import Path

import pytest

from phishtree import InputError, load, read_table
from phishtree.cli.app import run
from phishtree.learn.settings import PRUNINGS
from phishtree.workflow.study import comparison, saving

FRUIT = Path(__file__).parents[2] / "examples" / "fruit.csv"


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    """Studies a file, by default the fruit table; gives the output, or the message if it must fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def call(options="", text=None, status=0, file="table.csv"):
        Path(file).write_text(FRUIT.read_text("utf-8") if text is None else text, "utf-8")
        code = run(["study", file, *options.split()])
        out, remarks = capsys.readouterr()
        assert code == status, remarks
        return remarks if status else json.loads(out) if "--json" in options else out

    return call


def test_json_lists_every_tree_and_then_the_ensembles(study):
    rows = study("--json --out out")
    trees = [*product(["id3", "c45", "cart"], PRUNINGS)]
    trees += [("optimal", "none")] * 4
    assert [(row["algorithm"], row["pruning"]) for row in rows] == [*trees, ("forest", "none"), ("boosted", "none")]
    [chosen] = [row for row in rows if row["recommended"]]
    model = load("out/model.json")
    assert (model.algorithm, model.pruning, model.get_n_nodes()) == (
        chosen["algorithm"], chosen["pruning"], chosen["nodes"],
    )  # fmt: skip
    assert len(model.predict(read_table(FRUIT)[0])) == 14
    assert json.loads(Path("out/results.json").read_text()) == rows
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(saving.FILES)


def test_ensembles_that_would_be_slow_wait_to_be_asked_for(study, monkeypatch):
    three_classes = "x,y\n" + "a,p\nb,q\nc,r\n" * 2
    monkeypatch.setattr(comparison, "MOST_ENSEMBLE_CELLS", 10)
    out = study("", three_classes)
    assert "Forest" in out and "Left out to save time: boosting" in " ".join(out.split())
    assert study("--ensembles --json", three_classes)[-1]["algorithm"] == "boosted"


def test_the_terminal_report_fits_eighty_columns(study):
    lines = study().splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("  *") for line in lines) == 1 and "Recommended" in "".join(lines)


def test_identifiers_are_left_out_and_names_are_not_obeyed(study):
    rows = "".join(f"{at},{'ab'[at % 2]},{at % 3 or ''}\n" for at in range(1, 31))
    out = study("--target kind\x1b[2J --no-ensembles", f"id,kind\x1b[2J,size\n{rows}")
    assert "Left out id" in out and "\x1b" not in out and "Forest" not in out


@pytest.mark.parametrize("text", ["x,y\na,p\nb,q\n", "x,y\na,p\na,q\nb,q\n", "x,z,y\n1.5,,p\n,u,q\n2.5,v,r\n"])
def test_tiny_tables(study, text):
    assert len(study("--json --out out", text)) == 24
    assert Path("out/report.html").read_text("utf-8").count("<section") == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,0.5\n3,1.7\n2,2.9\n", "is continuous"),
        ("x,y\na,p\nb,p\n", "only one class"),
        ("x,y\na,p\na,q\n", "same features"),
        ("x,y\n", "no rows"),
    ],
)
def test_a_table_with_nothing_to_compare_gets_one_line(study, text, cause):
    message = study("--out out", text, status=2)
    assert cause in message and message.count("\n") == 1 and not Path("out").exists()


def test_out_destroys_nothing(study):
    assert "needs a folder" in study("--out table.csv", status=2)
    assert "is an input" in study("--out .", status=2, file="results.json")


def test_no_file_is_replaced_unless_all_are(study):
    Path("out/tree.dot").mkdir(parents=True)
    shutil.copy(FRUIT, "out/model.json")
    assert "tree.dot" in study("--out out --no-ensembles", status=2)
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.json", "tree.dot"]
    assert Path("out/model.json").read_bytes() == FRUIT.read_bytes()


def test_a_missing_font_costs_only_that_drawing(study, monkeypatch):
    def render(model, form):
        if form == "png":
            raise InputError("no font")
        return b"drawing"

    study("--out out --no-ensembles")
    monkeypatch.setattr(saving, "render", render)
    assert "Could not draw tree.png: no font" in study("--out out --no-ensembles")
    assert Path("out/tree.svg").read_bytes() == b"drawing" and not Path("out/tree.png").exists()
