import random

import numpy as np
import pytest

from phishtree.phishing.urls.detector import read_links
from phishtree.phishing.urls.features.extraction import FEATURE_NAMES, extract_features, parse_links
from phishtree.phishing.urls.features.lexicon import build_lexicon
from phishtree.phishing.urls.file import shipped_detector
from phishtree.phishing.urls.lists import LISTS
from phishtree.phishing.urls.model.contributions import BLOCK, add_contributions
from phishtree.phishing.urls.parse import span
from phishtree.phishing.urls.parse.normalizing import read_link
from phishtree.phishing.urls.parse.span import COUNT, END, START
from phishtree.runtime.kernels import always_compile, always_interpret
from phishtree.table.typed import Table

PIECES = [
    *("paypal", "paypa1", "www", "login", "co.uk", "com", "github.io", "ck", "xn--pypal-4ve", "php", "wp-admin"),
    *("a", "0", "rn", "docs.google.com", "bit.ly", "http://", "me@mail.example", "%40", "é", "A" * 70, ":81"),
    *"..--//?#@",
]


def parsed(*urls):
    return parse_links([read_link(url) for url in urls], shipped_detector().lexicon)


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
    found = parse_links([f"http://{host}/" for host in hosts], shipped_detector().lexicon)
    assert found.quotes(span.DOMAIN) == [naive(host) for host in hosts]


def test_the_shipped_detector_was_built_from_the_present_lists():
    fresh, shipped = build_lexicon(), shipped_detector().lexicon
    assert fresh.brands == shipped.brands
    assert np.array_equal(fresh.hosts.entries, shipped.hosts.entries)
    assert np.array_equal(fresh.words.entries, shipped.words.entries)


@pytest.mark.parametrize(
    ("url", "kind", "quote"),
    [
        ("a.b.shop.co.uk/x", span.SUBDOMAIN, "a.b"),
        ("www.shop.co.uk/x", span.NAME, "shop"),
        ("anna.weebly.com", span.SITE, "anna.weebly.com"),
        ("anna.weebly.com", span.TENANT, "weebly.com"),
        ("www.weebly.com", span.TENANT, ""),
        ("shop.example/a/b.php/?c=1#d", span.PATH, "/a/b.php"),
        ("shop.example/a/b.php/?c=1#d", span.SCRIPT_FILE, "b.php"),
        ("shop.example/a#b?c", span.QUERY, "b?c"),
        ("bank.example:x@shop.example:81", span.USER_NAME, "bank.example:x"),
        ("bank.example:x@shop.example:81", span.PORT, ":81"),
        ("[2001:db8::1]:81", span.IP_ADDRESS, "[2001:db8::1]"),
        ("cs.ox.ac.uk", span.RESTRICTED_SUFFIX, ".ac.uk"),
        ("gov.uk.evil.example", span.RESTRICTED_SUFFIX, ""),
        ("login.paypal.com./x", span.OFFICIAL_SITE, "paypal.com"),
        ("docs.google.com/forms/d/1", span.USER_CONTENT, "docs.google.com"),
        ("github.com/anna/tool", span.USER_CONTENT, "github.com"),
        ("github.com/login", span.USER_CONTENT, ""),
        ("acme.app.box.com/s/1", span.USER_CONTENT, "acme.app.box.com"),
        ("bit.ly/abc", span.SHORTENER, "bit.ly"),
        ("mypaypalhelp.example", span.BRAND_IN_NAME, "paypal"),
        ("applelogin.example", span.BRAND_IN_NAME, "apple"),
        ("pineapple.example", span.BRAND_IN_NAME, ""),
        ("purchase.groups.example", span.BRAND_IN_SUBDOMAIN, ""),
        ("shop.example/PayPal/", span.BRAND_IN_PATH, "PayPal"),
        ("paypal.com.evil.example", span.FALSE_SUFFIX, "paypal.com"),
        ("my-comic-shop.example", span.FALSE_SUFFIX, ""),
        ("shop.example/wp-includes", span.SYSTEM_FOLDER, "wp-includes"),
        ("shop.example/?to=anna.b%40mail.example&x", span.EMAIL_ADDRESS, "anna.b%40mail.example"),
        ("shop.example/logo@2x.png", span.EMAIL_ADDRESS, ""),
    ],
)
def test_spans(url, kind, quote):
    assert parsed(url).quotes(kind) == [quote]


@pytest.mark.parametrize(
    ("name", "brand"),
    [
        *[(name, "paypal") for name in ("paypa1", "pay-pal", "payypal", "papyal", "paypak", "pаypal", "pàypal")],
        *[("rnicrosoft", "microsoft"), ("my-g00gle", "google"), ("metamskhelp", "metamask"), ("аррӏе", "apple")],
        *[(name, None) for name in ("ubs", "upx", "finance", "telegraph", "apply", "müller", "пример")],
    ],
)
def test_lookalikes(name, brand):
    number = parsed(f"{name}.example").spans[0, span.LOOKALIKE, span.BRAND]
    assert (shipped_detector().lexicon.brands[number - 1] if number else None) == brand


def test_interpreted_and_compiled_kernels_agree():
    links = random_links(250)
    detector = shipped_detector()
    with always_compile():
        compiled = detector.judge(links)
        compiled_features = extract_features(compiled.parsed, detector.tables)
    with always_interpret():
        plain = detector.judge(links)
        plain_features = extract_features(plain.parsed, detector.tables)
    assert len(links) > 50
    assert np.array_equal(plain.parsed.spans, compiled.parsed.spans)
    assert np.array_equal(plain_features, compiled_features)
    assert (plain.probabilities, plain.reasons) == (compiled.probabilities, compiled.reasons)


def test_every_span_lies_within_its_own_link():
    spans = parsed(*random_links(20_000)).spans
    found = spans[:, :, COUNT] > 0
    assert (spans[:, :, START] >= spans[:, [span.LINK], START])[found].all()
    assert (spans[:, :, END] <= spans[:, [span.LINK], END])[found].all()


def test_contributions_are_the_models_own():
    detector = shipped_detector()
    values = extract_features(parsed(*random_links(600)), detector.tables)
    contributions = np.zeros_like(values)
    add_contributions(detector.predictor, values, np.empty(BLOCK, np.uint32), contributions)
    used = [FEATURE_NAMES.index(column.name) for column in detector.model.columns]
    table = Table(detector.model.columns, values[:, used])
    assert np.allclose(contributions[:, used], detector.model.contributions(table)[1][:, :, 0])
    assert np.allclose(detector.predictor.bias + contributions.sum(axis=1), detector.model.scores(table)[:, 0])
