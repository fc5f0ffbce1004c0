"""Tables and oracles that live beside the checkout, not in it."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
TABLES = SHARED / "data" / "tables"
UCI = SHARED / "data" / "uci-phishing"
URLS = SHARED / "data" / "urls"
ORACLES = SHARED / "oracles"

needs_shared = pytest.mark.needs_shared


def require_shared():
    """Skip a test where the data is absent, except in CI, where a skip would hide that nothing was checked."""
    if not SHARED.is_dir():
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up("needs the data in ../shared")
