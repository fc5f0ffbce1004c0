import random
from dataclasses import replace

import numpy as np
import pytest

from phishtree import InputError, check_many
from phishtree.phishing.urls.features.extraction import parse_links
from phishtree.phishing.urls.file import detector_to_bytes, shipped_detector
from phishtree.phishing.urls.learning.examples import (
    Examples,
    capped,
    from_host_feed,
    has_page,
    sample_weights,
    site_folds,
)
from phishtree.phishing.urls.learning.labelled import LabelOptions, read_labelled
from phishtree.phishing.urls.learning.training import learn_detector
from phishtree.phishing.urls.parse import span


def team_links(count, seed):
    """Phishing differs from the rest only by a word that the shipped detector thinks nothing of."""
    rng = random.Random(seed)
    phishing = np.arange(count) % 2 == 0
    names = ["".join(rng.choices("abcdefgh", k=7)) for _ in phishing]
    pages = ["/garden/tulips" if bad else "/garden/roses" for bad in phishing]
    return [f"http://site-{name}.example{page}" for name, page in zip(names, pages, strict=True)], phishing


def examples_of(links, phishing):
    return Examples(parse_links(links, shipped_detector().lexicon), np.array(phishing), np.zeros(len(links), np.int64))


@pytest.mark.parametrize("count", [20, 400])
def test_a_detector_learns_a_teams_own_pattern(count):
    links, phishing = team_links(count, 0)
    detector, holdout = learn_detector(links, phishing, np.zeros(count, np.int64))
    unseen, truth = team_links(100, 1)
    assert [r.verdict for r in check_many(unseen, detector)] == ["phishing" if bad else "low-risk" for bad in truth]
    assert (holdout.caught, holdout.false_alarms) == (1, 0)


def test_learning_is_repeatable_in_any_row_order():
    links, phishing = team_links(200, 0)
    source = np.zeros(200, np.int64)
    first, second = learn_detector(links, phishing, source)[0], learn_detector(links[::-1], phishing[::-1], source)[0]
    assert detector_to_bytes(first) == detector_to_bytes(second)


def test_labels_that_follow_only_the_site_cannot_be_learned():
    """A signal that saw a site's own label would score far above chance on the held-out sites."""
    sites, _ = team_links(1000, 0)
    labels = np.random.default_rng(0).random(1000) < 0.5
    links = [f"{site.rpartition('/garden')[0]}/{page}" for site in sites for page in "ab"]
    _, holdout = learn_detector(links, labels.repeat(2), np.zeros(2000, np.int64))
    assert holdout.caught < 0.1


@pytest.mark.parametrize("count", [0, 18])
def test_too_few_sites_are_refused(count):
    with pytest.raises(InputError, match="at least 10 sites"):
        learn_detector(*team_links(count, 0), np.zeros(count, np.int64))


def test_a_site_stays_in_one_fold_and_each_fold_has_both_classes():
    sites, phishing = team_links(40, 0)
    links = [site.replace("//", f"//{sub}.") for site in sites for sub in "abc"]
    folds = site_folds(examples_of(links, phishing.repeat(3)), 0).reshape(-1, 3)
    assert (folds == folds[:, :1]).all()
    assert set(folds[phishing, 0]) == set(folds[~phishing, 0]) == set(range(5))


def test_only_a_source_of_bare_hosts_is_a_feed():
    links = [f"http://feed{n}.example/" for n in range(9)] + ["http://feed.example/a", "http://good.example/"]
    links += ["http://bad.example/", "http://bad.example/a"]
    examples = replace(examples_of(links, [True] * 10 + [False, True, True]), source=np.array([0] * 11 + [1] * 2))
    assert from_host_feed(examples).tolist() == [True] * 9 + [False] * 4


def test_no_site_or_habit_outweighs_the_rest():
    links = [f"http://big.example/{'a' * n}" for n in range(1, 500)] + [f"http://bad{n}.example/" for n in range(3)]
    links += [f"http://good{n}.example/" for n in range(50)] + ["http://good.example/a", "https://www.good.example/a/"]
    examples = capped(examples_of(links, [True] * 502 + [False] * 52))
    assert examples.parsed.quotes(span.SITE).count("big.example") == 12
    assert examples.parsed.quotes(span.SITE).count("good.example") == 1
    totals = np.bincount(has_page(examples.parsed) * 2 + examples.phishing, sample_weights(examples))
    assert np.allclose(totals[::2], totals[1::2])


@pytest.mark.parametrize(
    ("header", "labels", "options"),
    [
        ("url,label", ("Phishing", " benign"), LabelOptions()),
        ("url,is_phishing", ("1", "0"), LabelOptions()),
        ("url,result", ("-1", "1"), LabelOptions(phishing="-1")),
    ],
)
def test_labels_are_read(tmp_path, header, labels, options):
    (tmp_path / "a.csv").write_text(f"{header}\na.example,{labels[0]}\nno link,{labels[0]}\nb.example,{labels[1]}\n")
    labelled = read_labelled([str(tmp_path)], options)
    assert (labelled.links, labelled.phishing.tolist()) == (["http://a.example/", "http://b.example/"], [True, False])
    assert "left out 1 invalid; the first is row 2" in labelled.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("url,is_legit\na.example,1\nb.example,0\n", "--phishing-label"),
        ("url,label\na.example,-1\nb.example,1\n", "--phishing-label"),
        ("url,label\na.example,phishing\nb.example,\n", "row 2 has no label"),
        ("url,x,y\na.example,1,2\n", "--label"),
        ("a.example\nb.example\n", "no labels"),
    ],
)
def test_doubtful_labels_are_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labelled([str(tmp_path / "a.csv")], LabelOptions())
