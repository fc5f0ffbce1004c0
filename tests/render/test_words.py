"""The text tree, the nested dict, rules and explanations."""

import json

import numpy as np
import pytest
from random_trees import COLUMNS, Spec, chain, leaf, meets, model_of, probing_rows, random_model

from phishtree import InputError
from phishtree.render.explanation import explain
from phishtree.render.nested import to_dict
from phishtree.render.rules import rules, rules_text
from phishtree.render.text import text_tree
from phishtree.table.typed import Column, Table
from phishtree.tree.arrays import FRACTIONAL

CODE = Column("code", "categorical", (-1, 0, 1, 7), "A code", ("low", "level", "high", "odd"))


def fruit():
    size = Spec((), 0, [leaf(3, 0), leaf(1, 2)], 2.5, missing=FRACTIONAL)
    root = Spec((), 1, [size, leaf(0, 4), leaf(0, 0)], levels={0: 0, 2: 1}, missing=FRACTIONAL, other=2)
    return model_of(root, [COLUMNS[0], CODE], ("apple", "pear"), "c45")


def row(model, *values):
    return Table(model.columns, np.array([values], float))


def test_text_tree():
    assert text_tree(fruit()).splitlines() == [
        "all rows  (10 rows, 40% apple)",
        "├─ code = -1 [low]  (6 rows)",
        "│  ├─ size <= 2.5 → apple  (3 rows, 100% apple)",
        "│  └─ size > 2.5 → pear  (3 rows, 33.3% apple)",
        "├─ code = 1 [high] → pear  (4 rows, 0% apple)",
        "└─ code in {0, 7} [level, or odd] → pear  (no rows)",
        "",
        "A missing value goes down every branch, and the leaves are averaged by their",
        "size. A category new to the model counts as missing.",
    ]


def test_text_tree_marks_what_it_folds():
    assert text_tree(fruit(), 1).splitlines()[1] == "├─ code = -1 [low] → … mostly apple  (6 rows, 66.7% apple)"


@pytest.mark.parametrize("depth", [-1, 1.5, "2"])
def test_a_bad_depth(depth):
    with pytest.raises(InputError, match="max_depth"):
        text_tree(fruit(), depth)


def test_a_deep_tree_takes_linear_room_and_no_recursion():
    model = chain(3000)
    assert max(map(len, text_tree(model).splitlines())) < 200
    assert len(rules(model)) == 3000  # The last two leaves are of one class.
    assert len(explain(model, row(model, 1e9)).steps) == 3001
    assert list(to_dict(model)["x"]) == ["<= 0.5", "> 0.5"]


def test_control_characters_never_reach_a_terminal():
    model = model_of(Spec((), 0, [leaf(1, 0), leaf(0, 1)]), [Column("\x1b[2J\n")], ("\x07", "\u202e"))
    for text in (text_tree(model), rules_text(model), str(explain(model, row(model, 1)))):
        assert "\\x1b[2J\\n" in text
        assert text.replace("\n", "").isprintable()


def test_to_dict_has_a_key_for_each_value_in_its_own_type():
    size = {"size": {"<= 2.5": "apple", "> 2.5": "pear"}}
    assert to_dict(fruit()) == {"code": {-1: size, 1: "pear", 0: "pear", 7: "pear"}}


def test_to_dict_of_subsets_and_of_one_leaf():
    model = model_of(Spec((), 3, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 1: 1}, missing=1), classes=(0, 1))
    assert to_dict(model) == {"colour": {"blue": 0, "in {green, red, white, yellow}": 1}}
    assert to_dict(model_of(leaf(1, 2))) == "yes"


def test_rules_merge_only_siblings_with_the_same_probabilities():
    leaves = [leaf(0, 4), leaf(3, 0), leaf(1, 4), leaf(0, 2), leaf(0, 0)]
    root = Spec((), 3, leaves, levels={code: code for code in range(4)}, missing=FRACTIONAL, other=4)
    assert [str(rule) for rule in rules(model_of(root))] == [
        "IF colour in {blue, white} THEN label = yes  (support 6, confidence 100%, 0% probability of no)",
        "IF colour = red THEN label = yes  (support 5, confidence 80%, 20% probability of no)",
        "IF colour = green THEN label = no  (support 3, confidence 100%, 100% probability of no)",
        "IF colour = yellow THEN label = yes  (support 0, 28.6% probability of no)",
    ]
    assert "meet no rule" in rules_text(model_of(root))


def test_rules_merge_bounds_and_whole_subtrees():
    alike = Spec((), 1, [leaf(0, 2, 0), leaf(0, 3, 0)])
    middle = Spec((), 0, [leaf(2, 0, 0), alike], 2.0, missing=1)
    root = Spec((), 0, [Spec((), 0, [middle, leaf(1, 0, 0)], 5.0), leaf(0, 2, 1)], 9.0)
    assert rules_text(model_of(root, classes=("no", "yes", "maybe"))).splitlines() == [
        "IF 2 < size <= 5 or missing THEN label = yes  (support 5, confidence 100%)",
        "IF size > 9 THEN label = yes  (support 3, confidence 66.7%)",
        "IF size <= 2 THEN label = no  (support 2, confidence 100%)",
        "IF 5 < size <= 9 THEN label = no  (support 1, confidence 100%)",
    ]


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
@pytest.mark.parametrize("classes", [("no", "yes"), None])
@pytest.mark.parametrize("seed", range(4))
def test_the_rule_that_a_row_meets_gives_its_prediction(algorithm, classes, seed):
    model = random_model(seed, algorithm, classes)
    table, listed = probing_rows(model, 80, missing=0.1), rules(model)
    for values, expected in zip(table.values, model.predict(table).tolist(), strict=True):
        cells = dict(zip(model.columns, values, strict=True))
        met = [r.prediction for r in listed if all(meets(c, cells[c.column]) for c in r.conditions)]
        may_be_mixed = algorithm == "c45" and np.isnan(values).any()
        assert met == [expected if classes else pytest.approx(expected)] or (may_be_mixed and not met)


def test_a_path_in_words():
    assert str(explain(fruit(), row(fruit(), 2.5, 0))).splitlines() == [
        "label = apple (probability 100%), because:",
        "  code = -1 [low]",
        "  size = 2.5, which is <= 2.5",
        "  node 4 holds 3 training rows, 100% apple",
    ]


def test_fractional_instances_in_words():
    assert str(explain(fruit(), row(fruit(), 3, np.nan))).splitlines() == [
        "label = pear (probability 80%), because:",
        "  code is missing or new to the model [A code], so every branch counts by its size:",
        "    60% as if code = -1:",
        "      size = 3, which is > 2.5",
        "      node 5 holds 3 training rows, 66.7% pear",
        "    40% as if code = 1:",
        "      node 2 holds 4 training rows, 100% pear",
    ]


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("classes", [(1, 2, 3), None])
def test_the_leaves_of_an_explanation_make_the_prediction(algorithm, classes):
    model = random_model(3, algorithm, classes)
    table = probing_rows(model, 40, missing=0.3)
    for at, expected in enumerate(model.scores(table)):
        explanation = explain(model, table.take(slice(at, at + 1)))
        leaves = [step for step in explanation.steps if step.column is None]
        assert sum(step.share * model.trees[0].value[step.node] for step in leaves) == pytest.approx(expected)
        assert json.loads(json.dumps(explanation.to_dict(), allow_nan=False))["steps"][0]["node"] == 0


@pytest.mark.parametrize("algorithm", ["forest", "boosted"])
@pytest.mark.parametrize("classes", [("no", "yes"), (1, 2, 3)])
def test_contributions_add_up_to_the_score_of_the_predicted_class(algorithm, classes):
    model = random_model(4, algorithm, classes)
    table = probing_rows(model, 30)
    for at, expected in enumerate(model.predict(table).tolist()):
        why = explain(model, table.take(slice(at, at + 1)))
        assert why.prediction == expected
        assert why.baseline + sum(why.contributions.values()) == pytest.approx(why.score)
        if algorithm == "forest":
            assert why.score == pytest.approx(why.probability)
        elif len(classes) == 2:
            assert 1 / (1 + np.exp(-why.score)) == pytest.approx(why.probability)
        assert str(why).endswith(f"of {expected}")
