"""Rebuild the shipped URL detector, with the code of `phishtree check --learn` and a weight for each source.

    python scripts/rebuild_detector.py [FOLDER]

FOLDER holds one file of labelled links a source. docs/model-card.md credits them, and says why some are left out.
"""

import sys
from pathlib import Path

from phishtree.phishing.urls.file import SHIPPED, detector_to_bytes
from phishtree.phishing.urls.learning.labelled import LabelOptions, read_labelled
from phishtree.phishing.urls.learning.training import learn_detector

TRAINING_LINKS = Path(__file__).resolve().parents[2] / "shared" / "data" / "urls" / "train"
SOURCES = (
    *("phishing_database", "hannousse", "tweetfeed", "polkadot", "discord_steam", "phishunt", "spmedia_crypto"),
    *("crux_origins", "kagi_smallweb_origins", "dns_hosts", "is_a_dev_tenants", "universities", "public_apis"),
    *("misp_galaxy_references", "datenanfragen", "ytdlp_media_pages", "free_programming_books", "tldr_links"),
    *("alltheplaces", "simple_icons", "fivethirtyeight_links", "maigret_profiles"),
    *("twofactorauth", "formasaurus", "sign_in_pages", "apple_change_password"),
)
# Each of these fixes one kind of traffic and costs a little elsewhere. Chosen on sources held out of training.
WEIGHTS = {"dns_hosts": 0.25, "tweetfeed": 0.3, "polkadot": 0.3, "discord_steam": 0.3, "spmedia_crypto": 0.3}

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else TRAINING_LINKS
    links, phishing, source, _ = read_labelled([f"{folder / name}.csv.gz" for name in SOURCES], LabelOptions())
    weights = [WEIGHTS.get(name, 1.0) for name in SOURCES]
    detector, holdout = learn_detector(links, phishing, source, source_weights=weights)
    SHIPPED.write_bytes(detector_to_bytes(detector))
    print(f"Learned from {phishing.sum():,} phishing and {(~phishing).sum():,} legitimate links")
    print(holdout, detector.calibration, sep="\n")
