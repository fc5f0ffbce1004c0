import numpy as np
import polars as pl
import pytest
from shared_data import UCI, needs_shared

from phishtree import read_table
from phishtree.phishing.uci import describe, is_uci, relabel
from phishtree.phishing.uci.features import FEATURES
from phishtree.workflow.preparing import prepare
from phishtree.workflow.roles import Roles


@pytest.fixture
def sites():
    random = np.random.default_rng(0)
    columns = {feature.name: random.choice(feature.categories, 60) for feature in FEATURES}
    return pl.DataFrame({**columns, "Result": random.choice([-1, 1], 60)})


def described(frame, roles=None, **options):
    return describe(prepare(frame.write_csv(**options).encode(), roles))


def cells(data):
    columns = zip(data.table.columns, data.table.values.T, strict=True)
    return {column.name: [None if np.isnan(x) else column.categories[int(x)] for x in xs] for column, xs in columns}


def test_each_feature_and_value_has_its_own_words():
    assert len({feature.description for feature in FEATURES}) == 30
    assert all(len(set(feature.meanings)) == len(feature.categories) for feature in FEATURES)


@pytest.mark.parametrize("header", [True, False])
def test_values_survive_and_minus_one_is_phishing(sites, header):
    data = described(sites, include_header=header)
    assert data.table.columns == FEATURES and data.target.name == "Result"
    assert cells(data) == sites.drop("Result").to_dict(as_series=False)
    assert ((data.target.classes[data.target.values] == "phishing") == (sites["Result"] == -1).to_numpy()).all()
    assert data.reading.classes["phishing"] == (sites["Result"] == -1).sum()


def test_it_is_known_in_another_order_and_case_with_gaps_and_a_column_ignored(sites):
    gapped = sites.with_columns(pl.col("SFH").replace(0, None)).select(reversed(sites.columns)).rename(str.lower)
    data = described(gapped, Roles(target="result", ignore=["port"]))
    assert is_uci(data.table.columns)
    assert cells(data) == gapped.drop("result", "port").to_dict(as_series=False)


def test_under_other_names_it_keeps_them(sites):
    data = described(sites.rename(lambda name: f"my {name}"))
    assert is_uci(data.table.columns) and data.table.columns[0].name == "my having_IP_Address"


def test_other_tables_are_left_alone(sites):
    ternary = pl.DataFrame(np.random.default_rng(1).integers(-1, 2, (60, 30))).with_columns(sites["Result"])
    others = [
        described(ternary, include_header=False),
        described(sites.select("port", "Result")),
        described(sites.with_columns(pl.col("Result").replace(-1, 0))),
        described(sites.with_columns(pl.col("port") * 80)),
        described(sites.drop("Result"), Roles(target="Favicon")),
    ]
    assert not any(is_uci(data.table.columns) or "phishing" in data.reading.classes for data in others)


@pytest.mark.parametrize("labels", [[-1, 1], [-1.0, 1.0], ["-1", "1"], ["phishing", "legitimate"]])
def test_relabel(labels):
    assert relabel(pl.Series(labels)).to_list() == ["phishing", "legitimate"]


@needs_shared
def test_every_form_of_the_real_table_gives_the_same_rows():
    X, y = read_table(UCI / "phishing-websites.arff")
    forms = [describe(prepare(UCI / name)) for name in ("phishing-websites.arff", "headerless.arff")]
    for data in [*forms, described(X.with_columns(y).with_row_index("index"), separator=";")]:
        assert data.table.columns == FEATURES and np.array_equal(data.table.values, forms[0].table.values)
        assert data.reading.classes == {"legitimate": 6157, "phishing": 4898}
