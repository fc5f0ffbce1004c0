import pickle
import re
from pathlib import Path

import pytest

from phishtree import InputError, check, check_many
from phishtree.phishing.urls.checking import detector_of
from phishtree.phishing.urls.policy.mismatch import misleads
from phishtree.phishing.urls.policy.team import entries_of
from phishtree.phishing.urls.reasons.rules import RULES
from phishtree.phishing.urls.results import Reason

TOKENS = ["3xYz9Qa", "python-tutorial", "paypal-login-verify", "u001.Xk2-2F" + "aB3" * 60]


def ruling(url, **lists):
    result = check(url, **lists)
    return result.verdict, result.reasons[0].code


@pytest.mark.parametrize(
    ("service", "verdict"),
    [
        ("bit.ly/", "suspicious"),
        ("www.linkedin.com/slink?code=", "suspicious"),
        ("u123.ct.sendgrid.net/ls/click?upn=", "suspicious"),
        ("acme.us7.list-manage.com/track/click?u=", "low-risk"),
        ("protect-eu.mimecast.com/s/", "suspicious"),
        ("protect-eu.mimecast.com/s/x?domain=bit.ly&t=", "suspicious"),
        ("eur01.safelinks.protection.outlook.com/?data=", "suspicious"),
        ("www.google.com/url?usg=", "suspicious"),
        ("links.gnu.org/ls/click?upn=", "low-risk"),
        ("email.gnu.org/c/eJxVjk1uwyAQhU9j77AGMBgWLNKm", "low-risk"),
        ("paypa1-login.top/ls/click?upn=", "phishing"),
    ],
)
def test_a_hidden_destination_is_rated_by_its_service_and_not_its_token(service, verdict):
    results = check_many([service + token for token in TOKENS])
    assert len({result.probability for result in results}) == 1
    for result in results:
        assert result.verdict == verdict
        assert [reason.code for reason in result.reasons] == ["hidden_destination"]
        assert "the destination is hidden" in result.reasons[0]


def test_a_worse_record_gives_a_higher_probability():
    assert check("bit.ly/a").probability > check("2big.at/a").probability


@pytest.mark.parametrize("url", ["bit.ly", "t.co", "docs.google.com", "youtu.be/dQw4w9WgXcQ", "jotform.com/pricing"])
def test_a_services_own_pages_are_low_risk(url):
    assert check(url).verdict == "low-risk"


@pytest.mark.parametrize(
    "url",
    [
        "docs.google.com/presentation/d/e/2PACX-1vQ/pub?start=false",
        "docs.google.com/presentation/u/0/d/1a2B3c/pub",
        "docs.google.com/forms/d/e/1FAIpQL/viewform",
        "docs.google.com/a/gnu.org/forms/d/1a2B/viewform",
        "docs.google.com.//forms/d/1a2B",
        "sites.google.com/view/roses",
        "forms.office.com/r/Ab12",
        "eu.jotform.com/2412345",
        "acme.typeform.com/to/Ab12",
        "linktr.ee/roses",
        "ipfs.io/ipfs/bafy",
        "protect-eu.mimecast.com/s/x?domain=sites.google.com",
    ],
)
def test_a_page_that_anyone_can_publish_is_at_least_suspicious(url):
    assert ruling(url) in (("suspicious", "open_publishing"), ("phishing", "open_publishing"))


@pytest.mark.parametrize("folder", ["//s", "/%73", "///%73", "/x/../s"])
def test_another_spelling_of_a_folder_changes_nothing(folder):
    plain, other = check_many(["dropbox.com/s/a1/x.pdf", f"dropbox.com{folder}/a1/x.pdf"])
    assert plain.verdict != "low-risk"
    assert (other.probability, other.reasons) == (plain.probability, plain.reasons)


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("fabrikam-my.sharepoint.com/:w:/g/personal/sam/EaB3x9?e=4kX", "company_tenant"),
        ("fabrikam-support.zendesk.com/hc/signin", "company_tenant"),
        ("d-9067f1a2b3.awsapps.com/start", "company_tenant"),
        ("acme.b2clogin.com/acme.onmicrosoft.com/oauth2/v2.0/authorize", "company_tenant"),
        ("1drv.ms/w/s!AkX9qZ", "private_document"),
        ("docs.google.com/document/d/1a2B3c4D5e6F7g8H9i/edit", "private_document"),
        ("192.168.1.1/paypal/login.php", "private_address"),
        ("http://[::1]:8000/", "private_address"),
        ("http://[fe80::1]/", "private_address"),
        ("http://[::ffff:10.0.0.1]/", "private_address"),
        ("100.64.0.1", "private_address"),
        ("224.0.0.251", "private_address"),
        ("203.0.113.7", "private_address"),
        ("localhost:3000/login", "reserved_name"),
        ("secure-login.corp.internal", "reserved_name"),
        ("printer.lan.", "reserved_name"),
        ("1.0.0.10.in-addr.arpa", "reserved_name"),
        ("login.example.com/verify", "reserved_name"),
        ("xk29fq0z.example", "reserved_name"),
    ],
)
def test_tenants_documents_and_reserved_places_are_low_risk_and_say_why(url, code):
    assert ruling(url) == ("low-risk", code)


@pytest.mark.parametrize(
    "url",
    [
        "paypa1-login.sharepoint.com/x",
        "paypal.com@fabrikam.sharepoint.com/x",
        "paypal.com@acme.us7.list-manage.com/track/click",
        "paypa1-login.example",
        "paypal.internal.account-check.top",
        "172.32.0.1/paypal/login.php",
        "203.0.113.7/paypal/login.php",
        "fabrikam.sharepoint.com/go?to=https://paypa1.com/login",
    ],
)
def test_no_policy_excuses_a_trick(url):
    assert check(url).verdict != "low-risk"


@pytest.mark.parametrize(
    "url",
    [
        "forms.monday.com/forms/1a2b",
        "acme.atlassian.net/wiki/external/MTIz",
        "canvas.instructure.com/eportfolios/123/Home",
        "assets-usa.mkt.dynamics.com/1a-2b/digitalassets/standaloneforms/3c",
        "acme.qualtrics.com/jfe/form/SV_1a",
        "form.asana.com/?k=1a&d=2",
        "acme.my.canva.site",
        "forms.osi.office365.us/r/1a2b",
        "files.blob.core.windows.net/a/index.html",
    ],
)
def test_the_public_pages_of_a_paid_service_are_open_publishing(url):
    assert ruling(url)[1] == "open_publishing"


@pytest.mark.parametrize("host", ["4.3.2.1.in-addr.arpa", "b.a.0.1.ip6.arpa", "lb._dns-sd._udp.0.1.10.in-addr.arpa"])
def test_a_reverse_lookup_is_reserved_but_a_site_in_its_zone_is_not(host):
    assert ruling(host) == ("low-risk", "reserved_name")
    for site in (f"https://{host}/a", f"https://xkqjzhw.{host}/"):
        verdict, code = ruling(site)
        assert verdict != "low-risk"
        assert code == "reverse_zone"


@pytest.mark.parametrize("start", ["bakery.org/ss/c/", "bakery.org/e3t/Ctc/", "cdn.jsdelivr.net/ss/c/" + "a" * 20])
def test_a_trackers_folder_does_not_clear_a_page(start):
    assert ruling(start + "paypal/login.php")[1] != "hidden_destination"


@pytest.mark.parametrize("path", ["ss/c/u001.", "e3t/Ctc/2M+113/cQ3kT04/"])
def test_a_trackers_folder_with_a_token_hides_its_destination(path):
    assert ruling(f"links.gnu.org/{path}{'aB3' * 20}") == ("low-risk", "hidden_destination")


@pytest.mark.parametrize("wrapper", ["www.google.com/url?q=", "l.facebook.com/l.php?u="])
def test_a_decoy_parameter_does_not_clear_a_wrapper(wrapper):
    name = wrapper.partition("?")[2]
    assert check(f"{wrapper}https://gnu.org&{name}https://paypa1-login.top/").verdict == "suspicious"


@pytest.mark.parametrize("query", ["q=/amp/s/", "sa=t&url=amp%2F", "url=amp/s/"])
def test_a_google_redirect_may_lead_to_a_path_on_google(query):
    assert check(f"https://www.google.de/url?{query}paypa1-login.top/a").domain == "paypa1-login.top"


@pytest.mark.parametrize("entry", ["jo@gmail.com", "https://paypal.com@evil.top/"])
def test_an_entry_with_a_user_name_is_refused(entry):
    with pytest.raises(InputError, match="has an @"):
        check("gnu.org", allow=[entry])


def test_entries_match_a_domain_and_its_subdomains_after_unwrapping():
    lists = {"allow": ["paypa1.com"], "block": ["gnu.org"]}
    assert ruling("login.paypa1.com/verify", **lists) == ("low-risk", "allowed")
    assert ruling("https://www.google.com/url?q=https://a.b.gnu.org./x", **lists) == ("phishing", "blocked")
    for other in ("notgnu.org", "paypa1.com.evil.top", "paypa1.com@evil.top", "evil.top/paypa1.com"):
        assert check(other, **lists) == check(other)
    assert ruling("amazon.com/go?to=https://gnu.org/", **lists) == ("suspicious", "carries_phishing")


def test_the_most_specific_entry_wins_and_a_block_wins_a_tie():
    lists = {"allow": ["a.gnu.org", "kde.org", "8.8.8.8"], "block": ["gnu.org", "kde.org", "8.8.0.0/16", "10.1.1.1"]}
    urls = ["x.a.gnu.org", "b.gnu.org", "kde.org", "8.8.8.8", "8.8.4.4", "[::ffff:8.8.4.4]", "10.1.1.1"]
    assert [result.reasons[0].code for result in check_many(urls, **lists)] == [
        *("allowed", "blocked", "blocked", "allowed", "blocked", "blocked", "blocked")
    ]


@pytest.mark.parametrize(
    "entry", ["BÜCHER.de", "*.bücher.de", ".bücher.de.", "hxxps://www.bücher[.]de/", "xn--bcher-kva.de", "*.de"]
)
def test_an_entry_may_be_written_as_analysts_write_it(entry):
    assert ruling("shop.bücher.de", block=entry) == ("phishing", "blocked")


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"allow": ["docs.google.com/document/d/1"]}, "has a path"),
        ({"block": ["not a domain"]}, "not a domain"),
        ({"block": [None]}, "must be text"),
        ({"block": ["10.0.0.0/40"]}, "not an IP address or network"),
        ({"brands": ["northwind"]}, "not a domain"),
        ({"brands": ["10.0.0.1"]}, "given by its domain"),
    ],
)
def test_a_bad_entry_is_refused(lists, message):
    with pytest.raises(InputError, match=message):
        check("gnu.org", **lists)


def test_a_list_file_may_have_comments_and_names_its_bad_line():
    assert entries_of(["\ufeff# ours\n", "\n", "gnu.org  # since May\r\n"], "a.txt") == ["gnu.org"]
    with pytest.raises(InputError, match=r"a\.txt, line 2"):
        entries_of(["gnu.org", "two words"], "a.txt")


@pytest.mark.parametrize(
    "host",
    [
        *("northwlnd.com", "northwind-sso.com", "nortwind.com", "n0rthwind.co.uk", "nоrthwind.com", "north-wind.com"),
        *("northwind.com.gnu-mirror.org", "login.northwind.net"),
    ],
)
def test_a_lookalike_of_an_own_brand_is_phishing(host):
    result = check(host, brands=["www.northwind.com"])
    assert (result.verdict, result.reasons[0].code) == ("phishing", "imitates_own_brand")
    assert "your brand 'northwind'" in result.reasons[0]


def test_own_brands_are_trusted_and_others_left_alone():
    brands = ["northwind.com", "northwind.co.uk", "acme.io"]
    assert ruling("secure-login.northwind.co.uk/verify.php", brands=brands) == ("low-risk", "own_brand")
    assert ruling("northwind.net", brands=brands)[1] == "imitates_own_brand"
    assert ruling("acme-login.com", brands=brands) == ("phishing", "imitates_own_brand")
    others = ["northwind.sharepoint.com", "bbc.co.uk/news/northwind", "southwind.com", "placement.org", "pаypal.com"]
    assert check_many(others, brands=brands) == check_many(others)


def test_lists_travel_with_their_detector_and_leave_the_shipped_one_alone():
    detector = pickle.loads(pickle.dumps(detector_of(None, block=["gnu.org"], brands=["northwind.com"])))
    assert [result.verdict for result in check_many(["gnu.org", "northwlnd.com"], detector)] == ["phishing"] * 2
    assert check("gnu.org").verdict == "low-risk"


@pytest.mark.parametrize(
    ("shown", "target", "expected"),
    [
        ("paypal.com", "gnu.org", True),
        ("microsoft.com", "evil.azurewebsites.net", True),
        ("www.gnu.org", "lists.gnu.org/a", False),
        ("youtube.com", "accounts.google.com", False),
        ("gnu.org", "google.com/url?q=https://gnu.org/a", False),
        ("gnu.org", "u1.ct.sendgrid.net/ls/click?upn=a", False),
        ("click here", "gnu.org", False),
    ],
)
def test_shown_text_misleads_when_it_names_another_owner(shown, target, expected):
    assert misleads(check(shown), check(target)) is expected


def test_an_outside_reason_raises_a_verdict_but_not_an_allowed_one():
    detector = detector_of(None, allow=["kde.org"])
    reason = Reason("the text names another site", code="misleading_text")
    plain, allowed, phishing = check_many(["gnu.org", "kde.org", "paypa1.com"], detector)
    raised = detector.raised(plain, reason)
    assert (raised.verdict, raised.probability) == ("suspicious", detector.calibration.suspicious)
    assert raised.reasons == [reason]
    assert detector.raised(allowed, reason) == allowed
    assert detector.raised(phishing, reason).probability == phishing.probability


def test_every_code_is_documented():
    page = (Path(__file__).parents[3] / "docs" / "verdicts.md").read_text(encoding="utf-8")
    assert {rule.code for rule in RULES} <= set(re.findall(r"`(\w+)`", page))
