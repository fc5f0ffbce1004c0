import base64

import pytest
from messages import BAD, GOOD, mailbox, message, zipped

from phishtree import InputError, check_file
from phishtree.phishing.sources import pages

FORM = '<form action="{}"><input type=PASSWORD></form>'


def links(data):
    return [result.url for result in check_file(data.encode() if isinstance(data, str) else bytes(data))]


def codes(result):
    return [reason.code for reason in result.reasons]


def test_text_and_html_parts_are_decoded_and_a_repeated_link_is_listed_once():
    long = f"{BAD}?a={'x' * 90}&b=1"
    mail = message(f"Go to {long} now", f'<a href="{long.replace("&", "&amp;")}">Go</a> or {GOOD}', "Compte bloqué")
    first, second = results = check_file(bytes(mail))
    assert (first.url, second.url) == (long, GOOD)
    assert first.found_in == {"file": "the data", "message": 1}
    assert second.cells == {"from": "Zoë <it@northwind.com>", "subject": "Compte bloqué", "message_verdict": "phishing"}
    assert results.messages.select("verdict", "links", "url").rows() == [("phishing", 2, long)]


def test_each_message_of_a_mailbox_gets_one_verdict():
    results = check_file(mailbox(message(f"From now on, use {GOOD}"), message(), message(f"{GOOD} {BAD}")))
    assert results.messages["verdict"].to_list() == ["low-risk", "no-links", "phishing"]
    assert [result.found_in["message"] for result in results] == [1, 3, 3]


@pytest.mark.parametrize(
    ("name", "content", "part"),
    [
        ("fwd.eml", message(BAD), "fwd.eml"),
        ("fwd.dat", bytes(message(BAD)), "fwd.dat"),
        ("fwd.eml", message(attach={"a.htm": f"<a href={BAD}>x</a>".encode("utf-16")}), "fwd.eml/a.htm"),
        ("scan.pdf", f"<html><script>location='{BAD}'</script>".encode(), "scan.pdf"),
        ("logo.svg", f'<svg><a xlink:href="{BAD}"/></svg>'.encode(), "logo.svg"),
        ("a.zip", zipped({"in/a.html": f"<a href={BAD}>x</a>"}), "a.zip/in/a.html"),
        ("a.ics", f"BEGIN:VCALENDAR\r\nURL:{BAD[:14]}\r\n {BAD[14:]}\r\n".encode(), "a.ics"),
        ("a.url", f"[InternetShortcut]\nURL={BAD}\n".encode(), "a.url"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_attachments_are_read_by_their_content(name, content, part):
    (result,) = check_file(bytes(message(attach={name: content})))
    assert (result.url, result.found_in["part"]) == (BAD, part)


def test_what_is_not_examined_is_named():
    office = zipped({"[Content_Types].xml": "", "word/document.xml": ""})
    mail = message(GOOD, attach={"a.pdf": b"%PDF-1.7\n", "b.docx": office, "c.zip": zipped({"d.exe": bytes(99)})})
    with pytest.warns(UserWarning, match="not examined") as warned:
        results = check_file(bytes(mail))
    assert len(warned) == 3
    assert (
        results.messages["not_examined"][0]
        == "a.pdf is not text | b.docx is an Office document | c.zip/d.exe is not text"
    )


@pytest.mark.parametrize(
    "rest",
    [
        f"Content-Type: text/plain; charset=klingon\n\n{BAD}",
        f"Content-Type: multipart/mixed; boundary=absent\n\n<a href={BAD}>x</a>",
        f"Content-Transfer-Encoding: base64 \n\n{base64.b64encode(BAD.encode()).decode()}",
        f"MIME-Version: 1.0\nSubject: =?x?b?a?= {BAD}\n\n",
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(bytes(message(BAD))).decode(),
    ],
    ids=["charset", "boundary", "padded encoding", "subject", "encoded message"],
)
def test_malformed_mail_is_read(rest):
    assert links(f"From: a@b.com\n{rest}") == [BAD]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_message_saved_by_an_editor(encoding):
    assert links(message(BAD + "?" + "x" * 80).as_string().encode(encoding)) == [BAD + "?" + "x" * 80]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            f'<base href="{GOOD}/"><a href="a">x</a><form action="//b.com/p">',
            [f"{GOOD}/", f"{GOOD}/a", "https://b.com/p"],
        ),
        (f'<meta http-equiv="Refresh" content="0; URL=\'{BAD}\'">', [BAD]),
        (f"<iframe src={BAD}></iframe><map><area href={GOOD}></map>", [BAD, GOOD]),
        (f"<frameset><frame src={BAD}></frameset>", [BAD]),
        (f"<form><button formaction={BAD}>", [BAD]),
        (f'<iframe srcdoc="&lt;a href={BAD}&gt;x"></iframe>', [BAD]),
        (f'<p><!--[if mso]><v:roundrect href="{BAD}"></v:roundrect><![endif]-->', [BAD]),
        (f'<a href="#">{BAD}</a>', [BAD]),
        (f"<a href={BAD} xlink:href=x formaction=y><table><td><a href={GOOD}>x", [BAD, GOOD]),
        (f"<template><a href={BAD}>x</a></template>", [BAD]),
        (f"""<a href="javascript:open('{BAD}')" onclick="go('{GOOD}')">""", [BAD, GOOD]),
        ('<a href=" ht\ntps://b.com/ ">x</a><a href="www.c.com/x">', ["https://b.com/", "www.c.com/x"]),
        (f'<a href="mailto:a@b.com">x</a><a href="#top"><a href="help.html"><a href={BAD}>', [BAD]),
        (f'<a href="data:text/html,hi">x</a><a href={BAD}>', ["data:text/html,hi", BAD]),
    ],
)
def test_where_a_page_has_links(html, expected):
    assert links(f"<!doctype html>{html}") == expected


@pytest.mark.parametrize(
    ("shown", "target", "misleads"),
    [
        ("https://www.paypal.com/signin", GOOD, True),
        ("<b>pay\u200bpal</b>.com", GOOD, True),
        ("Go to www.paypal.com now", GOOD, True),
        ("bbc.co.uk", GOOD, False),
        ("Amazon.com reports a loss", GOOD, False),
        ("report.pdf", GOOD, False),
        ("bbc.co.uk", f"https://eur01.safelinks.protection.outlook.com/?url={GOOD}", False),
        ("bbc.co.uk", "https://u1234567.ct.sendgrid.net/ls/click?upn=abc", False),
    ],
)
def test_shown_text_that_names_another_domain_is_flagged(shown, target, misleads):
    (result,) = check_file(bytes(message(html=f'<a href="{target}">More</a><a href="{target}">{shown}</a>')))
    assert ("misleading_text" in codes(result)) == misleads
    if misleads:
        assert result.verdict == "suspicious"
        assert result.reasons[0] == "the link is shown as paypal.com, but leads to 'bbc.co.uk'"


@pytest.mark.parametrize("target", [GOOD, ""])
def test_a_password_form_in_an_attachment_is_flagged_even_with_no_address(target):
    (result,) = check_file(bytes(message(attach={"invoice.html": FORM.format(target).encode()})))
    assert (result.url, result.verdict, codes(result)[0]) == (target, "phishing", "password_form")


def test_a_saved_page_may_have_a_password_form():
    (result,) = check_file(FORM.format(GOOD).encode())
    assert result.verdict == "low-risk"


def test_deep_nesting_is_refused():
    mail = message(BAD)
    for _ in range(11):
        mail = message(attach={"fwd.eml": mail})
    parts = "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(2000))
    for data in (mail, f"From: a@b.com\n{parts}"):
        with pytest.raises(InputError, match="nested more than"):
            links(data)
    with pytest.raises(InputError, match="left open"):
        links("<div></b>" * (pages.MAX_OPEN_ELEMENTS + 1))


def test_a_link_that_flowed_text_breaks_is_joined():
    head = "From: a@b.com\nContent-Type: text/plain; format=flowed; DelSp=Yes\n\n"
    assert links(f"{head}> See  \n> {BAD[:12]} \n> {BAD[12:]}\nThanks\n") == [BAD]


@pytest.mark.parametrize("name", ["URL", "Reported-URI"])
def test_a_header_that_is_named_for_a_link_is_read(name):
    assert links(f"From: a@b.com\nDate: Mon, 1 Jan 2024 10:00:00 +0000\n{name}: {BAD}\n\n{GOOD}\n") == [GOOD, BAD]


def test_links_before_the_first_part_and_after_the_last_are_read():
    head = "From: a@b.com\nContent-Type: multipart/mixed; boundary=x\n\n"
    assert links(f"{head}Voilà {GOOD}\n--x\n\nHello\n--x--\n{BAD}\n") == [GOOD, BAD]
