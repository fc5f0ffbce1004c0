import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
from shared_data import UCI, needs_shared

from phishtree import load, read_table
from phishtree.phishing.uci import open_model, relabel
from phishtree.phishing.uci.features import FEATURES
from phishtree.tree.file import save_model
from phishtree.workflow.predicting import open_for

WORST, BEST = ([pick(feature.categories) for feature in FEATURES] for pick in (min, max))


def test_it_classifies_thirty_integers():
    model = load("uci")
    for rows in ([WORST, BEST], np.array([WORST, BEST])):
        assert model.predict(rows).tolist() == ["phishing", "legitimate"]
    assert "has a hyphen" in str(model.explain(WORST))
    assert model.model_.columns == FEATURES


def test_a_file_named_uci_can_still_be_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(replace(open_model("uci"), target="mine"), "uci")
    assert (open_model("uci").target, open_model("./uci").target) == ("Result", "mine")


def test_opening_it_loads_no_heavy_library():
    code = (
        "import sys; from phishtree.phishing.uci import open_model; open_model('uci')\n"
        "print({'polars', 'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@needs_shared
def test_it_gives_one_answer_for_every_form_of_the_table():
    X, y = read_table(UCI / "phishing-websites.arff")
    expected = load("uci").predict(X)
    assert (expected == relabel(y).to_numpy()).mean() > 0.95
    for source in (UCI / "phishing-websites.arff", UCI / "headerless.arff", X.write_csv().encode()):
        with open_for(open_model("uci"), source) as predictor:
            answers = pl.concat(predictor.predict_batch(batch).frame["prediction"] for batch in predictor.batches())
        assert answers.to_list() == expected.tolist()
