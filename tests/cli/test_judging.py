"""How `train` and `study` judge a model: scores, folds and class weights."""

import json
import re

import numpy as np
import polars as pl
import pytest

from phishtree import InputError, load
from phishtree.cli.app import run
from phishtree.table.typed import Target
from phishtree.workflow.class_weights import parse_class_weight


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command on a table of the given columns; gives its output, or its message if it must fail."""
    monkeypatch.chdir(tmp_path)

    def call(command, columns, status=0):
        pl.DataFrame(columns).write_csv("t.csv")
        code = run([*command.split(), "t.csv"])
        out, remarks = capsys.readouterr()
        assert code == status, remarks
        return remarks if status else json.loads(out) if "--json" in command else " ".join(out.split())

    return call


def loans(n_rows=2000, seed=0):
    random = np.random.default_rng(seed)
    rate = random.uniform(5, 25, n_rows).round(2)
    is_bad = random.random(n_rows) < np.where(rate > 20, 0.25, 0.02)
    return {"rate": rate, "noise": random.normal(size=n_rows), "status": np.where(is_bad, "bad", "good")}


def customers():
    """Ten near-copies of each customer's row, with a label that only memory can tell."""
    random = np.random.default_rng(0)
    customer = np.repeat(np.arange(200), 10)
    income = random.normal(size=200)[customer] + random.normal(size=2000) / 1e5
    return {"customer": [f"c{each}" for each in customer], "income": income, "y": random.choice([*"ab"], 200)[customer]}


def test_a_rare_outcome_gets_risk_bands_auc_and_log_loss(cli):
    out = cli("train", loans())
    assert (
        re.search(r"AUC 0\.[78]", out)
        and "never the most probable" in out
        and "for the base rate alone" in out
        and "% bad" in out
    )
    assert "no better" not in out and "or missing" not in out


def test_noise_is_no_better_than_the_base_rate(cli):
    columns = {name: loans()[name] for name in ("noise", "status")}
    assert "does no better than the base rate" in cli("train", columns)
    assert cli("train --json", columns)["cross_validation"]["beats_base_rate"] is False


def test_copies_of_a_row_do_not_flatter_the_scores(cli):
    random = np.random.default_rng(0)
    columns = {name: np.tile(random.normal(size=400), 3) for name in "vx"}
    columns["y"] = np.tile(random.choice([*"ab"], 400), 3)
    assert cli("train --pruning none --json", columns)["cross_validation"]["accuracy"] < 0.6


def test_groups_serve_both_pruning_and_the_scores(cli):
    leaky = cli("train --ignore customer --json", customers())
    assert leaky["cross_validation"]["accuracy"] > 0.9
    grouped = cli("train --group customer --json", customers())
    assert grouped["cross_validation"]["accuracy"] < 0.62 and grouped["leaves"] < leaky["leaves"] / 4
    assert "each group in one fold" in grouped["method"]
    assert max(row["accuracy"] for row in cli("study --group customer --no-ensembles --json", customers())) < 0.62


def test_time_order_tests_only_on_later_rows(cli):
    day = np.random.default_rng(0).permutation(1000)
    columns = {"day": day, "drift": day + 0.5, "y": np.where(day // 25 % 2, "a", "b")}
    assert cli("train --ignore day --json", columns)["cross_validation"]["accuracy"] > 0.9
    scores = cli("train --time day --json", columns)["cross_validation"]
    assert scores["accuracy"] < 0.6 and scores["rows"] == 500
    assert "in time order" in cli("study --time day --no-ensembles --out out", columns)


def test_scoring_chooses_the_tree(cli):
    assert cli("train --scoring accuracy --json", loans())["leaves"] == 1 < cli("train --json", loans())["leaves"]
    assert "Brier score 0.0" in cli("train --scoring brier", loans())


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "log_loss"])
def test_whatever_the_scoring_the_study_recommends_a_tree_that_ranks(cli, scoring):
    rows = cli(f"study --scoring {scoring} --no-ensembles --json --out out", loans(1000))
    [chosen] = [row for row in rows if row["recommended"]]
    assert chosen["nodes"] > 1 and chosen["roc_auc"] > 0.55 and chosen["score"] == pytest.approx(chosen[scoring])


def test_class_weights_steer_the_model_and_are_not_called_rows(cli):
    out = cli("train --class-weight BAD=9 --max-leaf-nodes 2 -o m.json", loans())
    assert "→ bad (weight" in out and "2 leaves" in out and "Class weights shift" in out
    assert load("m.json").class_weight == {"bad": 9}


def test_a_files_row_weights_reach_the_model_and_the_scores(tmp_path, capsys):
    rows = "a,yes,{9}\n" * 10 + "a,no\n" * 20 + "b,no\n" * 10
    (tmp_path / "t.arff").write_text(f"@relation t\n@attribute x {{a,b}}\n@attribute y {{no,yes}}\n@data\n{rows}")
    assert run(["train", str(tmp_path / "t.arff"), "--pruning", "none"]) == 0
    out = capsys.readouterr().out
    assert "x = a → yes  (weight 110," in out and "accuracy 83.33%" in out


def test_a_validation_file_prunes_the_tree_or_is_refused(cli):
    other = loans(seed=1)
    pl.DataFrame(other | {"status": np.roll(other["status"], 1)}).write_csv("noise.csv")
    assert cli("train --validation noise.csv --folds 0 --json", loans())["leaves"] == 1
    assert "validation" in cli("train --validation noise.csv --pruning none", loans(), status=2)
    assert "is an input" in cli("train --validation noise.csv -o noise.csv", loans(), status=2)


def test_class_weights_are_matched_to_the_labels():
    def parse(text, *labels):
        return parse_class_weight(text, Target("y", np.arange(len(labels)), np.array(labels)))

    assert parse("<=50K=1, >50K=3", "<=50K", ">50K") == {"<=50K": 1, ">50K": 3}
    assert parse("late, unpaid=2.5", "late, unpaid", "paid") == {"late, unpaid": 2.5}
    assert parse("-1=4", -1, 1) == {-1: 4}
    for text, cause in [("bda=5", "the classes are"), ("5", "pairs such as"), ("", "pairs such as")]:
        with pytest.raises(InputError, match=cause):
            parse(text, "bad", "good")


def test_train_says_what_the_search_for_an_optimal_tree_achieved(cli):
    report = cli("train --algorithm optimal --max-leaf-nodes 4 --folds 2 --json", loans())
    assert (report["search"], report["proved_optimal"], report["risk_bands"]) == ("fast", False, True)
    assert report["leaves"] <= 4 and report["cross_validation"]["roc_auc"] > 0.75
    proved = cli("train --algorithm optimal --search exact --max-depth 2 --folds 2", loans())
    assert "Proved: no tree" in proved and "no leaves for the risk bands" in proved
    assert "within the time limit" in cli(
        "train --algorithm optimal --search exact --time-limit 0.1 --folds 2", loans()
    )
    assert "are for the algorithm 'optimal', not 'cart'" in cli("train --search exact", loans(), status=2)


def test_the_study_has_optimal_trees_of_four_sizes(cli):
    optimal = [each for each in cli("study --no-ensembles --json", loans(300)) if each["algorithm"] == "optimal"]
    assert [each["max_leaf_nodes"] for each in optimal] == [4, 8, 16, 32]
    assert all(1 < each["leaves"] <= each["max_leaf_nodes"] for each in optimal)
