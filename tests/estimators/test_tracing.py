import json

import numpy as np
import pandas as pd
import pytest
from random_tables import mixed_table
from shared_data import TABLES, needs_shared

import phishtree
from phishtree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from phishtree.cli.app import run
from phishtree.learn.settings import Settings
from phishtree.learn.tracing.replay import Replay
from phishtree.learn.training import train
from phishtree.runtime.errors import InputError
from phishtree.tree.view import TreeView

CASES = [
    {"algorithm": "id3"},
    {"algorithm": "id3", "pruning": "post", "keep_on_tie": True},
    {"algorithm": "id3", "pruning": "error"},
    {"algorithm": "c45"},
    {"algorithm": "c45", "pruning": "both"},
    {"algorithm": "c45", "pruning": "cost"},
    {"algorithm": "cart"},
    {"algorithm": "cart", "multiway": True},
    {"algorithm": "cart", "pruning": "pre", "criterion": "entropy"},
    {"algorithm": "cart", "pruning": "error", "min_samples_leaf": 0.02},
    {"algorithm": "cart", "ccp_alpha": 0.01},
    {"algorithm": "cart", "n_classes": 0},
    {"algorithm": "cart", "n_classes": 0, "criterion": "absolute_error"},
    {"algorithm": "cart", "n_classes": 0, "criterion": "poisson", "pruning": "pre"},
    {"algorithm": "cart", "n_classes": 0, "pruning": "post"},
]


def replayed(case, seed):
    case = dict(case)
    n_classes = case.pop("n_classes", 2 + seed % 2)
    table, target = mixed_table(
        seed, (120, 300)[seed % 2], n_classes, missing=0.15 * (seed % 3 > 0), most_categories=14
    )
    weights = np.random.default_rng(seed).choice([0, 0.5, 1, 3], len(table)) if seed % 4 > 1 else None
    model = train(table, target, Settings(**case, max_depth=5), weights)
    return model, Replay(model, table, target, weights)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_best_candidate_is_the_split_that_the_tree_took(case, seed):
    model, replay = replayed(case, seed)
    for node in TreeView(model).walk():
        chosen, *others = replay.ranking(node.id).candidates
        assert chosen.chosen == bool(node.split) and not any(each.chosen for each in others)
        if node.split:
            assert chosen.column == node.split.column.name
            assert chosen.score == pytest.approx(node.split.score, abs=1e-7)
            rivals = [each.score for each in others if each.score and each.note != "below average gain"]
            assert max(rivals, default=0) <= chosen.score + 2e-6
            if node.split.column.kind == "numeric":
                assert chosen.split.startswith(node.split.branches[0].comparison())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", CASES[1:], ids=str)
def test_the_decisions_follow_their_figures_and_leave_the_fitted_tree(case, seed):
    model, replay = replayed(case, seed)
    trace = replay.trace()
    grown, outcomes = trace.grown.trees[0], {}
    for each in (decision for pruning in trace.passes for decision in pruning.decisions):
        outcomes[each.node] = each.outcome
        if each.outcome == "kept":
            assert each.as_subtree <= each.as_leaf + 1e-6
        elif each.outcome == "pruned":
            assert each.as_leaf <= each.as_subtree + 0.101 * (model.parameters["pruning"] == "error") + 2e-3
        else:
            assert each.as_raised <= each.as_subtree + 0.101

    def columns_kept(node):
        children = range(grown.first_child[node], grown.first_child[node] + grown.n_children[node])
        if not children or outcomes.get(node) == "pruned":
            return []
        below = [column for child in children for column in columns_kept(child)]
        return [grown.column[node], *below]

    if "raised" not in outcomes.values():
        assert sorted(columns_kept(0)) == sorted(model.trees[0].column[model.trees[0].n_children > 0])


def test_a_raised_split_shows_the_ranking_that_chose_it():
    raised = []
    for seed in range(12):
        model, replay = replayed({"algorithm": "c45"}, seed)
        raised += [(model, each) for each in replay.main_rankings() if each.was_raised]
    assert raised
    for model, ranking in raised:
        assert ranking.candidates[0].column == model.columns[model.trees[0].column[ranking.node]].name


def test_c45_says_why_the_highest_ratio_loses_and_what_a_threshold_costs():
    X = pd.DataFrame({"rare": list("aa" + "b" * 18), "wide": list("ppppqqqqrrrrsssstttt"), "noise": range(20)})
    X["size"] = [*range(8), 30, 31, *range(8, 18)]
    y = list("yyyyyyyynnnnnnnnyyny")
    by_name = {each.column: each for each in C45Classifier().fit(X, y).candidates(X, y)}
    assert by_name["wide"].gain == pytest.approx(phishtree.information_gain(X["wide"], y))
    assert by_name["wide"].gain_ratio == pytest.approx(phishtree.gain_ratio(X["wide"], y))
    assert by_name["rare"].note == "below average gain"
    assert by_name["noise"].penalty == pytest.approx(np.log2(17) / 20)  # 17 thresholds leave 2 rows on each side.


def test_an_identifier_is_shown_with_the_discount_that_beat_it():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": random.integers(0, 150, 300).astype(str), "size": random.normal(size=300)})
    y = X["size"] + 1.5 * random.normal(size=300) > 0
    size, shop = CARTClassifier().fit(X, y).candidates(X, y)
    assert size.chosen and shop.gain > size.gain > shop.gain - shop.penalty
    assert size.gini_index == pytest.approx(phishtree.gini(y) - size.gain)


def test_other_validation_rows_and_other_targets_at_a_leaf_are_refused():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = X[:, 0] + random.normal(size=200) > 0
    model = CARTClassifier(pruning="post").fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    with pytest.raises(InputError, match="do not give this tree"):
        model.trace(X[:150], y[:150], X_val=X[:50], y_val=y[:50])
    with pytest.raises(InputError, match="do not give this tree"):
        model.candidates(X[:150], y[50:], model.apply(X[:1])[0])


@pytest.mark.filterwarnings("error")
def test_a_node_of_zero_counts_has_no_deviance():
    X, y = [[0], [1], [2], [3]], [0, 0, 0, 0]
    assert CARTRegressor(criterion="poisson", pruning="none").fit(X, y).trace(X, y).rankings[0].impurity == 0


def test_columns_with_no_split_come_last():
    X = {"same": [1] * 8, "noise": list(range(8)), "cause": list("abababab")}
    y = X["cause"]
    assert [each.column for each in C45Classifier().fit(X, y).candidates(X, y)] == ["cause", "noise", "same"]


def test_other_rows_and_nodes_are_refused_and_a_loaded_model_is_not(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 3))
    y = X[:, 0] * 3 + X[:, 1]
    model = CARTRegressor(pruning="post").fit(X[:60], y[:60], X_val=X[60:], y_val=y[60:])
    model.save(tmp_path / "model.json")
    assert phishtree.load(tmp_path / "model.json").candidates(X[:60], y[:60], 1) == model.candidates(X[:60], y[:60], 1)
    for rows in (slice(20, 80), slice(50)):
        with pytest.raises(InputError, match="do not give this tree"):
            model.candidates(X[rows], y[rows])
    with pytest.raises(InputError, match="no node -1"):
        model.candidates(X[:60], y[:60], -1)
    with pytest.raises(InputError, match="needs them too"):
        model.trace(X[:60], y[:60])
    with pytest.raises(InputError, match="keep_on_tie needs pruning"):
        CARTRegressor(keep_on_tie=True).fit(X, y)


def test_the_command_gives_the_trace_as_json_and_refuses_an_ensemble(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("a,b,y\n" + "p,u,yes\nq,u,no\np,v,yes\nq,v,no\n" * 3)
    assert run(["train", str(tmp_path / "t.csv"), "--algorithm", "c45", "--trace", "--json", "--folds", "0"]) == 0
    trace = json.loads(capsys.readouterr().out)["trace"]
    assert [(each["column"], each["gain_ratio"]) for each in trace["nodes"][0]["candidates"]] == [
        ("a", pytest.approx(1)),
        ("b", 0),
    ]
    assert trace["pruning"][-1]["decisions"][0]["outcome"] == "kept"
    assert run(["train", str(tmp_path / "t.csv"), "--algorithm", "forest", "--trace"]) != 0
    assert "forest cannot be traced" in capsys.readouterr().err


# The figures below are those of chapter 4 of Zhou Zhihua's Machine Learning (2016).


def watermelons(name):
    table = pd.read_csv(TABLES / f"{name}.csv", index_col="编号")
    return table, table.pop("好瓜")


def gains(model, X, y, path):
    node = next(each for each in TreeView(model.model_).walk() if list(map(str, each.path.values())) == path)
    return {each.column: each.gain for each in model.candidates(X, y, node.id) if each.split}


@needs_shared
def test_the_watermelon_gains_at_the_root_and_below_it():
    X, y = watermelons("watermelon2")
    model = ID3Classifier().fit(X, y)
    at_root = {"色泽": 0.109, "根蒂": 0.143, "敲声": 0.141, "纹理": 0.381, "脐部": 0.289, "触感": 0.006}
    assert gains(model, X, y, []) == pytest.approx(at_root, abs=1e-3)
    clear = {"色泽": 0.043, "根蒂": 0.458, "敲声": 0.331, "脐部": 0.458, "触感": 0.458}
    assert gains(model, X, y, ["纹理 = 清晰"]) == pytest.approx(clear, abs=1e-3)


@needs_shared
def test_the_watermelon_gains_with_missing_values():
    X, y = watermelons("watermelon2a")
    model = ID3Classifier().fit(X, y)
    at_root = {"色泽": 0.252, "根蒂": 0.171, "敲声": 0.145, "纹理": 0.424, "脐部": 0.289, "触感": 0.006}
    assert gains(model, X, y, []) == pytest.approx(at_root, abs=1e-3)
    # Melons 8 and 10 have no texture, and go down this branch with 7/15 of their weight: as if 7 rows in 15.
    repeated = X.index.repeat(np.where(X["纹理"].isna(), 7, 15 * (X["纹理"] == "清晰")))
    below = gains(model, X, y, ["纹理 = 清晰"])
    assert len(below) == 5
    assert below == pytest.approx({name: phishtree.information_gain(X[name][repeated], y[repeated]) for name in below})


@needs_shared
def test_the_watermelon_trees_before_and_after_pruning():
    X, y = watermelons("watermelon2")
    # The book breaks its ties for the navel, and for a good melon. So that column and that class come first.
    X, y = X[["脐部", "色泽", "根蒂", "敲声", "纹理", "触感"]], y.map({"是": "good", "否": "poor"})
    held = X.index.isin([4, 5, 8, 9, 11, 12, 13])
    rows, validation = (X[~held], y[~held]), {"X_val": X[held], "y_val": y[held]}

    def pruned(**settings):
        model = ID3Classifier(**settings).fit(*rows, **validation)
        assert model.score(X[held], y[held]) == pytest.approx(5 / 7)
        steps = [line.split()[1:] for line in str(model.trace(*rows, **validation)).splitlines() if "→" in line]
        return model.to_dict(), [" ".join([step[0], *step[-4:]]) for step in steps]

    stump = {"脐部": {"凹陷": "good", "稍凹": "good", "平坦": "poor"}}
    assert pruned(pruning="pre") == (
        stump,
        ["脐部 42.9% → 71.4% kept", "色泽 71.4% → 57.1% pruned", "根蒂 71.4% → 71.4% pruned"],
    )
    by_root = {
        "根蒂": {"蜷缩": "poor", "硬挺": "good", "稍蜷": {"色泽": dict.fromkeys(["青绿", "乌黑", "浅白"], "good")}}
    }
    assert pruned(pruning="post", keep_on_tie=True) == (
        {"脐部": {"凹陷": "good", "稍凹": by_root, "平坦": "poor"}},
        [
            "纹理 42.9% → 57.1% pruned",
            "色泽 57.1% → 57.1% kept",
            "色泽 57.1% → 71.4% pruned",
            "根蒂 71.4% → 71.4% kept",
            "脐部 71.4% → 42.9% kept",
        ],
    )
    assert pruned(pruning="post")[0] == stump
