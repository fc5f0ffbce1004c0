import io

import numpy as np
import polars as pl
import pytest

from phishtree import load
from phishtree.learn.algorithms import TRAITS
from phishtree.learn.criteria import CRITERIA
from phishtree.web.routes.pages import STATIC

expect = pytest.importorskip("playwright.sync_api", reason="needs the playwright package").expect

random = np.random.default_rng(0)
SIZES = random.integers(0, 30, 90)
HOUSES = pl.DataFrame(
    {
        "size": SIZES,
        "area": random.choice(list("abc"), 90),
        "band": np.array(["low", "middle", "high"])[SIZES // 10],
        "price": SIZES + random.random(90).round(2),
    }
)


@pytest.fixture
def page(page, server):
    page.set_default_timeout(180_000)  # The first fit may have to compile.
    expect.set_options(timeout=30_000)  # Reading a table starts a worker.
    page.goto(f"{server.address}/#grow")
    yield page
    expect.set_options(timeout=None)


def field(page, name):
    return page.locator(f"#grow-view [name={name}]")


def offered(page, name):
    return field(page, name).locator("option").evaluate_all("options => options.map(option => option.value)")


def upload(page, data, name="t.csv"):
    data = data.write_csv().encode() if isinstance(data, pl.DataFrame) else data
    page.locator("#grow-view [type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": data})


def choose(page, **values):
    for name, value in values.items():
        field(page, name).select_option(value)


def grow(page, number=1):
    field(page, "grow").click()
    page.get_by_text(f"Run {number}:").wait_for()


def download(page, button="Download model"):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.suggested_filename, load(started.value.path())


def hold(page, route):
    """Requests to the route wait in this list until a test lets them go."""
    held = []
    page.route(f"**/api/{route}*", lambda request: held.append(request), times=1)
    return held


def test_runs_are_kept_named_reopened_and_marked_when_the_form_moves_on(page):
    field(page, "example").click()
    choose(page, algorithm="id3")
    grow(page)
    expect(page.locator(".outdated")).to_be_hidden()
    choose(page, pruning="post")
    expect(page.locator(".outdated")).to_be_visible()
    field(page, "max_leaf_nodes").fill("20")
    grow(page, 2)
    expect(page.locator(".outdated")).to_be_hidden()
    expect(page.locator(".runs tbody th")).to_have_text(["1. ID3, no pruning", "2. ID3, post-pruningLeaf limit: 20"])
    (first_name, first), (second_name, second) = (download(page, f"Download run {number}") for number in (1, 2))
    assert (first_name, second_name) == ("emails-1-id3-none.json", "emails-2-id3-post.json")
    assert first.get_n_leaves() > 20 >= second.get_n_leaves()
    page.get_by_role("button", name="1. ID3").click()
    expect(page.locator(".pt-title")).to_contain_text(f"{first.get_n_nodes()} nodes")
    expect(page.locator(".outdated")).to_be_visible()
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_node_lists_the_runners_up_that_the_library_gives(page):
    field(page, "example").click()
    choose(page, algorithm="c45")
    grow(page)
    table = pl.read_csv(STATIC / "emails.csv")
    best = download(page)[1].candidates(table.drop("kind"), table["kind"])[:5]
    expect(page.locator(".pt-ranking tbody b")).to_have_text([each.column for each in best])
    expect(page.locator(".pt-ranking tbody td")).to_have_text([f"{each.score:.4f}" for each in best])
    expect(page.locator(".pt-meaning")).to_contain_text("Gain ratio is")


def test_sheets_are_listed_and_another_gives_its_own_columns(page):
    xlsxwriter, data = pytest.importorskip("xlsxwriter"), io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        HOUSES.write_excel(book, "houses")
        pl.DataFrame({"colour": list("rg" * 10), "fruit": list("ap" * 10)}).write_excel(book, "fruit")
    upload(page, data.getvalue(), "book.xlsx")
    expect(field(page, "target")).to_have_value("price")
    page.locator("#grow-view summary").click()
    assert offered(page, "sheet") == ["houses", "fruit"]
    choose(page, sheet="fruit")
    expect(field(page, "target").locator("option")).to_have_text(["colour", "fruit"])
    grow(page)
    expect(page.locator(".method")).to_contain_text("Sheet: fruit")


def test_enter_in_a_reading_option_reads_the_columns_before_growing(page):
    upload(page, b"a,b\nc,d\n" + b"x,p\ny,q\n" * 10)
    expect(field(page, "target")).to_have_value("b")
    page.locator("#grow-view summary").click()
    field(page, "skip").fill("1")
    field(page, "skip").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no column “b”")
    grow(page)
    expect(page.locator("#grow-view h2")).to_contain_text("“d”")


def test_changing_an_option_leaves_a_fit_running(page):
    upload(page, HOUSES)
    expect(field(page, "target")).to_have_value("price")
    held = hold(page, "train")
    field(page, "grow").click()
    page.locator("#grow-view summary").click()
    choose(page, decimal=".", pruning="none")
    expect(page.locator(".waiting")).to_contain_text("Growing")
    held[0].continue_()
    expect(page.locator(".method")).to_have_text("Run 1: CART, cost-complexity pruning")
    expect(page.locator(".outdated")).to_be_visible()


def test_grow_works_after_reading_was_stopped(page):
    hold(page, "outline")
    upload(page, HOUSES)
    page.get_by_role("button", name="Stop").click()
    grow(page)
    expect(page.locator("#grow-view h2")).to_contain_text("“price”")


def test_a_bad_value_in_the_closed_panel_is_named_and_shown(page):
    upload(page, HOUSES)
    page.locator("#grow-view summary").click()
    field(page, "max_depth").fill("0")
    page.locator("#grow-view summary").click()
    field(page, "grow").click()
    expect(page.get_by_role("alert")).to_contain_text("“Depth limit”")
    expect(field(page, "max_depth")).to_be_visible()


def test_the_best_small_tree_is_grown_within_its_limit(page):
    upload(page, HOUSES)
    choose(page, target="band", algorithm="optimal")
    field(page, "max_leaf_nodes").fill("3")
    grow(page)
    expect(page.locator("#grow-view .pt-leaf")).to_have_count(3)
    field(page, "max_leaf_nodes").fill("300")
    field(page, "example").click()
    expect(field(page, "target")).not_to_have_value("band")
    field(page, "grow").click()
    expect(page.get_by_role("alert")).to_contain_text("lower the limit on leaves")


def test_the_menus_offer_what_suits_the_target(page):
    upload(page, HOUSES)
    expect(field(page, "target")).to_have_value("price")
    assert offered(page, "algorithm") == [name for name, traits in TRAITS.items() if traits.can_regress]
    assert offered(page, "criterion") == [name for name, each in CRITERIA.items() if each.is_regression]
    assert "error" not in offered(page, "pruning")
    choose(page, algorithm="boosted", loss="quantile")
    expect(field(page, "pruning")).to_be_hidden()
    expect(field(page, "quantile")).to_be_visible()
    choose(page, target="band")
    assert offered(page, "algorithm") == list(TRAITS)
    expect(field(page, "loss")).to_be_hidden()
    expect(field(page, "quantile")).to_be_hidden()


@pytest.mark.parametrize("target", ["price", "band"])
def test_every_choice_that_is_offered_trains(server, target):
    data = HOUSES.write_csv().encode()
    outline = server.post("/api/outline", content=data).json()
    for algorithm, settings in outline["choices"][outline["tasks"][HOUSES.columns.index(target)]].items():
        for chosen in [{}, *({name: value} for name in ("pruning", "criterion", "loss") for value in settings[name])]:
            query = {"target": target, "algorithm": algorithm, "folds": 0, **chosen}
            answer = server.post("/api/train", params=query, content=data)
            assert answer.status_code == 200, (query, answer.text)


def test_a_long_table_expands(page):
    upload(page, pl.DataFrame({f"c{at}": random.choice(list("ab"), 40) for at in range(21)}))
    grow(page)
    rows = page.locator(".panels section", has_text="How the table was read").locator("tbody tr")
    expect(rows).to_have_count(12)
    page.get_by_role("button", name="Show all 20").last.click()
    expect(rows).to_have_count(20)
