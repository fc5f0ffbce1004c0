import polars as pl
import pytest

from phishtree.workflow.roles import is_quantity, reason_to_leave_out

SCATTERED = [n * 7919 % 1009 for n in range(30)]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(1, 31), "a row number"),
        ("编号", [1, 2, 3], "a row number"),
        ("PassengerId", SCATTERED, "an identifier"),
        ("order_no", SCATTERED, "an identifier"),
        ("Account Number", SCATTERED, "an identifier"),
        ("patient_nbr", SCATTERED, "an identifier"),
        ("MRN", SCATTERED, "an identifier"),
        ("atomic number", SCATTERED, None),
        ("name", map(str, SCATTERED), "an identifier"),
        ("notes", [None] * 5, "empty"),
        ("age", range(20, 50), None),
        ("income", SCATTERED, None),
        ("acid", SCATTERED, None),
        ("price_index", SCATTERED, None),
        ("store_id", [1, 2, 3] * 10, None),
        ("colour", ["red", "green", "blue"], None),
    ],
)
def test_identifiers_are_told_from_measurements(name, values, reason):
    assert reason_to_leave_out(name, pl.Series(list(values))) == reason


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", "b"], False),
        ([-1.0, 1.0], False),
        ([3, 5, 8] * 5, False),
        (list(range(26)) * 5, False),
        ([200, 301, 404, 500, 503] * 3, False),
        ([*range(10), *range(5)], False),
        ([*SCATTERED[:11], *SCATTERED[:3]], True),
        (SCATTERED[:15] * 3, True),
        ([0.5, 1.0], True),
        (SCATTERED, True),
        (SCATTERED[:10], True),
        (list(range(18, 80)) * 5, True),
    ],
)
def test_quantities_are_told_from_classes(values, expected):
    assert is_quantity(pl.Series(values)) == expected
