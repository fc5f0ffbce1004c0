import base64
from urllib.parse import quote

import pytest

from phishtree import InputError
from phishtree.phishing.urls.parse.normalizing import MAX_LENGTH, MAX_WRAPPERS, read_link

TARGET = "https://shop.example/a?b=1&c=2"
ESCAPED = quote(TARGET, safe="")


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("shop.example", "http://shop.example/"),
        ("//shop.example/a", "http://shop.example/a"),
        ("shop.example:8080/a", "http://shop.example:8080/a"),
        (" \ufeffHTTPS://SHOP.Example/Cart\r\n", "https://shop.example/Cart"),
        ("hxxps://shop[.]example/a", "https://shop.example/a"),
        ("hXXp[://]shop(dot)example{.}org", "http://shop.example.org/"),
        ("hxxps[:]//shop [.] example", "https://shop.example/"),
        ("<https://shop.example/a>", "https://shop.example/a"),
        ('"shop.example"', "http://shop.example/"),
        ("https://shop.example/wiki/Tree_(data)?a[]=1", "https://shop.example/wiki/Tree_(data)?a[]=1"),
        ("bücher.example", "http://xn--bcher-kva.example/"),
        ("ｓｈｏｐ。example", "http://shop.example/"),
        ("http://%73hop.example", "http://shop.example/"),
        ("http://shop.example\\@bank.example/", "http://shop.example/@bank.example/"),
        ("https:shop.example/a/../b", "https://shop.example/b"),
        ("ht\ttp://sh\nop.example/\x1b[2J", "http://shop.example/%1B[2J"),
        ("http://3221225985/", "http://192.0.2.1/"),
        ("http://0xC0.0.01001/", "http://192.0.2.1/"),
        ("192[.]0[.]2[.]1", "http://192.0.2.1/"),
        ("[2001:DB8::1]", "http://[2001:db8::1]/"),
        ("[::ffff:192.0.2.1]", "http://[::ffff:c000:201]/"),
    ],
)
def test_links_are_read_as_a_browser_reads_them(text, link):
    assert read_link(text) == link


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (" \t", "empty"),
        (None, "empty"),
        (float("nan"), "empty"),
        (7, "not text"),
        ("42", "number"),
        ("hello", "full domain name"),
        ("shop..example", "full domain name"),
        ("shop.example,phishing", "full domain name"),
        ("not a link", "malformed"),
        ("http://", "malformed"),
        ("http://shop.example:99999", "malformed"),
        ("http://300.1.1.1/", "malformed"),
        ("javascript:alert(1)//shop.example", "not 'javascript:'"),
        ("mailto:me@shop.example", "not 'mailto:'"),
        ("data:text/html,hello", "not 'data:'"),
        ("http://shop.example/\udcff", "not text"),
        ("http://" + "a." * 130 + "example", "host name is longer"),
        ("http://shop.example/" + "a" * MAX_LENGTH, "longer than 8,192"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_an_invalid_link_gets_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_link(text)


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://eur01.safelinks.protection.outlook.com/?url={ESCAPED}&data=05%7C01&reserved=0",
        f"https://nam02.safelinks.protection.outlook.com/ap/w-59584e83/?data=1&amp;url={ESCAPED}",
        f"https://urldefense.proofpoint.com/v1/url?u={ESCAPED}&k=abc",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__shop.example_a-3Fb-3D1-26c-3D2&d=DwMFaQ",
        f"https://urldefense.com/v3/__{TARGET}__;!!AbC!dEf$",
        "https://urldefense.com/v3/__https://shop.example/a?b*1**A=2__;PSZj!!AbC!dEf$",
        f"https://www.google.co.uk/url?sa=t&q=&url={ESCAPED}&usg=x",
        f"hxxps://www[.]google[.]com/url?q={ESCAPED}",
        f"https://www.bing.com/ck/a?!&&p=1&u=a1{base64.urlsafe_b64encode(TARGET.encode()).decode().rstrip('=')}&ntb=1",
        f"https://duckduckgo.com/l/?uddg={ESCAPED}",
        f"https://l.facebook.com/l.php?u={ESCAPED}&h=x",
        "https://eur01.safelinks.protection.outlook.com/?url=" + quote(f"https://google.com/url?q={ESCAPED}", safe=""),
    ],
)
def test_a_wrapper_gives_its_destination(wrapped):
    assert read_link(wrapped) == TARGET


@pytest.mark.parametrize(
    "link",
    [
        f"https://safelinks.protection.outlook.com.evil.example/?url={ESCAPED}",
        f"https://notgoogle.com/url?q={ESCAPED}",
        f"https://google.com@evil.example/url?q={ESCAPED}",
        f"https://evil.example/google.com/url?q={ESCAPED}",
        f"https://google.tk/url?q={ESCAPED}",
        f"https://sites.google.com/url/page?q={ESCAPED}",
        f"https://www.google.com/search?q={ESCAPED}",
        f"https://urldefense.com.evil.example/v3/__{TARGET}__;!!a$",
    ],
)
def test_only_the_real_wrapper_is_taken_off(link):
    assert read_link(link) == link


def test_a_wrapper_round_something_else_says_so():
    with pytest.raises(InputError, match=r"wrapped link.*javascript"):
        read_link("https://www.google.com/url?q=javascript:alert(1)")


def test_wrappers_nest_only_so_deep():
    assert read_link("https://google.com/url?q=" * MAX_WRAPPERS + "shop.example") == "http://shop.example/"
    with pytest.raises(InputError, match="wrapped more than"):
        read_link("https://google.com/url?q=" * (MAX_WRAPPERS + 1) + "shop.example")
