import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from phishtree.workflow.cross_validation import predict_held_out
from phishtree.workflow.preparing import prepare
from phishtree.workflow.study.comparison import TREES, run_study
from phishtree.workflow.study.report import axes, charts, report_html

MARKUP = "</script><b id=stray>{{ 1 }}&"


def study_of(labels, n_rows=120):
    random = np.random.default_rng(0)
    y = np.arange(n_rows) % len(labels)
    frame = pl.DataFrame({MARKUP: y + random.normal(size=n_rows) / 2, f"class {MARKUP}": np.array(labels)[y]})
    return run_study(prepare(frame.write_csv().encode(), name="<b id=stray>.csv"), TREES)


def held_out(study):
    return predict_held_out(study.data, study.recommended.settings, study.judged_folds)


def test_the_charts_agree_with_scikit_learn():
    study = study_of(["a", "b", "c"])
    predicted = held_out(study)
    shares, actual = predicted.predictions, study.data.target.values
    counts = charts.confusion(study, predicted).counts
    assert counts == confusion_matrix(actual, shares.argmax(axis=1)).tolist()
    assert np.trace(counts) / len(actual) == study.judged(study.recommended).accuracy.value
    areas = [curve.area for curve in charts.roc_chart(study, predicted).curves]
    assert areas == pytest.approx([roc_auc_score(actual == at, shares[:, at]) for at in range(3)])


def test_many_classes_are_capped_and_no_row_is_lost():
    study = study_of([f"class {at}" for at in range(40)])
    matrix = charts.confusion(study, held_out(study))
    assert matrix.labels[-1] == "10 others" and np.sum(matrix.counts) == 120
    assert "the 7 largest classes" in report_html(study)


@pytest.mark.parametrize(
    ("least", "most"), [(1, 1), (0, 0), (0.5, 0.5), (-0.1, 0.3), (0.908, 0.957), (0, 1), (0.0471, 0.0473)]
)
def test_an_axis_takes_in_its_values(least, most):
    axis = axes.linear_axis("", least, most, 0, 100)
    assert 0 <= axis.low <= max(least, 0) and most <= axis.high <= 1 and 2 <= len(axis.ticks) <= 8


def test_the_page_stands_alone_fits_a_phone_and_keeps_text_as_text(page, tmp_path):
    report, requests = tmp_path / "report.html", []
    report.write_text(report_html(study_of([MARKUP, "plain"])), "utf-8")
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report.as_uri())
    page.locator(".pt-explorer").wait_for()
    assert requests == [report.as_uri()] and page.locator("#stray").count() == 0
    assert all(MARKUP in page.inner_text(part) for part in (".masthead", ".confusion", ".bars"))
    assert [page.locator(part).count() for part in (".results tbody tr", ".chosen", ".chart")] == [18, 1, 2]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for part in (".chosen .tag", ".chosen td:last-child"):
        box = page.locator(part).bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < 360
    edge = "cell => getComputedStyle(cell, '::before').borderLeftWidth"
    assert page.locator(".chosen td:last-child").evaluate(edge) == "1px"
    recommended = page.locator(".point", has=page.locator(".ring"))
    recommended.click(force=True)
    assert page.inner_text(".tapped") == recommended.locator("title").text_content()
    assert page.locator(".pt-ranking").count() == 1
