import polars as pl
import pytest

from phishtree import check, load
from phishtree.web.limits import MAX_UPLOAD_BYTES
from phishtree.web.routes.pages import STATIC

expect = pytest.importorskip("playwright.sync_api", reason="needs the playwright package").expect

LURE = "hxxps://paypal.com.account-verify[.]example/signin/confirm.php"
MARKUP = "<img src=x onerror=alert(1)>"
TIGHT_MARKUP = "&lt;img/src=x&gt;"


@pytest.fixture
def page(page, server):
    """The page, which may ask nothing of any other server."""
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_default_timeout(180_000)  # The first fit may have to compile.
    page.goto(server.address)
    yield page
    assert all(url.startswith((server.address + "/", "data:", "blob:")) for url in asked)


def press(page, name):
    page.get_by_role("button", name=name).click()


def paste(page, *urls):
    page.get_by_label("Links, or text with links in it").fill("\n".join(urls))
    press(page, "Check links")


def drop(page, name, text):
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [name, text],
    )


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path()


def open_grow(page):
    page.get_by_role("link", name="Grow").click()
    page.wait_for_selector("#grow-view")


def grow(page):
    press(page, "Grow")
    page.wait_for_selector(".pt-explorer")


def tab_to(page, name):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("(document.activeElement.name || document.activeElement.textContent).trim()") == name:
            return
    pytest.fail(f"the keyboard cannot reach {name}")


def test_pasted_links_show_their_domain_and_each_reasons_part(page):
    expect(page.get_by_text("No links checked yet")).to_be_visible()
    paste(page, LURE, "", "https://github.com/login", "not a link")
    expect(page.locator(".badge")).to_have_text(["Phishing", "Low-risk", "Invalid"])
    card, result = page.locator(".verdict").first, check(LURE)
    assert card.locator(".link").text_content() == result.link
    assert "".join(card.locator(".domain").all_text_contents()) == "account-verify.example"
    assert card.locator(".reasons li").all_text_contents() == result.reasons != []
    for at, reason in enumerate(result.reasons):
        assert "".join(card.locator(f"mark.r{at}").all_text_contents()) == reason.part
    assert page.locator("main a").count() == 0
    press(page, "Invalid")
    expect(page.locator(".badge")).to_have_text(["Invalid"])
    assert pl.read_csv(downloaded(page, "Download CSV"))["verdict"].to_list() == [
        "phishing",
        "invalid",
        "low-risk",
        "invalid",
    ]


def test_markup_and_hidden_characters_in_a_link_stay_text(page):
    paste(page, f"http://a.example/{TIGHT_MARKUP}", MARKUP, "http://a.example/\u202egpj.exe")
    expect(page.locator(".verdict")).to_contain_text([TIGHT_MARKUP, MARKUP, "\\u202egpj.exe"])
    assert page.locator("main img").count() == 0


def test_a_dropped_file_is_paged_and_saved_whole(page):
    drop(page, "log.csv", "id,url\n" + "".join(f"{n},http://b{n}.example/\n" for n in range(150)))
    assert page.locator(".real-domain").first.text_content() == "b0.example"
    press(page, "Show more (50 left)")
    expect(page.locator(".verdict")).to_have_count(150)
    saved = pl.read_csv(downloaded(page, "Download CSV"))
    assert saved.columns == ["id", "url", "verdict", "probability", "reasons"] and len(saved) == 150


def test_the_example_grows_and_its_saved_model_agrees_with_the_explorer(page):
    open_grow(page)
    press(page, "Use the example")
    page.get_by_label("Algorithm").first.select_option("C4.5")
    grow(page)
    model, table = load(downloaded(page, "Download model")), pl.read_csv(STATIC / "emails.csv").drop_nulls()
    expect(page.locator(".pt-title")).to_contain_text(f"C4.5 tree for kind{model.get_n_nodes()} nodes")
    expect(page.locator("#grow-view .about")).to_contain_text("10-fold")
    page.get_by_role("tab", name="Try a sample").click()
    for row in table.unique("kind").iter_slices(1):
        for name in set(table.columns) - {"kind"}:
            for field in page.locator(".pt-field", has_text=name).locator("input, select").all():
                is_menu = field.evaluate("field => field.matches('select')")
                field.select_option(label=row[name][0]) if is_menu else field.fill(str(row[name][0]))
        expect(page.locator(".pt-result .pt-subject")).to_have_text(model.predict(row.drop("kind"))[0])


def test_grow_gives_log_loss_and_says_when_a_model_is_no_better_than_the_base_rate(page):
    open_grow(page)
    rows = "".join(f"s{row // 4},{'ab'[row % 2]},{'pq'[row // 2 % 2]}\n" for row in range(80))
    drop(page, "t.csv", f"shop,x,y\n{rows}")
    page.locator("#grow-view summary").click()
    page.get_by_label("Group column").fill("shop")
    grow(page)
    expect(page.locator(".scores")).to_contain_text("Log loss0.693")
    expect(page.locator(".caution")).to_contain_text("no better than the base rate")
    expect(page.locator("#grow-view .about")).to_contain_text("each group in one fold")


def test_markup_in_a_file_name_a_column_name_and_a_class_label_stays_text(page):
    open_grow(page)
    drop(page, "<i>t</i>.csv", f"{MARKUP},<u>kind</u>\n" + "x,<s>yes</s>\ny,</script>no\n" * 10)
    grow(page)
    for place in (".pt-explorer", ".panels"):
        for text in (MARKUP, "<s>yes</s>", "</script>no"):
            expect(page.locator(place)).to_contain_text(text)
    expect(page.locator("h2")).to_have_text("Predicting “<u>kind</u>” in <i>t</i>.csv")
    assert page.locator("main :is(img, s, u, script)").count() == 0


def test_the_shipped_tree_opens_in_plain_words(page):
    open_grow(page)
    press(page, "Open the UCI tree")
    assert "HTTPS and its certificate" in page.locator(".pt-details").text_content()


def test_a_wait_can_be_stopped_and_failures_name_their_cause(page):
    open_grow(page)
    press(page, "Use the example")
    page.route("**/api/train*", lambda route: None)
    press(page, "Grow")
    expect(page.locator(".waiting")).to_contain_text("Growing")
    press(page, "Stop")
    expect(page.get_by_role("status")).to_have_text("Stopped.")
    page.route("**/api/train*", lambda route: route.abort())
    press(page, "Grow")
    assert "did not answer" in page.get_by_role("alert").text_content()


def test_a_file_past_the_limit_is_refused_with_the_limit(page, tmp_path):
    (tmp_path / "large.txt").write_bytes(b"a" * 2 * MAX_UPLOAD_BYTES)
    page.locator("#check-view [type=file]").set_input_files(tmp_path / "large.txt")
    assert "32 MiB" in page.get_by_role("alert").text_content()


def test_both_flows_by_keyboard_alone_at_phone_width(page):
    page.set_viewport_size({"width": 320, "height": 640})
    fits = "document.documentElement.scrollWidth <= innerWidth"
    tab_to(page, "links")
    page.keyboard.type(f"{LURE}?{'x' * 300}")
    page.keyboard.press("Control+Enter")
    page.wait_for_selector(".verdict")
    assert page.evaluate(fits)
    for name, shown in [("Grow", "#grow-view"), ("example", "[name=target]:focus"), ("grow", ".pt-explorer")]:
        tab_to(page, name)
        page.keyboard.press("Enter")
        page.wait_for_selector(shown)
    assert page.evaluate(fits)
    expect(page.locator(".scores")).to_be_in_viewport()
    tab_to(page, "Download model")
    tab_to(page, "Try a sample")


def test_the_api_docs_call_the_api_under_the_strict_policy(page):
    page.get_by_role("link", name="API").click()
    docs = page.frame_locator("iframe")
    docs.locator('[data-path="/api/check"]').click()
    press(docs, "Execute")
    assert '"verdict"' in docs.locator(".live-responses-table").text_content()


@pytest.mark.parametrize(
    ("table", "shown"),
    [
        ("size,price\n" + "".join(f"{n % 7},{n % 7 + n / 100}\n" for n in range(40)), ["R²", "RMSE", "MAE", "Nodes"]),
        ("a,b\nx,y\n", ["Nodes"]),
    ],
    ids=["a quantity", "one row"],
)
def test_the_scores_suit_the_table(page, table, shown):
    open_grow(page)
    drop(page, "table.csv", table)
    grow(page)
    expect(page.locator(".scores dt")).to_have_text(shown)


def test_counts_are_boosted_with_the_chosen_loss(page):
    open_grow(page)
    drop(page, "claims.csv", "age,claims\n" + "".join(f"{20 + row % 47},{row % 47 // 12}\n" for row in range(400)))
    page.locator("[name=algorithm]").select_option("boosted")
    page.locator("#grow-view").get_by_text("More options").click()
    page.locator("[name=task]").select_option("regression")
    expect(page.locator("[name=quantile]")).to_be_disabled()
    page.locator("[name=loss]").select_option("poisson")
    grow(page)
    assert load(downloaded(page, "Download model")).loss == "poisson"
