import json
from dataclasses import replace

import pytest
from random_trees import (
    COLUMNS,
    HOSTILE,
    Spec,
    as_records,
    balanced,
    chain,
    leaf,
    model_of,
    probing_rows,
    random_model,
    smoothed,
)

from phishtree.render import explorer
from phishtree.render.drawing import draw, notebook_html
from phishtree.render.explorer.abbreviations import abbreviate
from phishtree.table.typed import Column

expect = pytest.importorskip("playwright.sync_api", reason="needs the playwright package").expect


@pytest.fixture
def show(page, tmp_path):
    def open_file(model, max_depth=None):
        draw(model, tmp_path / "tree.html", max_depth)
        page.context.set_offline(True)
        page.goto((tmp_path / "tree.html").as_uri())
        page.wait_for_selector(".pt-card")

    return open_file


def card(page, node):
    return page.locator(f'[data-node="{node}"]')


def test_fold_and_unfold(page, show):
    show(balanced(3), max_depth=1)
    expect(page.get_by_role("treeitem")).to_have_count(3)
    card(page, 1).get_by_title("Unfold 6 nodes").click()
    expect(page.get_by_role("treeitem")).to_have_count(5)
    card(page, 0).get_by_title("Fold").click()
    expect(page.get_by_role("treeitem")).to_have_count(1)


def test_a_node_shows_its_counts_and_merged_rule(page, show):
    show(balanced(3))
    card(page, 10).click()
    expect(page.locator(".pt-rule li")).to_have_text(["if3 < x <= 4", "thenno"])
    expect(page.locator(".pt-classes tr")).to_have_text(["no1100%", "yes00%"])


def test_the_keyboard_reaches_every_node(page, show):
    show(balanced(3), max_depth=0)
    page.get_by_role("tree").focus()
    for key in ["Enter", "ArrowRight", "ArrowDown", "ArrowRight", "ArrowRight"]:
        page.keyboard.press(key)
    expect(card(page, 5)).to_have_attribute("aria-selected", "true")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".pt-details")).to_contain_text("node 2")


def test_pan_and_zoom(page, show):
    show(balanced(2))
    before = card(page, 0).bounding_box()
    page.mouse.move(20, 100)
    page.mouse.down()
    page.mouse.move(70, 130)
    page.mouse.up()
    page.wait_for_function(f"document.querySelector('.pt-card').getBoundingClientRect().x > {before['x'] + 49}")
    page.mouse.wheel(0, 200)
    page.wait_for_function("document.querySelector('.pt-card').getBoundingClientRect().width < 190")


def test_search_unfolds_the_way_to_each_match(page, show):
    ripe = [Spec((), 5, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 1: 1}) for _ in range(2)]
    show(model_of(Spec((), 0, [ripe[0], Spec((), 0, [leaf(1, 0), ripe[1]], 2.0)], 1.0)), max_depth=0)
    page.get_by_label("Find a column").fill("RIP")
    expect(page.locator(".pt-count")).to_have_text("1 of 2")
    page.keyboard.press("Enter")
    expect(page.locator(".pt-match")).to_have_count(2)
    expect(card(page, 6)).to_have_attribute("aria-selected", "true")
    page.get_by_label("Find a column").fill("nothing")
    expect(page.locator(".pt-count")).to_have_text("no match")


def test_a_sample_lights_its_path(page, show):
    show(balanced(3), max_depth=0)
    page.get_by_role("tab", name="Try a sample").click()
    page.get_by_label("x", exact=True).fill("5")
    expect(page.locator(".pt-prediction")).to_have_text("yes")
    expect(page.locator(".pt-lit")).to_have_count(4)
    expect(card(page, 11)).to_have_attribute("aria-selected", "true")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator(".pt-lit")).to_have_count(0)


ENTER_SAMPLES = """samples => samples.map(sample => {
  const form = document.querySelector("form");
  for (const input of form.querySelectorAll("input, select")) input.value = sample[input.ariaLabel];
  form.dispatchEvent(new Event("input"));
  return form.querySelector(".pt-prediction").textContent;
})"""


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("classes", [("no", "maybe", "yes"), None])
def test_samples_get_the_answer_of_predict(page, show, algorithm, classes):
    model = random_model(5, algorithm, classes, depth=6)
    table = probing_rows(model, 150)
    samples = [{column.name: typed(column, record[column.name]) for column in COLUMNS} for record in as_records(table)]
    show(model)
    answers, expected = page.evaluate(ENTER_SAMPLES, samples), model.predict(table).tolist()
    assert answers == expected if classes else list(map(float, answers)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("algorithm", "classes", "link_function"),
    [
        ("forest", ("no", "maybe", "yes"), "identity"),
        ("forest", None, "identity"),
        ("boosted", ("no", "yes"), "logistic"),
        ("boosted", ("no", "maybe", "yes"), "softmax"),
        ("boosted", None, "log"),
    ],
)
def test_samples_get_the_answer_of_the_whole_ensemble(page, show, algorithm, classes, link_function):
    model = random_model(5, algorithm, classes or (("a", "b") if algorithm == "boosted" else None))
    model = replace(model, classes=model.classes if classes else None, link_function=link_function)
    table = probing_rows(model, 100)
    samples = [{column.name: typed(column, record[column.name]) for column in COLUMNS} for record in as_records(table)]
    show(model)
    answers, expected = page.evaluate(ENTER_SAMPLES, samples), model.predict(table).tolist()
    assert answers == expected if classes else list(map(float, answers)) == pytest.approx(expected, rel=1e-5)


def test_a_small_tree_opens_wholly_in_view(page, show):
    show(balanced(4))
    expect(page.get_by_role("treeitem")).to_have_count(31)
    for node in (0, 15, 30):
        expect(card(page, node)).to_be_in_viewport(ratio=0.99)


def typed(column, value):
    if column.kind == "categorical":
        return str(column.categories.index(value)) if value in column.categories else ""
    if value is None:
        return ""
    return value.isoformat(timespec="milliseconds") if column.kind == "date" else repr(value)


def test_markup_stays_text(page, show):
    markup = HOSTILE[4] + "<!--<script>"
    column = Column(markup, "categorical", (markup, "b"), markup, (markup, "b"))
    show(model_of(Spec((), 0, [leaf(1, 0), leaf(0, 1)], levels={0: 0, 1: 1}), [column], (markup, "other")))
    page.get_by_role("tab", name="Try a sample").click()
    page.locator("select").select_option("0")
    for place in (".pt-prediction", '[data-node="0"] .pt-heading'):
        expect(page.locator(place)).to_have_text(markup)
    expect(page.locator(".pt-classes th").first).to_have_text(markup)
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("model", [balanced(13), chain(5000)], ids=["bushy", "deep"])
def test_a_large_tree_makes_elements_only_for_what_is_in_view(page, show, model):
    show(model, max_depth=10**6)
    assert page.get_by_role("treeitem").count() < 200
    page.get_by_role("button", name="Fit").click()
    expect(page.get_by_role("treeitem")).to_have_count(1)
    page.get_by_role("tab", name="Try a sample").click()
    page.get_by_label("x", exact=True).fill("4999")
    expect(page.locator(".pt-leaf.pt-lit")).to_be_in_viewport()


def test_long_names_that_start_alike_are_told_apart(page, show):
    names = [f"How satisfied are you with the {end}?" for end in ("speed of delivery", "price", "support team")]
    below = [Spec((), column, [leaf(1, 0), leaf(0, 1)]) for column in (1, 2)]
    show(model_of(Spec((), 0, below), map(Column, names)))
    for node, end in enumerate(["speed of delivery?", "price?", "support team?"]):
        expect(card(page, node).locator(".pt-heading")).to_have_text(f"… {end}")


@pytest.mark.parametrize(
    "names",
    [
        [f"Please rate the {what} of our {whose}" for what in ("speed", "price") for whose in ("shop", "site")],
        [f"How {adjective} are you with our {what}" for adjective in ("satisfied", "satiated") for what in "ab"],
        ["请问您对我们的服务和产品的总体" + end for end in ("价格", "速度")],
    ],
)
def test_no_two_abbreviations_start_alike(names):
    short = abbreviate(names)
    assert len({short.get(name, name)[:22] for name in names}) == len(names)
    assert all(len(short[name]) < len(name) + 4 for name in short) and short


def test_a_smoothed_weighted_leaf_with_a_long_list(page, show):
    towns = Column("town", "categorical", tuple(f"town {code}" for code in range(40)))
    root = Spec((), 0, [leaf(9, 1), leaf(5, 5)], levels={code: code % 2 for code in range(40)})
    show(replace(smoothed(model_of(root, [towns])), weighted=True))
    expect(card(page, 2).locator(".pt-foot")).to_have_text("weight 10 · 50% yes")
    card(page, 2).click()
    expect(page.locator(".pt-classes tbody tr")).to_have_text(["no550%60%", "yes550%40%"])
    page.get_by_text("list 1: 20 categories").click()
    expect(page.locator(".pt-rule details")).to_contain_text("town 37, town 39")


def test_a_phone_in_the_dark(page, show):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    show(random_model(1))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(card(page, 0)).to_be_in_viewport(ratio=1)
    expect(page.locator(".pt-explorer")).to_have_css("background-color", "rgb(27, 32, 40)")


def test_several_in_one_notebook(page):
    page.set_content(notebook_html(balanced(1)) + notebook_html(model_of(leaf(1, 2))))
    expect(page.get_by_role("tree")).to_have_count(2)
    expect(page.get_by_role("treeitem")).to_have_count(4)


def test_mounting_under_a_strict_security_policy(page, tmp_path):
    payload = json.dumps(explorer.payload(balanced(2)), allow_nan=False)
    (tmp_path / "all.js").write_text(f"{explorer.script()}phishtreeExplorer.mount(document.body, {payload})", "utf-8")
    (tmp_path / "all.css").write_text(explorer.stylesheet())
    (tmp_path / "page.html").write_text(
        '<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="default-src file:">'
        '<link rel="stylesheet" href="all.css"><body><script src="all.js"></script>'
    )
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.get_by_role("treeitem")).to_have_count(7)
    expect(card(page, 0)).to_have_css("width", "216px")
