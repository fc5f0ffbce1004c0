"""The UCI Phishing Websites table: its plain words, its download, and the tree that ships for it."""

from phishtree.phishing.uci.labelling import describe, is_uci, relabel
from phishtree.phishing.uci.shipped import open_model

__all__ = ["describe", "is_uci", "open_model", "relabel"]
