"""A small workload that calls every kernel with every signature that users can cause. The wheel holds just those.

After adding a kernel, make this reach it. tests/test_wheel.py fails until it does.
"""

import re
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import phishtree as pt
from phishtree.cli.app import run
from phishtree.runtime.kernels import Kernel, always_compile

N_ROWS = 600  # Enough for the grower to use histograms, and for prediction to sweep.
N_TEXT_ROWS = 20_000  # Enough for text to be coded by its hashes.


def warm_up():
    with always_compile(), TemporaryDirectory() as folder:
        _use_models()
        _use_links(Path(folder))


def _use_models():
    random = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "number": np.where(random.random(N_ROWS) < 0.1, np.nan, random.normal(size=N_ROWS)),
            "count": random.integers(0, 5, N_ROWS),
            "category": random.choice(list("abcd"), N_ROWS),
        }
    )
    amounts = X["count"].to_numpy() + random.exponential(size=N_ROWS)
    classes = amounts.astype(int) % 3
    for name in pt.__all__:
        if not name.endswith(("Classifier", "Regressor")):
            continue
        for y in [amounts] if name.endswith("Regressor") else [classes, classes % 2]:
            for weights in (None, amounts):
                model = getattr(pt, name)().fit(X, y, weights)
                model.predict(X)
                model.apply(X)
                model.shap_values(X[:9])
                model.explain(X[0])
    for pruning in ("both", "cost"):
        pt.CARTClassifier(pruning=pruning).fit(X, classes, X_val=X, y_val=classes)
    pt.OptimalClassifier(search="exact", max_depth=2).fit(X, classes)
    pt.CARTRegressor(criterion="absolute_error", monotonic_cst={"count": 1}).fit(X, amounts)
    pt.C45Classifier(smoothing=1).fit(X, classes)
    pt.C45Classifier().fit(X, classes).predict(X.sample(N_TEXT_ROWS, with_replacement=True, seed=0))


def _use_links(folder):
    links = [f"http://site-{number}.example/{'login' if number % 2 else 'news'}" for number in range(60)]
    pt.check(links[0])
    pt.check_many(links)
    pl.DataFrame({"url": links, "label": ["legitimate", "phishing"] * 30}).write_csv(folder / "links.csv")
    for option, out in [("--file", "verdicts.csv"), ("--learn", "detector")]:
        assert run(["check", option, str(folder / "links.csv"), "-o", str(folder / out)]) == 0


def all_kernels():
    """Every kernel in the package that Python can call."""
    root = Path(pt.__file__).parent
    found = []
    for path in sorted(root.rglob("*.py")):
        if re.search(r"@kernel\b|\bkernel\(", path.read_text(encoding="utf-8")):  # Other modules may need an extra.
            module = import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
            found += [each for each in vars(module).values() if isinstance(each, Kernel) and each.from_python]
    return list(dict.fromkeys(found))


if __name__ == "__main__":
    warm_up()
