"""Rebuild the shipped URL detector, with the same code as `phishtree check --learn`.

    python scripts/rebuild_detector.py [FOLDER]

FOLDER holds one file of labelled links a source. docs/model-card.md credits them, and says why some are left out.
"""

import sys
from pathlib import Path

from phishtree.cli.app import run
from phishtree.phishing.urls.file import SHIPPED

TRAINING_LINKS = Path(__file__).resolve().parents[2] / "shared" / "data" / "urls" / "train"
SOURCES = (
    *("phishing_database", "hannousse", "tweetfeed", "polkadot", "discord_steam", "phishunt", "spmedia_crypto"),
    *("crux_origins", "kagi_smallweb_origins", "dns_hosts", "is_a_dev_tenants", "universities", "public_apis"),
    *("misp_galaxy_references", "datenanfragen", "ytdlp_media_pages", "free_programming_books", "tldr_links"),
    *("alltheplaces", "simple_icons", "fivethirtyeight_links", "maigret_profiles"),
    *("twofactorauth", "formasaurus", "sign_in_pages", "apple_change_password"),
)

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else TRAINING_LINKS
    sources = [f"--learn={folder / name}.csv.gz" for name in SOURCES]
    sys.exit(run(["check", *sources, "-o", str(SHIPPED)]))
