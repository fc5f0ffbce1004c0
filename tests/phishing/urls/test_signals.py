import random
import sys
from ipaddress import ip_address

import numpy as np
import pytest

from phishtree.phishing.urls import marks as m
from phishtree.phishing.urls import signals
from phishtree.phishing.urls.detector import read_links
from phishtree.phishing.urls.file import shipped_detector
from phishtree.phishing.urls.lexicon import LISTS, build_lexicon
from phishtree.phishing.urls.links import read_link
from phishtree.phishing.urls.scoring import BLOCK, credit_signals
from phishtree.table.typed import Table

PIECES = [
    *("paypal", "paypa1", "www", "login", "co.uk", "com", "github.io", "ck", "xn--pypal-4ve", "php", "wp-admin"),
    *("a", "0", "rn", "docs.google.com", "bit.ly", "http://", "me@mail.example", "%40", "é", "A" * 70, ":81"),
    *"..--//?#@",
]


def marked(*urls):
    return signals.mark_links([read_link(url) for url in urls], shipped_detector().lexicon)


def random_links(count):
    rng = random.Random(0)
    urls = ["".join(rng.choices(PIECES, k=rng.randint(2, 14))) for _ in range(count)]
    return read_links([*urls, "[::1]:81/a", "192.0.2.1", "www.com", "a.b."])[0]


def test_registrable_domains_agree_with_a_naive_reading_of_the_suffix_list():
    lines = (LISTS / "public_suffix_list.dat").read_text(encoding="utf-8").splitlines()
    rules = {line for line in lines if line and line.isascii() and not line.startswith("//")}

    def naive(host):
        labels = host.split(".")
        for at in range(len(labels)):
            if "!" + ".".join(labels[at:]) in rules:
                return ".".join(labels[at:])
            if {".".join(labels[at:]), ".".join(["*", *labels[at + 1 :]])} & rules:
                return ".".join(labels[max(at - 1, 0) :])
        return ".".join(labels[-2:])

    names = [rule.lstrip("!").replace("*", "any") for rule in sorted(rules)]
    hosts = [prefix + name for name in [*names, "unlisted"] for prefix in ("a.", "www.", "c.b.a.")]
    hosts += [name for name in names if "." in name]
    assert marked(*hosts).quotes(m.DOMAIN) == [naive(host) for host in hosts]


def test_the_shipped_detector_was_built_from_the_present_lists():
    fresh, shipped = build_lexicon(), shipped_detector().lexicon
    assert fresh.brands == shipped.brands
    assert np.array_equal(fresh.hosts.entries, shipped.hosts.entries)
    assert np.array_equal(fresh.words.entries, shipped.words.entries)


@pytest.mark.parametrize(
    ("url", "mark", "quote"),
    [
        ("a.b.shop.co.uk/x", m.SUBDOMAIN, "a.b"),
        ("www.shop.co.uk/x", m.NAME, "shop"),
        ("anna.weebly.com", m.SITE, "anna.weebly.com"),
        ("anna.weebly.com", m.TENANT, "weebly.com"),
        ("www.weebly.com", m.TENANT, ""),
        ("shop.example/a/b.php/?c=1#d", m.PATH, "/a/b.php"),
        ("shop.example/a/b.php/?c=1#d", m.SCRIPT_FILE, "b.php"),
        ("shop.example/a#b?c", m.QUERY, "b?c"),
        ("bank.example:x@shop.example:81", m.USER_NAME, "bank.example:x"),
        ("bank.example:x@shop.example:81", m.PORT, ":81"),
        ("[2001:db8::1]:81", m.IP_ADDRESS, "[2001:db8::1]"),
        ("cs.ox.ac.uk", m.RESTRICTED_SUFFIX, ".ac.uk"),
        ("gov.uk.evil.example", m.RESTRICTED_SUFFIX, ""),
        ("login.paypal.com./x", m.OFFICIAL_SITE, "paypal.com"),
        ("docs.google.com/forms/d/1", m.USER_CONTENT, "docs.google.com"),
        ("github.com/anna/tool", m.USER_CONTENT, "github.com"),
        ("github.com/login", m.USER_CONTENT, ""),
        ("acme.app.box.com/s/1", m.USER_CONTENT, "acme.app.box.com"),
        ("bit.ly/abc", m.SHORTENER, "bit.ly"),
        ("mypaypalhelp.example", m.BRAND_IN_NAME, "paypal"),
        ("applelogin.example", m.BRAND_IN_NAME, "apple"),
        ("pineapple.example", m.BRAND_IN_NAME, ""),
        ("purchase.groups.example", m.BRAND_IN_SUBDOMAIN, ""),
        ("shop.example/PayPal/", m.BRAND_IN_PATH, "PayPal"),
        ("paypal.com.evil.example", m.FALSE_SUFFIX, "paypal.com"),
        ("my-comic-shop.example", m.FALSE_SUFFIX, ""),
        ("shop.example/wp-includes", m.SYSTEM_FOLDER, "wp-includes"),
        ("shop.example/?to=anna.b%40mail.example&x", m.EMAIL_ADDRESS, "anna.b%40mail.example"),
        ("shop.example/logo@2x.png", m.EMAIL_ADDRESS, ""),
    ],
)
def test_marks(url, mark, quote):
    assert marked(url).quotes(mark) == [quote]


@pytest.mark.parametrize(
    ("name", "brand"),
    [
        *[(name, "paypal") for name in ("paypa1", "pay-pal", "payypal", "papyal", "paypak", "pаypal", "pàypal")],
        *[("rnicrosoft", "microsoft"), ("my-g00gle", "google"), ("metamskhelp", "metamask"), ("аррӏе", "apple")],
        *[(name, None) for name in ("ubs", "upx", "finance", "telegraph", "apply", "müller", "пример")],
    ],
)
def test_lookalikes(name, brand):
    number = marked(f"{name}.example").marks[0, m.LOOKALIKE, m.BRAND]
    assert (shipped_detector().lexicon.brands[number - 1] if number else None) == brand


@pytest.mark.parametrize(
    "host", ["10.9.8.7", "127.0.0.1", "172.15.0.1", "172.31.0.1", "172.32.0.1", "192.168.0.1", "1.1.1.1"]
)
def test_private_addresses_are_told_from_public_ones(host):
    assert (marked(f"http://{host}/").marks[0, m.IP_ADDRESS, m.COUNT] == 1) == ip_address(host).is_private


def test_interpreted_and_compiled_kernels_agree(monkeypatch):
    links, detector = random_links(250), shipped_detector()
    monkeypatch.setattr(signals, "FEW_LINKS", 0)
    compiled = detector.judge(links)
    compiled_signals = signals.measure(compiled.marked, detector.memory)
    monkeypatch.setattr(signals, "FEW_LINKS", np.inf)
    monkeypatch.delitem(sys.modules, "numba")
    plain = detector.judge(links)
    assert len(links) > 50
    assert np.array_equal(plain.marked.marks, compiled.marked.marks)
    assert np.array_equal(signals.measure(plain.marked, detector.memory), compiled_signals)
    assert (plain.probabilities, plain.reasons) == (compiled.probabilities, compiled.reasons)


def test_every_mark_lies_within_its_own_link():
    marks = marked(*random_links(20_000)).marks
    found = marks[:, :, m.COUNT] > 0
    assert (marks[:, :, m.START] >= marks[:, [m.LINK], m.START])[found].all()
    assert (marks[:, :, m.END] <= marks[:, [m.LINK], m.END])[found].all()


def test_credits_are_the_models_own_contributions():
    detector = shipped_detector()
    values = signals.measure(marked(*random_links(600)), detector.memory)
    credits = np.zeros_like(values)
    credit_signals(detector.walks, values, np.empty(BLOCK, np.uint32), credits)
    table = Table(detector.model.columns, values)
    assert np.allclose(credits, detector.model.contributions(table)[1][:, :, 0])
    assert np.allclose(detector.walks.start + credits.sum(axis=1), detector.model.scores(table)[:, 0])
