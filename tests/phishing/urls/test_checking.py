import json
import pickle
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from phishtree import InputError, check, check_many
from phishtree.phishing.urls import checking
from phishtree.phishing.urls.file import SHIPPED, shipped_detector

INSTITUTIONS = [
    "portal.students.cs.ox.ac.uk/account/login.php",
    "sso.apps.registrar.northfield-college.edu/cas/login",
    "secure.online.tax.services.gov.uk/sign-in",
    "www2.sistemas.fazenda.sp.gov.br/portal/login.aspx",
    "idp.login.uni-freiburg.de/idp/profile/SAML2/Redirect/SSO?execution=e1s1",
]
SIGN_IN_PAGES = [
    "login.microsoftonline.com/common/oauth2/v2.0/authorize?client_id=4765445b",
    "secure07a.chase.com/web/auth/#/logon/logon/chaseOnline",
    "accounts.google.com/v3/signin/identifier",
    "github.com/login",
    "ubs.com/login",
    "ups.com/lasso/login",
    "login.mailchimp.com",
    "amazon.se/ap/signin",
]
BORROWED_NAMES = [
    "paypal.com.account-check.example/signin",
    "accounts.google.com@harris-plumbing.example",
    "harris-plumbing.example/wp-includes/www.paypal.com/signin.php",
    "harris-plumbing.example/?next=https://paypal.com/login",
    "safelinks.protection.outlook.com.evil.example/?url=https://google.com",
    "paypal-login.github.io",
    "paypal.wordpress.com",
    "sites.google.com/view/paypal-account-verify",
]
BARE_PHISHING = ["paypa1.com", "pаypal.com", "rnicrosoft.com", "usps-redelivery.top", "metamask-restore.vercel.app"]
ALL = INSTITUTIONS + SIGN_IN_PAGES + BORROWED_NAMES + BARE_PHISHING + ["bit.ly/3xYz9Qa", "shop.example/wp-content"]
ALL += ["docs.google.com/document/d/1a2B3c4D5e6F7g8H9i/edit", "amazon.com/go?to=//paypa1.com"]


@pytest.mark.parametrize("url", INSTITUTIONS + SIGN_IN_PAGES)
def test_real_sign_in_pages_are_low_risk(url):
    assert check(url).verdict == "low-risk"


@pytest.mark.parametrize("url", BORROWED_NAMES)
def test_a_trusted_name_out_of_place_earns_no_trust(url):
    assert check(url).verdict in ("suspicious", "phishing")


@pytest.mark.parametrize("url", BARE_PHISHING)
def test_a_bare_home_page_can_be_phishing(url):
    assert check(url).verdict == "phishing"


@pytest.mark.parametrize("url", ALL)
def test_scheme_www_and_closing_slash_change_nothing(url):
    wwws = [""] if "@" in url else ["", "www."]
    forms = [f"{scheme}{www}{url}{end}" for scheme in ("", "http://", "https://") for www in wwws for end in ("", "/")]
    assert len({(result.verdict, result.probability) for result in check_many(forms)}) == 1


def test_one_tenants_record_is_not_anothers():
    known, fresh = check_many(["python-visualization.github.io", "python-visualisation-docs.github.io"])
    assert (known.domain, fresh.domain) == ("python-visualization.github.io", "python-visualisation-docs.github.io")
    assert any("listed as legitimate" in reason for reason in known.reasons)
    assert not any("listed as legitimate" in reason for reason in fresh.reasons)
    assert check("www.garden.shop.uk.com").domain == "shop.uk.com"


def test_a_wrapped_link_gets_its_destinations_verdict():
    wrapped = check("https://eur01.safelinks.protection.outlook.com/?url=http%3A%2F%2Fpaypa1.com%2F&data=1")
    direct = check("paypa1.com")
    assert (wrapped.link, wrapped.probability, wrapped.reasons) == (direct.link, direct.probability, direct.reasons)


@pytest.mark.parametrize("user", ["paypal.com", "paypal", "www.mybank.co.uk:443", "paypal.com%2Fsignin"])
@pytest.mark.parametrize("host", ["evil.com", "harris-plumbing.co.uk"])
def test_a_host_name_before_the_at_sign_is_phishing(user, host):
    assert check(f"https://{user}@{host}/").verdict == "phishing"


@pytest.mark.parametrize(
    "url", ["john.smith@bitbucket.org/team/repo.git", "192.168.1.1", "10.3.7.21:8080/login", "127.0.0.1:8000"]
)
def test_accounts_and_private_addresses_are_low_risk(url):
    assert check(url).verdict == "low-risk"


@pytest.mark.parametrize("outer", ["amazon.com/gp/redirect.html?a=//&to=", "bbc.co.uk/news?"])
@pytest.mark.parametrize("inner", ["http://paypa1.com/login", "HTTPS%3A%2F%2Fpaypa1.com", "//paypa1.com"])
def test_a_trusted_site_that_may_forward_to_phishing_is_suspicious(outer, inner):
    before, result, after = check_many([f"{outer}https://gnu.org/", f"{outer}{inner}&b=1", "gnu.org"])
    assert [before.verdict, result.verdict, after.verdict] == ["low-risk", "suspicious", "low-risk"]
    assert result.reasons == [f"the link may forward to '{inner}', which looks like phishing"]


def test_a_probability_never_contradicts_its_verdict():
    calibration = shipped_detector().calibration
    results = check_many([f"{url}{page}" for url in ALL for page in ("", "/a", "/login.php", "?to=//paypa1.com")])
    assert {result.verdict for result in results} == {"low-risk", "suspicious", "phishing"}
    for result in results:
        assert (result.verdict == "low-risk") == (result.probability < calibration.suspicious)
        assert (result.verdict == "phishing") == (result.probability >= calibration.phishing >= 0.5)


@pytest.mark.parametrize("url", ["bit.ly/3xYz9Qa", "bit.ly/python-tutorial", "t.co/Ab12Cd34Ef"])
def test_a_short_link_is_neither_cleared_nor_condemned(url):
    result = check(url)
    assert result.verdict == "suspicious"
    assert "shortener" in result.reasons[0]


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("paypa1.com", "'paypa1' is spelt almost like the brand name 'paypal'"),
        ("pаypal.com", "is shown as 'pаypal'"),
        ("paypal.com.evil.example", "'paypal' is only in the subdomain; the site is evil.example"),
        ("http://1572395042/", "bare IP address, '93.184.216.34'"),
        ("paypal.com@evil.example", "'paypal.com' before the @"),
        ("paypal.com/signin", "'paypal.com', a well-known site's own domain"),
    ],
)
def test_the_first_reason_names_the_trick(url, words):
    assert words in check(url).reasons[0]


def test_reasons_quote_the_link():
    for result in check_many(ALL):
        assert 1 <= len(result.reasons) <= 3
        assert 0 < result.probability < 1
        assert result.link[result.domain_start :].startswith(result.domain)
        for reason in result.reasons:
            assert result.link[reason.start : reason.end] == reason.part
            assert f"'{reason.part[:60]}" in reason
            assert "safe" not in reason.replace("safelinks", "")


def test_results_survive_json_and_pickle():
    result = check("paypa1.com")
    assert json.loads(json.dumps(result.to_dict()))["parts"][0] == {"text": "paypa1", "start": 7, "end": 13}
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_batches_keep_every_link_in_order(monkeypatch):
    monkeypatch.setattr(checking, "BATCH_SIZE", 3)
    urls = ["", "no link", "x", *ALL, None, "a.example"]
    results = check_many(iter(urls), n_jobs=2)
    assert results == [check(url) for url in urls]
    assert [result.probability is None for result in results] == [True] * 3 + [False] * len(ALL) + [True, False]
    assert check_many([]) == []


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_a_column_of_any_frame_library_is_taken(column):
    assert [result.verdict for result in check_many(column(["paypa1.com", None]))] == ["phishing", "invalid"]


@pytest.mark.parametrize("urls", ["paypa1.com", pd.DataFrame({"url": ["paypa1.com"]})])
def test_what_is_no_list_of_links_is_refused(urls):
    with pytest.raises(InputError, match="check_many takes"):
        check_many(urls)


def test_one_link_needs_no_network_and_no_heavy_library():
    code = (
        "import sys; events = []; sys.addaudithook(lambda event, _: events.append(event))\n"
        "import phishtree; verdict = phishtree.check('paypa1.com').verdict\n"
        "print(verdict, [event for event in events if event.startswith('socket.')],"
        "      {'numba', 'polars', 'sklearn'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("phishing [] set()\n", "")


def test_shipped_files_stay_under_ten_megabytes():
    files = [SHIPPED, *SHIPPED.with_name("lists").rglob("*.*")]
    assert sum(file.stat().st_size for file in files) < 10_000_000
