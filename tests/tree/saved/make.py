"""Save one model of each kind in the current file format, with its answers for a few rows.

Run this once for each new format version. Older folders stay as they are: they must always load.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

from phishtree.learn.settings import Settings
from phishtree.learn.training import train
from phishtree.table.frames import match_table, to_table, to_target
from phishtree.table.typed import Target
from phishtree.tree.file import VERSION, save_model

SETTINGS = {
    "id3": Settings("id3", max_depth=3),
    "c45": Settings("c45"),
    "cart": Settings("cart"),
    "regression": Settings("cart", max_depth=3),
    "forest": Settings("forest", n_estimators=3, max_depth=3),
    "boosted": Settings("boosted", n_estimators=3, max_depth=2),
    "boosted-two-classes": Settings("boosted", n_estimators=3, max_depth=2),
}


def orchard(n_rows, seed):
    """Made-up fruit with missing values, and a price that follows from it."""
    random = np.random.default_rng(seed)
    size, days = random.uniform(4, 10, n_rows).round(1), random.integers(0, 90, n_rows)
    colour, shelf = random.choice(["green", "red", "黄"], n_rows), random.integers(1, 4, n_rows)
    price = size + 3 * (colour == "red") - days / 30 + 2 * (shelf == 2)
    frame = pl.DataFrame({"size": size, "colour": colour, "shelf": shelf, "picked": np.datetime64("2024-06-01") + days})
    with_missing = [pl.when(pl.Series(random.random(n_rows) > 0.1)).then(name) for name in frame.columns]
    return frame.select(with_missing), price


def main():
    folder = Path(__file__).with_name(f"version-{VERSION}")
    folder.mkdir()
    frame, price = orchard(200, seed=0)
    rows = json.loads(orchard(20, seed=1)[0].write_json())
    targets = {"regression": Target("price", price), "boosted-two-classes": to_target(price > 7)}
    grades = to_target(np.array(["cheap", "fair", "dear"])[np.digitize(price, [6, 9])])
    answers = {}
    for kind, settings in SETTINGS.items():
        model = train(to_table(frame, ["shelf"]), targets.get(kind, grades), settings)
        save_model(model, folder / f"{kind}.json")
        table = match_table(rows, model.columns, model.named)
        answers[kind] = {"predict": model.predict(table).tolist(), "scores": model.scores(table).tolist()}
    (folder / "expected.json").write_text(json.dumps({"rows": rows, "answers": answers}) + "\n")


if __name__ == "__main__":
    main()
