"""`phishtree draw`: a picture of a tree, or its text."""

from typing import Annotated

import typer

from phishtree.cli.options import ModelName, open_model, require_apart


def draw(
    model: ModelName,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FILE", help="An .svg, .png, .pdf, .dot, .html or .txt file to write."),
    ] = None,
    max_depth: Annotated[
        int | None, typer.Option("--max-depth", "--depth", metavar="N", help="Fold what lies deeper.")
    ] = None,
    tree: Annotated[int, typer.Option(metavar="N", help="Which tree of an ensemble, counting from 0.")] = 0,
) -> None:
    """Draw a tree to a file, or as text in the terminal.

    Example: phishtree draw uci -o tree.svg --max-depth 3
    """
    from phishtree.render.drawing import draw as draw_to
    from phishtree.render.text import text_tree

    require_apart(out, model)
    if out is None or out == "-":
        print(text_tree(open_model(model), max_depth, tree))
    else:
        draw_to(open_model(model), out, max_depth, tree)
