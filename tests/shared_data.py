"""Tables and oracles that live beside the checkout, not in it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
TABLES = SHARED / "data" / "tables"
UCI = SHARED / "data" / "uci-phishing"
URLS = SHARED / "data" / "urls"
ORACLES = SHARED / "oracles"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the data in ../shared")
