"""The tree that the study recommends for the UCI table. scripts/rebuild_uci.py makes it."""

import os
from pathlib import Path

from phishtree.tree.file import load_model
from phishtree.tree.model import Model

SHIPPED = Path(__file__).with_name("shipped.json")


def open_model(name_or_path: str | os.PathLike[str]) -> Model:
    """The shipped tree for "uci", else the model in that file. A file named uci is "./uci"."""
    return load_model(SHIPPED if name_or_path == "uci" else name_or_path)
