"""Floors under the shipped detector, on rows that it was not trained on. benchmarks/urls.py has the full figures."""

import polars as pl
import pytest
from shared_data import SHARED, URLS, needs_shared

from phishtree import check_many

pytestmark = needs_shared


def verdicts(file, label):
    rows = pl.read_csv(URLS / file, infer_schema=False).filter(label=label)
    sample = rows.sample(min(len(rows), 5000), seed=0)
    return pl.Series([result.verdict for result in check_many(sample["url"])])


@pytest.mark.parametrize(
    ("source", "most_phishing", "most_flagged"),
    [("dns_hosts", 0.003, 0.03), ("developer_portfolios", 0.015, 0.12), ("citizenlab", 0.01, 0.1)],
)
def test_honest_links_raise_few_alarms(source, most_phishing, most_flagged):
    found = verdicts(f"test/{source}.csv.gz", "legitimate")
    assert (found == "phishing").mean() <= most_phishing
    assert found.is_in(["phishing", "suspicious"]).mean() <= most_flagged


@pytest.mark.parametrize(("source", "most_cleared"), [("phishtank", 0.1), ("scamsniffer", 0.2), ("jpcert", 0.15)])
def test_little_phishing_is_cleared(source, most_cleared):
    assert (verdicts(f"test/{source}.csv.gz", "phishing") == "low-risk").mean() <= most_cleared


def test_everyday_links_are_judged_rightly():
    assert (verdicts("everyday.csv", "legitimate") == "phishing").sum() <= 2
    assert (verdicts("everyday.csv", "phishing") == "low-risk").sum() <= 1


@pytest.mark.parametrize(
    ("file", "is_phishing"), [("honest-sites", False), ("defender-proxy", False), ("defanged", True)]
)
def test_samples_that_were_once_misjudged(file, is_phishing):
    urls = (SHARED / "faults" / "links" / f"{file}.txt").read_text().splitlines()
    assert [result.verdict == "phishing" for result in check_many(urls)] == [is_phishing] * len(urls)
