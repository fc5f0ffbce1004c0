import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from phishtree import InputError
from phishtree.workflow.preparing import prepare
from phishtree.workflow.roles import Roles

VISITS = b"""size,colour,y,patient,day
1,red,a,007,2024-01-03
2,green,b,7,2024-01-01
3,red,,007,2024-01-05
4,red,b,,2024-01-02
6,green,a,,2024-01-02
7,green,a,007,2024-01-04
"""
ASIDE = {"group": "Patient", "time": "day"}


def test_group_and_time_are_set_aside_row_by_row():
    data = prepare(VISITS, Roles(**ASIDE))
    assert ([column.name for column in data.table.columns], data.target.name) == (["size", "colour"], "y")
    assert data.reading.left_out == {"patient": "the group", "day": "the time"}
    assert (data.groups[:, None] == data.groups).sum(axis=1).tolist() == [2, 1, 1, 1, 2]
    assert ((data.times - data.times.min()) / 86400).tolist() == [2, 0, 1, 1, 3]


@pytest.mark.parametrize(
    "periods",
    [
        ("2024Q2", "2023Q4", "2024Q1"),
        ("Q2 2024", "Q4 2023", "Q1 2024"),
        ("Apr-2024", "Dec-2023", "Feb-2024"),
        ("April 2024", "December 2023", "February 2024"),
        ("10/2024", "12/2023", "2/2024"),
        ("10.2024", "12.2023", "02.2024"),
        ("3.5", "1.2024", "2.25"),
        ("2024-10", "2023-12", "2024-2"),
    ],
)
def test_periods_put_rows_in_order(periods):
    data = prepare("x,q,y\n1,{},a\n5,{},b\n2,{},a\n".format(*periods).encode(), Roles(time="q"))
    assert np.argsort(data.times).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (Roles(target="y", time="colour"), "must hold dates or numbers"),
        (Roles(target="y", group="Y"), "both the target and the group"),
        (Roles(group="clinic"), "no column 'clinic'"),
    ],
)
def test_a_bad_group_or_time_is_named(roles, message):
    with pytest.raises(InputError, match=message):
        prepare(VISITS, roles)


def test_a_row_with_no_time_is_named():
    with pytest.raises(InputError, match="line 3: the time 'day' is missing"):
        prepare(VISITS.replace(b"2024-01-01", b""), Roles(**ASIDE))


def test_a_validation_file_is_matched_to_the_training_columns(tmp_path):
    (tmp_path / "v.csv").write_text("Y;COLOUR;size\nb;RED;1,5\n;red;2\nc;blue;\n")
    data = prepare(VISITS, Roles(**ASIDE, validation=str(tmp_path / "v.csv")))
    table, target = data.validation
    assert table.columns == data.table.columns
    assert_array_equal(table.values, [[1.5, 1], [np.nan, np.nan]])
    assert (target.values.tolist(), target.classes.tolist()) == ([1, 2], ["a", "b", "c"])
    assert any("v.csv: Left out 1 row" in note for note in data.reading.notes)


def test_unlabelled_rows_are_counted_and_take_their_weights_with_them():
    header = "@relation r\n@attribute n numeric\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
    rows = "".join(f"{n + 1},{n % 3},{'ab?'[n % 3]},{{{n}}}\n" for n in range(9))
    data = prepare((header + rows).encode())
    assert data.weights.tolist() == [0, 1, 3, 4, 6, 7]
    assert "Left out 3 rows where the target 'y' is missing." in data.reading.notes
    assert data.reading.left_out == {"n": "a row number"}


def test_a_last_column_that_is_mostly_blank_is_not_taken_for_the_target():
    text = b"x,y,fate\n1,a,\n2,b,late\n4,a,\n3,b,\n5,a,lost\n"
    with pytest.raises(InputError, match="missing in 3 of 5 rows"):
        prepare(text)
    assert len(prepare(text, Roles(target="fate")).table) == 2


def test_remarks_in_the_last_column_are_not_the_target():
    data = prepare(b"x,y,Notes\n1,a,\n2,b,late\n4,a,\n3,b,\n5,a,lost\n")
    assert (data.target.name, len(data.table), data.reading.left_out) == ("y", 5, {"Notes": "remarks"})


def test_a_rare_null_is_no_class_but_a_common_one_is():
    rows = b"x,y\n" + b"1,a\n2,b\n" * 20
    assert prepare(rows + b"3,NULL\n4,#N/A\n").reading.classes == {"a": 20, "b": 20}
    assert prepare(rows + b"3,null\n" * 9).reading.classes == {"a": 20, "b": 20, "null": 9}


@pytest.mark.parametrize(("last", "is_noted"), [(999, True), (-9, True), (99, False), (998, False)])
def test_a_survey_code_for_no_answer_is_pointed_out(last, is_noted):
    text = "age,y\n" + "".join(f"{age},{age % 2}\n" for age in [*range(20, 60), last])
    assert any(f"--missing age={last}" in note for note in prepare(text.encode()).reading.notes) == is_noted


def test_a_second_copy_of_the_target_is_not_learned_from():
    assert prepare(b"y,x,y\na,1,a\nb,5,b\na,2,a\n").reading.left_out == {"y": "a copy of the target"}


@pytest.mark.parametrize("prefix", ["500", "L"])
def test_an_identifier_is_left_out_though_whole_rows_repeat(prefix):
    rows = [f"{prefix}{n:02},{n % 5},{'bad' if n < 8 else 'good'}\n" for n in range(30)]
    data = prepare(("loan_id,late,y\n" + "".join(rows + rows[:20])).encode())
    assert (data.reading.left_out, len(data.table)) == ({"loan_id": "an identifier"}, 50)


def test_a_key_that_different_rows_share_is_kept():
    rows = [f"{500 + n // 2},{n % 5},{'bad' if n < 8 else 'good'}\n" for n in range(30)]
    assert prepare(("store_id,late,y\n" + "".join(rows)).encode()).reading.left_out == {}


def test_an_order_that_parquet_loses_is_remarked_on():
    stage = pd.Categorical(["low", "high", "mid", "low"], ["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"stage": stage, "ward": pd.Categorical(list("abab")), "y": stage})
    [note] = prepare(frame.to_parquet()).reading.notes
    assert "categories in 'stage' cannot be read" in note
