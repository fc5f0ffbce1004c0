import pytest

from phishtree import check, check_many
from phishtree.phishing.urls.finding import find_links, split_links

BAD = "https://paypa1-secure.xyz/login.php"


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (f"Please verify at {BAD} within 24 hours.", [BAD]),
        (f"https://www.paypal.com/signin<{BAD}>", ["https://www.paypal.com/signin", BAD]),
        (f"[https://a.com/x]({BAD})", ["https://a.com/x", BAD]),
        (f"Sign in[{BAD}] now", [BAD]),
        (f"<{BAD}|a.com>", [f"{BAD}|a.com"]),
        (f"https://a.com,{BAD};www.b.com|http://c.com", ["https://a.com", BAD, "www.b.com", "http://c.com"]),
        (f"(see {BAD}).", [BAD]),
        (f"'{BAD}', and **{BAD}**", [BAD, BAD]),
        ("(https://a.com)[next]", ["https://a.com"]),
        ("https://en.wikipedia.org/wiki/Tree_(graph).", ["https://en.wikipedia.org/wiki/Tree_(graph)"]),
        ("go https://a.com/?to=x,https://b.com/ now", ["https://a.com/?to=x,https://b.com/"]),
        ("https://paypal.com)@evil.top/ is bad", ["https://paypal.com)@evil.top/"]),
        ("at paypal.com@evil.top/login now", ["paypal.com@evil.top/login"]),
        ("http://[2001:db8::1]:8080/x.", ["http://[2001:db8::1]:8080/x"]),
        (f"请访问{BAD}，谢谢。见evil.top。", [BAD, "evil.top"]),
        ("IOC: hxxps[://]evil[.]top/a, evil (dot) com", ["hxxps[://]evil[.]top/a", "evil (dot) com"]),
        ("from 203.0.113[.]9 and 203.0.113.9/x.php", ["203.0.113[.]9", "203.0.113.9/x.php"]),
        ("see http://evil .com/track today", ["http://evil .com/track"]),
        ("We blocked paypa1.com and bit.ly/3x.", ["paypa1.com", "bit.ly/3x"]),
        ("Visit bücher.de or pay-now.support", ["bücher.de", "pay-now.support"]),
        ("Write to first.co@paypal.com or help[at]paypal[.]com", []),
        ("Open invoice.pdf, setup.py and /srv/site.com, e.g. on 12.03.2024 with v1.2.3.4 of 10.0.0.0/8.", []),
        ("It ended.It began. Set user.email and os.name", []),
    ],
)
def test_links_are_found_as_written_and_prose_is_not(text, links):
    assert find_links(text) == links


@pytest.mark.parametrize(
    "text", [BAD, f" <{BAD}> ", "nonsense", "", "a.com/annual report.pdf", "evil [.] com", "http://a.cn/x。y-1"]
)
def test_one_link_stays_as_it_was_given(text):
    assert split_links(text) == [text]


def test_text_gets_the_result_of_its_worst_link():
    texts = [f"https://www.paypal.com/signin<{BAD}>", f"https://www.paypal.com/help or {BAD}", f"{BAD} hi@paypal.com"]
    for text, result in zip(texts, check_many(texts), strict=True):
        assert (result.url, result.link, result.verdict) == (text, BAD, "phishing")
        assert check(text) == result


@pytest.mark.parametrize("padding", ["   ", "，", " x"])
def test_a_user_name_with_spaces_does_not_hide_the_host(padding):
    assert check(f"https://www.paypal.com{padding}@paypa1-secure.xyz/login.php").domain == "paypa1-secure.xyz"


def test_prose_is_not_judged():
    result = check("Questions, write to support@paypal.com")
    assert (result.verdict, result.reasons) == ("invalid", ["no link was found in this text"])


@pytest.mark.parametrize("unit", ["a.", "a", "http://", "[.]", "a@", ")", "a.a ", "http://a,", " ", "-."])
def test_a_long_run_of_one_thing_is_searched_to_its_end(unit):
    assert find_links(f"x.y http://a{unit * 30_000} {unit * 30_000} {BAD}")[-1] == BAD
