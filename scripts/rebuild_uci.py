"""Rebuild the shipped `uci` model: the tree that `phishtree study` recommends for the UCI table.

python scripts/rebuild_uci.py [FILE]
"""

import sys
from pathlib import Path

from phishtree.phishing.uci import describe, is_uci
from phishtree.phishing.uci.shipped import SHIPPED
from phishtree.phishing.uci.subject import UCI_SUBJECT
from phishtree.tree.file import save_model
from phishtree.workflow.preparing import prepare
from phishtree.workflow.study.comparison import OPTIMAL_TREES, TREES, run_study

TABLE = Path(__file__).resolve().parents[2] / "shared" / "data" / "uci-phishing" / "phishing-websites.arff"

if __name__ == "__main__":
    data = describe(prepare(sys.argv[1] if sys.argv[1:] else TABLE))
    if not is_uci(data.table.columns):
        sys.exit(f"{data.reading.file} is not the UCI table")
    study = run_study(data, TREES + OPTIMAL_TREES, UCI_SUBJECT)
    save_model(study.model, SHIPPED)
    print(study.recommended.to_dict())
