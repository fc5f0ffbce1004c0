"""Measure the tables in docs/study.md again, and write each between its pair of marks.

python scripts/update_study_docs.py [FOLDER]

FOLDER holds phishing-websites.arff, thesis-train.arff and thesis-test.arff.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from phishtree import C45Classifier, CARTClassifier, ID3Classifier, read_table
from phishtree.phishing.uci import describe
from phishtree.phishing.uci.subject import UCI_SUBJECT
from phishtree.workflow.preparing import prepare
from phishtree.workflow.study import wording
from phishtree.workflow.study.comparison import run_study

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "study.md"
# Test accuracy and nodes for ID3, C4.5 and CART, as the thesis prints them.
THESIS = {
    "none": [(0.9171, 1109), (0.9197, 1015), (0.9135, 1242)],
    "pre": [(0.9151, 24), (0.9089, 11), (0.9089, 11)],
    "post": [(0.9534, 223), (0.9508, 287), (0.9524, 225)],
    "both": [(0.9151, 24), (0.9089, 11), (0.9089, 11)],
}
ALGORITHMS = {
    "ID3": ID3Classifier,
    "C4.5": C45Classifier,
    "CART": lambda **settings: CARTClassifier(multiway=True, **settings),
}
SEEDS = range(5)


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---"] * 2 + ["--:"] * (len(header) - 2)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def study_table(folder: Path) -> str:
    study = run_study(describe(prepare(folder / "phishing-websites.arff")), subject=UCI_SUBJECT)
    table = markdown(wording.header(study), (wording.cells(study, candidate) for candidate in study.candidates))
    return f"{table}\n\n**Recommended: {wording.title(study.recommended)}.**\n{wording.recommendation(study)}"


def thesis_table(folder: Path) -> str:
    (X, y), (X_test, y_test) = (read_table(folder / f"thesis-{part}.arff") for part in ("train", "test"))

    def cell(accuracy: float, nodes: float) -> str:
        return f"{accuracy:.2%} / {nodes:,.0f}"

    def measured(models: list) -> str:
        return cell(*np.mean([(model.score(X_test, y_test), model.get_n_nodes()) for model in models], axis=0))

    rows = []
    for at, (name, make) in enumerate(ALGORITHMS.items()):
        for pruning, printed in THESIS.items():
            validation = {} if pruning == "none" else {"X_val": X_test, "y_val": y_test}
            peeking = [make(pruning=pruning).fit(X, y, **validation)]
            fair = [make(pruning=pruning, random_state=seed).fit(X, y) for seed in SEEDS]
            rows.append([name, pruning, cell(*printed[at]), measured(peeking), measured(fair)])
    return markdown(["algorithm", "pruning", "thesis", "ours, pruned on test rows", "ours, test rows unseen"], rows)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared" / "data" / "uci-phishing"
    page = PAGE.read_text("utf-8")
    for mark, table in (("study", study_table(folder)), ("thesis", thesis_table(folder))):
        page = re.sub(rf"(<!-- {mark} -->).*?(<!-- /{mark} -->)", rf"\1\n{table}\n\2", page, flags=re.DOTALL)
    PAGE.write_text(page, "utf-8")
