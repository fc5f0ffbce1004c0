"""Rebuild the shipped URL detector, with the same code as `phishtree check --learn`.

    python scripts/rebuild_detector.py [FOLDER]

FOLDER holds one file of labelled links a source; docs/model-card.md lists them.
"""

import sys
from pathlib import Path

from phishtree.cli.app import run
from phishtree.phishing.urls.file import SHIPPED

TRAINING_LINKS = Path(__file__).resolve().parents[2] / "shared" / "data" / "urls" / "train"

if __name__ == "__main__":
    folder = sys.argv[1] if sys.argv[1:] else str(TRAINING_LINKS)
    sys.exit(run(["check", "--learn", folder, "-o", str(SHIPPED)]))
