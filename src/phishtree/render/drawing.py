"""Pictures of a tree, in the form that a file's suffix asks for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phishtree.render import explorer, wording
from phishtree.render.dot import to_dot
from phishtree.render.outline import Outline, outline
from phishtree.render.text import text_tree
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import replacing
from phishtree.tree.model import Model
from phishtree.tree.trace import SplitRanking
from phishtree.tree.view import TreeView

FORMS = {
    ".svg": "svg",
    ".png": "png",
    ".pdf": "pdf",
    ".dot": "dot",
    ".gv": "dot",
    ".html": "html",
    ".txt": "text",
}
# A notebook stores every output, so a larger tree gets the folded picture alone.
NOTEBOOK_NODES = 20_000


def draw(model: Model, path: str | os.PathLike[str], max_depth: int | None = None, tree: int = 0) -> None:
    """Write one tree of the model. With no `max_depth`, a picture of a large tree folds its lighter parts."""
    form = FORMS.get(Path(path).suffix.lower())
    if form is None:
        raise InputError(f"cannot tell what to draw from {Path(path).name!r}: end it in {', '.join(FORMS)}")
    data = render(model, form, max_depth, tree)
    with replacing(path) as file:
        file.write(data)


def render(model: Model, form: str, max_depth: int | None = None, tree: int = 0) -> bytes:
    """The bytes of a drawing; `form` is one of the values of `FORMS`."""
    wording.check_depth(max_depth)
    view = TreeView(model, tree)
    if form == "text":
        return f"{text_tree(model, max_depth, tree)}\n".encode()
    if form == "html":
        return explorer.page(model, max_depth, tree).encode()
    if form == "dot":  # Source for other tools, so nothing is folded unasked.
        return to_dot(view, Outline(list(view.walk(max_depth)))).encode()
    from phishtree.render.graphviz import paint

    return paint(to_dot(view, outline(view, max_depth)), form)


def to_svg(model: Model, max_depth: int | None = None, tree: int = 0) -> str:
    """An `<svg>` element, fit to stand in an HTML page."""
    document = render(model, "svg", max_depth, tree).decode()
    return document[document.index("<svg") :]


def notebook_html(model: Model, rankings: Sequence[SplitRanking] = ()) -> str:
    """The explorer, with the picture in its place wherever scripts do not run."""
    picture = to_svg(model)
    return (
        picture
        if len(model.trees[0]) > NOTEBOOK_NODES
        else explorer.fragment(model, fallback=picture, rankings=rankings, most_ensemble_nodes=NOTEBOOK_NODES)
    )


@dataclass(frozen=True, repr=False)
class Exploration:
    """The explorer with the runners-up at its nodes. A notebook shows it."""

    model: Model
    rankings: Sequence[SplitRanking]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as an HTML page that works offline."""
        with replacing(path) as file:
            file.write(explorer.page(self.model, rankings=self.rankings).encode())

    def _repr_html_(self) -> str:
        return notebook_html(self.model, self.rankings)
