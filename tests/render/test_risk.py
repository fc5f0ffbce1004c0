"""What a tree says about rates, weights, missing values and long lists of categories."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from random_trees import Spec, leaf, meets, model_of, probing_rows, random_model, smoothed

from phishtree import InputError
from phishtree.render import explorer, palette
from phishtree.render.drawing import render
from phishtree.render.explanation import explain
from phishtree.render.nested import to_dict
from phishtree.render.python import to_python
from phishtree.render.rules import rules, rules_text
from phishtree.render.sql import to_sql
from phishtree.render.text import text_tree, top_of_tree
from phishtree.render.wording import percent
from phishtree.table.typed import Column, Table
from phishtree.tree.arrays import FRACTIONAL
from phishtree.tree.view import TreeView


def loans(**facts):
    """Three risk bands, all of which predict "good"."""
    late = Spec((), 1, [leaf(20, 80), leaf(10, 190)], 30000.0, missing=1)
    model = model_of(Spec((), 0, [leaf(7, 693), late], 1.5), [Column("late"), Column("income")], ("bad", "good"))
    return replace(model, **({"has_missing": (False, False)} | facts))


def everything_said(model):
    row = Table(model.columns, np.zeros((1, len(model.columns))))
    texts = [text_tree(model), rules_text(model), render(model, "dot").decode(), str(explain(model, row))]
    return [*texts, str(explorer.payload(model)["nodes"])]


def test_leaves_show_the_rate_of_the_rare_class():
    assert text_tree(loans()).splitlines() == [
        "all rows  (1,000 rows, 3.7% bad)",
        "├─ late <= 1.5 → good  (700 rows, 1% bad)",
        "└─ late > 1.5  (300 rows)",
        "   ├─ income <= 30000 → good  (100 rows, 20% bad)",
        "   └─ income > 30000 → good  (200 rows, 5% bad)",
        "",
        "A missing value takes the branch with the most rows (the first, on a tie).",
    ]


def test_a_label_that_is_a_number_does_not_run_into_the_rate():
    assert "(700 rows, 1% class 0)" in text_tree(loans(classes=np.array([0, 1])))


def test_the_rare_class_is_told_from_rows_and_not_from_class_weights():
    assert TreeView(loans(weighted=True, class_rows=(900, 100))).risk_class == 1


def test_rules_keep_risk_bands_apart():
    assert [rule.risk for rule in rules(loans())] == [("bad", 0.01), ("bad", 0.05), ("bad", 0.2)]


def test_colour_shows_risk_against_the_base_rate():
    view = TreeView(loans())
    shades = {node.id: palette.shade(view, node, (0, 1)) for node in view.walk()}
    assert [shades[node][0] for node in (1, 3, 4)] == [palette.LOW, palette.HIGH, palette.HIGH]
    assert shades[0][1] == 0 < shades[4][1] < shades[3][1] < 1


@pytest.mark.parametrize(
    ("share", "text"), [(0.0017, "0.17%"), (0.00012, "0.012%"), (1e-7, "<0.001%"), (0.00999, "1%"), (0, "0%")]
)
def test_small_rates_stay_apart(share, text):
    assert percent(share) == text


def test_a_smoothed_tree_gives_true_counts_beside_its_probabilities():
    model = smoothed(loans())
    assert "(100 rows, 20% bad, smoothed 11.9%)" in text_tree(model)
    assert "[20 | 80]" in render(model, "dot").decode().replace("&#93;", "]")
    assert (rules(model)[-1].confidence, rules(model)[-1].probability) == pytest.approx((0.8, 0.8815))
    why = explain(model, Table(model.columns, np.array([[2.0, 0.0]])))
    assert why.steps[-1].text == "node 3 holds 100 training rows, 80% good, smoothed 88.1%"


def test_weights_are_never_called_rows():
    model = loans(weighted=True)
    for text in (*everything_said(model), to_python(model)):
        assert not re.search(r"\d (training )?rows?|most rows", text)
    assert "(weight 700, 1% bad)" in text_tree(model)


def test_or_missing_appears_only_where_training_had_missing_values():
    assert not any("or missing" in text for text in everything_said(loans()))
    said = re.findall(r"(\w+) \S+ \S+ or missing", text_tree(loans(has_missing=(False, True))))
    assert said == ["income"]


@pytest.mark.parametrize("seed", range(6))
def test_a_branch_is_silent_on_missing_values_only_if_the_stated_rule_finds_it(seed):
    model = random_model(seed)
    view = TreeView(replace(model, has_missing=(False,) * len(model.columns)))
    for node in (node for node in view.walk() if node.split):
        heaviest = np.argmax([child.weight for child in view.children(node)])
        assert node.split.branches[0].states_missing == (heaviest != view.arrays.missing_branch[node.id])


def towns(n_towns, seed=0):
    """Three splits on one column, which also has categories that no split lists."""
    random = np.random.default_rng(seed)

    def split(codes, children):
        branches = random.permutation(len(codes)) % 2
        spec = Spec((), 0, levels=dict(zip(codes, branches.tolist(), strict=True)), missing=int(random.integers(2)))
        spec.children = [
            make([code for code in codes if spec.levels[code] == branch]) for branch, make in enumerate(children)
        ]
        return spec

    def below(codes):
        return split(codes, [lambda codes: leaf(*random.integers(1, 99, 2))] * 2)

    column = Column("town", "categorical", tuple(f"town-{code}" for code in range(n_towns)))
    return model_of(split(list(range(n_towns - 20)), [below, below]), [column])


def meets_as_printed(condition, town, text):
    """Apply one printed condition as a reader would, looking up its list in the key."""
    negated, name = re.match(r"town (not )?in (list \d+)", condition).groups()
    listed = re.search(rf"^{name}:(.*(?:\n  .*)*)", text, re.MULTILINE)[1]
    return (town in listed.replace(",", " ").split()) != bool(negated)


@pytest.mark.parametrize("seed", range(4))
def test_a_printed_tree_and_its_rules_can_be_applied_by_hand(seed):
    model = towns(120, seed)
    tree, listed = text_tree(model), rules_text(model)
    branches = [line.lstrip("│├└─ ") for line in tree.splitlines()[1:7]]
    table = Table(model.columns, np.arange(120.0)[:, None])
    risk_class = TreeView(model).risk_class
    for town, risk in zip(model.columns[0].categories, model.predict_proba(table)[:, risk_class], strict=True):
        [top] = [at for at in (0, 3) if meets_as_printed(branches[at], town, tree)]
        [reached] = [line for line in branches[top + 1 : top + 3] if meets_as_printed(line, town, tree)]
        [rule] = [line for line in listed.splitlines()[:4] if meets_as_printed(line[3:], town, listed)]
        assert f" {percent(risk)} " in reached and f" {percent(risk)} probability" in rule
    assert " more" not in tree + listed + render(model, "dot").decode()


@pytest.mark.parametrize("seed", range(4))
def test_a_row_meets_the_one_rule_that_has_its_probability(seed):
    model = smoothed(towns(60, seed))
    table = probing_rows(model)
    for (value,), probabilities in zip(table.values, model.predict_proba(table), strict=True):
        [rule] = [rule for rule in rules(model) if meets(rule.conditions[0], value)]
        assert rule.probability == probabilities.max()


def test_a_summary_fits_the_terminal_and_a_picture_stays_a_picture():
    model = towns(4000)
    lines = top_of_tree(model, 24)
    assert len(lines) < 15 and max(map(len, lines)) <= 80 and "phishtree draw" in "".join(lines)
    assert "too many for a picture" in render(model, "svg").decode()


def sparse_multiway(n_levels):
    """As ID3 grows on columns of near-unique values: under each level of one, a split with two levels of the other."""

    def below(code):
        levels = {code: 0, (code + 1) % n_levels: 1}
        return Spec((), 1, [leaf(1, 0), leaf(0, 1), leaf(0, 0)], levels=levels, missing=FRACTIONAL, other=2)

    root = Spec((), 0, list(map(below, range(n_levels))), levels={at: at for at in range(n_levels)}, missing=FRACTIONAL)
    return model_of(root, [Column(name, "categorical", tuple(range(n_levels))) for name in "ab"], algorithm="id3")


def test_absent_categories_take_no_memory():
    def peak(model):
        tracemalloc.start()
        everything_said(model)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(sparse_multiway(400)) < 5 * peak(sparse_multiway(100))
    assert "b not in {0, 1} → " in text_tree(sparse_multiway(100))


@pytest.mark.parametrize("export", [to_dict, to_sql, to_python])
def test_an_export_that_must_list_them_all_is_refused_at_once(export):
    with pytest.raises(InputError, match="would list 10,240,000 categories"):
        export(sparse_multiway(3200))
