"""DOT laid out and painted by the Graphviz that comes inside pygraphviz."""

import os
import threading
from functools import cache

import pygraphviz

from phishtree.render.dot import FONT
from phishtree.runtime.errors import InputError

PNG_DPI = 192
PNG_PIXELS = 16_000
# Code points that no font has: one for each size of the box that stands in for a missing letter.
_UNASSIGNED = "\u0378\U00050000"

_lock = threading.Lock()  # Graphviz keeps its state in globals.


def paint(dot: str, form: str) -> bytes:
    """`form` is svg, png or pdf."""
    with _lock:
        _load_fonts()
        graph = pygraphviz.AGraph(string=dot)
        if form != "svg":  # The program that shows an SVG brings its own fonts.
            _require_fonts(dot, form)
        if form == "png":
            graph.graph_attr.update(dpi=PNG_DPI, size=PNG_PIXELS // PNG_DPI)
        graph.layout("dot")
        return graph.draw(format=form)


@cache
def _load_fonts() -> None:
    """The bundled Fontconfig warns on standard error about settings newer than itself, once."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        _widths(["a"])
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _require_fonts(text: str, form: str) -> None:
    """A letter that no font has is painted as a box of hex digits, which its width gives away."""
    letters = sorted({c for c in text if not c.isascii() and c.isprintable()} | {"a"})
    widths = _widths([*_UNASSIGNED, *letters])
    if missing := [c for c, width in zip(letters, widths[2:], strict=True) if width == widths[ord(c) > 0xFFFF]]:
        is_cjk = any("\u2e80" <= c <= "\ud7af" for c in missing)
        font = "Noto Sans CJK (fonts-noto-cjk on Debian)" if is_cjk else "Noto Sans (fonts-noto on Debian)"
        raise InputError(
            f"no installed font has {''.join(missing[:8])!r}, so the {form.upper()} would show boxes: "
            f"install {font}, or draw to .svg or .html"
        )


def _widths(letters: list[str]) -> list[str]:
    graph = pygraphviz.AGraph()
    for index, letter in enumerate(letters):
        graph.add_node(index, label=letter * 3, shape="plain", fontname=FONT, fontsize=300)
    graph.layout("osage")
    return [node.attr["width"] for node in graph.nodes()]
