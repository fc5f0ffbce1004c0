import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from random_trees import HOSTILE, Spec, balanced, chain, leaf, model_of, random_model

from phishtree import InputError
from phishtree.render.drawing import draw, notebook_html, to_svg
from phishtree.runtime.output import printable
from phishtree.table.typed import Column
from phishtree.tree.file import save_model


def texts(svg, kind):
    """The lines of text of each node, edge or graph."""
    groups = [group for group in ElementTree.fromstring(svg).findall(".//{*}g") if group.get("class") == kind]
    return [[text.text for text in group.findall("{*}text")] for group in groups]


def stump(name="size", classes=("no", "yes")):
    return model_of(Spec((), 0, [leaf(3, 1), leaf(0, 2)], 0.1 + 0.2), [Column(name)], classes)


@pytest.mark.parametrize("algorithm", ["c45", "boosted"])
@pytest.mark.parametrize(
    ("suffix", "start"),
    [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph"), ("html", b"<!doctype")],
)
def test_the_suffix_chooses_the_form(tmp_path, capfd, algorithm, suffix, start):
    model = random_model(0, algorithm, depth=1 if suffix in ("PNG", "pdf") else 3)
    draw(stump() if suffix in ("PNG", "pdf") else model, tmp_path / f"tree.{suffix}")
    assert (tmp_path / f"tree.{suffix}").read_bytes().startswith(start)
    assert capfd.readouterr() == ("", "")


def test_an_unknown_suffix(tmp_path):
    with pytest.raises(InputError, match=r"end it in \.svg"):
        draw(stump(), tmp_path / "tree.docx")


def test_a_node_shows_its_id_column_score_and_counts():
    assert texts(to_svg(stump()), "node") == [
        ["#0 · 6 rows", "size", "gain 0.25", "[3 | 3]", "50% yes"],
        ["≤ 0.30000000000000004", "or missing", "#1 · 4 rows", "no", "[3 | 1]", "25% yes"],
        ["> 0.30000000000000004", "#2 · 2 rows", "yes", "[0 | 2]", "100% yes"],
    ]


@pytest.mark.parametrize("name", [*HOSTILE, "\\G\\l", "&nbsp;&#x41;", "<b>x</b>", "-->", "\ufffe", "a" * 100])
def test_names_stay_text(name):
    svg = to_svg(stump(name, (name, "other")))
    for lines in texts(svg, "node")[:2]:
        assert printable(name).replace(" ", "") in "".join(lines).replace(" ", "")


@pytest.mark.parametrize("name", ["", " ", "x" * 100_000], ids=len)
def test_blank_and_endless_names(name):
    assert len(texts(to_svg(stump(name, (name, "other"))), "node")) == 3


def test_a_depth_limit_folds_what_lies_below():
    svg = to_svg(balanced(5), max_depth=2)
    assert sum(lines[-1].startswith("…") for lines in texts(svg, "node")) == 4
    assert "7 of 63 nodes shown" in svg


def wide():
    root = Spec((), 0, [leaf(1 + at % 7, 2) for at in range(5000)], levels={at: at for at in range(5000)})
    return model_of(root, [Column("town", "categorical", tuple(range(5000)))])


@pytest.mark.parametrize("make", [lambda: balanced(18), lambda: chain(3000), wide])
def test_a_huge_tree_is_folded_to_a_readable_size(make):
    svg = to_svg(make())
    assert max(map(int, re.search(r'width="(\d+)pt" height="(\d+)pt"', svg).groups())) < 1800
    assert any(line.startswith("…") for lines in texts(svg, "node") for line in lines)


def test_a_depth_that_no_picture_can_hold():
    with pytest.raises(InputError, match="smaller depth"):
        to_svg(balanced(18), max_depth=18)


def test_a_missing_font_is_named_in_place_of_a_picture_of_boxes(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>")
    save_model(stump("色泽"), tmp_path / "model.json")
    code = "from phishtree.render.drawing import draw; from phishtree.tree.file import load_model as load\n"
    code += "for name in 'tree.svg', 'tree.png': draw(load('model.json'), name)"
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True)
    assert b"install Noto Sans CJK" in run.stderr
    assert "色泽" in (tmp_path / "tree.svg").read_text("utf-8")
    assert not (tmp_path / "tree.png").exists()


def test_notebooks_get_the_explorer_over_a_picture():
    assert all(part in notebook_html(stump()) for part in ("<svg", "phishtreeExplorer"))
    assert "<script" not in notebook_html(balanced(15))


@pytest.mark.parametrize(
    "lines",
    [
        ["Domain_registeration_", "length"],
        ["hours-worked-in-an-", "average-week"],
        ["the column that is", "called left_right"],
        ["a" * 24, "aaa_b"],
    ],
)
def test_a_long_name_breaks_at_its_joints(lines):
    name = (" " if " " in lines[0] else "").join(lines)
    assert texts(to_svg(stump(name)), "node")[0][1:3] == lines
