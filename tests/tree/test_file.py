import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from random_trees import Spec, chain, leaf, model_of, probing_rows, random_model, smoothed

from phishtree import InputError
from phishtree.table.frames import match_table
from phishtree.table.typed import Column
from phishtree.tree import file, prediction, routing
from phishtree.tree.arrays import FRACTIONAL
from phishtree.tree.file import load_model, model_from_bytes, model_to_bytes, save_model

KINDS = ["id3", "c45", "cart", "forest", "boosted"]
VERSION_1 = Path(__file__).parent / "saved" / "version-1"
SAVED = sorted(path for path in Path(__file__).parent.glob("saved/*/*.json") if path.stem != "expected")


def reloaded(model):
    return model_from_bytes(model_to_bytes(model))


def small_document():
    """Node 0 splits a number and node 1 a category; 2, 3 and 4 are leaves."""
    below = Spec((), 3, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 1: 1})
    return json.loads(model_to_bytes(model_of(Spec((), 0, [below, leaf(2, 0)], 1.5, missing=FRACTIONAL))))


@pytest.mark.parametrize("algorithm", KINDS)
@pytest.mark.parametrize("classes", [("a", "b"), (1, 2, 3)])
def test_everything_comes_back_identical(tmp_path, algorithm, classes):
    model = random_model(1, algorithm, classes)
    save_model(model, tmp_path / "model.json")
    loaded, table = load_model(tmp_path / "model.json"), probing_rows(model)
    assert np.array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert repr(loaded.columns) == repr(model.columns)
    for ours, theirs in zip(loaded.trees, model.trees, strict=True):
        for name, array in vars(theirs).items():
            np.testing.assert_array_equal(getattr(ours, name), array, strict=True)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["007", "色"]),
        np.array(["a", "b"], object),
        np.array([False, True]),
        np.array([-1, 1], np.int8),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([0.1, 2], np.float32),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
    ],
)
def test_labels_keep_their_type(classes):
    loaded = reloaded(replace(model_of(leaf(1, 2)), classes=classes))
    np.testing.assert_array_equal(loaded.classes, classes, strict=True)


def test_parameters_keep_their_keys():
    parameters = {"class_weight": {-1: 2.0, np.int64(1): 1}, "max_depth": np.int64(3), "pruning": None}
    assert reloaded(replace(model_of(leaf(1, 2)), parameters=parameters)).parameters == parameters


def test_the_json_is_strict_even_with_an_infinite_threshold():
    model = model_of(Spec((), 0, [leaf(1, 0), leaf(0, 1)], np.inf, missing=1))
    json.loads(model_to_bytes(model), parse_constant=pytest.fail)
    assert reloaded(model).trees[0].threshold[0] == np.inf


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_saved_earlier_still_give_their_answers(path):
    expected = json.loads(path.with_name("expected.json").read_text())
    model, answers = load_model(path), expected["answers"][path.stem]
    table = match_table(expected["rows"], model.columns, model.named)
    assert model.predict(table).tolist() == answers["predict"]
    np.testing.assert_allclose(model.scores(table), answers["scores"], rtol=1e-12)


def test_the_current_version_has_a_saved_file_of_each_kind():
    current = [path for path in SAVED if path.parent.name == f"version-{file.VERSION}"]
    assert {load_model(path).algorithm for path in current} == set(KINDS)


def test_the_facts_about_training_come_back():
    model = smoothed(model_of(Spec((), 0, [leaf(1, 0), leaf(0, 3)]), [Column("x")]))
    loaded = reloaded(replace(model, weighted=True, has_missing=(True,), class_rows=(1, 3)))
    assert (loaded.weighted, loaded.has_missing, loaded.class_rows) == (True, (True,), (1, 3))
    np.testing.assert_array_equal(loaded.trees[0].unsmoothed_value, [[0.25, 0.75], [1, 0], [0, 1]])
    np.testing.assert_array_equal(loaded.trees[0].value, model.trees[0].value)


@pytest.mark.parametrize(
    ("kind", "stated"),
    [
        ("c45", ("single", "identity", False)),
        ("forest", ("mean", "identity", False)),
        ("boosted", ("sum", "softmax", True)),
        ("boosted-two-classes", ("sum", "logistic", True)),
    ],
)
def test_a_version_1_file_gains_what_it_left_unsaid(kind, stated):
    model = reloaded(load_model(VERSION_1 / f"{kind}.json"))
    assert (model.aggregation, model.link_function, model.weighted) == stated


def test_fractions_give_away_the_weights_of_a_version_1_file():
    document = json.loads((VERSION_1 / "cart.json").read_text("utf-8"))
    document["nodes"]["weight"] = [weight * 0.35 for weight in document["nodes"]["weight"]]
    assert model_from_bytes(json.dumps(document).encode()).weighted


def test_a_deep_tree():
    assert reloaded(chain(5000)).trees[0].depth() == 5000


@pytest.mark.parametrize("category", [float("inf"), 2**70, "\ud800", b"bytes"])
def test_what_could_not_be_loaded_is_not_saved(tmp_path, category):
    with pytest.raises(InputError, match="cannot be saved"):
        save_model(model_of(leaf(1, 2), [Column("c", "categorical", (category,))]), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "at", "value", "cause"),
    [
        ("first_child", 1, 0, "node 1 of tree 0 has children that do not follow"),
        ("first_child", 1, 2, "exactly one parent"),
        ("first_child", 1, 2**31 - 1, "outside its tree"),
        ("first_child", 1, 2**40, "32-bit integers"),
        ("first_child", 1, 3.5, "32-bit integers"),
        ("n_children", 0, 1, "fewer than two"),
        ("column", 0, 99, "does not have"),
        ("column", 0, 3, "do not suit"),
        ("missing_branch", 0, 2, "sends missing values"),
        ("other_branch", 1, 5, "other categories"),
        ("levels", 1, 5, "unknown category"),
        ("levels", 1, 0, "out of order"),
        ("level_branch", 0, 2, "sends a category"),
        ("weight", 2, -1, "negative"),
        ("weight", 2, 50, "does not weigh"),
        ("weight", 0, 0, "no weight"),
        ("weight", 0, "4", "only numbers"),
        ("value", 0, 0.1, "add up to 1"),
        ("tree_sizes", 0, 2**31 - 1, "5 entries"),
    ],
)
def test_damaged_nodes_are_named(name, at, value, cause):
    document = small_document()
    document["nodes"][name][at] = value
    with pytest.raises(InputError, match=cause):
        model_from_bytes(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": file.VERSION + 1}, "upgrade phishtree"),
        ({"format": "other"}, "not a phishtree model"),
        ({"aggregation": "sum"}, "baseline"),
        ({"aggregation": "median"}, "aggregation 'median' is unknown"),
        ({"link_function": "logistic"}, "must be identity"),
        ({"has_missing": [True]}, "one entry a column"),
        ({"class_rows": [1]}, "one entry a class"),
        ({"version": 0}, "version is unknown"),
        ({"columns": []}, "no columns"),
        ({"classes": {"type": "int8", "values": [1, 300]}}, "not all of type int8"),
        ({"classes": {"type": "V999999999", "values": [1, 2]}}, "cannot be of type"),
        ({"classes": {"type": "str", "values": ["a" * 10**5, *map(str, range(10**4))]}}, "too long"),
    ],
)
def test_damaged_headers_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        model_from_bytes(json.dumps(small_document() | change).encode())


@pytest.mark.parametrize("data", [b"", b"[]", b"\x80\x04\x95", b"[" * 10**6, b'{"format": NaN}'], ids=len)
def test_other_files_are_refused(data):
    with pytest.raises(InputError, match="not a phishtree model"):
        model_from_bytes(data)


def test_a_file_cut_short_anywhere_is_refused():
    data = model_to_bytes(random_model(0)).rstrip()
    for end in range(0, len(data), 37):
        with pytest.raises(InputError, match="cut short"):
            model_from_bytes(data[:end])


def test_absent_and_oversized_files(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot read"):
        load_model(tmp_path / "absent.json")
    save_model(random_model(0), tmp_path / "model.json")
    monkeypatch.setattr(file, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than"):
        load_model(tmp_path / "model.json")


@pytest.mark.parametrize("algorithm", KINDS)
@pytest.mark.parametrize("version", [1, file.VERSION])
def test_any_damage_is_refused_or_harmless(algorithm, version):
    """What loads is run in the interpreter, which does check bounds."""
    random, data = np.random.default_rng(0), model_to_bytes(random_model(2, algorithm, depth=2))
    if version == 1:
        data = (VERSION_1 / f"{algorithm}.json").read_bytes()
    junk = [-2, -1, 0, 1, 2, 3, 7, 2**31 - 1, 0.5, 1e308, None, True, "x", [], {}, [[1]]]
    outcomes = set()
    for _ in range(500):
        document = json.loads(data)
        holder = document["nodes"] if random.random() < 0.7 else document
        while True:
            key = random.choice(list(holder)) if isinstance(holder, dict) else random.integers(len(holder))
            if not (holder[key] and isinstance(holder[key], list | dict)) or random.random() < 0.1:
                break
            holder = holder[key]
        holder[key] = junk[random.integers(len(junk))]
        try:
            model = model_from_bytes(json.dumps(document).encode())
        except InputError:
            outcomes.add("refused")
            continue
        scores = np.zeros((5, len(model.baseline) or model.trees[0].value.shape[1]))
        prediction.add_values.plain(model.packed, routing.row_block(probing_rows(model, 5), slice(5)), scores)
        assert np.isfinite(scores).all()
        outcomes.add("ran")
    assert outcomes == {"refused", "ran"}


def test_loading_imports_nothing_heavy():
    code = "import sys, phishtree.tree.file; print({'numba', 'polars', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
