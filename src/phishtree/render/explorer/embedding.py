"""The explorer's scripts and styles, and HTML that carries them."""

import html
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import orjson

from phishtree.render import wording
from phishtree.render.explorer.data import MOST_ENSEMBLE_NODES, payload
from phishtree.tree.model import Model
from phishtree.tree.trace import SplitRanking
from phishtree.tree.view import TreeView

ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    "vendor/d3.min.js",
    "dom.js",
    "tree.js",
    "ensemble.js",
    "card.js",
    "canvas.js",
    "stage.js",
    "details.js",
    "sample.js",
    "explorer.js",
)


@cache
def script() -> str:
    """Every script in one scope, which adds only `phishtreeExplorer` to the page."""
    return "\n".join(['(() => {\n"use strict";', *map(_asset, _SCRIPTS), "})();\n"])


def stylesheet() -> str:
    """The palette and the viewer, which is light or dark as the page's `color-scheme` is. `--pt-height` sizes it."""
    return _asset("palette.css") + _asset("explorer.css")


def fragment(
    model: Model,
    max_depth: int | None = None,
    tree: int = 0,
    fallback: str = "",
    rankings: Sequence[SplitRanking] = (),
    most_ensemble_nodes: int = MOST_ENSEMBLE_NODES,
) -> str:
    """Self-contained HTML for any page, any number of times. `fallback` is markup shown until scripts run."""
    data = orjson.dumps(payload(model, max_depth, tree, rankings, most_ensemble_nodes)).decode().replace("<", "\\u003c")
    return (
        f"<style>{stylesheet()}</style>\n"
        f'<div data-phishtree-explorer>{fallback}<script type="application/json">{data}</script></div>\n'
        f"<script>{script()}</script>"
    )


def page(model: Model, max_depth: int | None = None, tree: int = 0, rankings: Sequence[SplitRanking] = ()) -> str:
    """A whole document that works offline."""
    return _asset("page.html").format(
        title=html.escape(wording.title(TreeView(model, tree))),
        style=_asset("page.css"),
        explorer=fragment(model, max_depth, tree, "<noscript>The tree explorer needs JavaScript.</noscript>", rankings),
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")
