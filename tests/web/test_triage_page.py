"""The Check view as an analyst uses it, on a desktop's screen and on a phone's."""

import io

import pytest
import xlsxwriter
from messages import BAD, GOOD, mailbox, message

expect = pytest.importorskip("playwright.sync_api", reason="needs the playwright package").expect

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True},
}
TEXT = "Links, or text with links in it"


@pytest.fixture(params=SCREENS)
def page(browser, server, request):
    errors = []
    with browser.new_context(**SCREENS[request.param]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.set_default_timeout(120_000)
        page.goto(server.address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert errors == []


def press(page, name):
    page.get_by_role("button", name=name).click()
    page.wait_for_selector(".waiting", state="detached")


def upload(page, name, data):
    page.locator("#check-view [type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
    page.wait_for_selector(".waiting", state="detached")


def test_each_link_in_a_pasted_mail_is_judged(page):
    page.get_by_label(TEXT).fill(f"Dear customer,\n\nPlease sign in at {GOOD}<{BAD}> today.\ninvoice.pdf\nThanks")
    press(page, "Check links")
    expect(page.locator(".badge")).to_have_text(["Low-risk", "Phishing"])
    expect(page.locator(".place")).to_have_text(["line 3", "line 3"])
    expect(page.locator("#check-view h2")).to_be_in_viewport()


def test_a_message_names_the_field_whose_choices_are_offered_and_the_file_is_kept(page):
    upload(page, "a.csv", b"id,seen\n1,pay.support\n2,none\n3,none\n")
    expect(page.get_by_role("alert")).to_contain_text("name one with “Column of links”")
    expect(page.get_by_label("Column of links").locator("option")).to_have_text(["All that hold links", "id", "seen"])
    page.get_by_label("Column of links").select_option("seen")
    press(page, "Check links")
    expect(page.locator(".real-domain")).to_have_text(["pay.support"])


def test_results_show_their_sheet_row_and_cells_and_a_sheet_can_be_chosen(page):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        for name, link in (("Jan", GOOD), ("Feb", BAD)):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["user", "url"])
            sheet.write_row(1, 0, ["<i>Zoë</i>", link])
    upload(page, "a.xlsx", out.getvalue())
    expect(page.locator(".place")).to_have_text(["sheet Jan, row 2, column url", "sheet Feb, row 2, column url"])
    expect(page.locator(".cells dd").first).to_have_text("<i>Zoë</i>")
    expect(page.locator(".account")).to_contain_text("Read sheet 'Feb' of a.xlsx as xlsx, with links in 'url'")
    page.get_by_text("How to read the file").click()
    page.locator("#check-view [name=sheet]").select_option("Feb")
    press(page, "Check links")
    expect(page.locator(".badge")).to_have_text(["Phishing"])
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert download.value.path().read_bytes().startswith("\ufeffuser,url,verdict,probability,reasons\n<i>Zoë".encode())


def test_a_mailbox_is_shown_by_message_by_link_and_by_domain(page):
    upload(page, "inbox", mailbox(message(f"{GOOD} {BAD} {BAD}?2"), message(attach={"scan.pdf": b"%PDF-1"})))
    expect(page.locator(".badge")).to_have_text(["Phishing", "No links"])
    expect(page.locator(".account .notice")).to_contain_text("scan.pdf")
    press(page, "By link")
    expect(page.locator(".badge")).to_have_text(["Low-risk", "Phishing", "Phishing"])
    press(page, "By domain")
    expect(page.locator(".subject")).to_have_text(["paypa1-secure.xyz", "bbc.co.uk"])


@pytest.mark.parametrize(("field", "value", "cause"), [("skip", "-1", "“Lines to skip”"), ("encoding", "x", "'x'")])
def test_a_bad_value_in_a_closed_panel_is_reported(page, field, value, cause):
    upload(page, "a.txt", BAD.encode())
    page.get_by_text("How to read the file").click()
    page.locator(f"#check-view [name={field}]").fill(value)
    page.get_by_text("How to read the file").click()
    press(page, "Check links")
    expect(page.get_by_role("alert")).to_contain_text(cause)
    expect(page.locator(f"#check-view [name={field}]")).to_be_visible()


def test_going_to_the_api_and_back_keeps_the_work(page):
    upload(page, "a.txt", BAD.encode())
    page.get_by_role("link", name="API").click()
    page.frame_locator("iframe").locator('[data-path="/api/check"]').wait_for()
    page.go_back()
    expect(page.locator(".badge")).to_be_visible()
    expect(page.locator(".picked")).to_contain_text("a.txt")


def test_typing_takes_the_place_of_a_file(page):
    upload(page, "a.txt", BAD.encode())
    page.get_by_label(TEXT).fill(GOOD)
    press(page, "Check links")
    expect(page.locator(".badge")).to_have_text(["Low-risk"])
    expect(page.locator(".picked")).to_be_hidden()
