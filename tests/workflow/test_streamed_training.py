"""A streamed file must give what a loaded one does, apart from which rows are held out."""

import re

import numpy as np
import polars as pl
import pytest

from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.files import parquet, sampling
from phishtree.table.files.opening import open_table
from phishtree.table.files.options import ReadOptions
from phishtree.tree.file import model_to_bytes
from phishtree.workflow import streamed_training
from phishtree.workflow.roles import Roles

N_ROWS = 30_000


def make_frame():
    random = np.random.default_rng(0)
    count, colour = random.integers(0, 20, N_ROWS), random.choice(["red", "green", "blue"], N_ROWS)
    amount = count / 5 + (colour == "red") + random.normal(size=N_ROWS)
    label = np.where(amount > 2, "high", "low").astype(object)
    colour[[6, -7]], label[-9], label[5:8] = "mauve", "odd", None
    return pl.DataFrame(
        {
            "n": np.arange(N_ROWS),
            "count": pl.Series(count).scatter([3, 20_000], None),
            "colour": colour,
            "weight": random.normal(size=N_ROWS).round(1),
            "amount": amount,
            "label": label.tolist(),
        }
    )


@pytest.fixture
def train(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 0)
    monkeypatch.setattr(sampling, "FEWEST_SAMPLE_ROWS", 500)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 20_000)

    def run(path, is_streamed, roles, folds=5, class_weight=None, **settings):
        monkeypatch.setattr(streamed_training, "MOST_LOADED_CELLS", 1000 if is_streamed else 10**9)
        return streamed_training.train_file(
            path, roles, ReadOptions(), Settings("boosted", **settings), folds, class_weight
        )

    return run


@pytest.mark.parametrize("roles", [Roles(ignore=["amount"]), Roles("amount", ignore=["label"])])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_same_model_and_report(train, tmp_path, suffix, roles):
    path = tmp_path / f"rows.{suffix}"
    getattr(make_frame(), f"write_{suffix}")(path)
    loaded, streamed = (train(path, each, roles, n_estimators=5, early_stopping=False) for each in (False, True))
    assert streamed.reading == loaded.reading
    assert streamed.reading.left_out["n"] == "a row number"
    assert model_to_bytes(streamed.model) == model_to_bytes(loaded.model)
    assert streamed.method.startswith("one fold")
    measure = "r2" if roles.target else "accuracy"
    assert getattr(streamed.scores, measure) == pytest.approx(getattr(loaded.scores, measure), abs=0.06)


def test_copies_of_rows_do_not_flatter_the_score(train, tmp_path):
    random = np.random.default_rng(0)
    frame = pl.from_numpy(random.normal(size=(1500, 4))).with_columns(
        code="x" + pl.Series(random.integers(0, 900, 1500)).cast(pl.String), label=random.random(1500) < 0.5
    )
    pl.concat([frame] * 4).write_csv(tmp_path / "rows.csv")
    training = train(tmp_path / "rows.csv", True, Roles(keep=["code"]))
    assert training.scores.roc_auc < 0.6
    assert training.model.n_rounds < 50


def test_a_late_word_among_numbers_is_named(train, tmp_path):
    frame = make_frame().with_columns(pl.col("amount").cast(pl.String))
    frame[25_000, "amount"] = "unknowable"
    frame.write_csv(tmp_path / "rows.csv")
    with pytest.raises(InputError, match="line 25002: 'unknowable' in column 'amount'"):
        train(tmp_path / "rows.csv", True, Roles())


def test_a_loss_makes_small_counts_a_regression_and_cut_rounds_are_reported(train, tmp_path):
    random = np.random.default_rng(0)
    pl.DataFrame({"x": random.normal(size=2000), "claims": random.poisson(0.5, 2000)}).write_csv(tmp_path / "rows.csv")
    training = train(tmp_path / "rows.csv", False, Roles(), folds=0, loss="poisson", n_estimators=300)
    assert training.model.link_function == "log"
    assert "of 300 rounds" in training.to_dict()["notes"][-1]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_quantile_is_reported_by_the_share_that_it_covers(train, tmp_path, is_streamed):
    make_frame().write_parquet(tmp_path / "rows.parquet")
    roles = Roles("amount", ignore=["label"])
    training = train(tmp_path / "rows.parquet", is_streamed, roles, 2, loss="quantile", quantile=0.9, n_estimators=30)
    assert float(re.search(r"([\d.]+)% of the rows", training.scores.warning)[1]) == pytest.approx(90, abs=2)


def test_class_weights_steer_a_streamed_fit(train, tmp_path):
    make_frame().write_parquet(tmp_path / "rows.parquet")
    roles, settings = Roles(ignore=["amount"]), {"n_estimators": 3, "early_stopping": False}
    loaded, streamed = (train(tmp_path / "rows.parquet", each, roles, 0, "low=9", **settings) for each in (False, True))
    assert model_to_bytes(streamed.model) == model_to_bytes(loaded.model)


def test_a_column_of_ever_new_values_does_not_draw_the_sample_to_the_files_start(train, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_TEXTS", 5000)
    frame = make_frame().select(name="row" + pl.col("n").cast(pl.String), rising=pl.col("n") / 7, label="label")
    frame.write_parquet(tmp_path / "rows.parquet")
    with open_table(tmp_path / "rows.parquet") as file:
        lines = np.concatenate([batch.lines for batch in sampling.sample_file(file, "label", []).file.batches()])
    assert np.median(lines) == pytest.approx(N_ROWS / 2, rel=0.15)
