import math
from datetime import datetime

import numpy as np
import pytest
from random_trees import COLUMNS, Spec, balanced, chain, leaf, meets, model_of, probing_rows, random_model

from phishtree import InputError
from phishtree.table.typed import Column
from phishtree.tree.conditions import EPOCH, Condition, MissingRule, value_text
from phishtree.tree.view import TreeView


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
@pytest.mark.parametrize("seed", range(5))
def test_a_row_meets_the_path_of_the_leaf_that_it_reaches_and_no_other(algorithm, seed):
    model = random_model(seed, algorithm)
    table = probing_rows(model, missing=0.2 if algorithm == "cart" else 0)
    leaves = [node for node in TreeView(model).walk() if node.split is None]
    for row, (reached,) in zip(table.values, model.apply(table), strict=True):
        met = [node.id for node in leaves if all(meets(each, row[at]) for at, each in node.path.items())]
        assert met == [reached]


def test_a_branch_lists_only_the_categories_and_missing_values_that_can_reach_it():
    below = Spec((), 3, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 1: 1}, missing=1)
    model = model_of(Spec((), 3, [below, leaf(2, 0)], levels={0: 0, 1: 0, 2: 1}, missing=1))
    assert [str(node.condition) for node in TreeView(model).walk()][1:] == [
        "colour in {blue, green}",
        "colour = blue",
        "colour = green",
        "colour in {red, white, yellow} or missing",
    ]


def test_a_split_on_missing_values_alone_says_so():
    view = TreeView(model_of(Spec((), 0, [leaf(1, 0), leaf(0, 1)], math.inf, missing=1)))
    assert [str(node.condition) for node in view.children(view.root)] == ["size is known", "size is missing"]


@pytest.mark.parametrize("value", [0.1 + 0.2, 1e-7, 1700000015.0, 1 / 3, -2.5, 1e22, 5e-324])
def test_a_threshold_reads_back_exactly(value):
    assert float(value_text(COLUMNS[0], value)) == value


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(86400.0, "1970-01-02"), (-43200.0, "1969-12-31 12:00:00"), (0.0000019, "1970-01-01 00:00:00.000001")],
)
def test_dates_print_as_dates(seconds, text):
    assert value_text(COLUMNS[2], seconds) == text


def test_a_printed_date_is_never_after_its_threshold():
    for seconds in np.random.default_rng(0).uniform(-2e9, 2e9, 500).tolist():
        printed = (datetime.fromisoformat(value_text(COLUMNS[2], seconds)) - EPOCH).total_seconds()
        assert 0 <= seconds - printed < 2e-6


def test_meanings_and_categories_that_need_quotes():
    column = Column("c", "categorical", ("", "a, b"), meanings=("nothing", "both"))
    condition = Condition(column, MissingRule.NONE, codes=frozenset([0, 1]))
    assert (str(condition), condition.meaning()) == ('c in {"", "a, b"}', "nothing, or both")


def test_depth_needs_no_recursion():
    assert max(node.depth for node in TreeView(chain(5000)).walk()) == 5000


def test_a_depth_limit_makes_no_other_node(monkeypatch):
    view, made, make = TreeView(balanced(16)), [], TreeView._node
    monkeypatch.setattr(TreeView, "_node", lambda self, at, *rest: made.append(at) or make(self, at, *rest))
    assert [node.id for node in view.walk(2)] == [0, 1, 3, 4, 2, 5, 6]
    assert len(made) == 6


def test_a_tree_that_the_model_lacks():
    with pytest.raises(InputError, match="no tree 6"):
        TreeView(random_model(0, "forest"), 6)
