import base64
import csv
from urllib.parse import quote

import pytest
from shared_data import SHARED, needs_shared

from phishtree import InputError, check
from phishtree.phishing.urls.parse.normalizing import MAX_LENGTH, MAX_WRAPPERS, read_link, refang

TARGET = "https://shop.example/a?b=1&c=2"
ESCAPED = quote(TARGET, safe="")
BASE64 = base64.urlsafe_b64encode(TARGET.encode()).decode()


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
        ("hxxp[s]://shop[.]example/a", "https://shop.example/a"),
        ("http(s)://shop.example", "https://shop.example/"),
        (r"https://www\.shop\.com/a", "https://www.shop.com/a"),
        (r"my.roses\.org", "http://my.roses.org/"),
        (r"https://evil.com\.paypal.com", "https://evil.com/.paypal.com"),
        ("http://shop .example/a .b", "http://shop.example/a%20.b"),
        ("shop.example:443", "https://shop.example/"),
        ("localhost:3000", "http://localhost:3000/"),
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
        ("12.03.2024", "number"),
        ("1.2.3", "number"),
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
        f"https://www.bing.com/ck/a?!&amp;&amp;p=1&amp;u=a1{BASE64}&amp;ntb=1",
        f"https://eur01.safelinks.protection.outlook.com/?url={quote(ESCAPED)}",
        f"https://usg01.safelinks.protection.apps.mil/?url={ESCAPED}",
        f"https://chn01.safelinks.protection.partner.outlook.cn/?url={ESCAPED}",
        f"https://teams.public.onecdn.static.microsoft/evergreen-assets/safelinks/2/atp-safelinks.html?url={ESCAPED}",
        f"https://eu-central-1.protection.sophos.com/?d=shop.example&u={BASE64}&i=1",
        f"https://link.edgepilot.com/s/1a2b/AbCd?u={ESCAPED}",
        "https://url.avanan.click/v2/___https:/shop.example/a?b=1&c=2___.YXAz",
        f"https://protect.checkpoint.com/v2/r01/___{TARGET}___.YzJ1",
        f"https://linkprotect.cudasvc.com/url?a={ESCAPED}&c=E",
        f"https://secure-web.cisco.com/1AbC/{ESCAPED}",
        f"https://ddec1-0-en-ctp.trendmicro.com:443/wis/clicktime/v1/query?url={ESCAPED}",
        f"https://protect2.fireeye.com/v1/url?k=1&q=1&u={ESCAPED}",
        f"https://clicktime.symantec.com/3AbC?u={ESCAPED}",
        f"https://www.google.com/url?sa=t&q=bbc.com&url={ESCAPED}",
        f"https://www.google.com.pe//%75rl?q={ESCAPED}",
        f"https://translate.google.co.uk/translate?sl=auto&u={ESCAPED}",
        "https://shop-example.translate.goog/a?b=1&_x_tr_sl=auto&c=2&_x_tr_tl=en",
        "https://shop.example.mcas.ms/a?b=1&c=2",
        f"https://mcas-proxyweb.mcas.ms/certificate-checker?login=false&originalUrl={ESCAPED}",
        f"https://www.tiktok.com/link/v2?aid=1988&target={ESCAPED}",
        f"https://away.vk.com/away.php?to={ESCAPED}",
        f"https://ab12.r.us-east-1.awstrack.me/L0/{ESCAPED}/1/0100/AbC=352",
        f"https://duckduckgo.com/l/?uddg={ESCAPED}",
        f"https://l.facebook.com/l.php?u={ESCAPED}&h=x",
        "https://eur01.safelinks.protection.outlook.com/?url=" + quote(f"https://google.com/url?q={ESCAPED}", safe=""),
    ],
)
def test_a_wrapper_gives_its_destination(wrapped):
    assert read_link(wrapped) == TARGET


@pytest.mark.parametrize(
    ("wrapped", "link"),
    [
        ("https://protect-eu.mimecast.com/s/Xq7k?domain=shop.org", "http://shop.org/"),
        ("https://www.google.com////amp/s/my-shop%2Eorg/a", "http://my-shop.org/a"),
        ("https://my--shop-co-uk.translate.goog/?_x_tr_sl=auto", "https://my-shop.co.uk/"),
        ("https://1-cn--shop-org.translate.goog/?_x_tr_enc=1", "https://cn-shop.org/"),
        ("https://0-bcher--kva-de.translate.goog/?_x_tr_enc=0", "https://xn--bcher-kva.de/"),
        ("https://urldefense.com/v3/__https://shop.org/**E__;5L2g5aW9!!a$", "https://shop.org/%E4%BD%A0%E5%A5%BD"),
        ("https://click.pstmrk.it/3s/shop.org%2Fa/Ab/Cd", "http://shop.org/a"),
        ("https://shop-org.cdn.ampproject.org/c/s/shop.org/a", "http://shop.org/a"),
    ],
)
def test_a_wrapper_with_an_encoding_of_its_own_is_decoded(wrapped, link):
    assert read_link(wrapped) == link


@needs_shared
def test_the_sample_of_wrappers_leads_where_it_says():
    with (SHARED / "faults" / "links" / "wrappers.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [check(row["url"]).domain for row in rows] == [row["leads_to"] for row in rows]


def test_prose_is_refanged_and_otherwise_left_alone():
    text = r"See hxxps://a[.]com and b\.top, not C:\.config (sic). Then stop ."
    assert refang(text) == r"See https://a.com and b.top, not C:\.config (sic). Then stop ."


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
