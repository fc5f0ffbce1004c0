"""The trees' score to a probability, and the probabilities at which verdicts begin."""

from typing import NamedTuple

import numpy as np

from phishtree.tree.link_functions import inverse_link

DECIMALS = 4


class Calibration(NamedTuple):
    """Platt scaling of the score, and the thresholds of two verdicts."""

    slope: float
    intercept: float
    suspicious: float
    phishing: float

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Rounded here, so that a printed probability never disagrees with its verdict. Never 0 or 1."""
        exact = sigmoid(self.slope * scores + self.intercept)
        return exact.clip(10**-DECIMALS, 1 - 10**-DECIMALS).round(DECIMALS)

    def severities(self, probabilities: np.ndarray) -> np.ndarray:
        """0 for low-risk, 1 for suspicious and 2 for phishing."""
        return np.searchsorted((self.suspicious, self.phishing), probabilities, side="right")


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return inverse_link("logistic", log_odds[:, None])[:, 1]
